"""Normal and Laplace noise exactly as stated, with each unknown sd at its likeliest value."""

from dataclasses import dataclass

import numpy as np

from .noise import NoiseFit

KINK = 0.02  # within this many scales of 0, a Laplace residual is weighted as if the density were round


@dataclass(frozen=True)
class Likelihood:
    """A residual's sd, or Laplace's scale, is its `scales` entry times its group's factor. Group -1 has none."""

    groups: np.ndarray  # (measurement,) as are the next two
    laplace: np.ndarray
    scales: np.ndarray
    bounds: np.ndarray  # (2, group) of the factors

    def fit(self, residuals: np.ndarray, spent: float = 0.0) -> NoiseFit:
        """The score is the log-likelihood, so the number of parameters `spent` does not enter it."""
        sizes = np.minimum(np.abs(residuals / self.scales), 1e50)
        counts, absolute, squares = (
            np.bincount(self.groups + 1, each)[1:] for each in (None, sizes * self.laplace, sizes**2 * ~self.laplace)
        )
        likeliest = (absolute + np.sqrt(absolute**2 + 4 * counts * squares)) / (2 * counts)
        factors = np.append(likeliest.clip(*self.bounds), 1.0)[self.groups]
        scales, sizes = self.scales * factors, sizes / factors
        costs = np.where(self.laplace, sizes + np.log(2), 0.5 * (sizes**2 + np.log(2 * np.pi))) + np.log(scales)
        weights = np.where(self.laplace, 1 / np.maximum(sizes, KINK), 1.0) / scales**2
        return NoiseFit(-float(costs.sum()), 1.0, weights, scales, np.zeros(len(sizes), bool))

    def by_log_scale(self, residuals: np.ndarray, fit: NoiseFit) -> tuple[np.ndarray, np.ndarray]:
        """Each (measurement,): the score's derivative by the logarithm of that sd, and Fisher's information on it."""
        powers = np.where(self.laplace, 1.0, 2.0)
        return np.abs(residuals / fit.scales) ** powers - 1, powers
