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
    """One way in which a regulator may act: a response curve of a weighted mean over lags 1, 2, ...

    filtered: of its estimated true level, not of its measurements.
    """

    weights: tuple[float, ...]
    curve: Callable[[np.ndarray], np.ndarray] = linear
    filtered: bool = True

    @property
    def lag(self) -> int:
        return int(np.argmax(self.weights)) + 1


def shapes_up_to(max_lag: int) -> list[Shape]:
    recent = dict.fromkeys([(1.0,), FADING[:max_lag]] if max_lag > 1 else [(1.0,)])
    curves = (linear, saturating, cooperative)
    shapes = [Shape(weights, curve) for weights in recent for curve in curves]
    # Where noise is passed on after all, the filter removes some of the cause, which its regulators would then supply.
    shapes += [Shape((0.0,) * (lag - 1) + (1.0,), filtered=False) for lag in range(1, max_lag + 1)]
    return shapes + [Shape(SLOW[:max_lag])] * (max_lag > len(FADING))


def standardised(columns: np.ndarray) -> np.ndarray:
    return (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-5)


class Steps:
    """The series as rows to regress on.

    after (rows, genes): the level that each step ends on, in [0, 1]; NaN where it cannot be a response
    before (rows, genes): the latest level measured earlier
    elapsed (rows, genes): the time between the two, in usual steps
    driven (rows, genes): whether the gene was set from outside
    experiment (rows,): each step's. ends (rows,): the point that it ends on
    levels (points, genes): the measurements, each carried over the gaps after it
    """

    def __init__(self, series: Series, values: np.ndarray) -> None:
        """`values` (points, genes) are those of the series, on the scale to regress on."""
        values = values - np.fmin.reduce(values)
        values = np.where(series.constant, 0, values / np.where(series.constant, 1, np.fmax.reduce(values)))
        lengths = [len(experiment.times) for experiment in series.experiments]
        experiment = np.repeat(np.arange(len(lengths)), lengths)
        self._clock = np.concatenate([each.times - each.times[0] for each in series.experiments]) / series.step
        self._experiment_of_point = experiment
        self.ends = np.flatnonzero(self._clock > 0)
        self.experiment = experiment[self.ends]

        def carried(table: np.ndarray) -> np.ndarray:
            # Interpolating over a gap would leak the future into the past.
            return pd.DataFrame(table).groupby(experiment).ffill().to_numpy()

        latest = carried(values)
        measured_at = carried(np.where(np.isnan(values), np.nan, self._clock[:, None]))
        self.before = latest[self.ends - 1]
        self.driven = np.array([each.driven for each in series.experiments])[self.experiment]
        self.after = np.where(np.isnan(self.before) | self.driven, np.nan, values[self.ends])
        self.elapsed = self._clock[self.ends, None] - measured_at[self.ends - 1]
        self.levels = np.where(np.isnan(latest), np.nanmean(values, axis=0), latest)

    def _past(self, levels: np.ndarray, lag: int) -> np.ndarray:
        """Levels `lag - 1` usual steps before each row starts. An experiment's first point stands for its past."""
        origin = self._experiment_of_point * (self._clock.max() + 1)
        wanted = (origin + np.maximum(self._clock - (lag - 1), 0))[self.ends - 1]
        position = np.interp(wanted, origin + self._clock, np.arange(len(self.levels)))
        below, fraction = position.astype(int), position[:, None] % 1
        return (1 - fraction) * levels[below] + fraction * levels[below + 1]

    def regulator_terms(self, shapes: list[Shape], true_levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standardised terms (genes * shapes, rows), and the mean slope of each one's curve (genes, shapes)."""
        lags = range(1, max(len(shape.weights) for shape in shapes) + 1)
        pasts = [np.array([self._past(each, lag) for lag in lags], np.float32) for each in (self.levels, true_levels)]
        terms = np.empty((self.levels.shape[1], len(shapes), len(self.ends)), np.float32)
        slopes = np.empty(terms.shape[:2], np.float32)
        for index, shape in enumerate(shapes):
            weights = np.array(shape.weights, np.float32) / sum(shape.weights)
            level = np.tensordot(weights, pasts[shape.filtered][: len(weights)], 1)
            term = standardised(shape.curve(level))
            terms[:, index], slopes[:, index] = term.T, (term * standardised(level)).mean(axis=0)
        return terms.reshape(-1, len(self.ends)), slopes

    def perturbation_terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pushes that act on one experiment from its start until some time: terms, their experiments, their ends.

        Ends are numbered alike in all experiments, so that a design which they share can be learnt.
        """
        clock, experiment = self._clock[self.ends].round(6), self.experiment
        ends = np.unique(np.quantile(np.unique(clock), np.linspace(0, 1, MOST_PERTURBATION_ENDS), method="nearest"))
        first_end = np.searchsorted(ends, clock)
        owner, end = np.unique(np.column_stack([experiment, first_end]), axis=0).T
        terms = ((experiment == owner[:, None]) & (first_end <= end[:, None])).astype(np.float32)
        return terms - terms.mean(axis=1, keepdims=True), owner, end
