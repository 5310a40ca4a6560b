"""On tied cases, add the proposed experiment or a random one, simulated from the true model, and diagnose again.

python benchmarks/next_experiment.py ../shared/cases/paper.jsonl.xz [--every 7] [--rows rows.csv]
"""

import argparse
import io
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import sbml_bden
from sbml_bden.simulation import simulate

TIED = 0.6


def measure(case, changes, observables, times, random):
    """The noise is the case's share of each observable's mean, and never less than without the changes."""
    true, horizon = sbml_bden.read_model(case["true.xml"]), case["truth"]["horizon"]
    values = simulate(true, times, observables, changes)
    before = simulate(true, np.linspace(0, horizon, 31), observables).abs().mean()
    size = np.maximum(before, values.abs().mean())
    sd = case["truth"]["noise"] * size.where(size > 0, size[size > 0].median() if size.any() else 1.0)
    rows = values.reset_index().melt("time", var_name="observable")
    rows["sd"] = rows["observable"].map(sd)
    rows["value"] += rows["sd"] * random.standard_normal(len(rows))
    return rows


def proposed(experiment):
    changes = experiment.conditions.set_index("condition").iloc[-1].dropna().to_dict()
    return changes, list(experiment.measurements["observable"].unique()), experiment.measurements["time"].unique()


def at_random(model, data, like, random):
    """As many changed starting amounts and newly measured species as the proposal has, at the usual times."""
    usual, times = list(data["observable"].unique()), data["time"].unique()
    species = [name for name in dict.fromkeys([*model.states, *model.species]) if name in model.initial]
    course = simulate(model, np.linspace(0, times.max(), 31), species).abs()
    peaks = course.max().where(course.max() > 0, course.max().median())
    changes = {
        str(name): 0.0 if course[name].iloc[0] > 0.05 * peaks[name] and random.random() < 0.5 else 3.0 * peaks[name]
        for name in random.choice(species, len(like[0]), replace=False)
    }
    count = len(set(like[1]) - set(usual))
    new = random.permutation([name for name in model.states if name not in usual])[:count].tolist()
    return changes, random.permutation(usual)[count:].tolist() + new, times


def diagnosed_again(case, data, design, random):
    try:
        rows = measure(case, *design, random)
        both = pd.concat([data.assign(condition="first"), rows.assign(condition="next")])
        conditions = pd.DataFrame([{"condition": "first"}, {"condition": "next", **design[0]}])
        return sbml_bden.diagnose(case["model.xml"], both, conditions=conditions)
    except sbml_bden.InputError:  # an experiment that cannot be simulated teaches nothing
        return None


def trial(case, number, exact):
    data = pd.read_csv(io.StringIO(case["data.csv"]))
    first = sbml_bden.diagnose(case["model.xml"], data)
    if first.explanations[0].probability >= TIED or case["truth"]["verdict"] == "unscored":
        return None
    clock = time.process_time()
    experiment = first.next_experiment()
    row = {"case": number, "system": case["truth"]["system"], "kind": case["truth"]["kind"]}
    row |= {"cpu_s": time.process_time() - clock, "bits": experiment.gain if experiment else 0.0}
    results = dict.fromkeys(["before", "proposed", "random"], first)
    if experiment:
        design = proposed(experiment)
        other = at_random(first.problem.model, data, design, np.random.default_rng([number, 0]))
        for name, each in (("proposed", design), ("random", other)):
            results[name] = diagnosed_again(case, data, each, np.random.default_rng([number, 1])) or first
    return row | {name: not exact(each.to_dict()["explanations"][0], case["truth"]) for name, each in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="a suite with one condition a case; score.py lies above its folder")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--rows", type=Path, help="write one row a tied case")
    options = parser.parse_args()
    sys.path.insert(0, str(options.suite.resolve().parents[1]))
    import score

    with threadpool_limits(1):
        cases = list(enumerate(score.read(options.suite)))[:: options.every]
        rows = pd.DataFrame([row for number, case in cases if (row := trial(case, number, score.exact))])
    if options.rows:
        rows.to_csv(options.rows, index=False)
    print(f"{len(rows)} of {len(cases)} cases are tied. The share whose top explanation is not exact:")
    columns = ["before", "proposed", "random", "bits", "cpu_s"]
    table = rows.groupby("system")[columns].mean().assign(cases=rows.groupby("system").size())
    table.loc["all"] = [*rows[columns].mean(), len(rows)]
    print(table.round(2).to_string())
    wins, losses = (rows["random"] & ~rows["proposed"]).sum(), (rows["proposed"] & ~rows["random"]).sum()
    print(f"Only the proposal is exact in {wins} cases, only the random one in {losses}.")
    print(f"The slowest proposal took {rows['cpu_s'].max():.2f} s of CPU.")


if __name__ == "__main__":
    main()
