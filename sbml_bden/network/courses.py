"""Measured series as a circuit is fitted to them: in units of each gene's peak, and on a finer grid."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from granger.scale import Noise, levels_of
from granger.series import Series

from .circuit import Circuit, integrate

LONGEST_STEP = 10  # a longer one gets no more nodes
BACKGROUND = 0.02  # of a gene's peak: differences below it say little, however large their ratio


@dataclass(frozen=True)
class Courses:
    """measured (points, genes): NaN in gaps, and where a gene was driven. nodes (points,): their places on the grid.

    steps, levels, starts: as `integrate` takes them. driven (experiments, genes). power: as `Noise` has it.
    peaks (genes,), step: the units. one_start: whether the experiments start from one state, but for single genes.
    """

    measured: np.ndarray
    nodes: np.ndarray
    steps: np.ndarray
    levels: np.ndarray
    starts: np.ndarray
    driven: np.ndarray
    power: float
    peaks: np.ndarray
    step: float
    one_start: bool

    @classmethod
    def of(cls, series: Series, scale: str, nodes_a_step: int) -> "Courses":
        values = np.maximum(levels_of(series, scale), 0)
        noise, peaks = Noise.of(series, values), np.fmax.reduce(values)
        peaks = np.where(peaks > 0, peaks, 1.0)
        values = values / peaks
        usual = np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)
        parts = np.split(values, np.cumsum([len(each.times) for each in series.experiments])[:-1])
        steps, levels, is_point = [], [], []
        for experiment, part in zip(series.experiments, parts, strict=True):
            times = experiment.times / series.step
            counts = np.clip(np.round(nodes_a_step * np.diff(times)), 1, nodes_a_step * LONGEST_STEP).astype(int)
            steps.append(np.append(0, np.repeat(np.diff(times) / counts, counts).astype(np.float32)))
            is_point.append(np.isin(np.arange(len(steps[-1])), np.append(0, np.cumsum(counts))))
            logs = _interpolated(
                times[0] + np.cumsum(steps[-1]), times, np.log(part + BACKGROUND), np.log(usual + BACKGROUND)
            )
            levels.append(np.maximum(np.exp(logs) - BACKGROUND, 0))
        driven, firsts = np.array([each.driven for each in series.experiments]), np.array([each[0] for each in levels])
        typical = np.median(firsts, axis=0)
        apart = np.abs(np.log((firsts + BACKGROUND) / (typical + BACKGROUND))) > 4 * max(noise.size, 0.01)
        one_start = bool(np.median((apart & ~driven).sum(axis=1)) <= 1 and apart.mean() < 0.4)
        mrna = np.where(apart, firsts, typical)
        protein = np.broadcast_to(np.maximum(typical, BACKGROUND), mrna.shape) if one_start else mrna
        return cls(
            np.where(np.repeat(driven, list(map(len, parts)), axis=0), np.nan, values),
            np.flatnonzero(np.concatenate(is_point)),
            np.concatenate(steps),
            np.vstack(levels),
            np.stack([mrna, protein], axis=1),
            driven,
            float(np.clip(noise.power, 0, 1)) if noise.power > 3 * noise.error else 0.0,
            peaks,
            series.step,
            one_start,
        )

    def only(self, genes: list[int]) -> "Courses":
        parts = ("measured", "levels", "starts", "driven", "peaks")
        picked: dict[str, Any] = {name: np.ascontiguousarray(getattr(self, name)[..., genes]) for name in parts}
        return replace(self, **picked)

    def evened(self, levels: np.ndarray) -> np.ndarray:
        """On the scale where the noise is even."""
        return (levels + BACKGROUND) ** self.power / self.power if self.power else np.log(levels + BACKGROUND)

    def simulate(self, circuit: Circuit, constants: np.ndarray, trust: float) -> np.ndarray:
        """(sets, points, genes). A driven gene always acts through its measurements."""
        sources, targets = circuit.sources, circuit.targets
        own = np.isin(np.arange(len(self.peaks)), sources[sources == targets])  # would fit by reading off its noise
        trusted = np.where(self.driven, 1.0, trust * ~own)
        return integrate(constants, sources, targets, self.steps, self.levels, trusted, self.starts, self.nodes)


def _interpolated(grid: np.ndarray, times: np.ndarray, values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """(grid, genes). A gene that this experiment did not measure keeps its `usual` level."""
    columns = zip(values.T, np.isfinite(values.T), usual, strict=True)
    return np.column_stack(
        [
            np.interp(grid, times[at], column[at]) if at.any() else np.full(len(grid), level)
            for column, at, level in columns
        ]
    )
