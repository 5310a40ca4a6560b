"""The few columns that account for a target whose errors are small, and more systematic than random."""

from collections.abc import Iterator, Sequence

import numpy as np

POINTS = 30.0  # that the rows are worth, however many there are
COLLINEAR = 1e-14  # of its square, what is left of a column that the chosen ones span


class Subsets:
    """`columns` are (row, column), each with a cost in log probability when its factor is positive, and when negative.
    A sum of squares below the `floor` is no better than that."""

    def __init__(self, columns: np.ndarray, target: np.ndarray, costs: np.ndarray, floor: float) -> None:
        self._norms = np.linalg.norm(columns, axis=0) + 1e-300
        self._columns, self._target, self._costs, self._floor = columns / self._norms, target, costs, floor

    def factors(self, chosen: Sequence[int]) -> np.ndarray:
        return np.linalg.lstsq(self._columns[:, chosen], self._target)[0] / self._norms[list(chosen)]

    def _misfit(self, squares: np.ndarray) -> np.ndarray:
        return POINTS / 2 * np.log(squares.clip(0) + self._floor)

    def cost(self, chosen: Sequence[int]) -> float:
        factors = self.factors(chosen)
        left = self._target - self._columns[:, chosen] @ (factors * self._norms[list(chosen)])
        return float(self._misfit(left @ left) + self._costs[list(chosen), (factors < 0) * 1].sum())

    def _grown(self, chosen: list[int]) -> list[int]:
        basis = np.linalg.qr(self._columns[:, chosen])[0]
        left, rest = (each - basis @ (basis.T @ each) for each in (self._target, self._columns))
        powers, overlaps = np.einsum("ij,ij->j", rest, rest), left @ rest
        costs = self._misfit(left @ left - overlaps**2 / (powers + COLLINEAR))
        costs += np.where(overlaps < 0, *self._costs.T[::-1])
        costs[chosen] = np.inf
        return [*chosen, int(costs.argmin())]

    def _thinned(self, chosen: list[int]) -> Iterator[list[int]]:
        """Ever fewer, each time without the column that is missed least."""
        while chosen:
            inverse = np.linalg.pinv(self._columns[:, chosen], 1e-10)
            losses = (inverse @ self._target) ** 2 / np.einsum("ij,ij->i", inverse, inverse).clip(1e-300)
            yield (chosen := [each for place, each in enumerate(chosen) if place != losses.argmin()])

    def improved(self, chosen: list[int]) -> list[int]:
        """By adding one or two, dropping one or exchanging one, while that helps."""
        while True:
            fewer = [[each for each in chosen if each != gone] for gone in chosen]
            more = self._grown(chosen)
            best = min([more, self._grown(more), *fewer, *map(self._grown, fewer)], key=self.cost)
            if self.cost(best) > self.cost(chosen) - 0.1:
                return chosen
            chosen = best

    def best(self, plain: list[int]) -> list[int]:
        """From none, and from all the `plain` columns: two that nearly cancel are of no use one at a time."""
        return min(map(self.improved, ([], min(self._thinned(plain), key=self.cost))), key=self.cost)
