"""Whether residuals are noise: Bayes factors for a pattern in them, with the noise's own sd left open.

Under noise alone, a Bayes factor exceeds K with a probability of at most 1 / K, however many patterns it averages.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

STRENGTHS = np.array([0.5, 1.0, 2.0, 5.0, 15.0, 50.0, 300.0])  # of a pattern, over the noise's sd
SLIGHT, SLIGHT_ODDS = 1.0, 0.1  # real residuals often hold a pattern up to this strength, whatever the model
WAVES = 12  # the most cosines in one curve's trend
UNUSUAL = 0.05
STEEPNESS = 6.0  # the power by which the prior of an sd falls beyond the believable


class SdPrior(NamedTuple):
    """Even in the sd's logarithm from `low` on, lower beyond `usual`, and falling steeply beyond `high`."""

    low: float
    usual: float
    high: float


class Pattern(NamedTuple):
    """A normal prior on residuals, along orthogonal axes."""

    variances: np.ndarray
    overlaps: np.ndarray  # of the residuals with each axis


def spanned(features: np.ndarray, residuals: np.ndarray) -> Pattern:
    """The pattern that sums these features (measurement, feature), each with a standard normal factor."""
    axes, sizes, _ = np.linalg.svd(features, full_matrices=False)
    return Pattern(sizes**2, residuals @ axes)


def joined(parts: Iterable[Pattern]) -> Pattern:
    """Of separate measurements."""
    return Pattern(*map(np.concatenate, zip(*parts, strict=True)))


def curve_patterns(
    residuals: np.ndarray, weights: np.ndarray, condition: np.ndarray, time: np.ndarray, prediction: np.ndarray
) -> list[Pattern]:
    """What one observable's `residuals`, already times their `weights`, would show if the model were wrong: a trend in
    each condition (rough, smooth, or in proportion to the prediction), another scale and offset, or an error that
    replicates share."""
    rough, smooth, relative, shared = [], [], [], []
    for rows in (condition == each for each in np.unique(condition)):
        times, sample = np.unique(time[rows], return_inverse=True)
        waves = np.arange(min(len(times), WAVES))
        cosines = np.cos(np.pi * np.outer((sample + 0.5) / len(times), waves)) * weights[rows, None]
        rough.append(spanned(cosines / np.maximum(waves, 1), residuals[rows]))
        smooth.append(spanned(cosines / np.maximum(waves, 1) ** 2, residuals[rows]))
        relative.append(spanned(cosines / np.maximum(waves, 1) ** 2 * prediction[rows, None], residuals[rows]))
        precisions = np.bincount(sample, weights[rows] ** 2)
        shared.append(Pattern(precisions, np.bincount(sample, (weights * residuals)[rows]) / np.sqrt(precisions)))
    line = np.column_stack([prediction / (np.abs(prediction).mean() or 1.0), np.ones(len(time))])
    return [*map(joined, (rough, smooth, relative, shared)), spanned(line * weights[:, None], residuals)]


def log_evidences(
    residuals: np.ndarray, patterns: Sequence[Pattern], noise: SdPrior, lenient: bool = False
) -> tuple[float, float]:
    """Of noise alone, and of noise plus one of the patterns. To be `lenient` is to count a slight pattern as noise."""
    low, usual, high = noise
    count, total = len(residuals), float(residuals @ residuals)
    squares, volumes = [np.array([total])], [np.zeros(1)]
    for variances, overlaps in patterns:
        scaled = STRENGTHS[:, None] ** 2 * variances * (count / (variances.sum() or 1.0))
        squares.append(np.maximum(total - (overlaps**2 * scaled / (1 + scaled)).sum(axis=1), 0.0))
        volumes.append(np.log1p(scaled).sum(axis=1))
    square, volume = np.concatenate(squares), np.concatenate(volumes)
    # Each one's own grid of sds, about its best, since many points leave only a narrow peak.
    best = np.log(np.sqrt(square / count).clip(low))
    log_sd = np.maximum(best - 3 / np.sqrt(count), np.log(low))[:, None] + np.linspace(0, 6, 25) / np.sqrt(count)
    prior = -STEEPNESS * (log_sd - np.log(high)).clip(0) + np.log(UNUSUAL) * (log_sd > np.log(usual))
    fits = logsumexp(prior - count * log_sd - 0.5 * square[:, None] * np.exp(-2 * log_sd), axis=1) - volume / 2
    is_slight = np.tile(STRENGTHS <= SLIGHT, len(patterns))
    slight = logsumexp(fits[1:], b=is_slight * SLIGHT_ODDS / is_slight.sum()) if lenient else -np.inf
    return float(np.logaddexp(fits[0], slight)), float(logsumexp(fits[1:]) - np.log(len(fits) - 1))
