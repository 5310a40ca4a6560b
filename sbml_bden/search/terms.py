"""Terms of differential equations, and the reactions that they add up to."""

import math
from collections.abc import Iterator, Mapping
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

ALIKE = 0.04  # the relative difference within which two states' terms are one flux


class Term(NamedTuple):
    """The product of its `factors`, times a Hill function of its `driver`; `hill` is as in a `Law`, or 0 for none."""

    factors: tuple[str, ...]
    driver: str = ""
    hill: int = 0
    half: float = 1.0
    exponent: float = 1.0

    def course(self, levels: Mapping[str, np.ndarray]) -> np.ndarray:
        rate = math.prod((levels[name] for name in self.factors), start=np.ones_like(next(iter(levels.values()))))
        if not self.hill:
            return rate
        effect = np.abs(levels[self.driver] / self.half) ** self.exponent
        return rate * (effect if self.hill > 0 else 1.0) / (1 + effect)

    def moved(self, log_half: float, log_exponent: float) -> Self:
        exponent = float(np.clip(self.exponent * math.exp(log_exponent), LEAST_HILL, MOST_HILL))
        return self._replace(half=self.half * math.exp(log_half), exponent=exponent if abs(self.hill) > 1 else 1.0)

    def vanishes_with(self, state: str) -> bool:
        return state in self.factors or (state == self.driver and self.hill > 0)


class _Flux(NamedTuple):
    effect: dict[str, float]
    term: Term
    constant: float


def as_reactions(equations: Mapping[str, Mapping[Term, float]], sizes: Sizes) -> dict[Edit, Values]:
    """With their constants. A flux and its reverse of mass action are one reaction."""
    shared: dict[tuple, tuple[Term, dict[str, float]]] = {}
    for state, terms in equations.items():
        for term, factor in terms.items():
            alike = (key for key, (other, own) in shared.items() if _is_alike(term, other) and state not in own)
            shared.setdefault(next(alike, term), (term, {}))[1][state] = factor
    fluxes = [flux for term, factors in shared.values() for flux in _fluxes(term, factors)]
    fluxes.sort(key=lambda each: -len(each.term.factors))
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
        reactions[edit] = constants | {f"K_added_{term.driver}": term.half, f"n_added_{term.driver}": term.exponent}
    return reactions


def _is_alike(one: Term, other: Term) -> bool:
    return one[:3] == other[:3] and math.isclose(one.half, other.half, rel_tol=5 * ALIKE)


def _fluxes(term: Term, factors: Mapping[str, float]) -> Iterator[_Flux]:
    """Each set of states that gain alike takes from those that lose as much. What else is lost decays."""
    left = dict(factors)
    while left:
        size = abs(max(left.values()) if max(left.values()) > 0 else max(left.values(), key=abs))
        sign = 1.0 if max(left.values()) > 0 else -1.0
        effect = {name: sign for name, each in left.items() if math.isclose(each, sign * size, rel_tol=ALIKE)}
        losses = {name: -each / size for name, each in left.items() if each < 0 < sign}
        if losses and all(math.isclose(each, 0.5, rel_tol=ALIKE) for each in losses.values()):
            size, effect, losses = size / 2, dict.fromkeys(effect, 2.0), dict.fromkeys(losses, 1.0)
        for name, loss in losses.items():
            if count := min(max(term.factors.count(name), 1), math.floor(loss + 2 * ALIKE)):
                effect[name] = -float(count)
        effect = dict(sorted(effect.items(), key=lambda each: each[1])[: len(MOVED)])
        yield _Flux(effect, term, size)
        rest = {name: each - size * effect.get(name, 0.0) for name, each in left.items()}
        left = {
            name: each for name, each in rest.items() if name not in effect or abs(each) > 2 * ALIKE * abs(left[name])
        }


def _is_reverse(back: _Flux, flux: _Flux) -> bool:
    made = [name for name, count in flux.effect.items() for _ in range(int(count))]
    is_opposite = back.effect == {name: -count for name, count in flux.effect.items()}
    return (
        is_opposite
        and len(flux.effect) > 1
        and not (flux.term.hill or back.term.hill)
        and sorted(back.term.factors) == sorted(made)
    )


def _reaction(flux: _Flux, back: _Flux | None, states: tuple[str, ...]) -> NewReaction:
    """Of a known form if one fits, and else of one of its own."""
    term, saturating = flux.term, [(flux.term.driver, flux.term.hill)] * bool(flux.term.hill)
    names = [name for name in states if name in (*flux.effect, *term.factors, term.driver)]

    def fits(law: Law | None, cast: dict[str, str], own: _Flux | None) -> bool:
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
    roles |= zip((name for name in names if name not in roles), "EF", strict=False)

    def law(own: _Flux) -> Law:
        return Law(
            "".join(map(roles.__getitem__, own.term.factors)), tuple((roles[name], hill) for name, hill in saturating)
        )

    form = Form(
        equation(*sides({roles[name]: n for name, n in flux.effect.items()})), law(flux), RARE, back and law(back)
    )
    return NewReaction(form, tuple(sorted(roles, key=roles.__getitem__)))
