"""The default beside the published methods, on the same cases of a shared suite.

    python benchmarks/references.py ../shared --rows references.csv [--every 13] [--steps 1500] [--methods den]

Only cases with a fault that `overall` scores are taken. Rows are saved as they finish, and a second run skips them.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
from planting import scorer
from threadpoolctl import threadpool_limits

import sbml_bden
from sbml_bden.data.problem import Problem
from sbml_bden.fitting.objective import Objective
from sbml_bden.published import diagnose_as_published
from sbml_bden.published.sequential import STEPS_PER_STATE

METHODS = ("default", "sequential", "den")


def problem_of(case: dict) -> Problem:
    with tempfile.TemporaryDirectory() as name:
        paths = {file: Path(name, file) for file in ("model.xml", "data.csv", "conditions.csv") if file in case}
        for file, path in paths.items():
            path.write_text(case[file], encoding="utf-8")
        return sbml_bden.load_problem(paths["model.xml"], paths["data.csv"], conditions=paths.get("conditions.csv"))


def run(case: dict, method: str, steps: int) -> tuple[dict, str]:
    """A whole diagnosis with its export. `steps` are the sequential sampler's, for each state and time point."""
    if method == "default":
        result = sbml_bden.diagnose(problem_of(case), seed=0)
    else:
        with np.errstate(all="ignore"):
            result = sbml_bden.Result(diagnose_as_published(Objective(problem_of(case)), method, 0, {}, steps))
    return result.to_dict(), result.corrected_sbml()


def scored(score: ModuleType, case: dict, method: str, steps: int) -> dict:
    """score.py's row, with the top explanation and whether it names an affected state."""
    top = {}

    def noting(files: dict) -> tuple[dict, str]:
        result, corrected = run(files, method, steps)
        top.update(result["explanations"][0])
        return result, corrected

    row = score.score(case, noting)
    return row | {
        "top": top.get("description"),
        "located": float(bool({*top.get("targets", ())} & {*case["truth"]["targets"]})),
    }


def kept_rows(path: Path, jobs: Iterable[tuple[dict, Callable[[], dict]]]) -> pd.DataFrame:
    """Each job is its row's keys and the function that gives the rest. One that the file holds is not run again."""
    kept, wanted = pd.read_csv(path).to_dict("records") if path.exists() else [], []
    for keys, job in jobs:
        if not (row := next((row for row in kept if keys.items() <= row.items()), None)):
            kept.append(row := job() | keys)
            pd.DataFrame(kept).to_csv(path, index=False)
        wanted.append(row)
    return pd.DataFrame(wanted)


def compared(score: ModuleType, cases: Iterable[tuple[dict, dict]], options: argparse.Namespace) -> pd.DataFrame:
    """One row for each method and each (keys, case)."""
    steps = {method: options.steps if method == "sequential" else 0 for method in options.methods}
    jobs = (
        (keys | {"method": method, "steps": count}, partial(scored, score, case, method, count))
        for keys, case in cases
        for method, count in steps.items()
    )
    return kept_rows(options.rows, jobs)


def arguments(description: str) -> argparse.ArgumentParser:
    threadpool_limits(1)
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, help="holds score.py and cases/")
    parser.add_argument("--rows", type=Path, required=True, help="the CSV file that keeps the rows")
    parser.add_argument("--steps", type=int, default=STEPS_PER_STATE, help="the sequential sampler's, for each state")
    return parser


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--suite", default="paper")
    parser.add_argument("--every", type=int, default=13)
    options = parser.parse_args()
    score = scorer(options.shared)
    sample = list(enumerate(score.read(options.shared / "cases" / f"{options.suite}.jsonl.xz")))[:: options.every]
    faulty = [(number, case) for number, case in sample if case["truth"]["verdict"] not in ("none", "unscored")]
    rows = compared(score, [({"suite": options.suite, "case": number}, case) for number, case in faulty], options)
    print(score.summary(rows, "method").drop("all").join(rows.groupby("method")["located"].mean().round(3)).to_string())


if __name__ == "__main__":
    main()
