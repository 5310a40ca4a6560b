"""The edits: each makes a new model from an old one, and adds what it did to `changes`."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

from ..errors import InputError
from .formula import Call, Formula, divide, interpolation, minus, plus, power, substitute, symbols, text, times
from .lookup import require, require_new, require_symbols
from .model import Model, Reaction, Species
from .rewriting import at_zero, map_formulas, without_factors

Side = Mapping[str, float]
ARROW = re.compile(r"<?-+>|<?=>|[→⇄]")
_PARTICIPANT = re.compile(r"\s*(\d+\.?\d*|\.\d+)?[\s*]*\$?([A-Za-z_]\w*)\s*")


def add_species(model: Model, name: str, initial: float = 0.0, compartment: str | None = None) -> Model:
    """A new species, as a concentration, for added reactions to use."""
    if compartment is None and len(model.compartments) > 1:
        raise InputError(f"Say which compartment {name} lies in: {', '.join(model.compartments)}.")
    model, home = _with_compartment(_with_constants(model, {name: initial}), compartment)
    species = {**model.species, name: Species(home)}
    return _edited(model, f"added species {name} in {home}, starting at {initial:.6g}", species=species)


def add_reaction(
    model: Model,
    reactants: Side,
    products: Side,
    rate: Formula,
    constants: Mapping[str, float] | None = None,
    id: str | None = None,
) -> Model:
    """`rate` is an amount per time, and `constants` are its new parameters.

    SBML allows no reaction on a state with a rate rule: that rule gains stoichiometry times `rate` instead.
    """
    model = _with_constants(model, constants or {})
    name = id or model.new_id("added_reaction")
    words = f"{equation(reactants, products)} at rate {text(rate)}{_values(constants or {})}"
    edited = _with_reaction(model, name, reactants, products, rate)
    label = f"reaction {name}:" if name in edited.reactions else "to the rate rules"
    return _edited(edited, f"added {label} {words}")


def remove_reaction(model: Model, reaction: str) -> Model:
    """Formulas that mention its rate get 0 instead. Its constants stay, as conditions may still set them."""
    old = _reaction(model, reaction)
    remaining = {name: each for name, each in model.reactions.items() if name != reaction}
    model = _edited(model, f"removed reaction {reaction}: {equation(old.reactants, old.products)}", reactions=remaining)
    return map_formulas(model, lambda each: substitute(each, {reaction: 0.0}) if reaction in symbols(each) else each)


def scale_reaction(model: Model, reaction: str, factor: float) -> Model:
    rate = times(_number(factor, "The factor"), _reaction(model, reaction).rate)
    return _with_rate(model, reaction, rate, f"multiplied the rate of reaction {reaction} by {factor:.6g}")


def add_regulator(
    model: Model,
    reaction: str,
    regulator: str,
    sign: int,
    strength: float = 1.0,
    hill: float = 1.0,
    essential: bool = False,
    id: str | None = None,
) -> Model:
    """With x = (strength * regulator)^hill, multiplies the rate by 1 + x (sign +1) or 1 / (1 + x) (sign -1).

    An `essential` activator multiplies it by x / (1 + x). The strength becomes a parameter, called `id`.
    """
    old = _reaction(model, reaction).rate
    require_symbols(model, regulator)
    if sign not in (1, -1) or (essential and sign < 0):
        raise InputError("A regulator's sign is +1 (activator) or -1 (inhibitor), and only activators are essential.")
    if _number(strength, "The strength") < 0 or _number(hill, "The Hill coefficient") <= 0:
        raise InputError(f"The strength ({strength}) cannot be negative, and the Hill coefficient ({hill}) is above 0.")
    constant = id or model.new_id(f"{'ka' if sign > 0 else 'ki'}_{regulator}_{reaction}")
    x = power(times(constant, regulator), float(hill))
    saturation = plus(1.0, x)
    rate = divide(times(old, x if essential else 1.0), saturation) if essential or sign < 0 else times(old, saturation)
    role = "activator" if sign > 0 else "inhibitor"
    words = f"made {regulator} an {role} of reaction {reaction}, now at rate {text(rate)}"
    return _with_rate(
        _with_constants(model, {constant: strength}), reaction, rate, words + _values({constant: strength})
    )


def remove_regulator(model: Model, reaction: str, regulator: str, level: float | None = None) -> Model:
    """The rate becomes what it is with the regulator at `level`.

    By default that is 0; but if the reaction would stop there, the factors that hold the regulator are dropped.
    """
    old = _reaction(model, reaction)
    rate = exposing(model, old.rate, regulator)
    if regulator not in symbols(rate):
        require_symbols(model, regulator)
        raise InputError(f"The rate of reaction {reaction}, {text(old.rate)}, does not depend on {regulator}.")
    if level is not None:
        new: Formula | None = substitute(rate, {regulator: _number(level, "The level")})
    elif regulator in old.reactants and old.reactants[regulator] != old.products.get(regulator):
        raise InputError(f"Reaction {reaction} consumes {regulator}; to fix it in the rate all the same, give a level.")
    else:
        others = {*model.species, *model.rate_rules} - {regulator}
        new = at_zero(rate, regulator) or without_factors(
            rate, regulator, lambda f: bool(others & {*model.depends_on(f)})
        )
    if new is None:
        raise InputError(f"{regulator} is no separate factor of the rate of {reaction}; give the level to fix it at.")
    return _with_rate(model, reaction, new, f"removed {regulator} from reaction {reaction}, now at rate {text(new)}")


def hide_species(model: Model, species: str, level: float | None = None) -> Model:
    """Takes away its differential equation: the rest of the model sees it fixed at its initial value, or `level`."""
    require(model, species, model.states, "changing species")
    held = {species: replace(model.species[species], held=True)} if species in model.species else {}
    return _edited(
        model,
        f"fixed {species} at {'its initial value' if level is None else format(level, '.6g')}",
        species={**model.species, **held},
        rate_rules={name: rule for name, rule in model.rate_rules.items() if name != species},
        initial=model.initial if level is None else {**model.initial, species: _number(level, "The level")},
    )


def set_parameter(model: Model, name: str, value: float) -> Model:
    """Also a compartment's size, an initial value, or a local parameter, as `reaction_k` or `reaction.k`."""
    if name not in model.initial:
        name = next((ours for ours, place in model.local.items() if ".".join(place) == name), name)
    if name in model.rules:
        raise InputError(f"{name} follows the rule {name} = {text(model.rules[name])}; set a constant of that rule.")
    require(model, name, model.initial, "parameter, compartment or species")
    value, old = _number(value, f"The value of {name}"), model.initial[name]
    label = f"the initial value of {name}" if name in model.species or name in model.rate_rules else name
    words = f"changed {label} from {format(old, '.6g') if isinstance(old, float) else text(old)} to {value:.6g}"
    return _edited(model, words, initial={**model.initial, name: value})


def add_hidden_input(
    model: Model,
    target: str | Side,
    times: Sequence[float] | None = None,
    values: "Sequence[float] | Formula" = (),
    name: str | None = None,
) -> Model:
    """A boundary species that follows `values` and is added to d(target)/dt, in the target's own units per time.

    `values` are joined by straight lines between `times`; without `times` they are one formula. A `target` such as
    {"A": -1, "B": 2} is a stoichiometry, and the input is then in the units of its first state.
    """
    direction = {target: 1.0} if isinstance(target, str) else target
    for state in direction:
        require(model, state, model.states, "changing species")
    first = next(iter(direction))
    course = _course(times, values)
    require_symbols(model, course)
    name = name or model.new_id(f"input_{first}")
    require_new(model, name)
    model, home = _with_compartment(model, model.species[first].compartment if first in model.species else None)
    species = {**model.species, name: Species(home, is_amount=True, held=True)}
    model = replace(model, species=species, rules={**model.rules, name: course})
    sides = [{state: abs(count) for state, count in direction.items() if count * sign > 0} for sign in (-1, 1)]
    model = _with_reaction(model, model.new_id(f"{name}_flux"), sides[0], sides[1], model.flux(first, name))
    shape = f"= {text(course)}" if times is None else f"through {len(times)} time points"
    return _edited(model, f"added hidden input {name} {shape}, acting on {', '.join(direction)}")


def equation(reactants: Mapping[str, Formula], products: Mapping[str, Formula]) -> str:
    """Such as `x4 -> 2 x1`."""
    left, right = (
        " + ".join(name if count == 1 else f"{text(count)} {name}" for name, count in side.items())
        for side in (reactants, products)
    )
    return f"{left} -> {right}".strip()


def parse_equation(equation: str) -> tuple[dict[str, float], dict[str, float]]:
    halves = ARROW.split(equation)
    problem = f"Cannot read the reaction '{equation}': write it like 'A + 2 B -> C', '-> A' or 'A ->'."
    if len(halves) != 2:
        raise InputError(problem)
    sides: tuple[dict[str, float], dict[str, float]] = {}, {}
    for side, half in zip(sides, halves, strict=True):
        for word in half.split("+") if half.strip() not in ("", "0", "∅") else ():
            if not (match := _PARTICIPANT.fullmatch(word)):
                raise InputError(problem)
            side[match[2]] = side.get(match[2], 0.0) + float(match[1] or 1)
    return sides


def _edited(model: Model, words: str, **parts: Any) -> Model:
    return replace(model, changes=(*model.changes, words), **parts)


def _number(value: float, what: str) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} must be a finite number, not {value!r}.")
    return float(value)


def _values(constants: Mapping[str, float]) -> str:
    return "".join(f", {name} = {value:.6g}" for name, value in constants.items())


def _reaction(model: Model, name: str) -> Reaction:
    require(model, name, model.reactions, "reaction")
    return model.reactions[name]


def _with_rate(model: Model, reaction: str, rate: Formula, words: str) -> Model:
    return _edited(model, words, reactions={**model.reactions, reaction: replace(model.reactions[reaction], rate=rate)})


def _with_constants(model: Model, constants: Mapping[str, float]) -> Model:
    for name in constants:
        require_new(model, name)
    values = {name: _number(value, f"The value of {name}") for name, value in constants.items()}
    return replace(model, initial={**model.initial, **values})


def _with_compartment(model: Model, wish: str | None) -> tuple[Model, str]:
    if wish is not None:
        require(model, wish, model.compartments, "compartment")
    if model.compartments:
        return model, wish or model.compartments[0]
    name = model.new_id("cell")
    return replace(model, compartments=(name,), initial={**model.initial, name: 1.0}), name


def _with_reaction(model: Model, name: str, reactants: Side, products: Side, rate: Formula) -> Model:
    require_new(model, name)
    require_symbols(model, rate)
    if not reactants and not products:
        raise InputError("A reaction needs a reactant or a product.")
    rate_rules = dict(model.rate_rules)
    for side, join in ((reactants, minus), (products, plus)):
        for state, count in side.items():
            if _number(count, f"The stoichiometry of {state}") <= 0:
                raise InputError(f"The stoichiometry of {state} must be above 0, not {count:g}.")
            if state in rate_rules:
                rate_rules[state] = join(rate_rules[state], times(float(count), rate))
            elif state in model.initial and state not in model.species:
                raise InputError(f"{state} is a constant; make it a species, or give it a rate rule.")
            else:
                require(model, state, {**model.species, **rate_rules}, "species")
    left, right = ({s: float(n) for s, n in side.items() if s not in rate_rules} for side in (reactants, products))
    added = {name: Reaction(left, right, rate)} if left or right else {}
    return replace(model, reactions={**model.reactions, **added}, rate_rules=rate_rules)


def _course(knots: Sequence[float] | None, values: Any) -> Formula:
    if knots is None:
        if not isinstance(values, int | float | str | Call):
            raise InputError("A hidden input needs times with its values, or one formula of time.")
        return float(values) if isinstance(values, int) else values
    knots, values = ([_number(each, "Each time and value of an input") for each in row] for row in (knots, values))
    if not knots or len(knots) != len(values):
        raise InputError(f"A hidden input needs one value for each time, not {len(values)} for {len(knots)}.")
    if any(later < earlier for earlier, later in pairwise(knots)):
        raise InputError("The times of a hidden input must be in rising order.")
    return interpolation(knots, values)


def exposing(model: Model, formula: Formula, name: str) -> Formula:
    """The formula with the assignment rules written out that lead to `name`."""
    rules = {each: exposing(model, model.rules[each], name) for each in symbols(formula) if each in model.rules}
    return substitute(formula, {each: rule for each, rule in rules.items() if each != name and name in symbols(rule)})
