"""Student-t or Laplace measurement noise, with room for an understated sd and for a few gross outliers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from granger.compiled import compiled

from .censoring import Limits

DEGREES = 20.0
OUTLIER_SHARE, OUTLIER_SCALE = 0.005, 10.0  # outliers are Cauchy, this many sds wide
SD_IS_RIGHT = 0.88  # the prior probability that a stated sd needs no factor
FACTOR_TAIL = 0.6  # otherwise the factor's logarithm is exponential, with this mean
GROUP_DEGREES = 4.0  # how closely the observables' estimated sds follow their common factor
SMALLEST_FACTOR = 0.04  # for estimated sds: below it, one would be fitting the integrator's error
ROUNDED = 0.3  # within this many sds of 0, Laplace's density is rounded off, as Laplace's approximation needs
ROUNDS = 4  # of the sds and the censored values' pull on them, in turn
_CORE = (1 - OUTLIER_SHARE) * math.exp(math.lgamma((DEGREES + 1) / 2) - math.lgamma(DEGREES / 2))
_CORE /= math.sqrt(DEGREES * math.pi)


class NoiseFit(NamedTuple):
    score: float  # the log likelihood, plus `spent` times the factor's logarithm
    factor: float  # by which all sds are widened
    weights: np.ndarray  # each residual's expected precision
    scales: np.ndarray  # each residual's sd, in units of the one given
    outliers: np.ndarray


@compiled(error_model="numpy")
def _weigh(
    squares: np.ndarray,
    suspect: float,
    laplace: np.ndarray,
    measured: np.ndarray,
    scales: np.ndarray,
    weights: np.ndarray,
    outliers: np.ndarray,
) -> float:
    total = 0.0
    for i in range(len(squares)):
        if not measured[i]:
            weights[i], outliers[i] = 1 / scales[i] ** 2, False
            continue
        u = squares[i] / scales[i] ** 2
        density = math.log(_CORE) - 0.5 * (DEGREES + 1) * math.log1p(u / DEGREES)
        weight, share = (DEGREES + 1) / (DEGREES + u), 0.0
        if laplace[i]:
            weight = math.sqrt(2 / max(u, ROUNDED**2))
            density = math.log((1 - OUTLIER_SHARE) / math.sqrt(2)) - 0.5 * weight * (u + max(u, ROUNDED**2))
        if squares[i] >= suspect:
            wild = OUTLIER_SHARE * OUTLIER_SCALE / (math.pi * (OUTLIER_SCALE**2 + u))
            share = wild / (wild + math.exp(density))
            density = math.log(wild / share)
            weight += share * (2 / (OUTLIER_SCALE**2 + u) - weight)
        total += density - math.log(scales[i])
        weights[i], outliers[i] = weight / scales[i] ** 2, share > 0.5
    return total


@compiled(error_model="numpy")
def _widen(
    squares: np.ndarray,
    suspect: float,
    laplace: np.ndarray,
    measured: np.ndarray,
    pulls: np.ndarray,
    groups: np.ndarray,
    stated: bool,
    spent: float,
    scales: np.ndarray,
    weights: np.ndarray,
    outliers: np.ndarray,
) -> tuple[float, float]:
    """The best common factor and groups' factors, by EM, and the score with both integrated out.

    `pulls` (2, measurement) are what censored values add to the sums of squares, and to the counts.
    """
    count, width = len(squares), groups.max() + 2
    left = max(measured.sum() - spent, 1.0)
    share = left / max(measured.sum(), 1)
    sums, sizes, variances = np.zeros(width), np.zeros(width), np.ones(width)
    for i in range(count):
        weights[i] = 1.0 if squares[i] < suspect or count < 3 else 0.0
        sizes[groups[i]] += measured[i] * share + pulls[1, i]
    factor, score, size = 1.0, 0.0, left + pulls[1].sum()
    for _ in range(3 if width == 1 else 6):
        sums.fill(0.0)
        for i in range(count):
            sums[groups[i]] += weights[i] * (scales[i] ** 2) * squares[i] + pulls[0, i]
        for _ in range(1 if width == 1 else 4):
            factor = math.sqrt((sums / variances).sum() / (size + stated / FACTOR_TAIL))
            factor = max(factor, 1.0 if stated else SMALLEST_FACTOR)
            for group in range(width - 1):
                variances[group] = (GROUP_DEGREES + sums[group] / factor**2) / (GROUP_DEGREES + sizes[group])
        for i in range(count):
            scales[i] = factor * math.sqrt(variances[groups[i]])
        score = _weigh(squares, suspect, laplace, measured, scales, weights, outliers)
        if factor == 1.0 and width == 1:
            break
    for group in range(width - 1):
        score += GROUP_DEGREES / 2 * (1 - math.log(variances[group]) - 1 / variances[group])
    score += spent * math.log(factor) + 0.5 * math.log(math.pi / left)
    if stated:
        score += math.log((1 - SD_IS_RIGHT) / FACTOR_TAIL) - math.log(factor) / FACTOR_TAIL
    return score, factor


@dataclass(frozen=True)
class Noise:
    """`groups` is -1 where the sd is stated. Elsewhere it numbers the observables, whose sds are first guesses."""

    groups: np.ndarray
    laplace: np.ndarray | None = None  # (measurement,) where the noise is Laplace's
    limits: Limits = Limits()

    @cached_property
    def is_stated(self) -> bool:
        """Whether any measurement's sd is."""
        return bool((self.groups < 0).any())

    def only(self, rows: np.ndarray | slice) -> "Noise":
        return Noise(self.groups[rows], None if self.laplace is None else self.laplace[rows], self.limits.only(rows))

    def fit(self, residuals: np.ndarray, spent: float = 0.0) -> NoiseFit:
        """Judge residuals, in sds, on which `spent` effective parameters have been fitted."""
        count, measured = len(residuals), self.limits.is_measured(len(residuals))
        squares = np.minimum(residuals * residuals, 1e100) * measured
        # Only the few largest may be outliers: a whole misfitted observable is a fault, not bad luck.
        place = count - 1 - count // 40
        suspect = np.partition(squares, place)[place]
        laplace = np.zeros(count, bool) if self.laplace is None else self.laplace
        rows, pulls = (squares, suspect, laplace, measured), np.zeros((2, count))
        for _ in range(ROUNDS if self.limits else 1):
            scales, weights, outliers = np.ones(count), np.empty(count), np.empty(count, bool)
            score, factor = _widen(*rows, pulls, self.groups, self.is_stated, spent, scales, weights, outliers)
            if self.limits:
                tail = self.limits.tail(residuals, scales)
                pulls[:, ~measured] = tail.widening.clip(0) * scales[~measured] ** 2, (-tail.widening).clip(0)
                score += float(tail.log_probability.sum())
        wide = NoiseFit(score, factor, weights, scales, outliers)
        if self.groups.max() >= 0 or factor > 8:
            return wide
        scales, weights, outliers = np.ones(count), np.empty(count), np.empty(count, bool)
        plain = _weigh(*rows, scales, weights, outliers) + math.log(SD_IS_RIGHT)
        if self.limits:
            plain += float(self.limits.tail(residuals, scales).log_probability.sum())
        both = max(plain, score) + math.log1p(math.exp(-abs(plain - score)))
        return NoiseFit(both, 1.0, weights, scales, outliers) if plain >= score else wide._replace(score=both)
