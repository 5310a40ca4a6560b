"""Missing reactions and interactions: mass action up to second order, Michaelis-Menten and Hill forms."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from ...model.edits import add_reaction, equation
from ...model.formula import Formula, divide, plus, power, text, times
from ...model.model import Model
from ..directions import natural_size
from ..hypothesis import Edit
from ..screen import Match, joined
from ..study import Unknown
from .scene import AMPLITUDE_SD, Proposals, Scene

HALF_SATURATION_SD = 1.5
CONSERVING, ACROSS_COMPARTMENTS, DEAD_END = 4.0, 0.3, 2.0  # prior odds


class Law(NamedTuple):
    """A product of drivers, by number, and at most one saturating factor of another."""

    factors: tuple[int, ...] = ()
    saturated: int = -1
    half: float = 1.0  # of the saturated driver's typical level
    hill: float = 1.0  # negative for inhibition


def new_reaction(
    scene: Scene,
    kind: str,
    reactants: Mapping[str, float],
    products: Mapping[str, float],
    law: Law,
    size: float,
    k: float,
) -> Edit:
    """`k` times the law's course is the reaction's rate, and `size` is what one would expect of `k`."""
    model, names = scene.model, [scene.drivers[each] for each in law.factors]
    name, constant = model.new_id("added_reaction"), model.new_id("k_added")
    volume = model.volume(next(iter({**reactants, **products})))
    litres = float(scene.mean(scene.evaluate([volume]))[0])
    unknowns, start = [Unknown(constant, size / litres, AMPLITUDE_SD)], {constant: k / litres}
    rate = times(volume, constant, *(power(each, float(names.count(each))) for each in dict.fromkeys(names)))
    if law.saturated >= 0:
        driver, half = scene.drivers[law.saturated], model.new_id("K_added")
        unknowns.append(Unknown(half, scene.typical[law.saturated], HALF_SATURATION_SD))
        start[half] = law.half * scene.typical[law.saturated]
        level, threshold = (power(each, abs(law.hill)) for each in (driver, half))
        rate = divide(times(rate, level if law.hill > 0 else threshold), plus(threshold, level))
    key = ("reaction", tuple(sorted(reactants.items())), tuple(sorted(products.items())), *law._replace(half=1.0))
    return reaction_edit(scene, kind, key, name, reactants, products, rate, unknowns, start)


def reaction_edit(
    scene: Scene,
    kind: str,
    key: tuple,
    name: str,
    reactants: Mapping[str, float],
    products: Mapping[str, float],
    rate: Formula,
    unknowns: Sequence[Unknown],
    start: Mapping[str, float],
) -> Edit:
    def words(edited: Model, values: Mapping[str, float]) -> str:
        final = edited.reactions.get(name)
        whole = final is not None and not {*reactants, *products} & {*edited.rate_rules}
        sides = (final.reactants, final.products) if final and whole else (reactants, products)
        return f"missing reaction {equation(*sides)} at rate {text(final.rate if final else rate, values)}"

    return Edit(
        kind,
        "missing",
        key,
        lambda model: add_reaction(model, reactants, products, rate, id=name),
        words,
        (*reactants, *products),
        scene.sources(rate),
        tuple(unknowns),
        start,
        process=name,
    )


def _courses(scene: Scene, laws: Sequence[Law]) -> np.ndarray:
    levels = np.vstack([scene.levels, np.ones(scene.grid.size)])
    factors = np.array([(*law.factors, -1, -1)[:2] for law in laws])
    courses = levels[factors[:, 0]] * levels[factors[:, 1]]
    saturated, half, hill = np.array([law[1:] for law in laws]).T
    rows = np.flatnonzero(saturated >= 0)
    drivers = saturated[rows].astype(int)
    ratio = np.abs(levels[drivers]) / (half[rows] * scene.typical[drivers])[:, None]
    courses[rows] *= 1 - 1 / (1 + ratio ** hill[rows, None])
    return courses


class Table(NamedTuple):
    """Candidates that share a few laws. Stoichiometries are over the suspects."""

    laws: list[Law]
    law: np.ndarray
    directions: np.ndarray
    log_priors: np.ndarray
    is_interaction: np.ndarray


def _table(
    size: int, forms: Sequence[tuple[float, float, bool, Sequence[tuple[Law, Sequence[tuple[int, float]]]]]]
) -> Table:
    """Each form: its share of the prior, how many such candidates the whole model has, and those among the suspects."""
    laws: dict[Law, int] = {}
    rows = [(share / max(count, 1), flag, *each) for share, count, flag, members in forms for each in members]
    directions = np.zeros((len(rows), size))
    for row, (*_, effect) in enumerate(rows):
        for place, count in effect:
            directions[row, place] += count
    law = np.array([laws.setdefault(row[2], len(laws)) for row in rows])
    return Table(list(laws), law, directions, np.log([row[0] for row in rows]), np.array([row[1] for row in rows]))


@cache
def _consuming(a: int, size: int, n: int, drivers: int) -> Table:
    """With suspect `a` as a reactant. Drivers are numbered with the `size` suspects first; the model has n states."""
    others, helpers = [b for b in range(size) if b != a], [e for e in range(drivers) if e != a]
    first, second, lose, lose_two = Law((a,)), Law((a, a)), (a, -1.0), (a, -2.0)
    saturating = [Law((), a, half) for half in (0.2, 1.5)]
    two, three, pairs = n * (n - 1), n * (n - 1) * (n - 2) / 2, list(combinations(others, 2))
    partners = [(e, Law((a, e)), [lose, (e, -1.0)]) for e in others if e > a]
    return _table(
        size,
        [
            (0.16, n, False, [(first, [lose])]),
            (0.26, two, False, [(first, [lose, (b, 1)]) for b in others]),
            (0.03, two, False, [(first, [lose, (b, 2)]) for b in others]),
            (0.06, three, False, [(first, [lose, (b, 1), (c, 1)]) for b, c in pairs]),
            (0.01, n, False, [(second, [lose_two])]),
            (0.04, two, False, [(second, [lose_two, (b, 1)]) for b in others]),
            (0.01, three, False, [(second, [lose_two, (b, 1), (c, 1)]) for b, c in pairs]),
            (0.01, two / 2, False, [(law, effect) for _, law, effect in partners]),
            (0.07, three, False, [(law, [*lost, (c, 1)]) for e, law, lost in partners for c in others if c != e]),
            (0.04, n, False, [(law, [lose]) for law in saturating]),
            (0.05, two, False, [(law, [lose, (b, 1)]) for law in saturating for b in others]),
            (0.09, two * drivers, False, [(Law((a, e)), [lose, (b, 1)]) for e in helpers for b in others]),
            (0.05, two * drivers, False, [(Law((e,), a, 0.5), [lose, (b, 1)]) for e in helpers for b in others]),
            (0.42, n * (drivers - 1), True, [(Law((a, e)), [lose]) for e in helpers]),
            (0.03, n * (drivers - 1), True, [(Law((e,), a, 0.5), [lose]) for e in helpers]),
        ],
    )


@cache
def _producing(size: int, n: int, drivers: int) -> Table:
    def making(laws: Sequence[Law]) -> list[tuple[Law, list[tuple[int, float]]]]:
        return [(law, [(b, 1.0)]) for law in laws for b in range(size)]

    shapes = list(product((0.2, 1.0, 3.0), (1.0, 2.0, -1.0, -2.0)))
    return _table(
        size,
        [
            (0.1, n, False, making([Law()])),
            (0.43, n * drivers, True, making([Law((e,)) for e in range(drivers)])),
            (0.09, n * drivers * 4, True, making([Law((), e, *shape) for e in range(drivers) for shape in shapes])),
            (0.03, n * drivers**2 / 2, True, making([Law(pair) for pair in combinations(range(size), 2)])),
        ],
    )


def _plausibility(scene: Scene, directions: np.ndarray, laws: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Log odds for edits that keep the conservation laws, stay in a compartment, and connect dead ends."""
    conserving = np.abs(directions @ laws).sum(axis=1) < 1e-8 if laws.size else np.zeros(len(directions), bool)
    species = [scene.model.species.get(scene.states[state]) for state in scene.suspects]
    homes = np.unique([each.compartment if each else "" for each in species], return_inverse=True)[1]
    across = np.count_nonzero((directions < 0) @ np.eye(homes.max() + 1)[homes], axis=1) > 1
    unmade, unused = ((sign * effects[:, scene.suspects]).max(axis=0, initial=0) <= 0 for sign in (1, -1))
    ends = (directions > 0) @ unmade * 1.0 + (directions < 0) @ unused
    return np.log(CONSERVING) * (conserving - 0.3) + np.log(ACROSS_COMPARTMENTS) * across + np.log(DEAD_END) * ends


def missing_reactions(scene: Scene) -> Iterator[Proposals]:
    suspects, size = scene.suspects, len(scene.suspects)
    numbers = [*suspects.tolist(), *(each for each in range(len(scene.drivers)) if each not in suspects)]
    tables = [_consuming(a, size, scene.count, len(numbers)) for a in range(size)]
    tables.append(_producing(size, scene.count, len(numbers)))
    laws, matches, means = [], [], []
    for table in tables:
        own = [
            Law(tuple(sorted(numbers[each] for each in factors)), numbers[which] if which >= 0 else -1, *shape)
            for factors, which, *shape in table.laws
        ]
        courses = _courses(scene, own)
        grams, overlaps = scene.screen.grams(scene.screen.columns(scene.suspect_kernels, courses))
        matches.append(_quadratic(grams, overlaps, table))
        means.append(scene.mean(courses)[table.law])
        laws.append(own)
    match, directions = joined(matches), np.vstack([table.directions for table in tables])
    centres = natural_size(directions, scene.natural[suspects]) / np.concatenate(means)
    effects = np.array([process.direction for process in scene.all_processes]).reshape(-1, len(scene.states))
    conserved = null_space(effects[:, : scene.count])[suspects] if len(effects) else np.zeros((size, 0))
    priors = np.concatenate([table.log_priors for table in tables])
    priors += _plausibility(scene, directions, conserved, effects)
    which = np.repeat(np.arange(len(tables)), [len(table.law) for table in tables])
    law = np.concatenate([table.law for table in tables])
    is_interaction = np.concatenate([table.is_interaction for table in tables])
    for kind, rows in (("reaction", np.flatnonzero(~is_interaction)), ("interaction", np.flatnonzero(is_interaction))):

        def build(number: int, k: float, kind: str = kind, rows: np.ndarray = rows) -> Edit:
            row = rows[number]
            counts = {scene.states[state]: float(count) for state, count in zip(suspects, directions[row], strict=True)}
            return new_reaction(scene, kind, *sides(counts), laws[which[row]][law[row]], centres[row], k)

        yield scene.any_size(kind, Match(*(each[:, rows] for each in match)), centres[rows], priors[rows], build)


def _quadratic(grams: np.ndarray, overlaps: np.ndarray, table: Table) -> Match:
    """Each candidate moves three states at most."""
    places = np.argsort(table.directions == 0, axis=1, kind="stable")[:, :3]
    counts = np.take_along_axis(table.directions, places, axis=1)
    law = table.law[:, None]
    pairs = grams[:, law[:, :, None], places[:, :, None], places[:, None, :]]
    power = np.einsum("lcij,ci,cj->lc", pairs, counts, counts)
    floor = 1e-10 * np.einsum("lcii->lc", np.abs(pairs))
    return Match(np.maximum(power, floor), (overlaps[:, law, places] * counts).sum(axis=2))


def sides(counts: Mapping[str, float]) -> tuple[dict[str, float], dict[str, float]]:
    """Reactants and products, from net stoichiometries."""
    left, right = ({name: abs(count) for name, count in counts.items() if count * sign > 0} for sign in (-1, 1))
    return left, right
