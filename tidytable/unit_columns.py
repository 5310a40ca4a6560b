"""Columns that give another column's unit, row by row."""

import re

import pandas as pd

from . import units
from .header import key
from .roles import Role, role_of
from .sheet import Sheet


def owner(sheet: Sheet, column: str, time: str) -> str:
    """Whose unit a column gives: `A` for `A unit`. A bare `unit` is the time's if it holds times, and else no one's."""
    name = key(re.sub(r"(?i)units?( of\b)?|uom|[()\[\].-]", "", column)) if role_of(column) is Role.UNIT else ""
    if name in ("time", "t") or (not name and all(map(units.is_time, filter(None, set(sheet.text(column)))))):
        return time
    return next((each for each in sheet.columns if key(units.split_unit(each)[0]) == name), "")


def units_of(sheet: Sheet, column: str, time: str, extras: list[str]) -> list[str]:
    """Each row's unit of a column, from one of the columns `extras` or else from the header."""
    for each in (each for each in extras if role_of(each) is Role.UNIT):
        if owner(sheet, each, time) in ((column,) if column == time else (column, "")):
            return [unit or sheet.units[column] for unit in sheet.text(each)]
    return [sheet.units[column]] * len(sheet)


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
