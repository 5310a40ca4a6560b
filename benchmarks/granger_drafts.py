"""Series to network to draft to repair, judged on an unseen knock-down: python benchmarks/granger_drafts.py [REPAIRS]

The models are all those of granger_models.py with 3 to 6 genes, an edge, and at most 20 states. The unseen knock-down
is the one that moves the other genes most. The error is over those genes, each in units of its peak, and is given as a
share of the error of the true untouched course. The smallest REPAIRS drafts (default 8) also go through `diagnose`.

knock-downs: an untouched course, and a knock-down of each other gene. The unseen gene is never perturbed.
waves: an untouched course, and 12 experiments of `infer_network`, in which every gene is pushed now and then.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from granger_courses import LEFT, course, held, knocked_down, noisy
from granger_models import laboratories

import granger
import sbml_bden


def repaired(draft, network, series, levels):
    """`levels` are those that the knocked-down genes were held at, in the order of the series after the first."""
    rate, rows = 100 / series[0].index[1], [{"condition": "untouched"}]
    for gene, level in levels.items():
        draft = held(replace(draft, initial={**draft.initial, f"hold_{gene}": 0.0}), gene, level, f"hold_{gene}")
        rows.append({"condition": gene, f"hold_{gene}": rate})
    tables = {
        row["condition"]: frame.drop(columns=row["condition"], errors="ignore")
        for row, frame in zip(rows, series, strict=True)
    }
    data = (
        pd.concat(tables, names=["condition"]).reset_index().melt(["condition", "time"], var_name="observable").dropna()
    )
    data["sd"] = 0.15 * data["value"] + 0.02 * data.groupby("observable")["value"].transform("max") + 1e-12
    result = sbml_bden.diagnose(
        draft,
        data,
        conditions=pd.DataFrame(rows),
        constants={f"hold_{gene}": "fixed" for gene in levels},
        protect=[f"holding_{gene}" for gene in levels],
        network=network,
    )
    return sbml_bden.read_model(result.corrected_sbml())


def measure(name, model, laboratory, repair):
    genes, rng = laboratory.genes, np.random.default_rng(100)
    untouched = course(model, genes, np.linspace(0, 20 * laboratory.step, 41))
    knocked = {gene: knocked_down(model, gene, untouched) for gene in genes}
    peaks, clock = pd.concat([untouched, *knocked.values()]).max().replace(0, np.inf), untouched.index.to_numpy()

    def error(predicted, gene):
        return (((predicted - knocked[gene]) / peaks).drop(columns=gene) ** 2).mean(axis=None) ** 0.5

    def share(draft):
        predicted = course(held(draft, unseen, levels[unseen], 100 / clock[1]), genes, clock)
        return error(predicted, unseen) / error(untouched, unseen)

    levels = {gene: LEFT * float(untouched[gene].mean()) for gene in genes}
    unseen = max(genes, key=lambda gene: error(untouched, gene))
    seen = {gene: level for gene, level in levels.items() if gene != unseen}
    first, (waves, pushed) = noisy(untouched, rng), laboratory.measure(12, 0.15, rng)
    designs = {
        "waves": ([first, *waves], [[], *pushed]),
        "knock-downs": ([first, *(noisy(knocked[gene], rng) for gene in seen)], [[], *([gene] for gene in seen)]),
    }
    row = {"model": name, "genes": len(genes)}
    for design, (series, driven) in designs.items():
        network, start = granger.infer(series, driven=driven), time.process_time()
        draft = sbml_bden.read_model(sbml_bden.draft_model(network, series))
        row |= {design: share(draft), "seconds": time.process_time() - start}
    pairs = [(source, target) for source in genes for target in genes if source != target]
    drafted = [pair for pair in pairs if "fold_{}_{}".format(*pair) in draft.initial]
    row |= {"edges": len(drafted), "true": sum(laboratory.graph.loc[pair] != 0 for pair in drafted)}
    if repair:
        start = time.process_time()
        row |= {
            "repaired": share(repaired(draft, network, series, seen)),
            "repair seconds": time.process_time() - start,
        }
    print(
        *(f"{key} {value:.2f}" if isinstance(value, float) else f"{key} {value}" for key, value in row.items()),
        flush=True,
    )
    return row


def main(repairs):
    cases = [
        (name, model, laboratory)
        for name, model, laboratory in laboratories(
            lambda model, genes: 3 <= len(genes) <= 6 and len(model.states) <= 20
        )
        if laboratory.graph.any(axis=None)
    ]
    cases.sort(key=lambda case: (len(case[1].states), case[0]))
    table = pd.DataFrame([measure(*case, place < repairs) for place, case in enumerate(cases)])
    for column in table.columns.intersection(["waves", "knock-downs", "repaired"]):
        shares = table[column].dropna()
        print(f"{column}: error halved in {(shares <= 0.5).sum()} of {len(shares)}, median {shares.median():.2f}")
    print(f"After knock-downs, {table['true'].sum()} of the drafts' {table['edges'].sum()} edges are true.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 8)
