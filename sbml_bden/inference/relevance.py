"""Many hidden inputs at once, each with a scale of its own that shrinks to nothing unless the data need it."""

from collections.abc import Sequence

import numpy as np


def first_scales(designs: Sequence[np.ndarray], targets: Sequence[np.ndarray], most: int) -> np.ndarray:
    """Each input as large as it would need to be alone; 0 for the invisible ones, and for all but the `most` useful."""
    reach = np.sqrt(sum((design**2).sum(axis=(1, 2)) for design in designs))
    scales = np.where(reach > 1e-3, np.minimum(np.linalg.norm(np.concatenate(targets)) / reach, 1.0), 0.0)
    if np.count_nonzero(scales) > most:
        gains = np.zeros(len(scales))
        for design, target in zip(designs, targets, strict=True):
            scaled = design * 10 * scales[:, None, None]
            overlaps, grams = scaled @ target, scaled @ scaled.swapaxes(1, 2)
            grams += np.eye(design.shape[1]) * (1 + 1e-12 * grams.max(axis=(1, 2), keepdims=True))
            gains += (overlaps * np.linalg.solve(grams, overlaps[:, :, None])[:, :, 0]).sum(axis=1)
        scales[np.argsort(-gains, kind="stable")[most:]] = 0.0
    return scales
