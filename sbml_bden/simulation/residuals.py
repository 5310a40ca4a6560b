"""Predictions against measurements, on the scale where the noise is additive."""

import numpy as np

from ..data.problem import Measurements
from ..errors import InputError
from ..inference.censoring import Limits
from .deviations import Deviations
from .system import System


class Residuals:
    """`sd` is NaN where neither the table nor a noise formula gives it. Only a plain table can take the place of the
    system's own as `measurements`."""

    def __init__(self, system: System, measurements: Measurements | None = None) -> None:
        problem = system.problem
        measurements = measurements or problem.measurements
        bases = {"lin": 0.0, "log": 1.0, "log10": 1 / np.log(10)}
        self._base = np.array([bases[each.scale] for each in problem.observables])[measurements.observable]
        self._logged = np.flatnonzero(self._base)
        self._tiny = 1e-12 * np.abs(measurements.value[self._logged])
        self.measured = self.transformed(measurements.value)
        self.sd, self._limits = measurements.sd.copy(), Limits(measurements.censored)
        if any(each.noise is not None for each in problem.observables):
            self.sd = np.where(np.isnan(self.sd), Deviations(system)(system.trajectory), self.sd)
        prediction = system.trajectory.prediction
        if not np.isfinite(prediction).all():
            row = int(np.flatnonzero(~np.isfinite(prediction))[0])
            name, time = problem.observables[measurements.observable[row]].name, measurements.time[row]
            raise InputError(f"The observable {name} has no finite value at time {time:g}. Check its formula.")

    def transformed(self, values: np.ndarray) -> np.ndarray:
        if not len(self._logged):
            return values
        values = values.copy()
        values[self._logged] = np.log(np.maximum(values[self._logged], self._tiny)) * self._base[self._logged]
        return values

    def slope(self, prediction: np.ndarray) -> np.ndarray:
        """The derivative of `transformed`, folded as the residuals are."""
        slope = np.ones(len(prediction))
        slope[self._logged] = self._base[self._logged] / np.maximum(prediction[self._logged], 1e6 * self._tiny)
        return slope * self._limits.folding(self(prediction)) if self._limits else slope

    def __call__(self, prediction: np.ndarray) -> np.ndarray:
        """Next to 0 where the prediction keeps to a censored value's limit."""
        return self._limits.folded(self.measured - self.transformed(prediction))
