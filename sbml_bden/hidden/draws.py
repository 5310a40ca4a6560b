"""BDEN's sampler, set up for a model that is linear in its hidden inputs and its constants."""

from typing import NamedTuple

import numpy as np

from ..inference.noise import DEGREES
from ..inference.sampler import LinearModel, Samples, sample

DRAWS = 400


class Drawn(NamedTuple):
    positions: np.ndarray  # (draw, coordinate)
    levels: np.ndarray  # (chain, draw, watched)
    samples: Samples


def draw(
    design: np.ndarray,
    data: np.ndarray,
    outliers: np.ndarray,
    spread: np.ndarray,
    inputs: np.ndarray,
    scales: np.ndarray,
    watched: np.ndarray,
    random: np.random.Generator,
) -> Drawn:
    """For `data` = `design` (measurement, coordinate) @ position + noise of scale 1.

    `inputs` (coordinate,) numbers the hidden input that each coordinate is an increment of, or is -1 for a constant.
    `spread` is a constant's prior sd and an increment's natural size, and chains start about the inputs' `scales`.
    They run until the levels position @ `watched` (coordinate, watched) have converged.
    """
    increments, constants = np.flatnonzero(inputs >= 0), np.flatnonzero(inputs < 0)
    # Only the combinations of constants that the data can see need to be drawn.
    _, strengths, axes = np.linalg.svd(design[:, constants] * spread[constants], full_matrices=False)
    axes = axes[strengths > 0.1]
    basis = np.zeros((len(increments) + len(axes), len(inputs)))
    basis[np.arange(len(increments)), increments] = spread[increments]
    basis[len(increments) :, constants] = axes * spread[constants]
    model = LinearModel(
        design @ basis.T, np.append(inputs[increments], np.full(len(axes), -1)), np.where(outliers, 1.0, DEGREES)
    )
    samples = sample(model, data, scales, basis @ watched, random)
    flat = samples.coefficients.reshape(-1, len(basis))
    return Drawn(flat[random.permutation(len(flat))[:DRAWS]] @ basis, samples.coefficients @ (basis @ watched), samples)
