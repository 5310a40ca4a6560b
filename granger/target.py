"""One gene as the response of a regression, with what is known so far of its kinetics."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from granger.kinetics import GAIN, KEPT, NOISE, USUAL, WEIGHT, even_out, filter_of, pull_back, walk, whiten
from granger.terms import Steps

TEMPER = 0.85  # the regression only approximates the kinetics, so a row counts for less than one observation
NOISE_FLOOR = 0.05  # share of a target's variance that no model is trusted to explain
RESTLESS_SHARE = 0.15  # of experiments, in which something unmeasured acts on a gene
RESTLESS = 30.0  # the variance of its hidden input there, over that in the others


@dataclass(frozen=True)
class Regression:
    """columns (terms + 1, rows): whitened terms, then the response, beyond the constant and the gene's last level.

    raw (terms + 1, rows): the same before whitening. steps: the filter between the two.
    """

    columns: np.ndarray
    raw: np.ndarray
    steps: np.ndarray


class Target:
    """The gene's own last level enters unpenalised, as Granger causality asks.

    rows: where it was measured. unit: the sd that its last level leaves; `before` and `after` are in this unit.
    """

    def __init__(self, steps: Steps, gene: int, rows: np.ndarray, unit: float) -> None:
        self.rows, self.unit = rows, unit
        self.before, self.after = steps.before[rows, gene] / unit, steps.after[rows, gene] / unit
        self.elapsed, self.experiment = steps.elapsed[rows, gene], steps.experiment[rows]
        self.fresh = np.diff(self.experiment, prepend=-1) > 0
        self.own = np.array([np.ones(len(rows)), self.before - self.before.mean()])
        self.freedom, self.floor = TEMPER * (len(rows) - len(self.own)), NOISE_FLOOR * len(rows)
        self.kinetics, self.unrest = USUAL.copy(), np.ones(len(rows))

    @classmethod
    def of(cls, steps: Steps, gene: int) -> Target | None:
        """None if the gene's own past leaves nothing to explain."""
        rows = np.flatnonzero(~np.isnan(steps.after[:, gene]))
        if len(rows) < 4:
            return None
        before, after = (part - part.mean() for part in (steps.before[rows, gene], steps.after[rows, gene]))
        unit = (after - before * (before @ after) / max(before @ before, 1e-18)).std()
        return cls(steps, gene, rows, unit) if unit > 1e-7 else None

    def _measured(self, terms: np.ndarray) -> np.ndarray:
        return terms if terms.shape[1] == len(self.rows) else terms[:, self.rows]

    def regression(self, terms: np.ndarray) -> Regression:
        """On `terms` (terms, all rows)."""
        steps = filter_of(self.kinetics, self.elapsed, self.fresh, self.unrest)
        even_out(steps)
        raw = np.empty((len(terms) + 3, len(self.rows)))
        raw[:2], raw[2:-1] = self.own * steps[GAIN], self._measured(terms) * steps[GAIN]
        raw[-1] = self.after - steps[KEPT] * self.before
        columns = whiten(raw, steps, self.fresh)
        own = columns[:2]
        slopes = columns[2:] @ own.T @ np.linalg.inv(own @ own.T + 1e-9 * np.eye(2))
        return Regression(columns[2:] - slopes @ own, raw[2:] - slopes @ raw[:2], steps)

    def pulled_back(self, regression: Regression, surprises: np.ndarray) -> np.ndarray:
        """Its product with any term (rows,) is that of `surprises` with the whitened term."""
        return regression.steps[GAIN] * pull_back(surprises, regression.steps, self.fresh)

    def true_levels(self, regression: Regression, surprises: np.ndarray) -> np.ndarray:
        """After each step, as the measurements up to then suggest them."""
        return self.unit * (self.after - regression.steps[NOISE] * surprises / regression.steps[WEIGHT])

    def draw_kinetics(self, model: np.ndarray, ridge: np.ndarray, moves: int, rng: np.random.Generator) -> None:
        """Given the terms of one model (terms, all rows), and their ridges."""
        terms = np.concatenate([self.own[:1], self._measured(model)])
        ridge = np.concatenate([[1e-6], ridge, [self.floor]])
        clock = (self.elapsed, self.fresh, self.unrest)
        numbers = (rng.standard_normal(moves), rng.random(moves))
        walk(self.kinetics, terms, self.before, self.after, ridge, self.freedom, *clock, *numbers)

    def draw_unrest(
        self, regression: Regression, residual: np.ndarray, variance: float, rng: np.random.Generator
    ) -> None:
        """Decide in which experiments the gene is restless, from the raw `residual` and a surprise's `variance`."""
        variance *= regression.steps[NOISE, 0] / regression.steps[WEIGHT, 0] ** 2  # now a measurement's
        log_odds = np.log(RESTLESS_SHARE / (1 - RESTLESS_SHARE))
        for sign, unrest in ((-1, 1.0), (1, RESTLESS)):
            steps = filter_of(self.kinetics, self.elapsed, self.fresh, np.full(len(self.rows), unrest))
            surprises = whiten(residual[None], steps, self.fresh)[0]
            log_odds += sign * np.bincount(self.experiment, np.log(steps[WEIGHT]) - surprises**2 / variance / 2)
        self.unrest = np.where(log_odds > rng.logistic(size=len(log_odds)), RESTLESS, 1.0)[self.experiment]
