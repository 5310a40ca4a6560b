"""Rate laws for new reactions: their courses, for screening, and the edits that add them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...model.edits import add_reaction, equation
from ...model.formula import Formula, divide, minus, plus, power, times
from ...model.model import Model
from ..hypothesis import Edit
from ..study import Unknown
from .scene import AMPLITUDE_SD, Scene, shown

HALF_SATURATION_SD = 1.5


class Saturation(NamedTuple):
    driver: int
    half: float = 1.0  # of the driver's typical level
    hill: float = 1.0  # negative for inhibition


class Law(NamedTuple):
    """A product of drivers, by number, and of saturating functions of drivers."""

    factors: tuple[int, ...] = ()
    saturations: tuple[Saturation, ...] = ()
    # For screening only: a reactant that nobody measured would be run down by the new reaction, at this mean life.
    life: float = 0.0  # of the time course

    @property
    def drivers(self) -> tuple[int, ...]:
        return (*self.factors, *(each.driver for each in self.saturations))

    def renumbered(self, numbers: Sequence[int]) -> "Law":
        saturations = tuple(Saturation(numbers[driver], half, hill) for driver, half, hill in self.saturations)
        return Law(tuple(sorted(numbers[each] for each in self.factors)), saturations, self.life)


class Term(NamedTuple):
    """`k` times the law's course is an amount per time, and `size` is what one would expect of `k`."""

    law: Law
    size: float
    k: float


@lru_cache(maxsize=64)
def _recipes(laws: tuple[Law, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct saturations; each law's factors and saturations, padded with -1; and its life."""
    shapes = {each: place for place, each in enumerate(dict.fromkeys(each for law in laws for each in law.saturations))}
    factors = np.array([(*law.factors, -1, -1, -1)[:3] for law in laws])
    saturations = np.array([(*(shapes[each] for each in law.saturations), -1, -1)[:2] for law in laws])
    return np.array(list(shapes)).reshape(-1, 3), factors, saturations, np.array([law.life for law in laws])


def courses(scene: Scene, laws: Sequence[Law]) -> np.ndarray:
    """(law, node)"""
    shapes, factors, saturations, lives = _recipes(tuple(laws))
    drivers, halves, hills = shapes[:, 0].astype(int), shapes[:, 1:2], shapes[:, 2:]
    ratios = np.abs(scene.levels[drivers]) / (halves * scene.typical[drivers, None])
    result = np.ones((len(laws), scene.grid.size))
    for parts, places in ((scene.levels, factors), (1 - 1 / (1 + ratios**hills), saturations)):
        for column in places.T:
            result[column >= 0] *= parts[column[column >= 0]]
    for life in np.unique(lives[lives > 0]):
        rows = lives == life
        result[rows] = (result[rows] - scene.delayed(result[rows], life * (scene.system.horizon or np.inf))).clip(0)
    return result


def sides(counts: Mapping[str, float]) -> tuple[dict[str, float], dict[str, float]]:
    """Reactants and products, from net stoichiometries."""
    left, right = ({name: abs(count) for name, count in counts.items() if count * sign > 0} for sign in (-1, 1))
    return left, right


def new_reaction(scene: Scene, kind: str, counts: Mapping[str, float], terms: Sequence[Term]) -> Edit:
    """`terms` are the forward rate and, if it is reversible, the backward one."""
    model, (reactants, products) = scene.model, sides(counts)
    volume = model.volume(next(iter({**reactants, **products})))
    litres = float(scene.mean(scene.evaluate([volume]))[0])
    unknowns, start, rates = [], {}, []
    for (law, size, k), label in zip(terms, ("k_added", "k_added_reverse"), strict=False):
        constant, names = model.new_id(label), [scene.drivers[each] for each in law.factors]
        unknowns.append(Unknown(constant, size / litres, AMPLITUDE_SD))
        start[constant] = k / litres
        rate = times(constant, *(power(each, float(names.count(each))) for each in dict.fromkeys(names)))
        for driver, share, hill in law.saturations:
            half = model.new_id(f"K_added_{scene.drivers[driver]}")
            unknowns.append(Unknown(half, scene.typical[driver], HALF_SATURATION_SD))
            start[half] = share * scene.typical[driver]
            level, threshold = (power(each, abs(hill)) for each in (scene.drivers[driver], half))
            rate = divide(times(rate, level if hill > 0 else threshold), plus(threshold, level))
        rates.append(rate)
    shapes = [(law.factors, tuple((each.driver, each.hill) for each in law.saturations)) for law, _, _ in terms]
    key = ("reaction", tuple(sorted(reactants.items())), tuple(sorted(products.items())), *shapes)
    rate = times(volume, minus(*rates) if len(rates) > 1 else rates[0])
    return reaction_edit(scene, kind, key, reactants, products, rate, unknowns, start)


def reaction_edit(
    scene: Scene,
    kind: str,
    key: tuple,
    reactants: Mapping[str, float],
    products: Mapping[str, float],
    rate: Formula,
    unknowns: Sequence[Unknown],
    start: Mapping[str, float],
) -> Edit:
    name = scene.model.new_id("added_reaction")
    spare = set(scene.system.equations.aliases)  # an edit must not hold on to the scene, and with it the kernel

    def words(edited: Model, values: Mapping[str, float]) -> str:
        final = edited.reactions.get(name)
        whole = final is not None and not {*reactants, *products} & {*edited.rate_rules}
        whole = whole and not edited.species.keys() & spare
        left, right = (final.reactants, final.products) if final and whole else (reactants, products)
        return (
            f"missing reaction {equation(left, right)} at rate {shown(edited, final.rate if final else rate, values)}"
        )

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
