"""What a normal measurement says about which of several rivals is right. Everything is in units of the noise's sd."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

DRAWS = 400
# Rivals are only fitted guesses at the truth, so an experiment should also separate them with noise to spare.
MARGINS = np.array([1.0, 4.0, 16.0, 64.0])


def _covariances(spreads: list[np.ndarray]) -> np.ndarray:
    return np.array([each @ each.T for each in spreads]) + np.eye(len(spreads[0]))


def distances(means: np.ndarray, spreads: list[np.ndarray]) -> np.ndarray:
    """(rival, rival): the part of Bhattacharyya's distance that the `means` (rival, point) make.

    A rival's spread (point, direction) is how far refitting its constants could move its means.
    """
    covariances, result = _covariances(spreads), np.zeros((len(means), len(means)))
    first, second = np.triu_indices(len(means), 1)
    gaps = means[first] - means[second]
    solved = np.linalg.solve(covariances[first] + covariances[second], gaps[:, :, None])[:, :, 0]
    result[first, second] = (gaps * solved).sum(axis=1).clip(0) / 4
    return result + result.T


def merit(distance: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Of distances (..., rival, rival): Kolchinsky and Tracey's (2017) bound on the bits, averaged over margins."""
    overlaps = np.exp(-np.multiply.outer(1 / MARGINS, distance)) @ chances
    return -(np.log2(overlaps) @ chances).mean(axis=0)


def expected_bits(
    means: np.ndarray, spreads: list[np.ndarray], chances: np.ndarray, random: np.random.Generator
) -> float:
    """The mutual information between the measurement and the rival, from simulated measurements."""
    roots = np.linalg.cholesky(_covariances(spreads))
    data = means[:, None] + random.standard_normal((DRAWS, means.shape[1])) @ roots.swapaxes(1, 2)
    joint = np.log(chances)[:, None] + [
        -0.5 * (solve_triangular(root, (np.vstack(data) - mean).T, lower=True) ** 2).sum(axis=0)
        - np.log(root.diagonal()).sum()
        for mean, root in zip(means, roots, strict=True)
    ]
    after = joint - logsumexp(joint, axis=0)
    left = -(np.exp(after) * after).sum(axis=0).reshape(len(means), DRAWS).mean(axis=1)
    return max(float(chances @ (-np.log(chances) - left) / np.log(2)), 0.0)
