"""Values that are only known to lie beyond a limit. Each counts by the probability of that (Tobin 1958)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, erfcx, log_ndtr, ndtri_exp, stdtr

LEAK = 2.0**-40
FARTHEST = 1e7  # sds from a limit, beyond which the derivatives would be rounding errors


class Tail(NamedTuple):
    """Each (censored,), at some depth: the distance in sds by which a prediction lies on its limit's right side."""

    log_probability: np.ndarray
    slope: np.ndarray  # of that, by the depth
    bend: np.ndarray  # the slope's relative fall
    widening: np.ndarray  # the derivative by the sd's logarithm


@dataclass(frozen=True)
class Limits:
    """A residual is *folded*: next to 0 where the prediction keeps to its limit, which is all that a sum of squares
    needs to know. It is scaled by `LEAK` and not lost, so that the likelihood can unfold it."""

    side: np.ndarray | None = None  # (measurement,) -1 below its value, 1 above, and 0 if it was measured
    degrees: float = np.inf  # of the noise's Student distribution

    def __bool__(self) -> bool:
        return self.side is not None and bool(self.side.any())

    def only(self, rows: np.ndarray | slice) -> "Limits":
        return Limits(None if self.side is None else self.side[rows], self.degrees)

    def is_measured(self, count: int) -> np.ndarray:
        return np.ones(count, bool) if self.side is None else self.side == 0

    def folding(self, residuals: np.ndarray) -> np.ndarray | float:
        """(measurement,) the factors that fold them. They are the same for residuals that are folded already."""
        return 1.0 if self.side is None else np.where(self.side * residuals < 0, LEAK, 1.0)

    def folded(self, residuals: np.ndarray) -> np.ndarray:
        return residuals if self.side is None else residuals * self.folding(residuals)

    def unfolded(self, residuals: np.ndarray, design: np.ndarray | None = None) -> np.ndarray:
        """The residuals, or the `design` (measurement, coordinate) that goes with them."""
        folded = residuals if design is None else design
        return folded if self.side is None else (folded.T / self.folding(residuals)).T

    def depths(self, residuals: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """(censored,) from folded residuals."""
        assert self.side is not None
        return (-self.side * self.unfolded(residuals) / sds)[self.side != 0]

    def tail(self, residuals: np.ndarray, sds: np.ndarray) -> Tail:
        depth, degrees = self.depths(residuals, sds), self.degrees
        near = depth.clip(-FARTHEST, FARTHEST)
        if math.isinf(degrees):
            slope = math.sqrt(2 / math.pi) / erfcx(-near / math.sqrt(2))
            return Tail(log_ndtr(depth.clip(-1e50, 1e50)), slope, slope + near, -near * slope)
        logs = np.log(stdtr(degrees, near))
        density = -(degrees + 1) / 2 * np.log1p(near**2 / degrees) - betaln(degrees / 2, 0.5) - math.log(degrees) / 2
        slope = np.exp(density - logs)
        return Tail(logs, slope, slope + (degrees + 1) * near / (degrees + near**2), -near * slope)

    def as_squares(self, residuals: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For Newton's method: weights, and shifts of the unfolded residuals, whose least squares pull as the limits
        do. Each (measurement,), from the noise's own `weights`."""
        assert self.side is not None
        rows, sds = self.side != 0, weights**-0.5
        tail, weights, shifts = self.tail(residuals, sds), weights.copy(), np.zeros(len(weights))
        bend = np.maximum(tail.bend, 1 / (1 + np.abs(self.depths(residuals, sds))))  # a heavy tail bends the wrong way
        weights[rows] *= tail.slope * bend
        shifts[rows] = (self.side * sds)[rows] / bend - self.unfolded(residuals)[rows]
        return weights, shifts

    def drawn(self, residuals: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """With each censored one drawn from beyond its limit: under a right model, they are then all plain noise."""
        assert self.side is not None
        rows, completed = self.side != 0, residuals.copy()
        shares = np.log(np.random.default_rng(0).uniform(size=rows.sum())) + log_ndtr(self.depths(residuals, sds))
        completed[rows] = -(self.side * sds)[rows] * ndtri_exp(shares)
        return completed
