"""Columns of standard deviations: whose they are, and whether they are relative."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .sheet import Sheet
from .units import split_unit

_ABSOLUTE = "sd|std|stdev|std dev|st dev|standard deviation|sigma|sem|se|stderr|std err|standard error|error"
_ABSOLUTE += "|noise parameters"  # as PEtab has it
_RELATIVE = f"rel(?:ative)? (?:{_ABSOLUTE})|(?:{_ABSOLUTE}) rel(?:ative)?|cv|rsd|coefficient of variation"
_KIND = f"(?:(?P<relative>{_RELATIVE})|{_ABSOLUTE})".replace(" ", r"[\s_.]*")
_BARE, _AFTER, _BEFORE = (
    re.compile(pattern, re.I)
    for pattern in (_KIND, rf"(?P<of>.+?)[\s_.]*[\s_.(\[]{_KIND} ?[)\]]?", rf"{_KIND}[\s_.]+(?:of )?(?P<of>.+)")
)
_PERCENT = re.compile(
    r"\s*[(\[] ?(in |rel\w*\.?,? )?(%|percent)[^()\[\]]*[)\]]|[\s/,]*( in )?%|[\s_.]*(percent|pct)[\s_.]*", re.I
)


class Deviation(NamedTuple):
    column: str
    of: str  # what the header names beside the sd; "" if nothing
    relative: bool  # by its name, as a CV is
    percent: bool
    unit: str


def deviation(sheet: Sheet, column: str, is_name: Callable[[str], object]) -> Deviation | None:
    """What a header such as `sd`, `A_sd`, `sd(A)`, `SD (%)` or `A %CV` says. `is_name` tells `sd(A)` from `sd (nM)`."""
    text, percents = _PERCENT.subn(" ", column)
    name, unit = split_unit(text.strip())
    if match := _BARE.fullmatch(name):
        of, unit = (unit, "") if unit and is_name(unit) else ("", unit)
    elif match := _AFTER.fullmatch(text.strip()):
        of, unit = match["of"], ""
    elif match := _AFTER.fullmatch(name) or _BEFORE.fullmatch(name):
        of = match["of"]
    elif (match := _BARE.fullmatch(split_unit(name)[0])) and unit:
        of = split_unit(name)[1]
    else:
        return None
    if sheet.units[column] != split_unit(column)[1]:  # from a row of units
        unit = sheet.units[column]
    relative = bool(match["relative"] or re.match(r"rel|fraction|cv", unit, re.I))
    return Deviation(column, of, relative, bool(percents) or unit == "%", unit)


def shares(sheet: Sheet, stated: Deviation, problems: list[str]) -> np.ndarray:
    """The column as fractions, (rows,): 0.05 for `5%`, and for 5 under `CV (%)`."""
    values = sheet.numbers(stated.column, percent=True, problems=problems)
    signed = sheet.percents(stated.column)
    if not stated.percent and stated.relative and (values[~signed] > 1).any():
        problems.append(f"{sheet.name}: the column {stated.column} has values above 1; for percentages, add (%) to it")
    return np.where(stated.percent & ~signed, values / 100, values)
