"""The table of conditions, and matching other tables' rows to it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tidytable import Sheet, TableError, extras, key, unit_columns
from tidytable.numbers import is_number, is_quantity
from tidytable.roles import Role, role_of

from ..errors import InputError
from ..model.formula import Formula, divide, substitute, symbols, times
from . import columns
from .names import Meaning, Names, Spellings, themselves
from .observables import parse
from .units import Cells, Converter, converted

MAX_CONDITIONS = 1000
MAX_CHANGES = 200  # of one condition: each is an event
DEFAULT = "default"
EVERY = ""  # the name under which a table without names holds for every condition
REST = -math.inf

_RESTING = ("rest", "steadystate", "preequilibration", "pre-equilibration")


@dataclass
class Plan:
    """What the table says of one condition."""

    always: dict[str, Formula] = field(default_factory=dict)  # from the rows without a time
    changes: dict[float, dict[str, Formula]] = field(default_factory=dict)  # by their time, which may be REST
    rest: str = ""  # its cell in a column of pre-equilibration


@dataclass
class Plans:
    source: str = ""  # the table's name
    named: dict[str, Plan] = field(default_factory=dict)
    borrowed: dict[str, tuple[Meaning, str]] = field(default_factory=dict)  # a formula's unknown word: target, place


def read_conditions(
    sheet: Sheet, names: Names, converter: Converter, problems: list[str], *, inputs: bool = False
) -> Plans:
    """A blank keeps the value. With measured `inputs`, conditions may differ in those alone."""
    time = columns.role(sheet, columns.TIME, names.ids)
    rest = columns.role(sheet, columns.REST, names.ids)
    target, value = sheet.find("target id"), sheet.find("target value")
    long = (target, value) if target and value else ()
    label = columns.role(sheet, ("experiment id",) * bool(time) + (*columns.CONDITION, "name", "id"), names.ids)
    if label is None and "" in sheet.cells and not time:
        label = ""
    if label is None and len(sheet) > 1 and not (time or long):
        raise TableError(f"{sheet.name} has several rows, so it needs a column called condition that names them")
    every = np.ones(len(sheet), dtype=bool)
    labels = [EVERY] * len(sheet) if label is None else columns.labels(sheet, label, every, problems)
    others = [column for column in sheet.columns if column not in (label, time, rest, *long)]
    spare = [column for column in others if not names.resolve(column) and columns.is_extra(sheet, column)]
    moments = _moments(sheet, time, spare, converter, problems) if time else np.full(len(sheet), np.nan)

    plans = Plans(sheet.name, _plans(sheet, labels, columns.rests(sheet, rest), moments, problems))
    for place in () if time or long else np.flatnonzero(pd.Series(labels).duplicated()).tolist():
        problems.append(
            f"{sheet.where(place)}: the condition {labels[place]} is there twice; give each one row, or add their times"
        )

    parts = [(column, column, every) for column in others if column not in spare]
    if long:
        words = np.array(columns.labels(sheet, long[0], np.array(sheet.text(long[1])) != "", problems))
        parts += [(word, long[1], words == word) for word in dict.fromkeys(words.tolist()) if word]
    taken: dict[str, str] = {}
    for word, column, rows in parts:
        if not (meaning := _target(sheet, word, names, taken, problems)):
            continue
        texts, given = extras.cells_of(sheet, column), unit_columns.units_of(sheet, column, time or "", spare, problems)
        places = np.flatnonzero(rows & (texts != "")).tolist()
        meaning, factors = converter.values(Cells(sheet, places, [given[at] or meaning.unit for at in places]), meaning)
        by_place = dict(zip(places, factors.tolist(), strict=True))
        for place, formula in _cells(sheet, column, meaning, by_place, names, problems):
            plan, where, text = plans.named[labels[place]], sheet.where(place, column), texts[place]
            settings = plan.changes.get(moments[place], plan.always)
            if time and text.startswith("+"):  # a spreadsheet drops the sign, so it must never matter
                problems.append(f"{where}: write {text[1:].strip()} to set {meaning.id}, or {meaning.id} {text} to add")
            elif meaning.id in settings and (time or long):
                problems.append(f"{where}: {meaning.id} is set twice at once; keep one value")
            settings[meaning.id] = formula
            for unknown in (each for each in symbols(formula) if each not in names.ids):
                plans.borrowed.setdefault(unknown, (meaning, where))
    alike = pd.Series([name if inputs else repr(plans.named[name]) for name in labels])
    problems += filter(None, (_lost(sheet, column, alike, labels) for column in spare))
    return plans


def _plans(
    sheet: Sheet, labels: list[str], rests: list[str], moments: np.ndarray, problems: list[str]
) -> dict[str, Plan]:
    """With their rests and times, but no values yet."""
    plans: dict[str, Plan] = {}
    for place, (name, rest, moment) in enumerate(zip(labels, rests, moments.tolist(), strict=True)):
        plan = plans.setdefault(name, Plan())
        if rest and plan.rest not in ("", rest):
            problems.append(f"{sheet.where(place)}: {name} has two pre-equilibrations; give it one")
        plan.rest = plan.rest or rest
        if not math.isnan(moment):
            plan.changes[moment] = {}
    if any(len(plan.changes) > MAX_CHANGES for plan in plans.values()):
        problems.append(f"{sheet.name} changes a condition more than {MAX_CHANGES} times, the limit; use inputs")
    return plans


def _moments(sheet: Sheet, column: str, spare: list[str], converter: Converter, problems: list[str]) -> np.ndarray:
    """(rows,), NaN where blank."""
    cells = [REST if key(str(cell)) in _RESTING else cell for cell in sheet.cells[column]]
    time = replace(sheet, cells={**sheet.cells, column: cells}).numbers(column, infinite=True, problems=problems)
    for place in np.flatnonzero(time == math.inf).tolist():
        problems.append(f"{sheet.where(place, column)}: a change needs a finite time, or -inf for the rest before")
    return columns.in_model_time(sheet, column, time, spare, converter, problems)


def _target(sheet: Sheet, word: str, names: Names, taken: dict[str, str], problems: list[str]) -> Meaning | None:
    meaning = names.resolve(word)
    if meaning is None:
        problems.append(f"{sheet.name}: the {'column' if word in sheet.cells else 'target'} {names.unknown(word)}")
    elif meaning.id not in names.model.initial:
        problems.append(f"{sheet.name}: the model computes {meaning.id}, so set what it is computed from instead")
    elif word in sheet.cells and taken.setdefault(meaning.id, word) != word:
        problems.append(f"{sheet.name}: the columns {taken[meaning.id]} and {word} both set {meaning.id}")
    else:
        return meaning
    return None


def _cells(
    sheet: Sheet, column: str, meaning: Meaning, factors: Mapping[int, float], names: Names, problems: list[str]
) -> Iterator[tuple[int, Formula]]:
    """The value of each cell with a number or a formula, by its place. `factors` take those to the model's unit."""
    texts = sheet.text(column)
    plain = {place for place in factors if is_quantity(texts[place]) or is_number(texts[place])}
    cells = [cell if place in plain else "" for place, cell in enumerate(sheet.cells[column])]
    numbers = replace(sheet, cells={**sheet.cells, column: cells}).numbers(column, problems=problems)
    numbers = converted(numbers, np.array([factors.get(place, 1.0) for place in range(len(sheet))]))
    for place, factor in factors.items():
        if place in plain:
            yield place, times(float(numbers[place]), meaning.per)
            continue
        where, size = sheet.where(place, column), times(factor, meaning.per)
        try:
            formula = parse(texts[place], names)
        except InputError as error:
            problems.append(f"{where}: {error}")
            continue
        if factor != 1 and set(symbols(formula)) - {meaning.id}:
            problems.append(f"{where}: a formula with other ids is not converted; use the model's unit here")
        yield place, times(substitute(formula, {meaning.id: divide(meaning.id, size)}), size)


def _lost(sheet: Sheet, column: str, alike: pd.Series, labels: list[str]) -> str:
    """What is wrong with leaving a column out. The rows that have one value of `alike` are simulated alike."""
    cells, role = extras.cells_of(sheet, column), role_of(column)
    if fault := extras.marker(sheet, column, cells):
        return fault
    described = cells.groupby(labels).transform(lambda own: repr(sorted(set(own) - {""})))
    if (role is Role.GROUP or extras.is_switch(cells)) and described.groupby(alike).nunique().max() > 1:
        return (
            f"{sheet.name}: some conditions differ only in the column {column}, which is not in the model; "
            f"add the ids that it changes or, {extras.KEEP}"
        )
    return ""


def match(words: Iterable[str], known: Iterable[str], source: str, where: str, problems: list[str]) -> dict[str, str]:
    """Each word's condition among `known`, whatever its letter case, and whether 1 is written as 1.0."""
    known = list(known)
    spellings = Spellings(themselves(known), [(_number(name), name) for name in known])
    matched = {}
    for word in dict.fromkeys(words):
        found = spellings.find(word) or spellings.find(_number(word))
        if len(found) == 1:
            matched[word] = found[0]
        elif word:
            problems.append(f"{source}: the condition {word!r} is not in {where}{spellings.advice(word)}")
    return matched


def _number(word: str) -> str:
    return repr(float(word)) if is_number(word) and "," not in word else word
