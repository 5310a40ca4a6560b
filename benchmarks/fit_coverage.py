"""How often the 95 % intervals of `fit` hold the true constants.

    python benchmarks/fit_coverage.py ../shared [--drafts 60] [--seed 0] [--rows constants.csv]

A draft is a corpus model with at most 15 rate constants, each off by a log-normal factor (threefold is one sd).
All its states are measured, by plain roadrunner. Every second table has no sds.
"""

import argparse
import io
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from planting import Design, corpus_systems, plant, rate_constants

import sbml_bden

MOST_CONSTANTS = 15


def drafts(shared, rng):
    systems = corpus_systems(shared / "data" / "biomodels", rng)
    small = (each for each in systems if 0 < len(rate_constants(each.model)) <= MOST_CONSTANTS)
    for system in cycle(small):
        design = Design(rng.choice([7, 10, 16]), rng.choice([1, 2]), rng.choice([0.02, 0.05, 0.1]), np.log(3))
        if case := plant(system, [], "none", design, rng):
            yield system, case


def fitted_constants(system, case, has_sd):
    data, conditions = (
        case.get(name) and pd.read_csv(io.StringIO(case[name])) for name in ("data.csv", "conditions.csv")
    )
    begun = time.process_time()
    result = sbml_bden.fit(case["model.xml"], data if has_sd else data.drop(columns="sd"), conditions=conditions)
    fitted = time.process_time()
    table = result.constants[result.constants["id"].isin(rate_constants(system.model))]
    true = table["id"].map(system.model.initial)
    return table.assign(
        true=true,
        covered=true.between(table["lower"], table["upper"]),
        adequate=result.adequate,
        fit_seconds=fitted - begun,
        profile_seconds=time.process_time() - fitted,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--drafts", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=Path, help="save each constant's row there")
    options, tables = parser.parse_args(), []
    cases = islice(drafts(options.shared, np.random.default_rng(options.seed)), options.drafts)
    for number, (system, case) in enumerate(cases):
        try:
            table = fitted_constants(system, case, has_sd=number % 2 == 0)
        except sbml_bden.InputError as error:
            print(number, system.name, "refused:", error, flush=True)
            continue
        tables.append(table.assign(draft=number, model=system.name, has_sd=number % 2 == 0))
        print(number, system.name, f"{table['covered'].sum()} of {len(table)}", flush=True)
    rows = pd.concat(tables, ignore_index=True)
    if options.rows:
        rows.to_csv(options.rows, index=False)
    subsets = {
        "all": rows,
        "identifiable": rows[rows["identifiable"]],
        "stated sd": rows[rows["has_sd"]],
        "estimated sd": rows[~rows["has_sd"]],
        "adequate fits": rows[rows["adequate"]],
    }
    for name, each in subsets.items():
        print(f"{name}: {each['covered'].mean():.1%} of {len(each)} constants, in {each['draft'].nunique()} drafts")
    seconds = rows.groupby("draft")[["fit_seconds", "profile_seconds"]].first()
    print(f"{rows['model'].nunique()} models\n{seconds.agg(['median', 'max']).round(2)}")


if __name__ == "__main__":
    main()
