"""A model's events in the form that the simulation needs, with variables of its own that no SBML id can clash with."""

from collections.abc import Mapping
from dataclasses import replace

from ..model.formula import TIME, Call, Formula, divide, plus, substitute, symbols, times
from ..model.model import Event, Model
from ..model.triggers import with_firing_triggers

FIRST = 1e300  # a priority


def prepared(model: Model) -> Model:
    if not model.events:
        return model
    model = with_firing_triggers(model)
    events: dict[str, Event] = {}
    for name, event in model.events.items():
        events |= _in_two_stages(name, event) if _needs_two_stages(model, event) else {name: event}
    notes = {f"<{name} triggered>": _note(name, event) for name, event in events.items() if event.delay}
    events = notes | events
    added = {name: 0.0 for event in events.values() for name in event.assignments if not model.defines(name)}
    return replace(model, events=events, initial={**model.initial, **added})


def due(event: str) -> str:
    """The variable that holds when a delayed event comes."""
    return f"<{event} due>"


def noted(event: str, target: str) -> str:
    """The variable that holds what a delayed event would have assigned when it was triggered."""
    return f"<{event} noted {target}>"


def _note(name: str, event: Event) -> Event:
    """Fires at the trigger of a delayed event, so that the states carry the derivatives across the delay."""
    values = {noted(name, target): each for target, each in event.assignments.items() if event.values_from_trigger}
    return Event(event.trigger, {due(name): plus(TIME, event.delay or 0.0), **values}, None, None, event.initially_true)


def _needs_two_stages(model: Model, event: Event) -> bool:
    """Values from the trigger's time must still meet the sizes and amounts of the time at which they are assigned."""
    changing = {*model.rate_rules, *(name for each in model.events.values() for name in each.assignments)}
    homes = [model.species[name].compartment for name in event.assignments if name in model.species]
    resizes = any(not changing.isdisjoint(model.depends_on(home)) or home in model.rules for home in homes)
    may_wait = event.values_from_trigger and bool(event.delay or len(model.events) > 1)
    return may_wait and (resizes or bool(_diluted(model, event.assignments)))


def _in_two_stages(name: str, event: Event) -> dict[str, Event]:
    ready, kept = f"<{name} ready>", {target: f"<{name} value {target}>" for target in event.assignments}
    values = {kept[target]: formula for target, formula in event.assignments.items()}
    second = Event(Call("gt", (ready, 0.5)), {**kept, ready: 0.0}, priority=FIRST, values_from_trigger=False)
    return {name: replace(event, assignments={**values, ready: 1.0}), f"<{name} assigns>": second}


def _diluted(model: Model, assignments: Mapping[str, Formula]) -> list[str]:
    """The concentrations with a rate rule whose compartment these assignments resize."""
    ruled = {name: model.species[name] for name in model.rate_rules if name in model.species}
    sizes = {name: model.depends_on(each.compartment) for name, each in ruled.items() if not each.is_amount}
    return [name for name, size in sizes.items() if not assignments.keys().isdisjoint(size)]


def _after(model: Model, formula: Formula, assignments: Mapping[str, Formula]) -> Formula:
    rules = {name: _after(model, model.rules[name], assignments) for name in symbols(formula) if name in model.rules}
    return substitute(formula, {**rules, **assignments})


def assigned_states(model: Model, assignments: Mapping[str, Formula]) -> dict[str, Formula]:
    """An event's assignments in terms of the states.

    As SBML has it, a concentration is set at the compartment's old size, and a new size keeps every amount.
    """
    states = {name: times(formula, model.volume(name)) for name, formula in assignments.items()}
    for name in _diluted(model, assignments):
        home = model.species[name].compartment
        states[name] = divide(times(assignments.get(name, name), home), _after(model, home, assignments))
    return states
