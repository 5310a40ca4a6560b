"""Edit any model with plain text, and simulate noisy measurements from it.

Each edit takes anything that `read_model` takes and returns a new `Model`; `write_sbml` gives its file.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from .errors import InputError
from .measuring import simulate_measurements
from .model import edits
from .model.lookup import require
from .model.model import Model
from .sbml.math import parse_formula
from .sbml.read import read_model
from .sbml.write import to_antimony, write_sbml

__all__ = [
    "add_hidden_input",
    "add_reaction",
    "add_regulator",
    "add_species",
    "hide_species",
    "remove_reaction",
    "remove_regulator",
    "scale_reaction",
    "set_parameter",
    "simulate_measurements",
    "to_antimony",
    "write_sbml",
]


def add_reaction(
    model: Any, equation: str, rate: str, constants: Mapping[str, float] | None = None, id: str | None = None
) -> Model:
    """As in `add_reaction(model, "x4 -> 2 x1", "k * x4", {"k": 0.26})`. The rate is an amount per time."""
    model = read_model(model)
    formula = parse_formula(str(rate), model, constants or ())
    return edits.add_reaction(model, *edits.parse_equation(equation), formula, constants, id)


def remove_reaction(model: Any, reaction: str) -> Model:
    """Here and below, a reaction is given by its id or by its equation."""
    model = read_model(model)
    return edits.remove_reaction(model, _reaction_id(model, reaction))


def scale_reaction(model: Any, reaction: str, factor: float) -> Model:
    model = read_model(model)
    return edits.scale_reaction(model, _reaction_id(model, reaction), factor)


def add_regulator(
    model: Any,
    reaction: str,
    regulator: str,
    sign: int,
    strength: float = 1.0,
    hill: float = 1.0,
    essential: bool = False,
) -> Model:
    """With x = (strength * regulator)^hill, multiplies the rate by 1 + x (sign +1) or 1 / (1 + x) (sign -1).

    An `essential` activator multiplies it by x / (1 + x).
    """
    model = read_model(model)
    return edits.add_regulator(model, _reaction_id(model, reaction), regulator, sign, strength, hill, essential)


def remove_regulator(model: Any, reaction: str, regulator: str, level: float | None = None) -> Model:
    """Puts `level`, or else 0, in its place; if 0 would stop the reaction, drops the factors that hold it."""
    model = read_model(model)
    return edits.remove_regulator(model, _reaction_id(model, reaction), regulator, level)


def add_species(model: Any, name: str, initial: float = 0.0, compartment: str | None = None) -> Model:
    return edits.add_species(read_model(model), name, initial, compartment)


def hide_species(model: Any, species: str, level: float | None = None) -> Model:
    """Fixes it at its initial value, or at `level`."""
    return edits.hide_species(read_model(model), species, level)


def set_parameter(model: Any, name: str, value: float) -> Model:
    """Also an initial value, a compartment's size, or a local parameter as `reaction.k`."""
    return edits.set_parameter(read_model(model), name, value)


def add_hidden_input(
    model: Any,
    target: str,
    times: Sequence[float] | None = None,
    values: Sequence[float] | None = None,
    name: str | None = None,
    formula: str | None = None,
) -> Model:
    """Adds to d(target)/dt, in its own units per time: straight lines through the points, or a `formula` of time."""
    model = read_model(model)
    if formula is None and times is not None and values is not None:
        return edits.add_hidden_input(model, target, times, values, name)
    if formula is None or times is not None or values is not None:
        raise InputError("A hidden input needs either times and values, or a formula such as 'exp(-time)'.")
    return edits.add_hidden_input(model, target, None, parse_formula(str(formula), model), name)


def _reaction_id(model: Model, reaction: str) -> str:
    if reaction.isidentifier():
        return reaction
    sides = edits.parse_equation(reaction)
    for name in (*sides[0], *sides[1]):
        require(model, name, model.species, "species")
    found = [name for name, each in model.reactions.items() if (each.reactants, each.products) == sides]
    if len(found) != 1:
        advice = f"{', '.join(found)} all have it; give one id" if found else "no reaction has it"
        raise InputError(f"Cannot tell which reaction '{reaction}' means: {advice}.")
    return found[0]
