"""Normal and Laplace noise exactly as stated, with each unknown sd at its likeliest value."""

from dataclasses import dataclass

import numpy as np

from .censoring import Limits
from .noise import NoiseFit

KINK = 0.02  # within this many scales of 0, a Laplace residual is weighted as if the density were round
MOST_ROUNDS = 50  # toward the likeliest sds, where censored values leave no closed form


@dataclass(frozen=True)
class Likelihood:
    """A residual's sd, or Laplace's scale, is its `scales` entry times its group's factor. Group -1 has none."""

    groups: np.ndarray  # (measurement,) as are the next two
    laplace: np.ndarray
    scales: np.ndarray
    bounds: np.ndarray  # (2, group) of the factors
    limits: Limits = Limits()  # only where the noise is normal

    def fit(self, residuals: np.ndarray, spent: float = 0.0) -> NoiseFit:
        """The score is the log-likelihood, so the number of parameters `spent` does not enter it."""
        measured = self.limits.is_measured(len(residuals))
        sizes = np.minimum(np.abs(residuals / self.scales), 1e50) * measured
        factors = self._likeliest(measured, sizes, sizes**2)
        for _ in range(MOST_ROUNDS if self.limits and self.bounds.size else 0):
            pulls, before = np.zeros(len(sizes)), factors
            pulls[~measured] = self.limits.tail(residuals, self.scales * factors).widening
            factors = self._likeliest(measured - pulls.clip(None, 0), sizes, sizes**2 + pulls.clip(0) * factors**2)
            if np.allclose(factors, before, 1e-6, 0.0):
                break
        scales, sizes = self.scales * factors, sizes / factors
        costs = np.where(self.laplace, sizes + np.log(2), 0.5 * (sizes**2 + np.log(2 * np.pi))) + np.log(scales)
        weights = np.where(self.laplace, 1 / np.maximum(sizes, KINK), 1.0) / scales**2
        if self.limits:
            costs[~measured] = -self.limits.tail(residuals, scales).log_probability
        return NoiseFit(-float(costs.sum()), 1.0, weights, scales, np.zeros(len(sizes), bool))

    def _likeliest(self, counts: np.ndarray, sizes: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """(measurement,) its group's factor, from what each row adds to the count and to the sums."""
        parts = (self.limits.is_measured(len(sizes)), counts, sizes * self.laplace, squares * ~self.laplace)
        measured, count, absolute, square = (np.bincount(self.groups + 1, each)[1:] for each in parts)
        likeliest = (absolute + np.sqrt(absolute**2 + 4 * count * square)) / (2 * count.clip(1))
        # Limits alone say nothing of an sd.
        return np.append(np.where(measured > 0, likeliest, 1.0).clip(*self.bounds), 1.0)[self.groups]

    def by_log_scale(self, residuals: np.ndarray, fit: NoiseFit) -> tuple[np.ndarray, np.ndarray]:
        """Each (measurement,): the score's derivative by the logarithm of that sd, and Fisher's information on it."""
        powers = np.where(self.laplace, 1.0, 2.0)
        return np.abs(residuals / fit.scales) ** powers - 1, powers
