"""The terms that may explain a gene's next value: regulators' pasts in several shapes, and unknown perturbations.

A row is one step of one experiment, from a time point to the next. Terms are laid out as (terms, rows).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from granger.series import Series

FADING = (0.55, 0.3, 0.15)  # the protein, not the measured mRNA, regulates, and it follows with a spread of delays
SLOW = (0.3, 0.25, 0.2, 0.15, 0.1)
MOST_PERTURBATION_ENDS = 24


def linear(level: np.ndarray) -> np.ndarray:
    return level


def saturating(level: np.ndarray) -> np.ndarray:
    return level**2 / (0.3**2 + level**2)


def cooperative(level: np.ndarray) -> np.ndarray:
    return level * level * level


@dataclass(frozen=True)
class Shape:
    """One way in which a regulator may act: a response curve of a weighted mean over lags 1, 2, ..."""

    weights: tuple[float, ...]
    curve: Callable[[np.ndarray], np.ndarray] = linear

    @property
    def lag(self) -> int:
        return int(np.argmax(self.weights)) + 1


def shapes_up_to(max_lag: int) -> list[Shape]:
    recent = dict.fromkeys([(1.0,), FADING[:max_lag]] if max_lag > 1 else [(1.0,)])
    curves = (linear, saturating, cooperative)
    shapes = [Shape(weights, curve) for weights in recent for curve in curves]
    shapes += [Shape((0.0,) * (lag - 1) + (1.0,)) for lag in range(2, max_lag + 1)]
    return shapes + [Shape(SLOW[:max_lag])] * (max_lag > len(FADING))


def _standardised(columns: np.ndarray) -> np.ndarray:
    return (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-6)


class Steps:
    """The series as rows to regress on.

    after (rows, genes): the level that each step ends on, in [0, 1]; NaN where it cannot be a response
    before (rows, genes): the latest level measured earlier
    elapsed (rows, genes): the time between the two, in usual steps
    """

    def __init__(self, series: Series) -> None:
        values = series.values
        if np.nanmin(values) >= 0:  # concentrations or counts, whose noise grows with them; not log-ratios
            values = np.sqrt(values)
        values = values - np.fmin.reduce(values)
        values = np.where(series.constant, 0, values / np.where(series.constant, 1, np.fmax.reduce(values)))
        lengths = [len(experiment.times) for experiment in series.experiments]
        experiment = np.repeat(np.arange(len(lengths)), lengths)
        self._clock = np.concatenate([each.times - each.times[0] for each in series.experiments]) / series.step
        self._experiment_of_point = experiment
        self._ends = np.flatnonzero(self._clock > 0)

        def carried(table: np.ndarray) -> np.ndarray:
            # Interpolating over a gap would leak the future into the past.
            return pd.DataFrame(table).groupby(experiment).ffill().to_numpy()

        latest = carried(values)
        measured_at = carried(np.where(np.isnan(values), np.nan, self._clock[:, None]))
        self.before = latest[self._ends - 1]
        driven = np.array([each.driven for each in series.experiments])[experiment[self._ends]]
        self.after = np.where(np.isnan(self.before) | driven, np.nan, values[self._ends])
        self.elapsed = self._clock[self._ends, None] - measured_at[self._ends - 1]
        self._levels = np.where(np.isnan(latest), np.nanmean(values, axis=0), latest)

    def _past(self, lag: int) -> np.ndarray:
        """Levels `lag - 1` usual steps before each row starts. An experiment's first point stands for its past."""
        origin = self._experiment_of_point * (self._clock.max() + 1)
        wanted = (origin + np.maximum(self._clock - (lag - 1), 0))[self._ends - 1]
        position = np.interp(wanted, origin + self._clock, np.arange(len(self._levels)))
        below, fraction = position.astype(int), position[:, None] % 1
        return (1 - fraction) * self._levels[below] + fraction * self._levels[below + 1]

    def regulator_terms(self, shapes: list[Shape]) -> tuple[np.ndarray, np.ndarray]:
        """Standardised terms (genes * shapes, rows), and the mean slope of each one's curve (genes, shapes)."""
        pasts = [self._past(lag + 1) for lag in range(max(len(shape.weights) for shape in shapes))]
        terms = np.empty((self._levels.shape[1], len(shapes), len(self._ends)), np.float32)
        slopes = np.empty(terms.shape[:2], np.float32)
        for index, shape in enumerate(shapes):
            level = np.average(pasts[: len(shape.weights)], axis=0, weights=shape.weights)
            term = _standardised(shape.curve(level))
            terms[:, index], slopes[:, index] = term.T, (term * _standardised(level)).mean(axis=0)
        return terms.reshape(-1, len(self._ends)), slopes

    def perturbation_terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pushes that act on one experiment from its start until some time: terms, their experiments, their ends.

        Ends are numbered alike in all experiments, so that a design which they share can be learnt.
        """
        clock, experiment = self._clock[self._ends].round(6), self._experiment_of_point[self._ends]
        ends = np.unique(np.quantile(np.unique(clock), np.linspace(0, 1, MOST_PERTURBATION_ENDS), method="nearest"))
        first_end = np.searchsorted(ends, clock)
        owner, end = np.unique(np.column_stack([experiment, first_end]), axis=0).T
        terms = ((experiment == owner[:, None]) & (first_end <= end[:, None])).astype(np.float32)
        return terms - terms.mean(axis=1, keepdims=True), owner, end


@dataclass(frozen=True)
class Target:
    """One gene's regression, with its own last level projected out unpenalised, as Granger causality asks.

    rows: where it was measured. gain: how strongly a term acts in each of them. own (2 to 4, rows): an orthonormal
    basis of the constant and its last level. response (rows,): what those leave, at unit variance.
    """

    rows: np.ndarray
    gain: np.ndarray
    own: np.ndarray
    response: np.ndarray

    @classmethod
    def of(cls, steps: Steps, gene: int) -> Target | None:
        """None if the gene's own past leaves nothing to explain."""
        rows = np.flatnonzero(~np.isnan(steps.after[:, gene]))
        after, before, elapsed = steps.after[rows, gene], steps.before[rows, gene], steps.elapsed[rows, gene]
        if len(rows) < 4 or np.ptp(after) == 0:
            return None
        # A level that relaxes by `memory` each usual step sums its input, and its noise, over a longer one.
        memory = np.clip(np.corrcoef(before, after)[0, 1], 0, 0.95) if np.ptp(before) else 0.0
        gain = (1 - memory**elapsed) / (1 - memory)
        noise = np.sqrt((1 + (1 - memory ** (2 * elapsed)) / (1 - memory**2)) / 2)
        columns = np.array([np.ones(len(rows)), before, gain, gain * before]) / noise
        _, sizes, directions = np.linalg.svd(columns, full_matrices=False)
        own = directions[sizes > 1e-3 * sizes[0]]
        response = after / noise - own @ (after / noise) @ own
        if len(rows) - len(own) < 2 or response.std() < 1e-9:
            return None
        return cls(rows, gain / noise, own, response / response.std())

    def project(self, terms: np.ndarray) -> np.ndarray:
        """The part of `terms` (terms, all rows) that the gene's own last level does not already give."""
        terms = (terms if terms.shape[1] == len(self.rows) else terms[:, self.rows]) * self.gain
        return terms - terms @ self.own.T @ self.own
