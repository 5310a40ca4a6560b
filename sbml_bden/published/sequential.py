"""The supplement's sampler: one time point after another, each given the posterior mean of all that went before."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma

from ..fitting.objective import Objective
from ..inference.noise import DEGREES
from ..simulation.runner import SimulationError
from .chain import sample_increments
from .driven import Driven, Stepper

STEPS_PER_STATE = 1500  # Gibbs steps at each time point (section 7)
MOST_DRAWS = 1000


def variance_prior(sd: np.ndarray) -> tuple[float, float]:
    """Alpha and beta of the Gamma distribution that best fits the inverse variances. Equal sds need alpha's bound."""
    precision = sd**-2.0
    spread = np.log(precision.mean()) - np.log(precision).mean()

    def slope(alpha: float) -> float:
        return float(np.log(alpha) - digamma(alpha) - spread)

    alpha = DEGREES / 2 if slope(DEGREES / 2) >= 0 else brentq(slope, 1e-4, DEGREES / 2)
    return alpha, float(alpha / precision.mean())


def _noise(objective: Objective) -> np.ndarray:
    """(alpha and beta, measurement). Observables have their own units, so each has its own prior."""
    observable, priors = objective.problem.measurements.observable, np.empty((len(objective.sd), 2))
    for each in np.unique(observable):
        priors[observable == each] = variance_prior(objective.sd[observable == each])
    return priors.T


def _reach(driven: Driven, condition: int) -> float:
    """Equation 5: the steepest change of the model's residuals, in observables' peaks over the whole time course."""
    objective, system, measurements = driven.objective, driven.system, driven.objective.problem.measurements
    residuals, slopes = objective.residuals(system.trajectory.prediction), [0.0]
    sizes = np.maximum(np.abs(measurements.value), np.abs(system.trajectory.prediction))
    sizes *= objective.residuals.slope(sizes)
    elapsed = measurements.time - system.start
    for observable in np.unique(measurements.observable):
        rows = (measurements.observable == observable) & (measurements.condition == condition) & (elapsed > 0)
        times, which = np.unique(elapsed[rows], return_inverse=True)
        if peak := sizes[rows].max(initial=0.0):
            means = np.bincount(which, residuals[rows]) / np.bincount(which)
            slopes += list(np.abs(np.diff(means, prepend=0.0) / np.diff(times, prepend=0.0)) / peak)
    return float(max(slopes)) * system.horizon or 1.0


def sample(
    driven: Driven, steps_per_state: int, random: np.random.Generator, report: Callable[[str], None]
) -> np.ndarray:
    """Levels (draw, condition, knot, state)."""
    noise, steps = _noise(driven.objective), steps_per_state * len(driven.states)
    conditions = []
    for number, condition in enumerate(driven.objective.problem.conditions):
        stepper, reach, parts = Stepper(driven, number), _reach(driven, number), []
        for knot in range(1, len(driven.knots)):
            report(f"sampling {condition.name}, time point {knot} of {len(driven.knots) - 1}")
            parts.append(_time_point(stepper, knot, noise, reach, steps, random))
        conditions.append(np.concatenate(parts, axis=1))
    return np.stack(conditions, axis=1)


def _time_point(
    stepper: Stepper, knot: int, noise: np.ndarray, reach: float, steps: int, random: np.random.Generator
) -> np.ndarray:
    """Levels (draw, new knot, state). The first interval has two new knots, since w(0) is an increment from 0."""
    alpha, beta = noise[:, stepper.aim(knot)]
    exponent, width = alpha + 0.5, 2 * beta
    new = stepper.levels[0 if knot == 1 else knot : knot + 1]
    base = stepper.levels[knot - 1].copy()

    def log_likelihood(increments: np.ndarray) -> float:
        new[:] = base + increments.reshape(new.shape).cumsum(axis=0)
        try:
            return -float(exponent @ np.log1p(stepper.residuals() ** 2 / width))  # section 4
        except SimulationError:
            return -np.inf

    draws = base + sample_increments(log_likelihood, new.size, reach, steps, random).reshape(-1, *new.shape).cumsum(
        axis=1
    )
    draws = draws[:: -(-len(draws) // MOST_DRAWS)]
    new[:] = draws.mean(axis=0)
    stepper.advance()
    return draws
