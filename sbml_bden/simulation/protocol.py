"""A problem's experiments as phases that each run from time 0, with events for the changes on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..data.periods import EARLY, event_assignments, waiting_time
from ..data.problem import Period, Problem
from ..model.formula import Call, Formula
from ..model.model import Event, Model
from . import events
from .events import ELAPSED

# Constants of each phase, which no SBML id can clash with. The model's time is START + TICKING * ELAPSED.
START, TICKING, CONDITION = "<start>", "<ticking>", "<condition>"
NEVER = 1e300


class Protocol(NamedTuple):
    model: Model
    phases: list[Mapping[str, Formula]]  # the settings of each condition, and then of each distinct rest
    before: list[int | None]  # each condition's rest, among the phases
    carried: set[str]  # the states that go on from a rest, unless the condition sets them
    is_shifted: bool  # whether the model's time differs from the time elapsed


def protocol(problem: Problem) -> Protocol:
    conditions = problem.conditions
    model = events.prepared(problem.model, rests=any(each.before is not None for each in conditions))
    carried = {*model.species, *model.states, *(name for each in model.events.values() for name in each.assignments)}
    phases = [dict(each.settings) for each in conditions]
    rests = [None if each.before is None else dict(each.before) for each in conditions]
    initial = dict(model.initial)
    is_shifted = any(each.start or (each.before is not None and each.clock_waits) for each in conditions)
    if is_shifted:
        initial |= {START: 0.0, TICKING: 1.0}
        for condition, phase, rest in zip(conditions, phases, rests, strict=True):
            phase[START] = condition.start
            if rest is not None and condition.clock_waits:
                rest |= {START: waiting_time(problem, condition), TICKING: 0.0}

    # One event serves the same turn of all conditions that then set the same ids, as those of a dose series do.
    turns: dict[tuple[int, tuple[str, ...]], dict[int, Period]] = {}
    for number, condition in enumerate(conditions):
        for turn, period in enumerate(condition.periods):
            turns.setdefault((turn, tuple(sorted(period.settings))), {})[number] = period
    changes = {}
    for count, ((_, targets), periods) in enumerate(turns.items()):
        when = f"<period {count} starts>"
        initial |= {when: NEVER, CONDITION: -1.0}
        for number, period in periods.items():
            phases[number] |= {when: (period.time - conditions[number].start) * (1 - EARLY), CONDITION: float(number)}
        values = {name: _chosen([(n, each.settings[name]) for n, each in periods.items()]) for name in targets}
        trigger, assignments = Call("geq", (ELAPSED, when)), event_assignments(model, values)
        changes[f"<period {count}>"] = Event(trigger, assignments, priority=events.FIRST, initially_true=False)

    distinct = [rest for place, rest in enumerate(rests) if rest is not None and rest not in rests[:place]]
    before = [None if rest is None else len(phases) + distinct.index(rest) for rest in rests]
    model = replace(model, initial=initial, events={**changes, **model.events})
    return Protocol(model, [*phases, *distinct], before, carried, is_shifted)


def _chosen(choices: Sequence[tuple[int, Formula]]) -> Formula:
    """The formula that goes with the running condition's number."""
    last = choices[-1][1]
    pieces = [(each, Call("eq", (CONDITION, float(number)))) for number, each in choices if each != last]
    return Call("piecewise", (*(part for piece in pieces for part in piece), last)) if pieces else last
