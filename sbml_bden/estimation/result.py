"""Fitting a model's constants, and what a modeller does with the result."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..calibration.multistart import Calibration, calibrate
from ..data.load import as_problem
from ..input_files import files_among
from ..progress import progress_line, stopped_by_ctrl_c
from ..report.folder import save_result
from . import words
from .estimates import Estimates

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


class FitResult(Estimates):
    """Print it for a summary."""

    def __init__(
        self, calibration: Calibration, seed: int | None, sources: Iterable[Any] | None, progress: bool
    ) -> None:
        """`sources` are the model and tables as the user gave them, so that `save` can spare those that are files."""
        super().__init__(calibration, seed, progress)
        self._sources = None if sources is None else files_among(sources)

    def __repr__(self) -> str:
        return words.describe(self)

    def files(self) -> dict[str, bytes]:
        """What `save` writes, by name."""
        from .bundle import fit_files

        return fit_files(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write fitted.xml, fit.html, fit.json and the rest into `folder`. No input is ever replaced."""
        return save_result(folder, self.files(), self._sources, self.problem.checksums.values(), LEDGER)
