"""Averages of the samples of one time, or of the cells of one stretch of pseudotime."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

STRETCHES = 2.5  # times the root of the number of cells, so that more cells give both finer and steadier points
MOST_STRETCHES = 200


@dataclass(frozen=True)
class Pool:
    """`values` (samples, genes), and the `point` (samples,) among the increasing `times` that each belongs to."""

    times: np.ndarray
    values: np.ndarray
    point: np.ndarray
    cells: bool

    @classmethod
    def of(cls, frame: pd.DataFrame, cells: bool) -> Pool:
        clock = frame.index.to_numpy(float)
        earlier = np.searchsorted(np.sort(clock), clock)
        if cells:  # as many in each stretch, and those of one pseudotime in the same
            earlier = earlier * min(int(STRETCHES * len(clock) ** 0.5), MOST_STRETCHES) // max(len(clock), 1)
        _, first, point = np.unique(earlier, return_index=True, return_inverse=True)
        times = np.bincount(point, clock) / np.bincount(point) if cells else clock[first]
        return cls(times, frame.to_numpy(float), point, cells)

    def means(self, values: np.ndarray) -> np.ndarray:
        """(times, genes). A zero is a low count or a dropout: each gene gets the reading with the clearer course."""
        means, clarity = self._averaged(values)
        if not self.cells or not (values == 0).any():
            return means
        without, clarity_without = self._averaged(np.where(values == 0, np.nan, values))
        return np.where(clarity_without > clarity, without, means)

    def _averaged(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means, and each gene's F statistic: its variance between the points over that within them."""
        groups = pd.DataFrame(values).groupby(self.point)
        means, counts = groups.mean().to_numpy(), groups.count().to_numpy()
        total, points = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
        centre = np.nansum(values, axis=0) / np.maximum(total, 1)
        between = np.nansum(counts * (means - centre) ** 2, axis=0) / np.maximum(points - 1, 1)
        within = np.nansum((values - means[self.point]) ** 2, axis=0) / np.maximum(total - points, 1)
        return means, np.divide(between, within, out=np.zeros(len(within)), where=within > 0)
