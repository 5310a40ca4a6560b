"""Where the states were measured precisely and often, what their equations lack can be read off by sparse regression.

Between two measured times, what the model leaves of a state's change is the integral of the missing terms.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations_with_replacement, permutations, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ..fitting.objective import Objective
from ..inference.subset import Subsets
from .curves import Intervals, precise_curves
from .terms import Bend, Term

LEAST_MEASURED = 0.7  # of the states
FINEST, DIGITS = 1e-5, 1e-6  # the relative error of an integral, and of a measured value, at best
SLACKS = (1e-2, 1e-3, 0.0)  # of a state's mean change: for laws that the library only mimics, and for those that it has
CUBIC_UP_TO, PAIRS_UP_TO = 6, 30  # measured states
HALVES = np.geomspace(0.02, 8.0, 7)  # of its driver's typical level
POINTS = 30.0  # that one equation's intervals are worth, however many there are: their errors are not independent
LAVISH = 4.0  # times as many, for a look past terms that are of use only together
FEW_TERMS = 3  # in an equation; more may only mimic one compound law
UNBOUNDED = 3.0  # the cost in log probability of a loss that ignores its state


class Equation(NamedTuple):
    """What one state's equation lacks, in amounts. Both arrays are (interval,)."""

    terms: dict[Term, float]
    target: np.ndarray
    errors: np.ndarray  # with which these terms leave a sum of squares of 1


def missing_terms(objective: Objective) -> Iterator[tuple[dict[str, Equation], Intervals]]:
    """For each measured state, at ever less slack."""
    curves = precise_curves(objective)
    if not LEAST_MEASURED * len(objective.problem.model.states) <= len(curves) <= PAIRS_UP_TO:
        return
    system, intervals = objective.system, Intervals(objective, curves)
    if not (levels := intervals.levels):
        return
    amounts, apart = (intervals.integral(np.abs([*each.values()])) for each in (levels, intervals.errors))
    rough = (apart / (amounts + 1e-3 * amounts.max(axis=1, keepdims=True))).max(axis=0)
    library, defect = _Library(intervals), intervals.course.defect()

    def of_state(name: str, slack: float, known: Sequence[Term]) -> Equation:
        state = system.equations.index[name]
        target, size = intervals.on_grid(defect[state]), np.abs(intervals.course.states[state, : system.grid.size])
        turnover = intervals.on_grid(np.abs(defect[state]) + (size + 0.01 * size.max()) / system.horizon)
        errors = turnover * (FINEST + rough) + DIGITS * intervals.on_grid(size) / intervals.lengths
        return library.selected(name, target, errors + slack * np.abs(target).mean(), known)

    found: dict[str, Equation] = {}
    for slack in SLACKS:
        for name in levels:
            library.keep([term for each in found.values() for term in each.terms])
            found[name] = of_state(name, slack, list(found[name].terms) if name in found else [])
        yield dict(found), intervals


def _terms(levels: dict[str, np.ndarray]) -> Iterator[Term]:
    for order in range(3 + (len(levels) <= CUBIC_UP_TO)):
        yield from (Term(each) for each in combinations_with_replacement(levels, order) if len(set(each)) < 3)
    for driver, hill, factor in product(levels, (1, -1, 2, -2), [(), *zip(levels)]):
        if factor != (driver,) and (hill == 1 or not factor or len(levels) <= CUBIC_UP_TO):
            yield from (Term(factor, (each,)) for each in _bends(levels, driver, hill, HALVES))
    for driver, rival in permutations(levels if len(levels) <= CUBIC_UP_TO else (), 2):
        pairs = product(_bends(levels, driver, 1, HALVES[1::2]), _bends(levels, rival, 0, HALVES[1::2]))
        yield from (Term((), each) for each in pairs)


def _bends(levels: dict[str, np.ndarray], driver: str, hill: int, halves: np.ndarray) -> list[Bend]:
    typical = float(np.abs(levels[driver]).mean())
    return [Bend(driver, hill, half * typical, 3.0 if abs(hill) > 1 else 1.0) for half in halves]


def _compound(term: Term, levels: dict[str, np.ndarray]) -> Iterator[Term]:
    """With a second regulator, which may take a factor's place, or with a competitor. There are too many of these to
    offer them all."""
    for driver, hill in product(levels if len(term.bends) == 1 else (), (0, 1, -1, 2, -2)):
        if driver != term.bends[0].driver and (hill or term.bends[0].hill == 1):
            factors = tuple(name for name in term.factors if name != driver or hill <= 0)
            yield from (Term(factors, (*term.bends, each)) for each in _bends(levels, driver, hill, HALVES[1::2]))


class _Library:
    """It grows by each saturating term that is refined, since one state's loss is often another's gain."""

    def __init__(self, intervals: Intervals) -> None:
        self._intervals, self._terms = intervals, list(_terms(intervals.levels))
        self._columns = self._integrals(self._terms)  # (term, interval)
        self._own = len(self._terms)

    def _integrals(self, terms: Sequence[Term]) -> np.ndarray:
        return np.array([self._intervals.integral(each.course(self._intervals.levels)) for each in terms])

    def _added(self, terms: Sequence[Term]) -> list[int]:
        if terms:
            self._terms, self._columns = [*self._terms, *terms], np.vstack([self._columns, self._integrals(terms)])
        return [*range(len(self._terms) - len(terms), len(self._terms))]

    def selected(self, state: str, target: np.ndarray, errors: np.ndarray, known: Sequence[Term]) -> Equation:
        """From the `known` terms, from all of mass action, and by one term after another."""
        floor, levels = 1e-3 * len(target), self._intervals.levels

        def among(points: float = POINTS) -> Subsets:
            costs = np.array([(e.cost, e.cost + UNBOUNDED * (state not in e.substrates)) for e in self._terms])
            shapes = [each.shape for each in self._terms]
            return Subsets((self._columns / errors).T, target / errors, costs, shapes, points, floor)

        def settled(chosen: list[int]) -> list[int]:
            for _ in range(3):
                if (refined := self._refined(chosen, target, errors)) == chosen:
                    break
                if (chosen := among().improved(refined)) == refined:
                    break
            return chosen

        subsets = among()
        plain = subsets.pruned([place for place, each in enumerate(self._terms) if not each.bends])
        lavish = subsets.pruned(among(LAVISH * POINTS).improved(plain))
        starts = subsets.improved([*map(self._terms.index, known)]), plain, lavish
        found = [*map(settled, {frozenset(each): each for each in starts}.values())]
        subsets = among()
        best = min(found, key=subsets.cost)
        if len(levels) <= CUBIC_UP_TO and (len(best) > FEW_TERMS or subsets.solved(best)[1] > 2 * floor):
            path: list[list[int]] = [[]]
            for _ in range(FEW_TERMS + 2):
                chosen = self._refined(among().grown(path[-1]), target, errors)
                self._added([each for place in chosen for each in _compound(self._terms[place], levels)])
                path.append(self._refined(among().exchanged(chosen), target, errors))
            subsets = among()
            found.append(settled(subsets.improved(min(path, key=subsets.cost))))
        subsets = among()
        factors, squares = subsets.solved(chosen := min(found, key=subsets.cost))
        terms = dict(zip((self._terms[each] for each in chosen), factors.tolist(), strict=True))
        return Equation(terms, target, errors * np.sqrt(squares))

    def keep(self, terms: Sequence[Term]) -> None:
        """Forget all that was added, but for these."""
        self._terms, self._columns = self._terms[: self._own], self._columns[: self._own]
        self._added([each for each in dict.fromkeys(terms) if each.bends])

    def _refined(self, chosen: list[int], target: np.ndarray, errors: np.ndarray) -> list[int]:
        """With the best half-saturation constants and exponents."""
        plain = [each for each in chosen if not self._terms[each].bends]
        if not (bent := [self._terms[each] for each in chosen if each not in plain]):
            return chosen
        column = cache(lambda term: self._integrals([term])[0])

        def moved(logs: np.ndarray) -> list[Term]:
            own = iter(logs.tolist())
            return [
                term._replace(
                    bends=tuple(e.moved(next(own), next(own) if abs(e.hill) > 1 else 0.0) for e in term.bends)
                )
                for term in bent
            ]

        def misfit(logs: np.ndarray) -> np.ndarray:
            design = (np.vstack([self._columns[plain], *map(column, moved(logs))]) / errors).T
            design /= np.linalg.norm(design, axis=0) + 1e-300
            return target / errors - design @ np.linalg.lstsq(design, target / errors)[0]

        count = sum(abs(each.hill) or 1 for term in bent for each in term.bends)
        return [*plain, *self._added(moved(least_squares(misfit, np.zeros(count), bounds=(-3, 3), max_nfev=12).x))]
