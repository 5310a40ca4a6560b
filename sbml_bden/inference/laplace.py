"""The posterior and evidence of a linearised model, by Laplace's approximation."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .likelihood import KINK, Likelihood
from .noise import Noise, NoiseFit

TAIL = 5.0  # the power by which a heavy tail falls: Student's t with 4 degrees of freedom
SETTLED = 0.08  # the relative change of a scale below which it is not worth another round
CENSORED_ROUNDS = 8


@dataclass(frozen=True)
class Prior:
    """Independent about `mean`, and normal, `heavy`-tailed or `laplace`. An sd is `sd` times its group's scale.

    Group -1 has the scale 1. The others' scales are log-normal about `centres`, and stand at `scales` for now.
    """

    sd: np.ndarray  # (parameter,) as are the next two
    heavy: np.ndarray
    groups: np.ndarray
    centres: np.ndarray  # (group,) as are the next two
    widths: np.ndarray
    scales: np.ndarray
    mean: np.ndarray | float = 0.0  # (parameter,) as is the next
    laplace: np.ndarray | None = None  # where `sd` is Laplace's scale

    @property
    def cores(self) -> np.ndarray:
        return self.sd * np.append(self.scales, 1.0)[self.groups]

    def spread(self, position: np.ndarray) -> np.ndarray:
        """The sds of the normal that pulls as the prior does at this position."""
        cores, offset = self.cores, np.abs(position - self.mean)
        variances = cores**2 + self.heavy * offset**2 / TAIL
        if self.laplace is not None:
            variances = np.where(self.laplace, cores * np.maximum(offset, KINK * cores), variances)
        return np.sqrt(variances)

    def penalty(self, position: np.ndarray) -> float:
        squares = ((position - self.mean) / self.cores) ** 2
        costs = np.where(self.heavy, TAIL * np.log1p(squares / TAIL), squares)
        if self.laplace is not None:
            costs = np.where(self.laplace, 2 * np.sqrt(squares), costs)
        return 0.5 * float(costs.sum())


class Widening(NamedTuple):
    """Where the sds depend on the parameters: further rows of a linear problem, in units of their own noise, that
    stand for what a change of the sds gains (Fisher scoring)."""

    design: np.ndarray  # (row, parameter)
    misfit: np.ndarray  # (row,)

    def gain(self, move: np.ndarray) -> float:
        change = self.design @ move
        return float(change @ (self.misfit - change / 2))


@dataclass(frozen=True)
class Laplace:
    prior: Prior
    spread: np.ndarray
    weights: np.ndarray  # (measurement,) the precisions that it was solved with
    mean: np.ndarray
    root: np.ndarray  # (parameter, parameter): the covariance is root.T @ root
    determined: float  # the effective number of parameters
    occam: float  # the part of the log evidence that does not depend on the parameters
    log_evidence: float
    shifts: np.ndarray | float = 0.0  # (measurement,) of the residuals that it was solved with, where they are censored

    def evidence_at(self, position: np.ndarray, noise: NoiseFit) -> float:
        """The log evidence, were this the best position and this the verdict on its residuals."""
        return noise.score - self.prior.penalty(position) + self.occam

    @property
    def covariance(self) -> np.ndarray:
        return self.root.T @ self.root


def inverse_root(precision: np.ndarray) -> np.ndarray:
    """The inverse of the Cholesky factor of the identity plus `precision`, which is overwritten."""
    if not len(precision):
        return precision
    precision.flat[:: len(precision) + 1] = precision.diagonal() * (1 + 1e-11) + 1  # rounding must not break it
    factor, failed = lapack.dpotrf(precision, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("the sensitivities are not finite")
    return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]


def rescaled(prior: Prior, whitened: np.ndarray, determined: np.ndarray) -> tuple[Prior, float]:
    """The prior with its groups' scales a step nearer their best (MacKay 1992), and their share of the log evidence."""
    scales, occam = prior.scales.copy(), 0.0
    for group, (centre, width) in enumerate(zip(prior.centres, prior.widths, strict=True)):
        inside, offset = prior.groups == group, math.log(scales[group] / centre)
        count, size = max(determined[inside].sum(), 0.0), whitened[inside] @ whitened[inside]
        occam -= 0.5 * (offset / width) ** 2 + 0.5 * math.log1p(2 * count * width**2)
        pull, rest = offset / width**2, 0.5 / width**2  # of the scale's own prior, on either side of the ratio
        scales[group] *= math.sqrt((size + max(-pull, 0) + rest) / (count + max(pull, 0) + rest))
    return replace(prior, scales=scales), occam


def solve(
    design: np.ndarray,
    misfit: np.ndarray,
    position: np.ndarray,
    prior: Prior,
    noise: Noise | Likelihood,
    start: NoiseFit,
    widening: Widening | None = None,
) -> Laplace:
    """Fit a model with this `misfit` and `design` (measurement, parameter) at `position`, as if it were linear.

    In up to three rounds, the groups' scales and the noise move toward their best too. Censored values may need more,
    as a limit holds only once a prediction has come near it.
    """
    limits = noise.limits
    design = limits.unfolded(misfit, design)
    target, fit = limits.unfolded(misfit) + design @ position, start
    for remaining in reversed(range(CENSORED_ROUNDS if limits else 3)):
        weights, shifts = limits.as_squares(misfit, fit.weights) if limits else (fit.weights, 0.0)
        spread, used, root_weights = prior.spread(position), fit, np.sqrt(weights)
        weighted, wanted = design * root_weights[:, None] * spread, root_weights * (target + shifts)
        if widening:
            weighted = np.vstack([weighted, widening.design * spread])
            wanted = np.append(wanted, widening.misfit + widening.design @ position)
        root = inverse_root(weighted.T @ weighted)
        whitened = (root @ (wanted @ weighted + prior.mean / spread)) @ root
        determined = 1 - np.einsum("ij,ij->j", root, root)
        count, mean = float(determined.sum()), whitened * spread
        fit = noise.fit(misfit := limits.folded(target - design @ mean), count)
        better, occam = rescaled(prior, whitened, determined)
        occam += float(np.log(root.diagonal()).sum()) - count * math.log(used.factor)
        changes = np.append(better.scales / prior.scales, fit.factor / used.factor)
        if limits:
            changes = np.append(changes, 1 + (limits.as_squares(misfit, used.weights)[0] - weights) / used.weights)
        if not remaining or (np.abs(changes - 1).max() < SETTLED and np.array_equal(fit.outliers, used.outliers)):
            break
        prior = better
    evidence = fit.score - prior.penalty(mean) + occam + (widening.gain(mean - position) if widening else 0.0)
    return Laplace(prior, spread, weights, mean, root * spread, count, occam, evidence, shifts)
