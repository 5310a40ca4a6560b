"""The table of conditions, and matching other tables' rows to it."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from tidytable import Sheet, TableError, extras, unit_columns, units
from tidytable.numbers import is_number
from tidytable.roles import Role, role_of

from ..model.formula import Formula, times
from . import columns
from .names import Names, Spellings, themselves

MAX_CONDITIONS = 1000
DEFAULT = "default"

Settings = Mapping[str, Mapping[str, Formula]]  # condition: id: value


def read_conditions(sheet: Sheet, names: Names, problems: list[str], *, inputs: bool = False) -> Settings:
    """A blank keeps the model's value. With measured `inputs`, conditions may differ in those alone."""
    label = columns.role(sheet, (*columns.CONDITION, "name", "id"), names.ids)
    if label is None and "" in sheet.cells:
        label = ""
    if label is None and len(sheet) > 1:
        raise TableError(f"{sheet.name} has several rows, so it needs a column called condition that names them")
    every = np.ones(len(sheet), dtype=bool)
    labels = [DEFAULT] if label is None else columns.labels(sheet, label, every, problems)
    settings: dict[str, dict[str, Formula]] = {}
    for place, name in enumerate(labels):
        if name and name in settings:
            problems.append(f"{sheet.where(place)}: the condition {name} is there twice; give each one row")
        settings[name] = {}

    taken: dict[str, str] = {}
    others = [column for column in sheet.columns if column != label]
    spare = [column for column in others if not names.resolve(column) and columns.is_extra(sheet, column)]
    for column in (each for each in others if each not in spare):
        meaning = names.resolve(column)
        values = sheet.numbers(column, problems=problems)
        if meaning is None:
            problems.append(f"{sheet.name}: the column {names.unknown(column)}")
        elif meaning.id not in names.model.initial:
            problems.append(f"{sheet.name}: the model computes {meaning.id}, so set what it is computed from instead")
        elif units.is_logarithm(meaning.unit):
            problems.append(f"{sheet.name}: {column} holds logarithms; give the values themselves")
        elif taken.setdefault(meaning.id, column) != column:
            problems.append(f"{sheet.name}: the columns {taken[meaning.id]} and {column} both set {meaning.id}")
        else:
            for name, value in zip(labels, values.tolist(), strict=True):
                if not np.isnan(value):
                    settings[name][meaning.id] = times(value, meaning.per)
    alike = [name if inputs else repr(settings[name]) for name in labels]
    problems += filter(None, (_lost(sheet, column, pd.Series(alike), list(taken.values())) for column in spare))
    return settings


def _lost(sheet: Sheet, column: str, alike: pd.Series, read: list[str]) -> str:
    """What is wrong with leaving a column out. The rows that have one value of `alike` are simulated alike."""
    cells, role = extras.cells_of(sheet, column), role_of(column)
    if role is Role.UNIT:
        owner = unit_columns.owner(sheet, column, "")
        return unit_columns.mixture(sheet, column, cells, pd.Series("", cells.index), [owner] if owner else read)
    if fault := extras.marker(sheet, column, cells):
        return fault
    if (role is Role.GROUP or extras.is_switch(cells)) and cells.groupby(alike).nunique().max() > 1:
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
