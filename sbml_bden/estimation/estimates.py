"""The fitted constants of a calibration, with their intervals."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pandas as pd

from ..calibration.multistart import Calibration
from ..calibration.profiles import Profile, profiles
from ..fitting.cores import own_threads
from ..progress import progress_line
from ..sbml.write import write_sbml
from .export import export


@contextmanager
def working_on(calibration: Calibration) -> Iterator[None]:
    """Trial values overflow as a matter of course; whatever is not finite is rejected where it arises."""
    with np.errstate(all="ignore"), own_threads(calibration.fit.trajectory.states.size):
        yield


class Estimates:
    """What a fit found. The profiles are computed when first needed: by `constants`, printing or saving."""

    def __init__(self, calibration: Calibration, seed: int | None, progress: bool) -> None:
        self.problem, self.seed, self._calibration, self._progress = calibration.problem, seed, calibration, progress
        with working_on(calibration):
            self.export = export(calibration)
        self.log_likelihood, self.adequate = self.export.log_likelihood, self.export.adequate
        self.fit, self.finished = self.export.points, calibration.finished
        self.starts = np.sort(calibration.starts)[::-1]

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
