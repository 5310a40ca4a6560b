"""Where the states were measured precisely and often, what their equations lack can be read off by sparse regression.

Between two measured times, what the model leaves of a state's change is the integral of the missing terms.
"""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, product

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.optimize import least_squares

from ..fitting.objective import Objective
from ..inference.subset import Subsets
from ..simulation.dynamics import Trajectory
from .terms import Term

FEWEST_TIMES, LEAST_MEASURED = 15, 0.7  # of each curve; and the share of the states
PRECISE = 3e-3  # of its largest value, by which a curve may miss the spline through its neighbours, as a rule
FINEST, DIGITS = 1e-5, 1e-6  # the relative error of an integral, and of a measured value, at best
SLACKS = (
    0.0,
    1e-4,
    1e-2,
)  # of a state's mean change: for laws that the library has, and for those that it can only mimic
CUBIC_UP_TO, PAIRS_UP_TO = 6, 30  # measured states
HALVES = np.geomspace(0.02, 8.0, 7)  # of its driver's typical level
FACTOR, SATURATION, UNBOUNDED = 2.0, 3.5, 3.0  # costs in log probability; the last of a loss that ignores its state


def missing_terms(objective: Objective) -> Iterator[dict[str, dict[Term, float]]]:
    """At each slack, and for each measured state: the terms that its equation lacks, with their factors in amounts."""
    curves = _curves(objective)
    if not LEAST_MEASURED * len(objective.problem.model.states) <= len(curves) <= PAIRS_UP_TO:
        return
    system, grid, integrate = objective.system, objective.system.grid, _Intervals(objective)
    course, rival = (_through(objective, curves, spline) for spline in (CubicSpline, PchipInterpolator))
    levels = {name: each for name, each in zip(curves, course.evaluate(list(curves)), strict=True) if each.any()}
    if not levels:
        return
    ours = np.array(list(levels.values()))
    amounts, apart = integrate(np.abs(ours)), integrate(np.abs(rival.evaluate(list(levels)) - ours))
    rough = (apart / (amounts + 1e-3 * amounts.max(axis=1, keepdims=True))).max(axis=0)  # where two splines disagree
    terms, defect = list(_library(levels, grid.duration)), course.defect()
    columns = integrate(np.array([each.course(levels) for each in terms]))

    def of_state(name: str, slack: float) -> dict[Term, float]:
        state = system.equations.index[name]
        target, size = integrate(defect[state]), np.abs(course.states[state, : grid.size])
        turnover = integrate(np.abs(defect[state]) + (size + 0.01 * size.max()) / system.horizon)
        errors = (
            turnover * (FINEST + rough) + DIGITS * integrate(size) / integrate.lengths + slack * np.abs(target).mean()
        )
        return _selected(name, terms, columns / errors, target / errors, lambda e: integrate(e.course(levels)) / errors)

    for slack in SLACKS:
        yield {name: of_state(name, slack) for name in levels}


def _curves(objective: Objective) -> dict[str, list[tuple[np.ndarray, np.ndarray]]]:
    """Times and mean values, in each condition, of the states that were measured directly, often and precisely."""
    problem, found = objective.problem, {}
    given = problem.measurements
    for number, observable in enumerate(problem.observables):
        if isinstance(observable.formula, str) and observable.formula in problem.model.states:
            own = []
            for condition in range(len(problem.conditions)):
                rows = (given.observable == number) & (given.condition == condition) & np.isfinite(given.time)
                times, which = np.unique(given.time[rows], return_inverse=True)
                own.append((times, np.bincount(which, given.value[rows]) / np.bincount(which)))
            if all(len(times) >= FEWEST_TIMES for times, _ in own) and _is_precise(own):
                found[observable.formula] = own
    return found


def _is_precise(curves: list[tuple[np.ndarray, np.ndarray]]) -> bool:
    misses = [np.abs(CubicSpline(t[::2], y[::2])(t[1::2]) - y[1::2]) / (np.abs(y).max() or 1.0) for t, y in curves]
    return bool(np.quantile(np.concatenate(misses), 0.4) < PRECISE)


def _through(objective: Objective, curves: dict[str, list[tuple[np.ndarray, np.ndarray]]], spline: type) -> Trajectory:
    """The model's own course, with the measured states drawn through their values."""
    system, nominal = objective.system, objective.system.trajectory
    grid, nodes = system.grid, nominal.states[:, : system.grid.size].copy()
    for name, own in curves.items():
        litres = nominal.evaluate([objective.problem.model.volume(name)])[0]
        for course, (times, values) in zip(grid.courses, own, strict=True):
            line = spline(times, values)(grid.time[course.main].clip(times[0], times[-1]))
            nodes[system.equations.index[name], course.main] = line * litres[course.main]
    return nominal.dynamics.along(nominal.values, grid.with_samples(nodes))


class _Intervals:
    """Integrates courses (..., node) from each measured time to the next."""

    def __init__(self, objective: Objective) -> None:
        grid, given = objective.system.grid, objective.problem.measurements
        weights, bounds = np.outer(grid.lengths, [0.75, 0.25]).ravel() * grid.flowing, list[tuple[int, int]]()
        for course in grid.courses:
            ends = np.unique(grid.node_of[course.rows[np.isfinite(given.time[course.rows])]]) + 1
            bounds += zip(ends, ends[1:], strict=False)
        self._weights, self._bounds = weights, np.array(bounds).ravel()
        self.lengths = self(np.ones(grid.size))

    def __call__(self, courses: np.ndarray) -> np.ndarray:
        weighted = np.concatenate([courses * self._weights, np.zeros((*courses.shape[:-1], 1))], axis=-1)
        return np.add.reduceat(weighted, self._bounds, axis=-1)[..., ::2]


def _library(levels: dict[str, np.ndarray], duration: np.ndarray) -> Iterator[Term]:
    for order in range(3 + (len(levels) <= CUBIC_UP_TO)):
        yield from (Term(each) for each in combinations_with_replacement(levels, order) if len(set(each)) < 3)
    for driver, hill, factor in product(levels, (1, -1, 2, -2), [(), *zip(levels)]):
        if factor != (driver,) and (hill == 1 or not factor or len(levels) <= CUBIC_UP_TO):
            typical = float(np.abs(levels[driver]) @ duration)
            yield from (Term(factor, driver, hill, half * typical, 1.0 if abs(hill) == 1 else 3.0) for half in HALVES)


def _selected(
    state: str, terms: list[Term], columns: np.ndarray, target: np.ndarray, column: Callable[[Term], np.ndarray]
) -> dict[Term, float]:
    """`columns` are (term, interval). The chosen saturating terms are refined, and then compete again."""

    def subsets() -> Subsets:
        costs = np.array([FACTOR * (1 + len(e.factors)) + SATURATION * abs(e.hill) for e in terms])
        losses = costs + UNBOUNDED * np.array([not each.vanishes_with(state) for each in terms])
        return Subsets(columns.T, target, np.column_stack([costs, losses]), 1e-3 * len(target))

    chosen = subsets().best([place for place, each in enumerate(terms) if not each.hill])
    for _ in range(3):
        if not (bent := [terms[each] for each in chosen if terms[each].hill]):
            break
        plain = [each for each in chosen if not terms[each].hill]

        def misfit(logs: np.ndarray, bent: list[Term] = bent, fixed: np.ndarray = columns[plain]) -> np.ndarray:
            design = np.vstack(
                [fixed, *(column(each.moved(*own)) for each, own in zip(bent, logs.reshape(-1, 2), strict=True))]
            ).T
            design /= np.linalg.norm(design, axis=0) + 1e-300
            return target - design @ np.linalg.lstsq(design, target)[0]

        logs = least_squares(misfit, np.zeros(2 * len(bent)), bounds=(-3.0, 3.0), max_nfev=12).x
        refined = [each.moved(*own) for each, own in zip(bent, logs.reshape(-1, 2), strict=True)]
        terms, columns = [*terms, *refined], np.vstack([columns, *map(column, refined)])
        chosen = subsets().improved([*plain, *range(len(terms) - len(refined), len(terms))])
    return dict(zip((terms[each] for each in chosen), subsets().factors(chosen).tolist(), strict=True))
