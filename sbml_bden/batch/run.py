"""A batch from its table to its folder: what is finished, what to run, and the summary."""

import json
import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from tidytable import csv_text

from ..errors import InputError
from ..input_files import input_files
from ..report.folder import is_whole, refuse_inputs, write_folder
from ..report.pages import render
from ..report.staging import remove_abandoned
from .jobs import Parcel, pack, read_jobs
from .pools import on_cluster, on_cores
from .worker import Failure

COLUMNS = ["name", "status", "rejected", "verdict", "probability", "description", "chi2_nominal", "chi2_corrected"]


def run_batch(
    jobs: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = 3600.0,
    force: bool = False,
    progress: bool = False,
    **defaults: Any,
) -> pd.DataFrame:
    """Diagnose each row of the table `jobs` into `folder`/name, and return the summary.

    `defaults` are keywords of `diagnose` for the cells that a row leaves blank; give files as `Path`s.
    """
    if not 0 < timeout <= 1e6 or (workers is not None and workers < 1):
        raise InputError("The time-out must lie between 0 and 1e6 seconds, and there must be at least one worker.")
    folder, table = Path(folder), read_jobs(Path(jobs), defaults)
    inputs = input_files([jobs, *(each for row in table.values() for each in row.values() if isinstance(each, Path))])
    refuse_inputs(folder, ["summary.csv", "index.html"], inputs)
    failures: dict[str, Failure] = {}
    parcels: dict[str, Parcel] = {}
    for name, arguments in table.items():
        try:
            parcel = pack(arguments)
            remove_abandoned(folder / name)  # a finished job is not saved again
            if force or not _finished(folder / name, parcel):
                parcels[name] = parcel
        except (InputError, OSError) as error:
            failures[name] = Failure("failed", str(error))

    skipped = table.keys() - parcels.keys() - failures.keys()
    outcomes = on_cluster(parcels, timeout, scheduler) if scheduler and parcels else on_cores(parcels, timeout, workers)
    with closing(outcomes):
        for name, outcome in tqdm(outcomes, total=len(parcels), unit="job", disable=not (progress and parcels)):
            if isinstance(outcome, Failure):
                failures[name] = outcome
                continue
            try:
                write_folder(folder / name, {**outcome, "job.json": parcels[name].identity()}, inputs)
            except (InputError, OSError) as error:
                failures[name] = Failure("failed", str(error))

    rows = [{"name": name, **(failures[name]._asdict() if name in failures else _row(folder / name))} for name in table]
    summary = pd.DataFrame(rows, columns=[*COLUMNS, "points", "error"]).astype({"points": "Int64"})
    pages = {"summary.csv": csv_text(summary), "index.html": render("index.html", rows=rows)}
    write_folder(folder, {name: text.encode() for name, text in pages.items()}, inputs, ".sbml-bden-batch.json")
    return summary.assign(skipped=summary["name"].isin(skipped))


def _finished(folder: Path, parcel: Parcel) -> bool:
    return is_whole(folder, ["job.json", "result.json"]) and (folder / "job.json").read_bytes() == parcel.identity()


def _row(folder: Path) -> Mapping[str, Any]:
    result = json.loads((folder / "result.json").read_bytes())
    top = result["explanations"][0]
    return {
        "status": "done",
        **{name: result[name] for name in ("rejected", "points")},
        **{name: top[name] for name in ("verdict", "probability", "description")},
        **{f"chi2_{name}": result["chi2"][name] for name in ("nominal", "corrected")},
    }
