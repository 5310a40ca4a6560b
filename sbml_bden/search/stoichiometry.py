"""The fewest fluxes that make up the terms of all equations: one state's loss is, if it can be, another's gain."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, combinations_with_replacement, product

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import nnls

from ..hypotheses.forms import MOVED
from ..inference.subset import Subsets
from .curves import Intervals
from .regression import POINTS, UNBOUNDED, Equation
from .terms import Flux, Term

ALIKE = 0.04  # the relative difference within which a flux keeps a conservation law
TOLERANCE = 3.0  # times the squares that the equations leave apart, each of which has fitted its own errors
# Costs in log probability. A conversion must save a reaction to be preferred to a decay beside a production.
MOLECULES = (0.0, 0.0, 1.0, 2.2, 5.0, 9.0)  # of a flux, by how many it takes and makes
CATALYSED, LEAKING = 0.7, 15.0  # of a production that reads a state, and of breaking a conservation law
CONSERVED = 1e-4  # of the states' changes, what a conserved sum of them may change
BACKWARDS = 100.0  # that of a negative rate constant


def unmatched(equations: Mapping[str, Equation]) -> list[Flux]:
    """Each term as a production or a removal of its own."""
    terms = ((state, *each) for state, equation in equations.items() for each in equation.terms.items())
    return [Flux({state: math.copysign(1, factor)}, term, abs(factor)) for state, term, factor in terms]


def fluxes(equations: Mapping[str, Equation], intervals: Intervals) -> list[Flux]:
    """By one regression over all equations, with a column for each term and stoichiometry."""
    states, shared = list(equations), dict[Term, dict[str, float]]()
    for state, equation in equations.items():
        for term, factor in equation.terms.items():
            shared.setdefault(term, {})[state] = factor
    apart = unmatched(equations)
    terms = list(dict.fromkeys([*shared, Term(()), *(Term((name,)) for name in states)]))
    laws = _conservation_laws(equations)
    offered = [*apart, *(Flux(effect, term) for term in terms for effect in _effects(term, laws, shared))]
    integrals = np.array([intervals.integral(each.course(intervals.levels)) for each in terms])
    # (state, row, term and then the target): as few rows as hold all that the intervals do
    blocks = np.array([np.linalg.qr((np.vstack([integrals, e.target]) / e.errors).T, "r") for e in equations.values()])
    effects = np.array([[each.effect.get(name, 0.0) for each in offered] for name in states])
    columns = blocks[:, :, [terms.index(each.term) for each in offered]] * effects[:, None]
    columns, target = columns.reshape(-1, len(offered)), blocks[:, :, -1].ravel()
    costs = np.array([_cost(each, shared) + LEAKING * _leaks(each.effect, laws) for each in offered])
    shapes = [(each.term.shape, frozenset(each.effect.items())) for each in offered]
    by_sign = np.column_stack([costs, costs + BACKWARDS])
    subsets = Subsets(columns, target, by_sign, shapes, POINTS * len(states), TOLERANCE * len(states))
    sizes = np.array([sum(map(abs, shared.get(each.term, {}).values())) for each in offered])
    leanest = {shapes[each]: each for each in _leanest(columns * sizes, target, costs)}
    chosen = min(map(subsets.pruned, ([], [*range(len(apart))], [*leanest.values()])), key=subsets.cost)
    return [
        Flux(
            {name: math.copysign(1, k) * count for name, count in offered[place].effect.items()},
            offered[place].term,
            abs(k),
        )
        for place, k in zip(chosen, subsets.solved(chosen)[0].tolist(), strict=True)
    ]


def _leanest(columns: np.ndarray, target: np.ndarray, costs: np.ndarray) -> list[int]:
    """The columns of the least costly flux that makes up the target. No exchange of one at a time finds it."""
    charged = np.vstack([columns, costs / costs.mean()])
    return np.flatnonzero(nnls(charged, np.append(target, 0.0), maxiter=30 * len(costs))[0]).tolist()


def _conservation_laws(equations: Mapping[str, Equation]) -> dict[str, np.ndarray]:
    """For each state, its weight in each sum that the missing terms leave unchanged."""
    changes = np.array([each.target for each in equations.values()])
    sizes = np.linalg.norm(changes, axis=1, keepdims=True).clip(1e-300)
    laws = null_space(np.linalg.qr((changes / sizes).T, "r"), CONSERVED)
    laws[np.linalg.norm(laws, axis=1) < 10 * CONSERVED] = 0.0
    return dict(zip(equations, laws / sizes, strict=True))


def _leaks(effect: Mapping[str, float], laws: Mapping[str, np.ndarray]) -> bool:
    parts = [count * laws[name] for name, count in effect.items()]
    return bool(np.linalg.norm(sum(parts)) > ALIKE * max(np.linalg.norm(each) for each in parts))


def _cost(flux: Flux, found: Collection[Term]) -> float:
    """The way back of a step of mass action that was `found` adds no reaction."""
    effect, term = flux.effect, flux.term
    taken, made = (sorted(name for name, n in effect.items() for _ in range(int(sign * n))) for sign in (-1, 1))
    is_mass_action = not term.bends and sorted(term.factors) == taken
    if is_mass_action and len(made) > 1 and any(sorted(each.factors) == made and not each.bends for each in found):
        return term.cost
    unbounded = sum(name not in term.substrates for name in set(taken))
    unbounded *= min(len(effect), 2)  # a removal may be saturated, but a conversion reads what it converts
    is_catalysed = bool(term.substrates) and not taken
    return term.cost + UNBOUNDED * unbounded + CATALYSED * is_catalysed + MOLECULES[min(len(taken + made), 5)]


def _effects(
    term: Term, laws: Mapping[str, np.ndarray], shared: Mapping[Term, Mapping[str, float]]
) -> Iterator[dict[str, float]]:
    """Some of what the term reads turns into one other state, or into two: such as keep the conservation laws, or
    whose own equations gain by its like."""
    alike = [own for other, own in shared.items() if other.reads == term.reads]
    gaining = {name for name in laws if any(own.get(name, 0.0) > 0 for own in alike)}
    losing = [name for name in laws if name not in term.reads and any(own.get(name, 0.0) < 0 for own in alike)]
    sources, bound = [*term.substrates, *losing[:1]], {name for name in laws if laws[name].any()}
    lefts = dict.fromkeys(each for count in range(len(sources) + 1) for each in combinations(sources, count))
    for left, right in product(lefts, [(), *zip(laws), *combinations_with_replacement(laws, 2)]):
        is_gained = len(right) < 2 or gaining.issuperset(right)
        if (is_gained or (left and bound.issuperset(right))) and set(left).isdisjoint(right):
            effect = {name: -float(left.count(name)) for name in left} | {e: float(right.count(e)) for e in right}
            if 0 < len(effect) <= len(MOVED) and (is_gained or not _leaks(effect, laws)):
                yield effect
