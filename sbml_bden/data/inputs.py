"""Measured inputs, written into the model as assignment rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tidytable import Sheet, TableError, extras, titles
from tidytable.unit_columns import units_of

from ..model.formula import Call, Formula, interpolation, times
from ..model.model import Model
from . import columns
from .conditions import match
from .names import Names
from .problem import Condition
from .units import Cells, Converter, converted

MAX_POINTS = 2000  # of one input, over all conditions: each is a piece of its rule

Courses = Mapping[str, Mapping[str, Formula]]  # id: condition, or "" for all: its value in time


def read_inputs(
    sheet: Sheet, names: Names, conditions: Sequence[str], converter: Converter, problems: list[str]
) -> tuple[Courses, float]:
    """In the model's units, and with their earliest time."""
    time_column = columns.time_column(sheet, names.ids)
    sheet = titles.without_titles(sheet, time_column)
    condition = columns.role(sheet, columns.CONDITION, names.ids)
    replicate = columns.role(sheet, columns.REPLICATE, names.ids)
    others = [column for column in sheet.cells if column not in (time_column, condition, replicate)]
    spare = [column for column in others if not column or not names.resolve(column) and columns.is_extra(sheet, column)]
    read = [column for column in others if column not in spare]

    series = {}
    for column in read:
        meaning = names.resolve(column)
        values = sheet.numbers(column, problems=problems)
        unit, given = np.array(units_of(sheet, column, time_column, spare, problems)), ~np.isnan(values)
        if meaning is None:
            problems.append(f"{sheet.name}: the column {names.unknown(column)}")
        elif reason := _unfit(meaning.id, names.model) or ("has two columns" if meaning.id in series else ""):
            problems.append(f"{sheet.name}: the input {meaning.id} {reason}")
        elif np.count_nonzero(given) > MAX_POINTS:
            problems.append(f"{sheet.name}: {column} has more than {MAX_POINTS:,} points, the limit; thin it out")
        elif given.any():
            meaning, factors = converter.values(Cells(sheet, np.flatnonzero(given), unit[given].tolist()), meaning)
            values[given] = converted(values[given], factors)
            series[meaning.id] = values, meaning.per
    if not series:
        raise TableError(*[] if problems else [f"{sheet.name} has no measured input beside the time"])

    used = np.asarray(np.isfinite([values for values, _ in series.values()]).any(axis=0))
    time = np.where(used, columns.times(sheet, time_column, used, problems, infinite=False), np.nan)
    time = columns.in_model_time(sheet, time_column, time, spare, converter, problems)
    keys = columns.keys(sheet, time_column, condition, replicate).assign(time=time)[used]
    problems += extras.check(sheet, columns.unread(sheet, spare, time_column, read), keys, time_column, read)
    problems += titles.check(sheet, keys)
    words = columns.labels(sheet, condition, used, problems) if condition else [""] * len(sheet)
    matched = match(words, conditions or words, sheet.name, "the conditions or the measurements", problems)
    owner = np.array([matched.get(word, word) for word in words])
    courses: dict[str, dict[str, Formula]] = {name: {} for name in series}
    for name, (values, per) in series.items():
        given = ~np.isnan(values) & np.isfinite(time)
        for each in dict.fromkeys(owner[given].tolist()):
            rows = given & (owner == each)
            course = _course(time[rows], values[rows], average=replicate is not None)
            if course is None:
                problems.append(f"{sheet.name}: {name} repeats its times; add a condition or a replicate column")
            else:
                courses[name][each] = times(course, per)
    return courses, float(time[np.isfinite(time)].min(initial=0.0))


def with_inputs(
    model: Model,
    courses: Courses,
    conditions: Sequence[Condition],
    labels: Sequence[tuple[str, str]],
    problems: list[str],
) -> tuple[Model, list[Condition], str | None]:
    """The model and conditions with the inputs, and the parameter that picks a condition's if they differ.

    `labels` are what the table of inputs calls each condition and, if that is another, its rest.
    """
    for each in conditions:
        both = [name for settings in each.all_settings for name in settings if name in courses]
        problems += [f"{name} is both a measured input and set by the condition {each.name}" for name in both]
    order = list(dict.fromkeys([own for own, _ in labels] + [rest for _, rest in labels if rest]))
    model, selector = _with_rules(model, courses, order, problems)
    if selector is None:
        return model, list(conditions), None
    picked = []
    for each, (own, rest) in zip(conditions, labels, strict=True):
        before = None if each.before is None else {**each.before, selector: 1.0 + order.index(rest or own)}
        picked.append(replace(each, settings={**each.settings, selector: 1.0 + order.index(own)}, before=before))
    return model, picked, selector


def _with_rules(
    model: Model, courses: Courses, conditions: Sequence[str], problems: list[str]
) -> tuple[Model, str | None]:
    """The model, and the new parameter that counts the conditions from 1 if their inputs differ."""
    selector = model.new_id("input_condition")
    initial = {name: value for name, value in model.initial.items() if name not in courses}
    rules, species, changes = dict(model.rules), dict(model.species), list(model.changes)
    for name, course in courses.items():
        own = None if name in model.states else model.rules.get(name, model.initial.get(name))
        choices: list[Formula] = []
        for condition in conditions:
            choice = course.get(condition, course.get("", own))
            if choice is None or (choice is own and name in model.initial and not isinstance(own, float)):
                problems.append(f"the input {name} has no values in the condition {condition}")
            choices.append(0.0 if choice is None else choice)
        pieces: list[Formula] = []
        for number, choice in enumerate(choices[:-1], 1):
            if choice != choices[-1]:
                pieces += [choice, Call("eq", (selector, float(number)))]
                initial[selector] = 1.0
        rules[name] = Call("piecewise", (*pieces, choices[-1])) if pieces else choices[-1]
        if name in species:
            species[name] = replace(species[name], held=True)
        changes.append(f"{name} follows its measured time course, in straight lines between the points")
    if selector in initial:
        numbers = ", ".join(f"{number} for {name}" for number, name in enumerate(conditions, 1))
        changes.append(f"{selector} picks the measured inputs of one condition: {numbers}")
    rates = {name: rate for name, rate in model.rate_rules.items() if name not in courses}
    changed = replace(model, initial=initial, rules=rules, rate_rules=rates, species=species, changes=tuple(changes))
    return changed, selector if selector in initial else None


def _course(time: np.ndarray, values: np.ndarray, *, average: bool) -> "Formula | None":
    """Two rows in a row with one time, after the start, make a step. Other repeats must be marked as replicates."""
    knots, index, counts = np.unique(time, return_inverse=True, return_counts=True)
    if average or len(set(zip(time, values, strict=True))) == len(knots):
        return interpolation(knots.tolist(), (np.bincount(index, values) / counts).tolist())
    is_steps = (np.diff(time) >= 0).all() and counts.max() == 2 and (counts.min() == 1 or len(knots) == 1)
    return interpolation(time.tolist(), values.tolist()) if is_steps else None


def _unfit(name: str, model: Model) -> str:
    if name in model.reactions:
        return "is a reaction; give a parameter or a species"
    if name in model.local:
        return "is local to a reaction; make it a global parameter"
    events = [event for event, content in model.events.items() if name in content.assignments]
    return f"is also set by the event {events[0]}; remove one of them" if events else ""
