"""What replicates, and the sds taken from them, say of the noise whatever the model."""

from typing import NamedTuple

import numpy as np

# Where proportional noise levels off, as a share of the largest value. Below the last, the integrator's error counts.
FLOORS = (0.3, 0.1, 0.03, 0.01, 0.003, 2e-4, 1e-5)
FORMS = 5  # the last three are one: proportional, as far down as the values go
DELIBERATE = 5.0  # times the usual sd: no replicates give that by chance, so the value was meant to count little


def growing(level: np.ndarray, floor: float) -> np.ndarray:
    """An sd that is the `level` itself where that is large, and `floor` times the largest level where it is small."""
    return np.hypot(level, floor * (np.abs(level).max() or 1.0))


def smoothed_sds(sd: np.ndarray, value: np.ndarray) -> np.ndarray:
    """The likeliest sds that are constant or grow with the `value`, if each given one is from a few replicates."""
    found = []
    for shape in (np.ones(len(sd)), *(growing(value, floor) for floor in FLOORS)):
        ratio = sd / shape
        most = DELIBERATE * np.median(ratio)
        cost = np.log(np.mean(ratio.clip(0, most) ** 2)) + 2 * np.log(shape).mean()
        found.append((cost, np.where(ratio > most, sd, shape * np.sqrt(np.mean(ratio[ratio <= most] ** 2)))))
    return min(found, key=lambda each: each[0])[1]


def means(values: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """(sample, ...) of `values` (row, ...), where each row has the number of its `sample`."""
    sums = np.zeros((sample.max() + 1, *values.shape[1:]))
    np.add.at(sums, sample, values)
    return (sums.T / np.bincount(sample)).T


class Within(NamedTuple):
    """The scatter of replicates about their samples' means."""

    variance: float
    degrees: int
    log_density: float  # of the replicates given those means, at this variance


def within(values: np.ndarray, sample: np.ndarray, sd: np.ndarray) -> Within:
    """In units of `sd` (row,), which replicates share."""
    _, first, own, counts = np.unique(sample, return_index=True, return_inverse=True, return_counts=True)
    degrees = len(values) - len(counts)
    variance = float((((values - means(values, own)[own]) / sd) ** 2).sum() / max(degrees, 1))
    log_units = (counts - 1) @ np.log(sd[first]) + np.log(counts).sum() / 2
    return Within(variance, degrees, float(-degrees / 2 * np.log(2 * np.pi * np.e * (variance or 1.0)) - log_units))
