"""Missing reactions and interactions among the suspects: mass action up to second order, Michaelis-Menten and Hill."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from ..directions import natural_size
from ..hypothesis import Edit
from ..screen import Match, joined
from .laws import Law, Saturation, Term, courses, new_reaction
from .plausibility import SELF_REGULATION, plausibility
from .scene import Proposals, Scene

Effect = Sequence[tuple[int, float]]
MOST_INPUTS = 2  # that may drive a second-order step


class Table(NamedTuple):
    """Candidates that share a few laws. Stoichiometries are over the suspects."""

    laws: list[Law]
    law: np.ndarray
    directions: np.ndarray
    log_priors: np.ndarray
    is_interaction: np.ndarray


def _table(size: int, forms: Sequence[tuple[float, float, bool, Sequence[tuple[Law, Effect]]]]) -> Table:
    """Each form: its share of its kind, how many the whole model has, whether it is an interaction, and its members."""
    laws: dict[Law, int] = {}
    rows = [(share / max(count, 1), flag, *each) for share, count, flag, members in forms for each in members]
    directions = np.zeros((len(rows), size))
    for row, (*_, effect) in enumerate(rows):
        for place, count in effect:
            directions[row, place] += count
    law = np.array([laws.setdefault(row[2], len(laws)) for row in rows])
    return Table(list(laws), law, directions, np.log([row[0] for row in rows]), np.array([row[1] for row in rows]))


@lru_cache(maxsize=64)
def _consuming(a: int, size: int, n: int, drivers: int) -> Table:
    """With suspect `a` as a reactant. Drivers are numbered with the `size` suspects first; the model has n states."""
    others, helpers = [b for b in range(size) if b != a], [e for e in range(drivers) if e != a]
    firsts = [Law((a,), life=life) for life in (0.0, 0.3, 0.06)]
    second, lose, lose_two = Law((a, a)), (a, -1.0), (a, -2.0)
    saturating = [Law((), (Saturation(a, half),)) for half in (0.2, 1.5)]
    enzymes = [Law((e,), (Saturation(a, 0.5),)) for e in helpers]
    two, three, pairs = n * (n - 1), n * (n - 1) * (n - 2) / 2, list(combinations(others, 2))
    partners = [(e, Law((a, e)), [lose, (e, -1.0)]) for e in others if e > a]
    inputs = range(n, min(drivers, n + MOST_INPUTS))
    binding = [(second, [lose_two], a), *((law, lost, e) for e, law, lost in partners)]
    driven = [
        (Law((*law.factors, u)), [*lost, (c, 1)]) for u in inputs for law, lost, e in binding for c in others if c != e
    ]
    return _table(
        size,
        [
            (0.04, (two + three) * len(inputs), False, driven),
            (0.22, n, False, [(firsts[0], [lose])]),
            (0.24, two, False, [(first, [lose, (b, 1)]) for first in firsts for b in others]),
            (0.03, two, False, [(first, [lose, (b, 2)]) for first in firsts for b in others]),
            (0.06, three, False, [(first, [lose, (b, 1), (c, 1)]) for first in firsts for b, c in pairs]),
            (0.005, n, False, [(second, [lose_two])]),
            (0.04, two, False, [(second, [lose_two, (b, 1)]) for b in others]),
            (0.01, three, False, [(second, [lose_two, (b, 1), (c, 1)]) for b, c in pairs]),
            (0.005, 2 * three, False, [(second, [lose_two, (b, 1), (c, 2)]) for b, c in permutations(others, 2)]),
            (0.005, two / 2, False, [(law, effect) for _, law, effect in partners]),
            (0.06, three, False, [(law, [*lost, (c, 1)]) for e, law, lost in partners for c in others if c != e]),
            (0.03, n, False, [(law, [lose]) for law in saturating]),
            (0.03, two, False, [(law, [lose, (b, 1)]) for law in saturating for b in others]),
            (0.06, two * n, False, [(Law((a, e)), [lose, (b, 1)]) for e in helpers if e < n for b in others]),
            (
                0.08,
                two * (drivers - n),
                False,
                [(Law((a, u)), [lose, (b, 1)]) for u in range(n, drivers) for b in others],
            ),
            (0.03, two * drivers, False, [(law, [lose, (b, 1)]) for law in enzymes for b in others]),
            (0.43, n * (drivers - 1), True, [(Law((a, e)), [lose]) for e in helpers]),
            (0.02, n * (drivers - 1), True, [(law, [lose]) for law in enzymes]),
        ],
    )


@lru_cache(maxsize=64)
def _producing(size: int, n: int, drivers: int) -> Table:
    def making(laws: Sequence[Law]) -> list[tuple[Law, Effect]]:
        return [(law, [(b, 1.0)]) for law in laws for b in range(size)]

    shapes = product(range(drivers), (0.2, 1.0, 3.0), (1.0, 2.0, -1.0, -2.0))
    return _table(
        size,
        [
            (0.06, n, False, making([Law()])),
            (0.47, n * drivers, True, making([Law((e,)) for e in range(drivers)])),
            (0.06, n * drivers * 4, True, making([Law((), (Saturation(*shape),)) for shape in shapes])),
            (0.02, n * drivers**2 / 2, True, making([Law(pair) for pair in combinations(range(size), 2)])),
        ],
    )


def _quadratic(grams: np.ndarray, overlaps: np.ndarray, table: Table) -> Match:
    """Each candidate moves three states at most."""
    places = np.argsort(table.directions == 0, axis=1, kind="stable")[:, :3]
    counts = np.take_along_axis(table.directions, places, axis=1)
    law = table.law[:, None]
    pairs = grams[:, law[:, :, None], places[:, :, None], places[:, None, :]]
    power = np.einsum("lcij,ci,cj->lc", pairs, counts, counts)
    floor = 1e-10 * np.einsum("lcii->lc", np.abs(pairs))
    return Match(np.maximum(power, floor), (overlaps[:, law, places] * counts).sum(axis=2))


def _exists(scene: Scene, directions: np.ndarray, rates: np.ndarray, law: np.ndarray) -> np.ndarray:
    """Whether the model has the candidate already, so that it would only change a constant."""
    found = np.zeros(len(directions), bool)
    for process, rate, _ in scene.processes:
        rows = np.flatnonzero((directions == process.direction[scene.suspects]).all(axis=1))
        own = rates[law[rows]]
        found[rows] |= own @ rate > (1 - 1e-7) * np.linalg.norm(own, axis=1) * np.linalg.norm(rate)
    return found


def _with_unseen_partners(scene: Scene, directions: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A + B -> C is about as promising as A -> C if B was not measured, since the screen's course of B is a guess."""
    measured = {each.formula for each in scene.system.problem.observables}
    unseen = np.array([scene.states[state] not in measured for state in scene.suspects])
    used, made = directions.argsort(axis=1, kind="stable")[:, :2], directions.argmax(axis=1)
    reactants = np.count_nonzero(directions == -1, axis=1) * (directions.clip(0).sum(axis=1) == 1)
    best = np.full((len(unseen), len(unseen)), -np.inf)
    np.maximum.at(best, (used[reactants == 1, 0], made[reactants == 1]), scores[reactants == 1])
    rows, scores = np.flatnonzero((reactants == 2) & np.isfinite(scores)), scores.copy()
    for seen, other in (used[rows].T, used[rows].T[::-1]) if len(rows) else ():
        scores[rows] = np.maximum(scores[rows], np.where(unseen[other], best[seen, made[rows]] - 1, -np.inf))
    return scores


def missing_reactions(scene: Scene) -> Iterator[Proposals]:
    suspects, size = scene.suspects, len(scene.suspects)
    numbers = [*suspects.tolist(), *(each for each in range(len(scene.drivers)) if each not in suspects)]
    tables = [_consuming(a, size, scene.count, len(numbers)) for a in range(size)]
    tables.append(_producing(size, scene.count, len(numbers)))
    laws = [law.renumbered(numbers) for table in tables for law in table.laws]
    rates, ends = courses(scene, laws), np.cumsum([0] + [len(table.laws) for table in tables])
    match = joined(
        [
            _quadratic(*scene.screen.grams(scene.screen.columns(scene.suspect_kernels, rates[first:last])), table)
            for table, first, last in zip(tables, ends, ends[1:], strict=False)
        ]
    )
    law = np.concatenate([table.law + first for table, first in zip(tables, ends, strict=False)])
    directions = np.vstack([table.directions for table in tables])
    centres = natural_size(directions, scene.natural[suspects]) / scene.mean(rates)[law]
    priors = np.concatenate([table.log_priors for table in tables])
    is_interaction = np.concatenate([table.is_interaction for table in tables])
    priors[~is_interaction] = plausibility(scene, directions[~is_interaction], priors[~is_interaction])
    made, drives = directions.argmax(axis=1), np.array([each.drivers[0] if each.drivers else -1 for each in laws])[law]
    priors[is_interaction & (directions.max(axis=1) > 0) & (suspects[made] == drives)] += np.log(SELF_REGULATION)
    priors[_exists(scene, directions, rates, law)] = -np.inf
    for kind, rows in (("reaction", np.flatnonzero(~is_interaction)), ("interaction", np.flatnonzero(is_interaction))):

        def build(number: int, k: float, kind: str = kind, rows: np.ndarray = rows) -> Edit:
            row = rows[number]
            counts = scene.among_suspects(directions[row])
            return new_reaction(scene, kind, counts, [Term(laws[law[row]], centres[row], k)])

        found = scene.any_size(kind, Match(*(each[:, rows] for each in match)), centres[rows], priors[rows], build)
        yield replace(found, scores=_with_unseen_partners(scene, directions[rows], found.scores))
