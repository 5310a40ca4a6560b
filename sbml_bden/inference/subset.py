"""The few columns that account for a target whose errors are small, and more systematic than random."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

COLLINEAR = 1e-14  # of its square, what is left of a column that the chosen ones span
CANCELLING = 0.5  # the cost of each e-fold by which a column exceeds the target, so that others must cancel it


class Subsets:
    """`columns` are (row, column), each with a cost in log probability when its factor is positive, and when negative.
    The rows are worth so many independent `points`, and a sum of squares below the `floor` is no better than that.
    Of the columns with one `shape`, at most one is chosen."""

    def __init__(
        self,
        columns: np.ndarray,
        target: np.ndarray,
        costs: np.ndarray,
        shapes: Sequence[Hashable],
        points: float,
        floor: float,
    ) -> None:
        self._norms = np.linalg.norm(columns, axis=0) + 1e-300
        self._columns, self._target, self._costs = columns / self._norms, target, costs
        numbers = {shape: number for number, shape in enumerate(shapes)}
        self._shapes, self._points, self._floor = np.array([numbers[each] for each in shapes]), points, floor

    def solved(self, chosen: Sequence[int]) -> tuple[np.ndarray, float]:
        """The factors, and the sum of squares with its floor."""
        factors = np.linalg.lstsq(self._columns[:, chosen], self._target)[0]
        left = self._target - self._columns[:, chosen] @ factors
        return factors / self._norms[list(chosen)], left @ left + self._floor

    def cost(self, chosen: Sequence[int]) -> float:
        factors, squares = self.solved(chosen)
        cancelling = np.log1p(np.abs(factors) * self._norms[list(chosen)] / (np.linalg.norm(self._target) + 1e-300))
        costs = self._costs[list(chosen), (factors < 0) * 1] + CANCELLING * cancelling
        return float(self._points / 2 * np.log(squares) + costs.sum())

    def _dual(self, chosen: list[int]) -> np.ndarray:
        """(chosen, row) the unit direction that each of them alone adds."""
        inverse = np.linalg.pinv(self._columns[:, chosen], 1e-10)
        return inverse / np.linalg.norm(inverse, axis=1, keepdims=True).clip(1e-300)

    def _grown(self, chosen: list[int]) -> list[list[int]]:
        """With the best other column in the place of each, and last beside them all."""
        basis = np.linalg.qr(self._columns[:, chosen])[0]
        left, rest = (each - basis @ (basis.T @ each) for each in (self._target, self._columns))
        freed = np.vstack([self._dual(chosen), np.zeros(len(left))])
        along, lost = freed @ self._columns, (freed @ self._target)[:, None]
        powers, overlaps = np.einsum("ij,ij->j", rest, rest) + along**2, left @ rest + lost * along
        squares = (left @ left + lost**2 - overlaps**2 / (powers + COLLINEAR)).clip(0) + self._floor
        costs = self._points / 2 * np.log(squares) + np.where(overlaps < 0, *self._costs.T[::-1])
        taken = self._shapes == self._shapes[chosen][:, None]
        costs[taken.any(axis=0) & ~np.vstack([taken, np.zeros(len(self._shapes), bool)])] = np.inf
        costs[:, chosen] = np.inf
        return [
            [*chosen[:place], *chosen[place + 1 :], *[int(row.argmin())] * bool(row.min() < np.inf)]
            for place, row in enumerate(costs)
        ]

    def _thinned(self, chosen: list[int]) -> Iterator[list[int]]:
        """Ever fewer, each time without the column that is missed least."""
        while chosen:
            place = np.abs(self._dual(chosen) @ self._target).argmin()
            yield (chosen := chosen[:place] + chosen[place + 1 :])

    def improved(self, chosen: list[int]) -> list[int]:
        """By adding one or two, dropping one or two, or putting another in their place, while that helps."""
        while True:
            grown = self._grown(chosen)
            fewer = [chosen[:place] + chosen[place + 1 :] for place in range(len(chosen))]
            merged = [next(self._thinned(each), each) for each in grown]
            best = min([*grown, self._grown(grown[-1])[-1], *fewer, *merged], key=self.cost)
            if self.cost(best) > self.cost(chosen) - 0.1:
                return chosen
            chosen = best

    def grown(self, chosen: list[int]) -> list[int]:
        return self._grown(chosen)[-1]

    def exchanged(self, chosen: list[int]) -> list[int]:
        """With another column in the place of one, if that helps."""
        return min([chosen, *self._grown(chosen)[:-1]], key=self.cost)

    def pruned(self, many: list[int]) -> list[int]:
        """From all of these: two that nearly cancel are of no use one at a time."""
        return self.improved(min([many, *self._thinned(many)], key=self.cost))
