"""How likely each precision of the model's values is beforehand, given the values themselves."""

import math

import numpy as np
from scipy.special import logsumexp

from ..fitting.objective import SPREADS, Objective
from ..fitting.parameters import Values
from ..fitting.variant import Variant
from ..inference.laplace import inverse_root
from .beliefs import CONVERGED_TO, EXACT, FITTED, PRECISIONS, Precision
from .constants import free_values

DETERMINED = 3.0  # sds by which a factor of e must move the predictions, for a fit to have settled that direction
UNLIKELY = -2.0  # log odds against exact values, below which the precision `FITTED` is not tried


def log_probabilities(objective: Objective, among: set[str], stated: Values) -> dict[Precision, float]:
    """`stated` holds the fitted values of what is uncertain in any case.

    Values that were fitted to these very data flatter the given structure: it would get their fit without paying for
    them. They betray themselves by sitting at an optimum of the data, which true values miss by chance. As far as they
    do, every hypothesis gets them free, at no higher price than the given structure pays for its own.
    """
    found = {each: math.log(each.probability) for each in PRECISIONS}
    variant = Variant(objective, objective.system.fluxes, free_values(objective, FITTED, among, None))
    variant.dynamics.on(objective.system.nominal.runner)
    if objective.is_integrable and (simulated := variant.simulate(variant.position(stated))):
        trajectory, misfit = simulated
        design = variant.design(trajectory.linearised())
        odds = [
            _at_optimum(design * each[:, None], misfit * each, len(stated)) for each in _weightings(objective, misfit)
        ]
        log_probability = math.log(FITTED.probability) + logsumexp(odds) - math.log(len(odds))
        if log_probability - found[EXACT] > UNLIKELY:
            is_own = np.array([each.scale not in (None, *SPREADS.values()) for each in variant.parameters], bool)
            own = (design * np.sqrt(objective.noise.fit(misfit).weights)[:, None] * variant.prior.cores)[:, is_own]
            found[FITTED] = log_probability - float(np.log(inverse_root(own.T @ own).diagonal()).sum())
    return found


def _weightings(objective: Objective, misfit: np.ndarray) -> list[np.ndarray]:
    """Factors on the residuals that a modeller may have fitted by: the stated sds; and for an observable without one
    its own scatter, its mean value, or no weight at all."""
    groups, sd = objective.noise.groups, objective.sd
    if groups.max() < 0:
        return [np.ones(len(sd))]

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(groups + 1, values) / np.bincount(groups + 1).clip(1))[groups + 1] + 1e-300

    ways = (mean(misfit**2) ** -0.5, sd / mean(np.abs(objective.problem.measurements.value)), sd)
    return [np.where(groups < 0, 1.0, each) for each in ways]


def _at_optimum(design: np.ndarray, misfit: np.ndarray, fitted_here: int) -> float:
    """The log Bayes factor for a fit against the truth, from the misfit along the determined directions."""
    noise = np.sqrt(np.mean(misfit**2))
    if not 0 < noise < np.inf or not np.isfinite(design).all():
        return -np.inf
    axes, sizes, _ = np.linalg.svd(design / noise, full_matrices=False)
    count, left = (sizes > DETERMINED).sum(), ((misfit / noise @ axes)[sizes > DETERMINED] ** 2).sum()
    shares = np.array(CONVERGED_TO)
    factors = -max(count - fitted_here, 0) * np.log(shares) - left * (shares**-2 - 1) / 2
    return float(logsumexp(factors) - np.log(len(shares))) if fitted_here < count < len(misfit) else -np.inf
