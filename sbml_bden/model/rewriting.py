"""Ways to rewrite formulas that the edits and the reader need."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from .formula import Call, Formula, divide, minus, plus, symbols, times
from .model import Event, Model, Reaction


def formulas(model: Model) -> Iterator[tuple[str, Formula]]:
    """Every formula of the model, after words for where it stands."""
    for kind, table in (("initial value", model.initial), ("rule", model.rules), ("rate rule", model.rate_rules)):
        yield from ((f"The {kind} of {name}", formula) for name, formula in table.items())
    for name, reaction in model.reactions.items():
        for formula in (reaction.rate, *reaction.reactants.values(), *reaction.products.values()):
            yield f"Reaction {name}", formula
    for name, event in model.events.items():
        for formula in (event.trigger, event.delay or 0.0, event.priority or 0.0, *event.assignments.values()):
            yield f"Event {name}", formula


def map_formulas(model: Model, change: Callable[[Formula], Formula]) -> Model:
    """The model with `change` applied to each of its formulas but the plain numbers."""

    def each(table: Mapping[str, Formula]) -> dict[str, Formula]:
        return {name: formula if isinstance(formula, float) else change(formula) for name, formula in table.items()}

    def event(old: Event) -> Event:
        delay, priority = (None if part is None else change(part) for part in (old.delay, old.priority))
        trigger, assignments = change(old.trigger), each(old.assignments)
        return replace(old, trigger=trigger, assignments=assignments, delay=delay, priority=priority)

    return replace(
        model,
        initial=each(model.initial),
        rules=each(model.rules),
        rate_rules=each(model.rate_rules),
        reactions={
            name: Reaction(each(old.reactants), each(old.products), change(old.rate))
            for name, old in model.reactions.items()
        },
        events={name: event(old) for name, old in model.events.items()},
    )


def at_zero(formula: Formula, name: str) -> "Formula | None":
    """The formula with `name` at 0 and the vanishing terms gone; None if that divides by 0.

    An exponent that is not a number is taken to be positive, as a Hill coefficient is.
    """
    if not isinstance(formula, Call) or name not in symbols(formula):
        return 0.0 if formula == name else formula
    args = [part for argument in formula.args if (part := at_zero(argument, name)) is not None]
    if len(args) < len(formula.args):
        return None
    match formula.op, args:
        case ("divide", [_, 0.0]) | ("ln", [0.0]):
            return None
        case "power", [0.0, exponent]:
            return None if isinstance(exponent, float) and exponent <= 0 else 0.0
        case "divide", [top, bottom]:
            return top and divide(top, bottom)
        case "minus", [left, right]:
            return minus(left, right)
        case "times", _:
            return 0.0 if 0.0 in args else times(*args)
        case "plus", _:
            return plus(*args)
    return Call(formula.op, tuple(args))


def without_factors(formula: Formula, name: str, is_needed: Callable[[Formula], bool]) -> "Formula | None":
    """The formula with 1 for each factor that holds `name`; None if such a factor also holds something needed."""
    if name not in symbols(formula):
        return formula
    if not isinstance(formula, Call) or (formula.op not in ("times", "divide") and not is_needed(formula)):
        return 1.0
    build: dict[str, Callable[..., Formula]] = {"times": times, "divide": divide, "plus": plus, "minus": minus}
    if formula.op not in build or (formula.op in ("plus", "minus") and at_zero(formula, name) != 0):
        return None
    args = [without_factors(argument, name, is_needed) for argument in formula.args]
    return None if None in args else build[formula.op](*args)


def may_be_negative(formula: Formula, model: Model) -> bool:
    """Whether a rate has a backward term, for species and parameters that keep their sign."""
    if isinstance(formula, str):
        return may_be_negative(model.rules.get(formula, model.initial.get(formula, 0.0)), model)
    if not isinstance(formula, Call):
        return formula < 0
    if formula.op in ("plus", "times", "divide", "piecewise", "min", "max"):
        return any(may_be_negative(argument, model) for argument in formula.args)
    return formula.op in ("minus", "ln", "sin", "cos", "tan")
