"""`infer_network` against each model's own graph, with 10 % noise: python benchmarks/granger_models.py [METHOD]

The models are the repressilator, the DREAM6 network, and every model of the corpus that has two or more mRNA species,
at most 50 states and no delay, and that roadrunner simulates.
"""

import sys
import tarfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import sbml_bden
from sbml_bden.network.experiments import Laboratory
from sbml_bden.network.genes import pick_genes

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "biomodels"


def models():
    yield "BIOMD0000000012", FOLDER / "BIOMD0000000012.xml"
    yield "dream6", "dream6"
    table = pd.read_csv(FOLDER / "corpus.tsv", sep="\t")
    wanted = set(table.query("mrna_species >= 2 and ode_states <= 50 and delays == 0 and roadrunner_simulates")["id"])
    with tarfile.open(FOLDER / "corpus.tar.xz") as archive:
        for member in archive:
            if (name := Path(member.name).stem) in wanted:
                yield name, archive.extractfile(member).read().decode()


def laboratories(wanted=lambda model, genes: True):
    for name, source in models():
        model = sbml_bden.read_model(source)
        if wanted(model, genes := list(pick_genes(model))):
            yield name, model, Laboratory(model, genes, 41)


def measure(name, model, method):
    start = time.process_time()
    network = sbml_bden.infer_network(model, method=method)
    counts, genes = network.comparison["status"].value_counts(), len(network.genes)
    sure = [edge for edge in network.edges.itertuples() if getattr(edge, "probability", 0) >= 0.9]
    return {
        "model": name,
        "genes": genes,
        "step": network.time_step,
        "density": np.count_nonzero(network.model_graph) / genes / (genes - 1),  # the AUPR of guessing
        "aupr": network.accuracy["aupr"],
        "sure": len(sure),
        "sure and true": sum(network.model_graph.loc[edge.source, edge.target] != 0 for edge in sure),
        **{status: counts.get(status, 0) for status in ("both", "opposite sign", "data only", "model only")},
        "seconds": time.process_time() - start,
    }


def main(method):
    rows = []
    for name, model in models():
        try:
            rows.append(measure(name, model, method))
        except sbml_bden.InputError as error:
            print(f"{name} is refused: {error}")
    table = pd.DataFrame(rows)
    print(table.to_string(index=False, float_format="{:.3g}".format))
    for label, part in {
        "all": table,
        "with at least one edge": table.query("density > 0"),
        "with an edge, and at least half of the pairs unlinked": table.query("0 < density <= 0.5"),
    }.items():
        right, wrong, extra, missed = part[["both", "opposite sign", "data only", "model only"]].sum()
        found = right + wrong
        print(
            f"{len(part)} models, {label}: AUPR {part['aupr'].mean():.3f} (guessing {part['density'].mean():.2f}), "
            f"right sign {right} of {found} ({right / found:.1%}), precision {found / (found + extra):.2f}, "
            f"right at 0.9: {part['sure and true'].sum()} of {part['sure'].sum()}, "
            f"recall {found / (found + missed):.2f}, median {part['seconds'].median():.1f} s"
        )


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "bayesian")
