"""Edits that add a reaction: one of the known forms, or the user's own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from ..errors import InputError
from ..fitting.parameters import Parameter
from ..model.edits import add_reaction, equation, parse_equation
from ..model.formula import Formula, divide, minus, plus, power, substitute, symbols, times
from ..model.model import Model, Reaction
from ..sbml.math import parse_formula
from .beliefs import HILL, HILL_SD, LEAST_HILL, MOST_HILL, NEW_CONSTANT_SD
from .forms import Form, Law
from .revision import Edit, Revision, driving
from .sizes import Sizes

RATE_CONSTANTS = ("k_added", "k_added_reverse")
Side = tuple[tuple[str, float], ...]


def hill_exponent(wish: str) -> Parameter:
    return Parameter(wish, HILL, HILL_SD, lower=LEAST_HILL, upper=MOST_HILL)


def sides(effect: Mapping[str, float]) -> tuple[dict[str, float], dict[str, float]]:
    """Reactants and products, from net stoichiometries."""
    left, right = ({name: abs(count) for name, count in effect.items() if count * sign > 0} for sign in (-1, 1))
    return left, right


@dataclass(frozen=True)
class AddedReaction(Edit):
    stage: ClassVar[int] = 0

    @property
    def effect(self) -> dict[str, float]:
        raise NotImplementedError

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        step = revision.steps[self]
        return f"missing reaction {equation(step.reactants, step.products)} at rate {revision.shown(step.rate, values)}"

    def touches(self, model: Model) -> tuple[str, ...]:
        return tuple(self.effect)


@dataclass(frozen=True)
class NewReaction(AddedReaction):
    form: Form
    players: tuple[str, ...]  # the id in each of the form's roles

    @property
    def kind(self) -> str:
        return self.form.kind

    @property
    def cast(self) -> dict[str, str]:
        return dict(zip(self.form.roles, self.players, strict=True))

    @property
    def effect(self) -> dict[str, float]:
        cast = self.cast
        return {cast[role]: count for role, count in self.form.effect.items()}

    @property
    def _laws(self) -> dict[str, Law]:
        return dict(zip(RATE_CONSTANTS, filter(None, (self.form.forward, self.form.backward)), strict=False))

    @property
    def _saturating(self) -> dict[str, str]:
        """The wished id of each half-saturation constant, by its driver."""
        law = self.form.forward
        return {self.cast[role]: f"K_added_{self.cast[role]}" for role in (*dict(law.saturations), *law.rival)}

    @property
    def _steep(self) -> dict[str, str]:
        """The wished id of each Hill exponent that is fitted, by its driver."""
        steep = (self.cast[role] for role, hill in self.form.forward.saturations if abs(hill) > 1)
        return {driver: f"n_added_{driver}" for driver in steep}

    def _shape(
        self, law: Law, constant: Formula, halves: Mapping[str, Formula], exponents: Mapping[str, Formula]
    ) -> Formula:
        cast = self.cast
        rate = times(
            constant, *(power(cast[role], float(law.factors.count(role))) for role in dict.fromkeys(law.factors))
        )
        for role, hill in law.saturations:
            level, threshold = (
                power(each, exponents.get(cast[role], float(abs(hill)))) for each in (cast[role], halves[cast[role]])
            )
            if law.rival and role == law.saturations[0][0]:
                threshold = times(threshold, plus(1.0, divide(cast[law.rival], halves[cast[law.rival]])))
            rate = divide(times(rate, level if hill > 0 else threshold), plus(threshold, level))
        return rate

    def volume(self, model: Model) -> Formula:
        return model.volume(next(iter(self.effect)))

    def unit_rate(self, model: Model) -> Formula:
        """Of mass action, with the constant 1."""
        return times(self.volume(model), self._shape(self.form.forward, 1.0, {}, {}))

    def apply(self, revision: Revision) -> None:
        halves = {driver: revision.constant(self, wish) for driver, wish in self._saturating.items()}
        exponents = {driver: revision.constant(self, wish) for driver, wish in self._steep.items()}
        rates = [self._shape(law, revision.constant(self, wish), halves, exponents) for wish, law in self._laws.items()]
        rate = times(self.volume(revision.given), minus(*rates) if len(rates) > 1 else rates[0])
        revision.steps[self] = Reaction(*sides(self.effect), rate)

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        halves = {driver: sizes.mean(driver) for driver in self._saturating}
        push = sizes.push(self.effect) / sizes.mean(self.volume(sizes.model))
        centres = {wish: push / sizes.mean(self._shape(law, 1.0, halves, {})) for wish, law in self._laws.items()}
        centres |= {wish: halves[driver] for driver, wish in self._saturating.items()}
        own = [Parameter(wish, centre, NEW_CONSTANT_SD, heavy=True) for wish, centre in centres.items()]
        return own + [hill_exponent(wish) for wish in self._steep.values()]

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, *(self.cast[role] for law in self._laws.values() for role in law.roles))


@dataclass(frozen=True)
class UserReaction(AddedReaction):
    """Such as `A + B -> C; k * A * B / (K + A)`. The first of its `constants` is taken to set the rate's size."""

    reactants: Side
    products: Side
    rate: Formula
    constants: tuple[str, ...]

    @classmethod
    def parse(cls, model: Model, line: str) -> Self:
        """Ids that the model lacks are constants to fit."""
        left, _, law = line.partition(";")
        if not law.strip():
            raise InputError(f"The candidate {line!r} needs a rate law after a semicolon, as in 'A -> B; k * A'.")
        reactants, products = parse_equation(left)
        known = {*model.initial, *model.rules, *model.reactions, "time", "pi"}
        words = [word for word in re.findall(r"\b[A-Za-z_]\w*\b(?!\s*\()", law) if word not in known]
        rate = parse_formula(law, model, words)
        constants = tuple(name for name in symbols(rate) if name not in known)
        add_reaction(model, reactants, products, rate, dict.fromkeys(constants, 1.0))  # to refuse a bad one at once
        return cls(tuple(reactants.items()), tuple(products.items()), rate, constants)

    @property
    def kind(self) -> str:
        return "user"

    @property
    def effect(self) -> dict[str, float]:
        left, right = dict(self.reactants), dict(self.products)
        return {name: right.get(name, 0.0) - left.get(name, 0.0) for name in left | right}

    def apply(self, revision: Revision) -> None:
        rate = substitute(self.rate, {name: revision.constant(self, name) for name in self.constants})
        revision.steps[self] = Reaction(dict(self.reactants), dict(self.products), rate)

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        model = sizes.model
        level = next((sizes.mean(name) for name in symbols(self.rate) if name in model.states), 1.0)
        centres = dict.fromkeys(self.constants, level) | dict.fromkeys(self.constants[:1], 1.0)
        push = sizes.push({name: count for name, count in self.effect.items() if name in model.states})
        centres |= dict.fromkeys(self.constants[:1], push / sizes.mean(substitute(self.rate, centres)))
        return [Parameter(name, centre, NEW_CONSTANT_SD, heavy=True) for name, centre in centres.items()]

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.rate)
