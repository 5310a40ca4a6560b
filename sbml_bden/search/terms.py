"""Terms of differential equations, and the reactions that they add up to."""

import math
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ..fitting.parameters import Values
from ..hypotheses.beliefs import LEAST_HILL, MOST_HILL
from ..hypotheses.forms import FORMS, MOVED, RARE, Form, Law
from ..hypotheses.reactions import RATE_CONSTANTS, NewReaction, sides
from ..hypotheses.revision import Edit
from ..hypotheses.sizes import Sizes
from ..model.edits import equation

FACTOR, SATURATION = 2.0, 3.5  # what each costs a term, in log probability


class Bend(NamedTuple):
    """A Hill function of its driver. `hill` is as in a `Law`; 0 marks a competitor at the term's first bend."""

    driver: str
    hill: int
    half: float
    exponent: float = 1.0

    def moved(self, log_half: float, log_exponent: float) -> Self:
        exponent = float(np.clip(self.exponent * math.exp(log_exponent), LEAST_HILL, MOST_HILL))
        return self._replace(half=self.half * math.exp(log_half), exponent=exponent if abs(self.hill) > 1 else 1.0)


class Term(NamedTuple):
    """The product of its factors and its bends."""

    factors: tuple[str, ...]
    bends: tuple[Bend, ...] = ()

    @property
    def shape(self) -> tuple:
        return self.factors, frozenset(each[:2] for each in self.bends)

    @property
    def reads(self) -> set[str]:
        return {*self.factors, *(each.driver for each in self.bends)}

    @property
    def substrates(self) -> tuple[str, ...]:
        """The states that it vanishes with."""
        return *self.factors, *(each.driver for each in self.bends if each.hill > 0)

    @property
    def cost(self) -> float:
        return FACTOR * (1 + len(self.factors)) + SATURATION * sum(abs(each.hill) or 1 for each in self.bends)

    def course(self, levels: Mapping[str, np.ndarray]) -> np.ndarray:
        rate = math.prod((levels[name] for name in self.factors), start=np.ones_like(next(iter(levels.values()))))
        rivals = sum(np.abs(levels[each.driver]) / each.half for each in self.bends if not each.hill)
        for driver, hill, half, exponent in (each for each in self.bends if each.hill):
            effect = np.abs(levels[driver] / half) ** exponent
            rate = rate * (effect if hill > 0 else 1.0) / (1 + effect + rivals)
        return rate


class Flux(NamedTuple):
    effect: dict[str, float]
    term: Term
    constant: float = 1.0


def as_reactions(fluxes: list[Flux], sizes: Sizes) -> dict[Edit, Values]:
    """With their constants. A flux and its reverse of mass action are one reaction."""
    fluxes = sorted(fluxes, key=lambda each: -len(each.term.factors))
    reactions = dict[Edit, Values]()
    while fluxes:
        flux = fluxes.pop(0)
        back = next((each for each in fluxes if _is_reverse(each, flux)), None)
        fluxes = [each for each in fluxes if each is not back]
        edit = _reaction(flux, back, sizes.model.states)
        litres, term = sizes.mean(edit.volume(sizes.model)), flux.term
        constants = {
            wish: each.constant / litres for wish, each in zip(RATE_CONSTANTS, (flux, back), strict=True) if each
        }
        constants |= {f"K_added_{each.driver}": each.half for each in term.bends}
        reactions[edit] = constants | {f"n_added_{each.driver}": each.exponent for each in term.bends}
    return reactions


def _is_reverse(back: Flux, flux: Flux) -> bool:
    made = [name for name, count in flux.effect.items() for _ in range(int(count))]
    is_opposite = back.effect == {name: -count for name, count in flux.effect.items()}
    return (
        is_opposite
        and len(flux.effect) > 1
        and not (flux.term.bends or back.term.bends)
        and sorted(back.term.factors) == sorted(made)
    )


def _reaction(flux: Flux, back: Flux | None, states: tuple[str, ...]) -> NewReaction:
    """Of a known form if one fits, and else of one of its own."""
    term, saturating = flux.term, [(each.driver, each.hill) for each in flux.term.bends]
    names = [name for name in states if name in (*flux.effect, *term.reads)]

    def fits(law: Law | None, cast: dict[str, str], own: Flux | None) -> bool:
        if not law or not own:
            return not law and not own
        is_same = sorted(cast[role] for role in law.factors) == sorted(own.term.factors)
        return is_same and [(cast[role], hill) for role, hill in law.saturations] == saturating

    for form in (each for each in FORMS if len(each.effect) == len(flux.effect) and "U" not in each.roles):
        for players in product(names, repeat=len(form.roles)):
            cast = dict(zip(form.roles, players, strict=True))
            is_same = {cast[role]: count for role, count in form.effect.items()} == flux.effect
            if is_same and fits(form.forward, cast, flux) and fits(form.backward, cast, back):
                return NewReaction(form, players)
    roles = dict(zip(flux.effect, MOVED, strict=False))
    roles |= zip((name for name in names if name not in roles), "EFG", strict=False)

    def law(own: Flux) -> Law:
        saturations = tuple((roles[name], hill) for name, hill in saturating if hill)
        rival = "".join(roles[name] for name, hill in saturating if not hill)
        return Law("".join(map(roles.__getitem__, own.term.factors)), saturations, rival)

    form = Form(
        equation(*sides({roles[name]: n for name, n in flux.effect.items()})), law(flux), RARE, back and law(back)
    )
    return NewReaction(form, tuple(sorted(roles, key=roles.__getitem__)))
