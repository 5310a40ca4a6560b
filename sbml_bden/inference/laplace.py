"""The posterior and evidence of a linearised model, by Laplace's approximation."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from .noise import Noise, NoiseFit

CONSTANTS_ARE_EXACT = 0.5  # the prior probability that a model's constants need no refit
CONSTANTS = 0  # their group
ROUGHNESS, ROUGHNESS_WIDTH = 0.11, 0.35  # otherwise their relative error is log-normal about this
WILD_SHARE, WILDNESS = 0.1, 3.0  # real rate constants now and then lie orders of magnitude from any guess
ROUGHEST = 0.4
INPUT_WIDTH = 2.5  # the same for the size of a hidden input's increments, about its natural size


@dataclass(frozen=True)
class Prior:
    """Independent normals about 0. A parameter's sd is `sd` times its group's scale, if its group is not -1."""

    sd: np.ndarray
    groups: np.ndarray
    scales: np.ndarray  # the constants' roughness, then one for each hidden input
    exact: bool = True  # whether the constants' group is held at 0

    @property
    def spread(self) -> np.ndarray:
        scales = np.append(self.scales, 1.0)
        scales[CONSTANTS] *= not self.exact
        return self.sd * scales[self.groups]


@dataclass(frozen=True)
class Laplace:
    prior: Prior
    mean: np.ndarray
    active: np.ndarray  # the parameters that are not held at 0
    root: np.ndarray  # (active, active): the covariance is root.T @ root
    noise: NoiseFit
    spent: float  # the effective number of parameters
    occam: float  # the part of the log evidence that does not depend on the parameters
    evidence: float

    def score(self, noise: NoiseFit, parameters: np.ndarray) -> float:
        """The log evidence, were these the best parameters and this the verdict on their residuals."""
        whitened = parameters[self.active] / self.prior.spread[self.active]
        return noise.score - 0.5 * float(whitened @ whitened) + self.occam

    @property
    def covariance(self) -> np.ndarray:
        matrix = np.zeros((len(self.mean), len(self.mean)))
        matrix[np.ix_(self.active, self.active)] = self.root.T @ self.root
        return matrix


def heavy_tail(whitened: np.ndarray) -> np.ndarray:
    """What a standard normal's log density gains if now and then a value is drawn from a much wider one."""
    return np.logaddexp(
        math.log(1 - WILD_SHARE), math.log(WILD_SHARE / WILDNESS) + 0.5 * whitened**2 * (1 - WILDNESS**-2)
    )


def inverse_root(precision: np.ndarray) -> np.ndarray:
    """The inverse of the Cholesky factor of the identity plus `precision`, which is overwritten."""
    if not len(precision):
        return precision
    precision.flat[:: len(precision) + 1] = precision.diagonal() * (1 + 1e-11) + 1  # rounding must not break it
    factor, failed = lapack.dpotrf(precision, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("the sensitivities are not finite")
    return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]


def solve(design: np.ndarray, target: np.ndarray, prior: Prior, noise: Noise, start: NoiseFit, rounds: int) -> Laplace:
    """Fit target = design @ parameters + noise, moving the groups' scales and the noise toward their best."""
    active = np.flatnonzero(prior.spread)
    design, groups, fit = design[:, active], prior.groups[active], start
    members = [(group, inside) for group in range(len(prior.scales)) if (inside := groups == group).any()]
    for remaining in range(rounds, 0, -1):
        spread, used, root_weights = prior.spread[active], fit, np.sqrt(fit.weights)
        weighted = design * root_weights[:, None] * spread
        root = inverse_root(weighted.T @ weighted)
        whitened = (root @ ((root_weights * target) @ weighted)) @ root
        determined = 1 - np.einsum("ij,ij->j", root, root)
        spent = float(determined.sum())
        fit = noise.fit(target - design @ (whitened * spread), spent)
        occam = float(np.log(root.diagonal()).sum()) - spent * math.log(used.factor)
        occam += math.log(CONSTANTS_ARE_EXACT if prior.exact else 1 - CONSTANTS_ARE_EXACT)
        scales = prior.scales.copy()
        for group, inside in members:
            centre, width = (ROUGHNESS, ROUGHNESS_WIDTH) if group == CONSTANTS else (1.0, INPUT_WIDTH)
            offset = math.log(scales[group] / centre)
            count, size = max(determined[inside].sum(), 0.0), whitened[inside] @ whitened[inside]
            occam -= 0.5 * (offset / width) ** 2 + 0.5 * math.log1p(2 * count * width**2)
            # MacKay's update, with the log-normal prior's pull on either side of the ratio.
            pull, rest = offset / width**2, 0.5 / width**2
            scales[group] *= math.sqrt((size + max(-pull, 0) + rest) / (count + max(pull, 0) + rest))
        scales[CONSTANTS] = min(scales[CONSTANTS], ROUGHEST)
        settled = np.abs(scales / prior.scales - 1).max() < 0.08 and abs(fit.factor / used.factor - 1) < 0.08
        if remaining == 1 or (settled and np.array_equal(fit.outliers, used.outliers)):
            break
        prior = replace(prior, scales=scales)
    mean = np.zeros(len(prior.sd))
    mean[active] = whitened * spread
    evidence = fit.score - 0.5 * float(whitened @ whitened) + occam
    return Laplace(prior, mean, active, root * spread, fit, spent, occam, evidence)
