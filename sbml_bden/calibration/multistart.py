"""Global calibration: local fits from many starts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data.problem import Problem
from ..errors import InputError
from ..fitting.local import Fit
from ..fitting.parameters import Variant
from .likelihood import StatedObjective, log_likelihood
from .starts import fresh_fit


@dataclass(frozen=True)
class Calibration:
    fit: Fit  # the best
    starts: np.ndarray  # (start,) the log-likelihood that each reached; -inf if it could not be simulated
    log_likelihood: float


@np.errstate(all="ignore")
def calibrate(problem: Problem, seed: int | None, report: Callable[[str], None]) -> Calibration:
    objective, random = StatedObjective(problem), np.random.default_rng(seed)
    free = [
        each if role == "stated" else each._replace(centre=each.centre or 1.0, sd=3.0)
        for role, each in objective.constants.values()
        if role != "initial"
    ]
    variant = Variant(objective, objective.system.fluxes, free)
    variant.dynamics.on(objective.system.nominal.runner)
    fits = []
    for number in range(12):
        report(f"start {number + 1}")
        fits.append(fresh_fit(variant, variant.position({}), number, random))
    reached = np.array([log_likelihood(each) if each else -np.inf for each in fits])
    if (best := fits[reached.argmax()]) is None:
        raise InputError("The model cannot be simulated at any of the constants that were tried.")
    return Calibration(best, reached, float(reached.max()))
