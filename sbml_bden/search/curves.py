"""States that were measured precisely and often, as curves that can be integrated from one time to the next."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ..fitting.objective import Objective
from ..simulation.dynamics import Trajectory

FEWEST_TIMES = 15  # of each curve
PRECISE = 3e-3  # of its largest value, by which a curve may miss the spline through its neighbours, as a rule
STENCIL = 6  # measured values under one polynomial
NODES, WEIGHTS = np.polynomial.legendre.leggauss(3)


class Curve(NamedTuple):
    times: np.ndarray
    values: np.ndarray  # the means of any replicates

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values and their errors, from the smoothest neighbouring values or their logarithms (Harten et al. 1987).
        A spline would spread the error of a fast start over all later times."""
        first = np.searchsorted(self.times, times) - np.arange(1, STENCIL)[:, None]
        stencils = first.clip(0, len(self.times) - STENCIL) + np.arange(STENCIL)[:, None, None]
        known, values = self.times[stencils], self.values[stencils]  # (point, stencil, time)
        table = np.stack([values, np.log(np.where(values > 0, values, np.nan))], axis=1)
        for order in range(1, STENCIL):  # Neville's scheme; its last step is the error of the one before
            before, after = (times - known[:-order])[:, None], (known[order:] - times)[:, None]
            table, last = (table[:-1] * after + table[1:] * before) / (before + after), table
        found, errors = table[0], np.abs(last - table).mean(axis=0)
        found[1] = np.exp(found[1])
        errors[1] *= np.maximum(found[1], np.interp(times, self.times, self.values))
        found, errors = (each.reshape(-1, len(times)) for each in (found, errors))
        best = np.nanargmin(errors, axis=0), np.arange(len(times))
        return found[best], errors[best]


def precise_curves(objective: Objective) -> dict[str, list[Curve]]:
    """For each state that was measured directly, often and precisely: its curve in each condition."""
    problem, found = objective.problem, {}
    given = problem.measurements
    for number, observable in enumerate(problem.observables):
        if isinstance(observable.formula, str) and observable.formula in problem.model.states:
            own = []
            for condition in range(len(problem.conditions)):
                rows = (given.observable == number) & (given.condition == condition) & np.isfinite(given.time)
                times, which = np.unique(given.time[rows], return_inverse=True)
                own.append(Curve(times, np.bincount(which, given.value[rows]) / np.bincount(which)))
            if all(len(each.times) >= FEWEST_TIMES for each in own) and _is_precise(own):
                found[observable.formula] = own
    return found


def _is_precise(curves: list[Curve]) -> bool:
    misses = [np.abs(CubicSpline(t[::2], y[::2])(t[1::2]) - y[1::2]) / (np.abs(y).max() or 1.0) for t, y in curves]
    return bool(np.quantile(np.concatenate(misses), 0.4) < PRECISE)


class Intervals:
    """From each measured time to the next. `levels` and their `errors` are by state, as (interval, Gauss node)."""

    def __init__(self, objective: Objective, curves: dict[str, list[Curve]]) -> None:
        grid, given = objective.system.grid, objective.problem.measurements
        ends = [np.unique(grid.node_of[each.rows[np.isfinite(given.time[each.rows])]]) for each in grid.courses]
        self._bounds = np.concatenate([np.column_stack([each[:-1], each[1:]]) + 1 for each in ends]).ravel()
        self._weights = np.outer(grid.lengths, [0.75, 0.25]).ravel() * grid.flowing
        self.lengths, self.course = self.on_grid(np.ones(grid.size)), _through(objective, curves)
        nodes = [(grid.time[e[:-1], None] + np.diff(grid.time[e])[:, None] * (NODES + 1) / 2).ravel() for e in ends]
        self.levels, self.errors = dict[str, np.ndarray](), dict[str, np.ndarray]()
        for name, own in curves.items():
            found = np.hstack([each.at(times) for each, times in zip(own, nodes, strict=True)])
            if found[0].any():
                self.levels[name], self.errors[name] = found.reshape(2, -1, len(NODES))

    def integral(self, values: np.ndarray) -> np.ndarray:
        """Of (..., interval, Gauss node)."""
        return values @ WEIGHTS * self.lengths / 2

    def on_grid(self, course: np.ndarray) -> np.ndarray:
        """The integrals of a course over the simulator's nodes."""
        return np.add.reduceat(np.append(course * self._weights, 0.0), self._bounds)[::2]


def _through(objective: Objective, curves: dict[str, list[Curve]]) -> Trajectory:
    """The model's own course, with the measured states drawn through their values."""
    system, nominal = objective.system, objective.system.trajectory
    grid, nodes = system.grid, nominal.states[:, : system.grid.size].copy()
    for name, own in curves.items():
        litres = nominal.evaluate([objective.problem.model.volume(name)])[0]
        for course, curve in zip(grid.courses, own, strict=True):
            line = curve.at(grid.time[course.main].clip(curve.times[0], curve.times[-1]))[0]
            nodes[system.equations.index[name], course.main] = line * litres[course.main]
    return nominal.dynamics.along(nominal.values, grid.with_samples(nodes))
