"""Triggers that hold for one instant, which an integrator steps over, in a form that fires."""

from dataclasses import replace

from .formula import TIME, Call, Formula
from .model import Event, Model

BEFORE_THE_START = -1e-12


def with_firing_triggers(model: Model) -> Model:
    """The model with each `time == T` in a trigger rewritten, or the same object if it has none."""
    names = [name for name, event in model.events.items() if _instants(model, event.trigger)]
    for name in names:
        model = _rewritten(model, name)
    words = f"rewrote time == T in the trigger of {', '.join(names)}, so that a simulator cannot step over it"
    return replace(model, changes=(*model.changes, words)) if names else model


def _is_time(model: Model, formula: Formula) -> bool:
    if isinstance(formula, str) and formula in model.rules:
        return _is_time(model, model.rules[formula])
    return formula == TIME


def _instants(model: Model, test: Formula) -> dict[Formula, Formula]:
    """The T of each `time == T` that can make the test true."""
    if not isinstance(test, Call):
        return {}
    if test.op in ("and", "or"):
        return {part: instant for each in test.args for part, instant in _instants(model, each).items()}
    others = [side for side in test.args if not _is_time(model, side)]
    return {test: others[0]} if test.op == "eq" and len(others) == 1 else {}


def _replaced(test: Formula, parts: dict[Formula, Formula]) -> Formula:
    if isinstance(test, Call) and test.op in ("and", "or"):
        return Call(test.op, tuple(_replaced(each, parts) for each in test.args))
    return parts.get(test, test)


def _rewritten(model: Model, name: str) -> Model:
    event = model.events[name]
    instants = _instants(model, event.trigger)
    reached = {instant: Call("geq", (TIME, instant)) for instant in instants.values()}
    alone = instants.get(event.trigger)
    if alone is not None and (event.initially_true or (isinstance(alone, float) and alone >= 0)):
        return replace(model, events={**model.events, name: replace(event, trigger=reached[alone])})
    # Beside other tests, `time >= T` must turn false again at once. So further events note each instant as passed.
    passed = model.new_id(f"{name}_passed")
    now: dict[Formula, Formula] = {
        test: Call("and", (reached[instant], Call("lt", (passed, instant)))) for test, instant in instants.items()
    }
    events = {**model.events, name: replace(event, trigger=_replaced(event.trigger, now), persistent=True)}
    for number, trigger in enumerate(reached.values(), 1):
        events[model.new_id(f"{name}_instant_{number}")] = Event(
            trigger, {passed: TIME}, initially_true=event.initially_true
        )
    start = 0.0 if event.initially_true else BEFORE_THE_START
    return replace(model, events=events, initial={**model.initial, passed: start})
