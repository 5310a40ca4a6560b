"""How often a correct model is called inadequate, and a spoilt table is let through.

    python benchmarks/adequacy.py ../shared [--models 50]

Each corpus model is diagnosed on its own simulated data, with and without sds, and then with one observable scaled
by 3 or replaced by another's course. A spoilt table counts if it differs from the true one by a chi-square of 30.
"""

import argparse
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from planting import VISIBLE, Plain, corpus_systems

import sbml_bden


def tables(system, rng):
    points, noise = rng.choice([7, 10, 16]), rng.choice([0.02, 0.05, 0.1])
    names = [name for name in system.observed if system.course[name].max() > 0]
    clean = Plain(system.model).course(names, system.horizon, points)
    sd = noise * np.abs(clean).mean(axis=0)
    noisy, (one, other) = clean + sd * rng.standard_normal(clean.shape), rng.choice(len(names), 2, replace=False)
    factor, source = np.where(np.arange(len(names)) == one, 3, 1), np.arange(len(names))
    source[one] = other
    spoilt = {"correct": (1, slice(None)), "scaled": (factor, slice(None)), "replaced": (1, source)}
    times = np.linspace(0, system.horizon, points)
    for kind, (factor, columns) in spoilt.items():
        sds = factor * sd[columns]
        if kind == "correct" or (((factor * clean[:, columns] - clean) / sds) ** 2).sum() > VISIBLE:
            table = pd.DataFrame(list(product(times, names)), columns=["time", "observable"])
            yield kind, table.assign(value=(factor * noisy[:, columns]).ravel(), sd=np.tile(sds, points))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--models", type=int, default=50)
    options, rng, rows = parser.parse_args(), np.random.default_rng(0), []
    for system in islice(corpus_systems(options.shared / "data" / "biomodels", rng), options.models):
        for (kind, table), has_sd in product(tables(system, rng), (True, False)):
            result = sbml_bden.diagnose(system.model, table if has_sd else table.drop(columns="sd"))
            verdict = result.explanations[0].verdict
            rows.append((kind, has_sd, not result.explained, verdict == "none", result.rejected))
            if (kind == "correct") != (verdict == "none") or (kind == "correct" and result.rejected):
                print(system.name, kind, has_sd, result.explanations[0].description[:100], flush=True)
    found = pd.DataFrame(rows, columns=["table", "sd", "inadequate", "none", "rejected"]).groupby(["table", "sd"])
    print(found.mean().assign(cases=found.size()).round(3).to_string())


if __name__ == "__main__":
    main()
