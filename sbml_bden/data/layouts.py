"""Which columns of a long or a wide table hold the values, and what they are values of."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from tidytable import Sheet, TableError, key, split_unit, units
from tidytable.deviations import Deviation, deviation
from tidytable.limits import censored_numbers, flags, limit_column
from tidytable.roles import Role, role_of

from . import columns
from .doses import is_dose
from .names import Meaning, Names

OBSERVABLE = ("observable", "observable id", "species", "variable", "name")
VALUE = ("value", "measurement", "mean", "concentration")

_REPLICATE_OF = re.compile(r"(.+?)[\s_.(]+rep(?:licate)?[\s_.]*\d+\)?", re.I)
_FURTHER_VALUE = re.compile(r"(?:(?:value|measurement|concentration)\.?(?:rep(?:licate)?)?|rep(?:licate)?)[.#-]?\d+")


class Layout(NamedTuple):
    meanings: list[Meaning]  # of the observables
    values: dict[str, Deviation | None]  # each column of values, with that of its sds
    observable: np.ndarray  # (rows, columns of values): among `meanings`, or -1
    numbers: np.ndarray  # (rows, columns of values)
    spare: list[str]
    sides: np.ndarray  # as `numbers`: -1 where a value is censored from below, 1 from above, and else 0


def is_long(sheet: Sheet, label: str) -> bool:
    return label == sheet.find("observable") or bool(_value_columns(sheet))


def long(sheet: Sheet, label: str, keys: list[str], names: Names, problems: list[str]) -> Layout:
    values = _value_columns(sheet)
    if not values:
        raise TableError(f"{sheet.name} has the column {label}, so it needs one called value too")
    said = {units.spelling(sheet.units[column]): sheet.units[column] for column in values if sheet.units[column]}
    if len(said) > 1 and not all(map(units.is_unit, said.values())):
        problems.append(f"{sheet.name}: the columns {' and '.join(values)} have different units; use one")
    rest = [column for column in sheet.cells if column not in (*keys, label, *values)]
    stated = [deviation(sheet, column, lambda word: key(word) in VALUE) for column in rest]
    sds = [
        each
        for each in stated
        if each and key(each.of) in ("", *VALUE) and not (each.relative and each.column in names.ids)
    ]
    numbers, sides = map(np.column_stack, zip(*(censored_numbers(sheet, e, problems) for e in values), strict=True))
    used = np.asarray((~np.isnan(numbers) | (sides != 0)).any(axis=1))
    for each in filter(None, map(limit_column, rest)):  # a flagged value may be blank
        used |= each.is_flag and flags(sheet, each, []) != 0
    words = columns.labels(sheet, label, used, problems)
    first: dict[str, int] = {}
    for place in np.flatnonzero(used).tolist():
        first.setdefault(words[place], place)
    found = _resolve(
        {word: (sheet.where(place, label), word, "") for word, place in first.items() if word}, names, problems
    )
    position = {word: place for place, word in enumerate(found)}
    index = np.broadcast_to(np.array([[position.get(word, -1)] for word in words]), numbers.shape)
    spare = [column for column in rest if column not in (each.column for each in sds)]
    return Layout(
        list(found.values()), dict.fromkeys(values, _only(sheet, sds, problems)), index, numbers, spare, sides
    )


def wide(sheet: Sheet, keys: list[str], rows: pd.DataFrame, names: Names, problems: list[str]) -> Layout:
    """`rows` are the table's `extras.keys`."""
    words: dict[str, str] = {}
    sds: list[Deviation] = []
    spare = [""] * ("" in sheet.cells)
    for column in (each for each in sheet.columns if each not in keys):
        meaning = names.resolve(column)
        whole = meaning is not None and not meaning.unit
        stated = None if column in names.ids else deviation(sheet, column, names.resolve)
        if meaning is None and (limit_column(column) or role_of(column) is Role.UNIT and sheet.is_text(column)):
            spare.append(column)
        elif stated and (not whole or not (stated.of or stated.relative)) and not _is_prose(sheet, stated, names):
            sds.append(stated)
        elif not whole and (match := _REPLICATE_OF.fullmatch(column) or _REPLICATE_OF.fullmatch(split_unit(column)[0])):
            words[column] = match[1]
        elif meaning is None and columns.is_extra(sheet, column):
            spare.append(column)
        else:
            words[column] = column
    described = {meaning.id for each in sds if (meaning := names.resolve(each.of))}
    doses = [column for column in words if is_dose(sheet, column, rows, names, described)]
    if len(doses) < len(words):
        spare += doses
        words = {column: word for column, word in words.items() if column not in doses}
    places = {column: (sheet.name, word, _own_unit(sheet, column, word)) for column, word in words.items()}
    found = _resolve(places, names, problems)

    owners: dict[Meaning | None, list[Deviation]] = {}
    for each in sds:
        meaning = names.resolve(each.of) if each.of else None
        owner = meaning._replace(unit="") if meaning else None
        if each.of and owner not in [other._replace(unit="") for other in found.values()]:
            problems.append(
                f"{sheet.name}: the column {each.column} looks like the sd of {each.of}, which has no column"
            )
        else:
            owners.setdefault(owner, []).append(each)
    sd_of = {owner: _only(sheet, group, problems) for owner, group in owners.items()}
    values = {column: sd_of.get(meaning._replace(unit=""), sd_of.get(None)) for column, meaning in found.items()}
    read = {column: censored_numbers(sheet, column, problems) for column in words}
    numbers, sides = (np.reshape([read[e][part] for e in found], (len(found), len(sheet))).T for part in (0, 1))
    return Layout(
        list(found.values()), values, np.broadcast_to(np.arange(len(found)), numbers.shape), numbers, spare, sides
    )


def _value_columns(sheet: Sheet) -> list[str]:
    """`value 2` and `rep2` are replicates of `value`, but not of a mean."""
    first = columns.role(sheet, VALUE)
    further = [column for column in sheet.columns if _FURTHER_VALUE.fullmatch(key(split_unit(column)[0]))]
    if first and further and first == sheet.find("mean"):
        raise TableError(
            f"{sheet.name} has both {first} and the replicates {', '.join(further)}; keep one or the other"
        )
    return [first, *further] if first else further


def _is_prose(sheet: Sheet, stated: Deviation, names: Names) -> bool:
    """As `error notes` is."""
    return bool(stated.of) and not names.resolve(stated.of) and sheet.is_text(stated.column)


def _own_unit(sheet: Sheet, column: str, word: str) -> str:
    """The unit that a row of units, or the end of `A rep1 (nM)`, adds to the word."""
    unit = sheet.units[column]
    return "" if unit == split_unit(word)[1] or re.match("rep", unit, re.I) else unit


def _only(sheet: Sheet, sds: list[Deviation], problems: list[str]) -> Deviation | None:
    if len(sds) > 1:
        both = " and ".join(each.column for each in sds)
        problems.append(f"{sheet.name}: the columns {both} each give the sd; keep the one that is of the values")
    return sds[0] if sds else None


def _resolve(labels: dict[str, tuple[str, str, str]], names: Names, problems: list[str]) -> dict[str, Meaning]:
    """From each label's place, word and further unit.

    Brackets are taken for a unit, so `A (WT)` and `A (KO)` must not pass as replicates of A.
    """
    found: dict[str, Meaning] = {}
    first: dict[str, tuple[str, str]] = {}
    for label, (place, word, unit) in labels.items():
        meaning = names.resolve(word)
        if meaning is None:
            problems.append(f"{place}: {names.unknown(word)}; use an id, or define it among the observables")
            continue
        found[label] = meaning = meaning._replace(unit=unit or meaning.unit)
        other, unit = first.setdefault(meaning.id, (label, meaning.unit))
        if units.spelling(unit) != units.spelling(meaning.unit) and not units.conflict(unit, meaning.unit):
            problems.append(f"{place}: {other} and {label} are both {meaning.id}; use one unit, or a condition column")
    return found
