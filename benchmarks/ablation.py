"""What each move, quota and factor of the search is worth, on models that are in none of the suites.

    python benchmarks/ablation.py ../shared rows.csv [--models 24] [--only dead fresh]

Each model gives a draft (constants about threefold off, three states in five measured, no sds) and a case with rough
constants. Two in three have a fault. Every case is diagnosed as usual, and then with one thing switched off. Rows are
appended as they finish, and a new run goes on where the last one stopped.
"""

import argparse
import io
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from planted import DESIGN, ordinary
from planting import corpus_systems, plant, scorer
from threadpoolctl import threadpool_limits

SUITES = ("curation", "drafts", "gaps", "blank")
COLUMNS = ["off", "case", "right", "sure_wrong", "predicts", "cpu_s"]


def nothing(*_):
    return []


SWITCHES = {
    "nothing": {},
    "factors on a fault's size": {"conclusion.weights._log_prior_of_size": lambda *_: 0.0},
    "room for missed edits": {"conclusion.weights.MISSED": 0.0},
    "looks with loose constants": {"search.looks.Looks.loosely": nothing},
    "fresh starts": {"search.moves.Moves.restart": nothing},
    "stepwise regression": {"search.looks.Looks.stepwise": nothing},
    "dead ends": {"search.shortlist.Ranking.mending": nothing},
    "unmeasured partners": {"search.moves.Moves.partner": nothing},
    "typos for loose constants": {"search.moves.Moves.tighten": nothing},
    "second chances": {"search.moves.SECOND_CHANCES": 0, "search.looks.SECOND_CHANCES": 0},
    "patience with young fits": {"search.archive.FIRST_STEPS": 0, "search.archive.MOMENTUM": 0.0},
    "lists of little trust": {"search.looks.TRUSTS": (1.0,), "search.moves.LITTLE_TRUST": 1.0},
}


def cases(shared, score, models):
    used = {case["truth"]["system"] for suite in SUITES for case in score.read(shared / "cases" / f"{suite}.jsonl.xz")}
    rng = np.random.default_rng(1)
    systems = (each for each in corpus_systems(shared / "data" / "biomodels", rng) if each.name not in used)
    for number, system in enumerate(islice(systems, models)):
        kinds, count = [ordinary] * (number % 3 > 0), -(-3 * len(system.observed) // 5)
        seen = replace(system, observed=tuple(map(str, rng.choice(system.observed, count, replace=False))))
        for label, error in (("draft", 1.1), ("rough", 0.125)):
            case = plant(seen, kinds, label, replace(DESIGN, constants_error=error), rng)
            if case and label == "draft":
                case["data.csv"] = pd.read_csv(io.StringIO(case["data.csv"])).drop(columns="sd").to_csv(index=False)
                if case["truth"]["verdict"] == "parameter":  # among guesses, a wrong constant is no fault
                    case["truth"] |= {"verdict": "none", "targets": {}}
            if case:
                yield f"{system.name} {label}", {**case, "truth": case["truth"] | {"oracle_error": 0.0}}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--models", type=int, default=24)
    parser.add_argument("--only", nargs="+", default=[""], help="how the switches' names start")
    options, _ = parser.parse_args(), threadpool_limits(1)
    if not options.rows.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(options.rows, index=False)
    score, done = scorer(options.shared), set(pd.read_csv(options.rows)[COLUMNS[:2]].itertuples(index=False, name=None))
    for name, case in cases(options.shared, score, options.models):
        for off, patches in SWITCHES.items():
            if off.startswith((*options.only,)) and (off, name) not in done:
                with ExitStack() as stack:
                    for target, value in patches.items():
                        stack.enter_context(patch(f"sbml_bden.{target}", value))
                    row = score.score(case)
                right = row.get("overall", 1 - row.get("false_alarm", 1.0))
                found = off, name, right, 1 - row.get("sure_right", 1.0), row["predicts"], row["cpu_s"]
                pd.DataFrame([found]).to_csv(options.rows, mode="a", header=False, index=False)
    rows = pd.read_csv(options.rows).groupby("off", sort=False)
    print(rows[COLUMNS[2:]].sum().assign(cases=rows.size()).round().to_string())


if __name__ == "__main__":
    main()
