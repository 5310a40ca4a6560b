"""Each measurement's sd: stated, left out, or given by a formula with estimated parameters."""

import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ..data.problem import Problem, is_linear, noise_parameters
from ..inference.censoring import Limits
from ..inference.likelihood import Likelihood
from ..model.formula import Call, Formula, is_call, symbols
from ..simulation.deviations import Deviations
from ..simulation.system import System

GUESSED_NOISE = 0.05  # of an observable's mean; only where the estimate of an sd starts
MOST_INFLATION = 6.0
FEWEST_ROWS = 15  # of a batch that has an sd of its own; smaller ones share theirs, in proportion to their values
LOG_LEVEL = 2.0  # stands for that mean on a logarithmic scale
LEAST_FACTOR = 1e-3  # on that guess: below it, a likelihood would be fitting the integrator's error


class Sds(NamedTuple):
    sd: np.ndarray  # (measurement,) stated, or a first guess
    groups: np.ndarray  # (measurement,) -1 where stated; elsewhere one number for the rows that share an unknown


def first_sds(problem: Problem, given: np.ndarray) -> Sds:
    """From the sds that are `given`, with NaN for none. A row without one borrows it from its observable's others.

    The nominal value of an estimated noise parameter may be anything, so only the ratios of its sds are kept.
    """
    sd, groups, guess = given.copy(), np.full(len(given), -1), _guesses(problem)
    which, estimated = problem.measurements.observable, noise_parameters(problem)
    unknowns = np.array([" ".join(sorted({*symbols(e.noise or 0.0)} & {*estimated})) for e in problem.observables])[
        which
    ]
    names = np.array([each.name for each in problem.observables])[which]
    for name in dict.fromkeys(unknowns[unknowns != ""]):
        rows = unknowns == name
        ratios = np.ones(rows.sum()) if np.isnan(sd[rows]).any() else sd[rows]
        sd[rows], groups[rows] = ratios * np.exp(np.log(guess[rows] / ratios).mean()), groups.max() + 1
    labels = np.array([each.label for each in problem.observables])[which]
    _, batch, counts = np.unique(labels, return_inverse=True, return_counts=True)
    for label in dict.fromkeys(labels[~np.isnan(sd)]):  # a batch's own sds are on its own scale
        sd[(labels == label) & np.isnan(sd)] = np.nanmedian(sd[labels == label])
    names = np.where(counts[batch] >= FEWEST_ROWS, labels, names)
    for name in dict.fromkeys(names[np.isnan(sd)]):
        rows = (names == name) & np.isnan(sd)
        sd[rows], groups[rows] = guess[rows], groups.max() + 1
    return Sds(sd, groups)


def _guesses(problem: Problem) -> np.ndarray:
    """(measurement,) an sd that suits the size of its observable's values."""
    names = np.array([each.label for each in problem.observables])[problem.measurements.observable]
    size, guess, linear = np.abs(problem.measurements.value), np.zeros(len(names)), is_linear(problem)
    scales = [scale for scale, _ in problem.unknown_scales.values()]
    own_scales = {name for name, (scale, _) in problem.unknown_scales.items() if scales.count(scale) == 1}
    largest = max((size[names == name].mean() for name in set(names) - own_scales), default=0.0)
    for name in set(names):
        rows = names == name
        level = size[rows].mean() or size.mean() or 1.0
        # Measured on one scale, a small amount is known less well, relatively, than a large one.
        level *= 1.0 if name in own_scales else np.clip(np.sqrt(largest / level), 1.0, MOST_INFLATION)
        guess[rows] = GUESSED_NOISE * np.where(linear[rows], level, LOG_LEVEL)
    if (shape := problem.measurements.shape) is not None:
        guess = np.where(np.isnan(shape), guess, GUESSED_NOISE * mean_sizes(problem) * shape)
    return guess


def mean_sizes(problem: Problem) -> np.ndarray:
    """(measurement,) its observable's, on the scale of its noise: the unit of `Measurements.shape`."""
    which, size = problem.measurements.observable, np.abs(problem.measurements.value)
    mean = (np.bincount(which, size) / np.bincount(which).clip(1))[which]
    return np.where(is_linear(problem), np.where(mean > 0, mean, size.mean() or 1.0), LOG_LEVEL)


def is_laplace(problem: Problem) -> np.ndarray:
    """(measurement,)"""
    return np.array([each.distribution == "laplace" for each in problem.observables])[problem.measurements.observable]


def _multiple(formula: "Formula | None", name: str) -> float:
    """The number that the formula is this parameter times, or else 0."""
    if isinstance(formula, Call) and is_call(formula, "times"):
        others = [each for each in formula.args if not isinstance(each, float)]
        return float(np.prod([each for each in formula.args if isinstance(each, float)])) * (others == [name])
    return float(formula == name)


def plain_sigmas(problem: Problem) -> dict[str, np.ndarray]:
    """The noise parameters whose best value has a closed form, each with the multiple of it (measurement,) that is
    the sd, or 0."""
    sigmas = {}
    for name in noise_parameters(problem):
        multiples = np.array([_multiple(each.noise, name) for each in problem.observables])
        uses = [name in symbols(each.noise or 0.0) for each in problem.observables]
        if problem.uncertainty[name].sd is None and (multiples[uses] > 0).all():
            sigmas[name] = multiples[problem.measurements.observable]
    return sigmas


def stated_likelihood(problem: Problem, sds: Sds, sigmas: Mapping[str, np.ndarray]) -> Likelihood:
    """Of residuals in the first `sds`, with a free factor for each of the plain `sigmas` and each sd left out."""
    has_formula = np.array([each.noise is not None for each in problem.observables])[problem.measurements.observable]
    groups, scales, bounds = np.full(len(sds.sd), -1), np.ones(len(sds.sd)), list[tuple[float, float]]()
    for group in np.unique(sds.groups[(sds.groups >= 0) & ~has_formula]):
        groups[sds.groups == group] = len(bounds)
        bounds.append((LEAST_FACTOR, np.inf))
    for name, multiples in sigmas.items():
        rows, known = multiples > 0, problem.uncertainty[name]
        groups[rows], scales[rows] = len(bounds), (multiples / sds.sd)[rows]
        bounds.append((known.lower if known.lower > 0 else LEAST_FACTOR / scales[rows].max(), known.upper))
    limits = Limits(problem.measurements.censored)
    return Likelihood(groups, is_laplace(problem), scales, np.reshape(bounds, (-1, 2)).T, limits)


def noise_values(system: System, sd: np.ndarray) -> dict[str, float]:
    """The estimated noise parameters at which the formulas come nearest to these sds (measurement,)."""
    problem, names = system.problem, noise_parameters(system.problem)
    if not names:
        return {}
    if believed := [name for name in names if problem.uncertainty[name].sd is not None]:
        warnings.warn(
            f"A diagnosis estimates the noise without the prior of {', '.join(believed)}; a fit uses it.", stacklevel=2
        )
    own = System(problem, [*system.equations.free, *names], checked=False, at=system.at)
    deviations, trajectory = Deviations(own), own.trajectory
    wanted = np.where(is_laplace(problem), sd / np.sqrt(2), sd)
    bounds = np.array([(problem.uncertainty[name].lower, problem.uncertainty[name].upper) for name in names]).T

    def gaps(logs: np.ndarray) -> np.ndarray:
        values = trajectory.values.copy()
        values[-len(names) :] = np.exp(logs)[:, None]
        return np.nan_to_num(np.log(deviations(trajectory.dynamics.along(values, trajectory)) / wanted))

    start = np.abs(trajectory.values[-len(names) :, 0])
    found = np.exp(least_squares(gaps, np.log(np.where(start > 0, start, 1.0))).x).clip(*bounds)
    return dict(zip(names, found.tolist(), strict=True))
