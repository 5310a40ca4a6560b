"""A long or wide table of measurements, as one entry a value."""

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from tidytable import Sheet, TableError, extras, key, titles, units
from tidytable.unit_columns import owner, units_of

from . import columns, layouts
from .doses import Dose, setting
from .names import Meaning, Names
from .sds import read_sds

MAX_MEASUREMENTS = 100_000
ROUNDING = 1e-14


@dataclass(frozen=True)
class Entries:
    """The arrays and `condition` are (measurements,), in the table's order."""

    meanings: list[Meaning]  # of the observables, without units
    observable: np.ndarray  # index into `meanings`
    condition: list[str]  # "" if the table has none
    time: np.ndarray
    value: np.ndarray
    sd: np.ndarray
    time_unit: str
    doses: list[Dose]


def read_measurements(sheet: Sheet, names: Names, problems: list[str], *, positive: bool) -> Entries:
    """`positive` refuses values that have no logarithm."""
    time_column = columns.time_column(sheet, names.ids)
    sheet = titles.without_titles(sheet, time_column)
    condition = columns.role(sheet, columns.CONDITION, names.ids)
    replicate = columns.role(sheet, columns.REPLICATE, names.ids)
    keys = [each for each in (time_column, condition, replicate) if each]
    rows = columns.keys(sheet, time_column, condition, replicate)
    label = columns.role(sheet, layouts.OBSERVABLE, names.ids)
    if label and layouts.is_long(sheet, label):
        layout = layouts.long(sheet, label, keys, names, problems)
        rows["observable"] = sheet.text(label)
    else:
        layout = layouts.wide(sheet, keys, rows, names, problems)
    value, index = layout.numbers, layout.observable
    given = ~np.isnan(value)
    if given.sum() > MAX_MEASUREMENTS:
        raise TableError(f"{sheet.name} has {given.sum():,} measurements; the limit is {MAX_MEASUREMENTS:,}")
    used = np.asarray(given.any(axis=1))
    sd = _sds(sheet, layout, time_column, problems, logged=positive)
    doses = {column: meaning for column in layout.spare if (meaning := setting(sheet, column, names))}
    spare = [column for column in layout.spare if column not in doses]
    problems += _misspelt(sheet, spare) or extras.check(sheet, spare, rows[used], time_column, list(layout.values))
    problems += titles.check(sheet, rows[used])

    time = columns.times(sheet, time_column, used, problems, infinite=True)
    conditions = columns.labels(sheet, condition, used, problems) if condition else [""] * len(sheet)
    # The sd of equal replicates often comes out as a rounding error instead of 0.
    nothing = ROUNDING * (1.0 if positive else np.abs(value))
    checks = {
        "the time is negative; count it from the start of the simulation": used & (time < 0),
        "an sd must be above 0; leave it blank to have it estimated": (given & (sd <= nothing)).any(axis=1),
        "log-normal noise needs values above 0; leave this one blank": positive & (value <= 0).any(axis=1),
    }
    for message, bad in checks.items():
        problems += [f"{sheet.where(place)}: {message}" for place in np.flatnonzero(bad).tolist()]
    if not used.any() and not problems:
        problems.append(f"{sheet.name} has no measured value")

    row = np.nonzero(given)[0]
    meanings = [meaning._replace(unit="") for meaning in layout.meanings]
    kept = list(dict.fromkeys(meanings[each] for each in index[given].tolist() if each >= 0))
    position = {meaning: place for place, meaning in enumerate(kept)}
    observable = np.array([*(position.get(meaning, -1) for meaning in meanings), -1])[index[given]]
    return Entries(
        kept,
        observable,
        [conditions[place] for place in row.tolist()],
        time[row],
        value[given],
        sd[given],
        max(units_of(sheet, time_column, time_column, spare)),
        [
            Dose(f"{sheet.name}: the column {column}", meaning, sheet.numbers(column, problems=problems)[row])
            for column, meaning in doses.items()
        ],
    )


def _sds(sheet: Sheet, layout: layouts.Layout, time: str, problems: list[str], *, logged: bool) -> np.ndarray:
    """(rows, columns of values). What an sd means depends on its value's unit, so that is checked here too."""
    sd = np.full(layout.numbers.shape, np.nan)
    for place, (column, stated) in enumerate(layout.values.items()):
        own = [layout.meanings[each].unit if each >= 0 else "" for each in layout.observable[:, place].tolist()]
        pairs = list(zip(own, units_of(sheet, column, time, layout.spare), strict=True))
        for first, second in dict.fromkeys(pairs):
            if units.is_logarithm(f"{first} {second}"):
                problems.append(
                    f"{sheet.name}: {column} holds logarithms; give the values themselves, with log-normal noise"
                )
            elif units.conflict(first, second):
                problems.append(f"{sheet.name}: {column} is said to be in {first} and in {second}; give one unit")
        if stated:
            unit = [first or second for first, second in pairs]
            for each in (each for each in layout.spare if owner(sheet, each, time) == stated.column):
                if any(own and own != other for own, other in zip(sheet.text(each), unit, strict=True)):
                    problems.append(f"{sheet.name}: the column {each} is not read; put the unit in the sd's header")
            sd[:, place] = read_sds(sheet, stated, column, layout.numbers[:, place], unit, problems, logged=logged)
    return sd


def _misspelt(sheet: Sheet, spare: list[str]) -> list[str]:
    wanted = {"condition": "condition", "stdev": "sd", "standarddeviation": "sd"}
    return [
        f"{sheet.name}: the column {column} is not known; rename it {wanted[close[0]]}, or delete it"
        for column in spare
        if (close := get_close_matches(key(column), wanted, n=1, cutoff=0.85)) and any(sheet.text(column))
    ]
