"""The periods of an experiment in a model's own terms: what holds at its start, and events for the later changes."""

import math
from collections.abc import Collection, Mapping

from ..model.formula import TIME, Call, Formula, divide, folded, replace_time, substitute, symbols, times
from ..model.model import Model
from .petab_math import to_petab
from .problem import Condition, Period, Problem

EARLY = 1e-10  # a change comes this share of its time early, so that a sample or an event at that time follows it
WAITING = 1e-9  # a clock that waits stands this share of the experiment before its start


def at_start(model: Model, formula: Formula, settings: Mapping[str, Formula], start: float = 0.0) -> Formula:
    """Its value as a run starts, in terms of the ids that the model gives a plain number, or does not know."""

    def value(name: str, setting: frozenset[str]) -> Formula:
        if name in settings and name not in setting:  # a setting may be given in terms of the model's own value
            return expanded(settings[name], setting | {name})
        own = model.reactions[name].rate if name in model.reactions else model.rules.get(name, model.initial.get(name))
        return name if own is None or isinstance(own, float) else expanded(own, setting)

    def expanded(formula: Formula, setting: frozenset[str]) -> Formula:
        return substitute(replace_time(formula, start), {name: value(name, setting) for name in symbols(formula)})

    return expanded(formula, frozenset())


def changing_ids(model: Model) -> set[str]:
    """What a run can change, and so what carries over from a rest."""
    return {*model.states, *(name for event in model.events.values() for name in event.assignments)}


def reads_course(model: Model, formula: Formula) -> bool:
    """Whether a formula's value depends on what went before."""
    return not changing_ids(model).isdisjoint(model.depends_on(formula))


def event_assignments(model: Model, settings: Mapping[str, Formula]) -> dict[str, Formula]:
    """As an SBML event must say them. A new size of a compartment keeps its concentrations, and SBML the amounts."""
    assignments = dict(settings)
    for name, species in model.species.items():
        if species.compartment in settings and not species.is_amount and name not in model.rules:
            growth = divide(settings[species.compartment], species.compartment)
            assignments[name] = times(settings.get(name, name), growth)
    return assignments


def constant_ids(model: Model) -> list[str]:
    """What a run leaves as it finds it, and which so takes its value anew after a rest."""
    carried = changing_ids(model) | {
        name for each in model.reactions.values() for name in (*each.reactants, *each.products)
    }
    return [name for name in model.initial if name not in carried]


def in_sequence(model: Model, condition: Condition, kept: Collection[str]) -> tuple[dict[str, Formula], list[Period]]:
    """The condition as one run: its first settings, and changes that each last until the next.

    The first change after a rest is at the start, and may be empty. Initial values are written out in numbers,
    but for the `kept` ids.
    """
    numbers = {name: value for name, value in model.initial.items() if isinstance(value, float) and name not in kept}

    def value(name: str, settings: Mapping[str, Formula], start: float) -> Formula:
        return folded(substitute(at_start(model, name, settings, start), numbers))

    start, before, periods = condition.start, condition.before, list(condition.periods)
    changes = {name: value(name, condition.settings, start) for name in condition.settings}
    if before is None:
        return changes, periods
    rest_time = start * condition.clock_waits
    for name in constant_ids(model):
        if (new := value(name, condition.settings, start)) != value(name, before, rest_time):
            changes[name] = new
        else:
            changes.pop(name, None)
    constants = set(constant_ids(model))
    for name, species in model.species.items():  # amounts carry over from a rest, whatever the compartment's new size
        home, is_carried = species.compartment, name in model.initial and name not in constants
        if home in changes and is_carried and not species.is_amount and name not in model.rate_rules:
            changes.setdefault(name, divide(times(name, home), changes[home]))
    if periods and periods[0].time == start:
        changes |= {name: substitute(each, changes) for name, each in periods.pop(0).settings.items()}
    return {name: value(name, before, rest_time) for name in before}, [Period(start, changes), *periods]


def timed_rows(model: Model, condition: Condition) -> list[dict[str, object]]:
    """The rows of a table of conditions with a time column that say the same."""
    first, periods = in_sequence(model, condition, ())
    steps = [Period(condition.start if condition.before is None else -math.inf, first), *periods]
    return [
        {"condition": condition.name, "time": step.time}
        | {name: value if isinstance(value, float) else to_petab(value) for name, value in step.settings.items()}
        for step in steps
    ]


def is_timed(problem: Problem) -> bool:
    """Whether some experiment has more than one period."""
    return any(len(each.all_settings) > 1 for each in problem.conditions)


def last_time(problem: Problem, condition: Condition) -> float:
    """That of the last finite measurement in any condition, or of this one's last change if that is later."""
    time = problem.measurements.time
    return max([float(time[time < math.inf].max(initial=condition.start)), *(e.time for e in condition.periods)])


def waiting_time(problem: Problem, condition: Condition) -> float:
    """Where the clock stands in a rest: just before the start, so that an input's step at the start is still ahead."""
    first = min(each.start for each in problem.conditions)
    return condition.start - WAITING * (last_time(problem, Condition("", start=first)) - first or 1.0)


def uses_time(model: Model, formula: Formula) -> bool:
    if isinstance(formula, Call):
        return formula == TIME or any(uses_time(model, each) for each in formula.args)
    if isinstance(formula, str) and formula in model.reactions:
        return uses_time(model, model.reactions[formula].rate)
    return isinstance(formula, str) and formula in model.rules and uses_time(model, model.rules[formula])
