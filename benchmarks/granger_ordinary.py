"""The corpus's gene models in ordinary designs: python benchmarks/granger_ordinary.py

Each model of granger_models.py gets each design of granger_courses.py once.
"""

from contextlib import suppress

import numpy as np
from granger_accuracy import summary
from granger_courses import DESIGNS, ordinary
from granger_models import laboratories
from granger_trees import importances

import granger
from sbml_bden import InputError


def main():
    rows = []
    for number, (_, model, laboratory) in enumerate(laboratories()):
        for place, design in enumerate(DESIGNS):
            with suppress(InputError):  # the disturbed model cannot be simulated
                rng = np.random.default_rng([100, number, place])
                series, driven = ordinary(model, laboratory.genes, laboratory.step, design, rng)
                found = {method: granger.infer(series, method, driven=driven) for method in ("bayesian", "glg")}
                rows.append((design, found | {"dynGENIE3's method": importances(series, driven)}, laboratory.graph))
    for design in (*DESIGNS, "all"):
        part = [(found, graph) for each, found, graph in rows if design in (each, "all")]
        densities = [
            np.count_nonzero(graph) / len(graph) / (len(graph) - 1) for _, graph in part if graph.any(axis=None)
        ]
        print(f"{design}: {len(part)} series, guessing {np.mean(densities):.2f}")
        for method in part[0][0]:
            summary(f"  {method}", [(found[method], graph) for found, graph in part])


if __name__ == "__main__":
    main()
