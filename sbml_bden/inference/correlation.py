"""The supplement's correlations of a hidden input with other time courses."""

from typing import NamedTuple

import numpy as np

LONGEST_LAG = 0.25  # of the time course


class Correlations(NamedTuple):
    """Each (input, partner)."""

    plain: np.ndarray
    cross: np.ndarray  # the largest in size, over lags
    lag: np.ndarray  # in points; positive where the partner leads


def _standardised(courses: np.ndarray) -> np.ndarray:
    centred = courses - courses.mean(axis=(1, 2), keepdims=True)
    size = np.sqrt((centred**2).sum(axis=(1, 2), keepdims=True))
    varies = size > 1e-9 * np.abs(courses).max(axis=(1, 2), keepdims=True)
    return np.divide(centred, size, out=np.zeros_like(centred), where=varies)


def correlate(inputs: np.ndarray, partners: np.ndarray) -> Correlations:
    """Of courses (course, condition, evenly spaced time). A constant course correlates with nothing."""
    inputs, partners, length = _standardised(inputs), _standardised(partners), inputs.shape[2]
    lags = sorted(range(-int(LONGEST_LAG * length), int(LONGEST_LAG * length) + 1), key=abs)
    overlaps = [(slice(max(lag, 0), length + min(lag, 0)), slice(max(-lag, 0), length - max(lag, 0))) for lag in lags]
    sums = np.array([np.tensordot(inputs[..., a], partners[..., b], ([1, 2], [1, 2])) for a, b in overlaps])
    best = np.abs(sums).argmax(axis=0)
    return Correlations(sums[0], np.take_along_axis(sums, best[None], axis=0)[0], np.array(lags)[best])
