"""Columns that give another column's unit, row by row."""

import re

import pandas as pd

from . import units
from .header import key
from .numbers import GAPS
from .roles import Role, role_of
from .sheet import Sheet


def owner(sheet: Sheet, column: str, time: str) -> str:
    """Whose unit a column gives: `A` for `A unit`. A bare `unit` is the time's if it holds times, and else no one's."""
    name = key(re.sub(r"(?i)units?( of\b)?|uom|[()\[\].-]", "", column)) if role_of(column) is Role.UNIT else ""
    if name in ("time", "t") or (not name and all(map(units.is_time, filter(None, set(sheet.text(column)))))):
        return time
    return next((each for each in sheet.columns if key(units.split_unit(each)[0]) == name), "")


def holds_units(sheet: Sheet, column: str) -> bool:
    """By its name, or else by its cells. A column of M alone may well say male."""
    role = role_of(column)
    cells = set(sheet.text(column)) - {"", "-"} if role is None else set()
    return role is Role.UNIT or (bool(cells - {"M"}) and all(map(units.is_unit, cells)))


def column_of(sheet: Sheet, column: str, time: str, extras: list[str], *, shared: bool = True) -> str | None:
    """That of the `extras` which gives a column's unit. If `shared`, one that is no one's in particular will do."""
    owners = {owner(sheet, each, time): each for each in reversed(extras) if holds_units(sheet, each)}
    return owners.get(column) or (owners.get("") if shared and column != time else None)


def units_of(
    sheet: Sheet, column: str, time: str, extras: list[str], problems: list[str] | None = None, *, shared: bool = True
) -> list[str]:
    """Each row's unit of a column, from one of the columns `extras` or else from the header."""
    header, source = sheet.units[column], column_of(sheet, column, time, extras, shared=shared)
    if source is None:
        return [header] * len(sheet)
    cells = ["" if cell.lower() in GAPS else cell for cell in sheet.text(source)]
    if problems is not None and (other := [unit for unit in dict.fromkeys(cells) if units.conflict(unit, header)]):
        problems.append(f"{sheet.name}: the column {source} says {other[0]} and {column} says otherwise; give one unit")
    return [unit or header for unit in cells]


def mixture(sheet: Sheet, column: str, cells: pd.Series, groups: pd.Series, headers: list[str]) -> str:
    """What is wrong if the `cells` of one group give several units, or another than the `headers` of their numbers."""
    given = cells[cells != ""]
    first = given.groupby(groups).transform("first")
    spelt = {unit: units.spelling(unit) for unit in given.unique()}
    if len(other := given.index[given.map(spelt) != first.map(spelt)]):
        place = other[0]
        return (
            f"{sheet.where(place, column)}: {given[place]} follows {first[place]}, and units are not converted; "
            "give the numbers in one unit"
        )
    for unit in spelt:
        if clash := [each for each in headers if units.conflict(unit, sheet.units[each])]:
            return f"{sheet.name}: the column {column} says {unit} and {clash[0]} says otherwise; give one unit"
    return ""
