"""Fitting a model's constants, and what a modeller does with the result."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..calibration.multistart import Calibration, calibrate
from ..calibration.profiles import Profile, profiles
from ..data.load import as_problem
from ..fitting.cores import own_threads
from ..input_files import files_among
from ..progress import progress_line, stopped_by_ctrl_c
from ..report.folder import save_result
from ..sbml.write import write_sbml
from . import words
from .export import export

LEDGER = ".sbml-bden-fit.json"  # its own, or saving a fit would clear away a diagnosis in the same folder


def fit(
    model: Any,
    data: Any = None,
    seed: int | None = 0,
    *,
    progress: bool = False,
    time_limit: float | None = None,
    **tables: Any,
) -> "FitResult":
    """Fit a model's constants to time courses, from many starts (docs/fitting.md).

    `model`, `data` and the further keywords are those of `load_problem`: observables, conditions, inputs, noise,
    unknown_scale, unknown_offset and constants. `model` may also be a PEtab problem's YAML file, or a `Problem`.
    After `time_limit` seconds, or on Ctrl-C, no further start is tried.
    """
    problem = as_problem(model, data, tables)
    with progress_line("simulating", progress, time_limit) as report, stopped_by_ctrl_c(report):
        calibration = calibrate(problem, seed, report)
    sources = None if problem is model else [model, data, *tables.values()]
    return FitResult(calibration, seed, sources, progress)


@contextmanager
def working_on(calibration: Calibration) -> Iterator[None]:
    """Trial values overflow as a matter of course; whatever is not finite is rejected where it arises."""
    with np.errstate(all="ignore"), own_threads(calibration.fit.trajectory.states.size):
        yield


class FitResult:
    """Print it for a summary. The profiles are computed when first needed: by `constants`, printing or saving."""

    def __init__(
        self,
        calibration: Calibration,
        seed: int | None,
        sources: Iterable[Any] | None,
        progress: bool,
    ) -> None:
        """`sources` are the model and tables as the user gave them, so that `save` can spare those that are files."""
        self.problem, self.seed, self._calibration, self._progress = calibration.problem, seed, calibration, progress
        self._sources = None if sources is None else files_among(sources)
        with working_on(calibration):
            self.export = export(calibration)
        self.log_likelihood, self.adequate = self.export.log_likelihood, self.export.adequate
        self.fit, self.finished = self.export.points, calibration.finished
        self.starts = np.sort(calibration.starts)[::-1]

    def __repr__(self) -> str:
        return words.describe(self)

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        with progress_line("profiles", self._progress) as report, working_on(self._calibration):
            return {each.name: each for each in profiles(self._calibration.fit, report)}

    @cached_property
    def constants(self) -> pd.DataFrame:
        """Columns id, before, value, lower, upper (the 95 % interval) and identifiable (the data set both ends)."""
        table = self.export.constants
        found = [self.profiles[name] for name in table["id"]]
        # The calibration's own prior can hold a value just outside what the likelihood alone would give.
        return table.assign(
            lower=np.minimum([each.lower for each in found], table["value"]),
            upper=np.maximum([each.upper for each in found], table["value"]),
            identifiable=np.array([all(each.closed) for each in found], bool),
        )

    def fitted_sbml(self) -> str:
        """The user's file with the fitted constants."""
        return write_sbml(self.export.model)

    def files(self) -> dict[str, bytes]:
        """What `save` writes, by name."""
        from .bundle import fit_files

        return fit_files(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write fitted.xml, fit.html, fit.json and the rest into `folder`. No input is ever replaced."""
        return save_result(folder, self.files(), self._sources, self.problem.checksums.values(), LEDGER)
