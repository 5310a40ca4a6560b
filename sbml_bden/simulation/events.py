"""A model's events in the form that the simulation needs, with variables of its own that no SBML id can clash with."""

from collections.abc import Mapping
from dataclasses import replace

from ..data.periods import uses_time
from ..model.formula import Call, Formula, divide, plus, substitute, symbols, times
from ..model.model import Event, Model
from ..model.triggers import with_firing_triggers

FIRST = 1e300  # a priority
RUNNING = "<running>"  # 0 during pre-equilibration, else 1
ELAPSED = "<elapsed>"  # the time since the phase began


def prepared(model: Model, *, rests: bool) -> Model:
    """`rests` says whether some condition starts from a steady state."""
    if not model.events:
        return model
    model = with_firing_triggers(model)
    for name, event in model.events.items() if rests else ():
        model = model if uses_time(model, event.trigger) else _with_memory(model, name)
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


def _with_memory(model: Model, name: str) -> Model:
    """After a rest, an event fires at the start only if its trigger has turned true since the rest ended.

    A variable carries that over: 0 if the trigger is false, 1 if it held from the first, 2 if it came true at rest.
    """
    event, held = model.events[name], f"<{name} held>"
    is_free, resting = Call("eq", (held, 0.0)), Call("eq", (RUNNING, 0.0))
    may_fire = Call("or", (is_free, Call("and", (resting, Call("eq", (held, 2.0))))))
    events = {
        name: replace(event, trigger=Call("and", (event.trigger, may_fire)), initially_true=False),
        f"<{name} holds>": Event(
            Call("and", (event.trigger, is_free, resting)), {held: 2.0}, initially_true=False, persistent=False
        ),
        f"<{name} ends>": Event(Call("not", (event.trigger,)), {held: 0.0}, initially_true=False),
    }
    first = Call("piecewise", (1.0, event.trigger, 0.0)) if event.initially_true else 0.0
    return replace(model, events={**model.events, **events}, initial={**model.initial, held: first})


def _note(name: str, event: Event) -> Event:
    """Fires at the trigger of a delayed event, so that the states carry the derivatives across the delay."""
    values = {noted(name, target): each for target, each in event.assignments.items() if event.values_from_trigger}
    return Event(
        event.trigger, {due(name): plus(ELAPSED, event.delay or 0.0), **values}, None, None, event.initially_true
    )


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
