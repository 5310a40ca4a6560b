"""Many hidden inputs at once, each with a scale of its own that shrinks to nothing unless the data need it."""

from collections.abc import Sequence

import numpy as np

from .laplace import inverse_root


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


def sparse_fit(
    designs: Sequence[np.ndarray], targets: Sequence[np.ndarray], scales: np.ndarray, largest: float, rounds: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each condition's coefficients (input, basis) for its design (input, basis, measurement), and new scales.

    The conditions share only the scales. The noise has unit variance.
    """
    for _ in range(rounds):
        alive = np.flatnonzero(scales)
        sizes, counts, coefficients = np.zeros(len(scales)), np.zeros(len(scales)), []
        for design, target in zip(designs, targets, strict=True):
            scaled = (design[alive] * scales[alive, None, None]).reshape(-1, len(target))
            if len(scaled) > len(target):
                root = inverse_root(scaled.T @ scaled)
                seen = scaled @ root.T
                whitened, determined = seen @ (root @ target), np.einsum("ij,ij->i", seen, seen)
            else:
                root = inverse_root(scaled @ scaled.T)
                whitened, determined = (root @ (scaled @ target)) @ root, 1 - np.einsum("ij,ij->j", root, root)
            whitened = whitened.reshape(len(alive), design.shape[1])
            sizes[alive] += (whitened**2).sum(axis=1)
            counts[alive] += determined.reshape(whitened.shape).sum(axis=1)
            coefficients.append(np.zeros(design.shape[:2]))
            coefficients[-1][alive] = whitened * scales[alive, None]
        scales = np.minimum(scales * np.sqrt(sizes / np.maximum(counts, 1e-9)), largest) * (counts > 1e-3)
    return coefficients, scales
