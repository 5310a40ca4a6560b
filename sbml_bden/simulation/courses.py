"""Plain, accurate simulation of a model or a problem, as tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..data.problem import Condition, Measurements, Observable, Problem
from ..errors import InputError
from ..model.formula import Formula, symbols
from ..model.model import Model
from .residuals import Residuals
from .system import System

TOLERANCE = 1e-8


def _accurate(problem: Problem) -> System:
    """A state that rebounds from a deep trough magnifies the integrator's error, so first try a finer tolerance."""
    try:
        return System(problem, tolerance=1e-3 * TOLERANCE)
    except InputError:
        return System(problem, tolerance=TOLERANCE)


def predict(problem: Problem) -> pd.DataFrame:
    """One row a measurement: the `simulation`, the `sd` (NaN if unknown), and the `residual` in sds."""
    system = _accurate(problem)
    residuals, prediction = Residuals(system), system.trajectory.prediction
    return pd.DataFrame(
        {"simulation": prediction, "sd": residuals.sd, "residual": residuals(prediction) / residuals.sd}
    )


def simulate(
    model: Model,
    times: Sequence[float] | np.ndarray,
    observables: Sequence[str] | Mapping[str, Formula] | None = None,
    settings: Mapping[str, Formula] | None = None,
) -> pd.DataFrame:
    """The observables (by default, the states) at `times`, in their order. The clock always starts at 0."""
    if not isinstance(observables, Mapping):
        observables = {name: name for name in (model.states if observables is None else observables)}
    used = [name for formula in observables.values() for name in symbols(formula)] + list(settings or ())
    if unknown := [
        name for name in used if not any(name in each for each in (model.initial, model.rules, model.reactions))
    ]:
        raise InputError(f"The model has no {', '.join(unknown)}. Use ids of its species, parameters or reactions.")
    times = np.asarray(times, float)
    if not (times >= 0).all():
        raise InputError("Times must be numbers from 0 on.")
    which = np.tile(np.arange(len(observables)), len(times))
    blank = np.full(len(which), np.nan)
    problem = Problem(
        model,
        tuple(Observable(name, formula) for name, formula in observables.items()),
        (Condition("default", settings or {}),),
        Measurements(np.zeros_like(which), which, times.repeat(len(observables)), blank, blank),
    )
    values = _accurate(problem).trajectory.prediction.reshape(len(times), -1)
    return pd.DataFrame(values, pd.Index(times, name="time"), list(observables))
