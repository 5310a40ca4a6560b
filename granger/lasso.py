"""Penalised regressions of one gene on the lagged design. Penalties are on scikit-learn's scale: lambda / (2 rows)."""

from __future__ import annotations

import numpy as np
from sklearn.linear_model import lasso_path

# Penalties, as shares of the smallest that leaves no regulator. Solutions stand still above that one, and again as they
# settle on least squares, so on a wider grid quasi-optimality would pick one of its ends.
GRID = 0.5 * 0.885 ** np.arange(20)
WIDE_GRID = 0.5 * 0.885 ** np.arange(-5, 35)
MOST_SWEEPS = 1_000_000  # neighbouring lags are near copies, on which coordinate descent is slow to converge


def lasso(past: np.ndarray, present: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Equation 4 for each of the falling `penalties`: (penalties, columns)."""
    if not present.any():
        return np.zeros((len(penalties), past.shape[1]))
    return lasso_path(past, present, alphas=penalties, precompute=False, max_iter=MOST_SWEEPS)[1].T


def largest_penalty(past: np.ndarray, present: np.ndarray) -> float:
    """The smallest penalty at which all coefficients vanish."""
    return max(np.abs(past.T @ present).max() / len(present), 1e-12)


def quasi_optimal(path: np.ndarray) -> int:
    """Which solution of a path (penalties, columns) differs least from the next."""
    return int(np.argmin(np.linalg.norm(np.diff(path, axis=0), axis=1)))


def group_lasso(past: np.ndarray, present: np.ndarray, lags: int, penalties: np.ndarray) -> np.ndarray:
    """Penalise the Euclidean norm of each gene's lags, by accelerated proximal gradients: (penalties, columns)."""
    step = len(present) / max(np.linalg.norm(past, 2) ** 2, 1e-12)
    path, current = [], np.zeros(past.shape[1])
    for penalty in penalties:
        ahead, age = current, 0
        for _ in range(2000):
            moved = (ahead + step * (present - past @ ahead) @ past / len(present)).reshape(-1, lags)
            norms = np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-300)
            previous, current = current, (moved * np.maximum(1 - step * penalty / norms, 0)).ravel()
            if np.abs(current - ahead).max() < 1e-5 * step:
                break
            age = 0 if (ahead - current) @ (current - previous) > 0 else age + 1  # restart after overshooting
            ahead = current + age / (age + 3) * (current - previous)
        path.append(current)
    return np.array(path)


def group_lasso_by_bic(past: np.ndarray, present: np.ndarray, lags: int) -> np.ndarray:
    """The solution with the lowest BIC among those with at most half as many coefficients as rows: (columns,)."""
    rows = len(present)
    largest = np.linalg.norm((present @ past).reshape(-1, lags), axis=1).max() / rows
    path = group_lasso(past, present, lags, largest * np.geomspace(1.001, 0.05, 12))
    sizes = np.count_nonzero(path, axis=1)
    bic = rows * np.log(((present - path @ past.T) ** 2).sum(axis=1) + 1e-300) + np.log(rows) * sizes
    return path[np.argmin(np.where(sizes <= max(rows / 2, lags), bic, np.inf))]
