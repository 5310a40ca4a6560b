"""A long or wide table of measurements, as one entry a value."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from tidytable import Sheet, TableError, extras, key, split_unit, titles, units
from tidytable.unit_columns import owner, units_of

from . import columns, layouts
from .censored import with_limits
from .conditions import Plans
from .doses import Dose, read_dose, setting
from .groups import BATCH, SUBJECT, group_columns, group_labels
from .names import Meaning, Names
from .sds import read_sds
from .units import Cells, Converter, converted

MAX_MEASUREMENTS = 100_000
ROUNDING = 1e-14


@dataclass(frozen=True)
class Entries:
    """The arrays and the lists of words are (measurements,), in the table's order."""

    source: str  # the table's name
    meanings: list[Meaning]  # of the observables, without units
    observable: np.ndarray  # index into `meanings`
    condition: list[str]  # "" if the table has none
    rest: list[str]  # the cells of a pre-equilibration column, likewise
    series: np.ndarray  # one number for each observable and replicate
    time: np.ndarray
    value: np.ndarray
    sd: np.ndarray
    doses: list[Dose]
    censored: np.ndarray  # as in `Measurements`
    batch: list[str]  # "" if the table has none
    subject: list[str]


def read_measurements(
    sheet: Sheet, names: Names, plans: Plans, converter: Converter, problems: list[str], *, positive: bool
) -> Entries:
    """In the model's units. `positive` refuses values that have no logarithm."""
    time_column = columns.time_column(sheet, names.ids)
    sheet = titles.without_titles(sheet, time_column)
    condition, replicate, rest = (
        columns.role(sheet, each, names.ids) for each in (columns.CONDITION, columns.REPLICATE, columns.REST)
    )
    borrowed = _borrowed(sheet, names, plans, problems)
    rows = columns.keys(sheet, time_column, condition, replicate)
    batches, subjects = (group_columns(sheet, each, names.ids, rows["condition"].tolist()) for each in (BATCH, SUBJECT))
    keys = [each for each in (time_column, condition, replicate, rest, *borrowed, *batches, *subjects) if each]
    for column in (*batches, *subjects):
        rows["replicate"] += ["|" + each for each in sheet.text(column)]
    label = columns.role(sheet, layouts.OBSERVABLE, names.ids)
    if label and layouts.is_long(sheet, label):
        layout = layouts.long(sheet, label, keys, names, problems)
        rows["observable"] = sheet.text(label)
    else:
        layout = layouts.wide(sheet, keys, rows, names, problems)
    unit = _units(sheet, layout, names, time_column, problems)
    layout = with_limits(sheet, layout, unit, names, problems)
    value, index = layout.numbers, layout.observable
    given = ~np.isnan(value)
    if given.sum() > MAX_MEASUREMENTS:
        raise TableError(f"{sheet.name} has {given.sum():,} measurements; the limit is {MAX_MEASUREMENTS:,}")
    used, row = np.asarray(given.any(axis=1)), np.nonzero(given)[0]
    sd = _sds(sheet, layout, unit, time_column, converter, problems, logged=positive)
    time = columns.times(sheet, time_column, used, problems, infinite=True)
    time = columns.in_model_time(sheet, time_column, np.where(used, time, np.nan), layout.spare, converter, problems)
    conditions = columns.labels(sheet, condition, used, problems) if condition else [""] * len(sheet)

    dosed = borrowed | {
        each: (meaning.id, meaning) for each in layout.spare if (meaning := setting(sheet, each, names))
    }
    doses = []
    for column, (word, meaning) in dosed.items():
        own = units_of(sheet, column, time_column, layout.spare, problems, shared=False)
        doses.append(read_dose(sheet, column, word, meaning, own, row, converter, problems))
    if twice := [word for word, count in Counter(dose.key for dose in doses).items() if count > 1]:
        problems.append(f"{sheet.name}: two columns set {twice[0]}; keep one")
    spare = columns.unread(sheet, layout.spare, time_column, list(layout.values), list(dosed))
    spare = [column for column in spare if column not in dosed]
    apart = [conditions, *(sheet.text(column) for column in filter(None, (rest, *dosed)))]
    rows = rows.assign(time=time, condition=["|".join(each) for each in zip(*apart, strict=True)])
    problems += _misspelt(sheet, spare) or extras.check(sheet, spare, rows[used], time_column, list(layout.values))
    problems += titles.check(sheet, rows[used])

    sd[(layout.sides != 0) & (sd == 0)] = np.nan  # that of replicates which are all at the limit
    # The sd of equal replicates often comes out as a rounding error instead of 0.
    nothing = ROUNDING * (1.0 if positive else np.abs(value))
    checks = {
        "a sample needs a finite time, or inf for a steady state": used & (time == -np.inf),
        "an sd must be above 0; leave it blank to have it estimated": (given & (sd <= nothing)).any(axis=1),
        "log-normal noise needs values above 0; leave this one blank": positive & (value <= 0).any(axis=1),
    }
    for message, bad in checks.items():
        problems += [f"{sheet.where(place)}: {message}" for place in np.flatnonzero(bad).tolist()]
    if not (given & (layout.sides == 0)).any() and not problems:
        problems.append(f"{sheet.name} has no measured value")

    meanings, observable, factors = _observables(sheet, layout.meanings, index[given], row, unit[given], converter)
    series = np.column_stack([pd.factorize(rows["replicate"])[0][row], np.nonzero(given)[1], observable])
    return Entries(
        sheet.name,
        meanings,
        observable,
        [conditions[place] for place in row.tolist()],
        np.array(columns.rests(sheet, rest), object)[row].tolist(),
        np.unique(series, axis=0, return_inverse=True)[1].ravel(),
        time[row],
        converted(value[given], factors),
        sd[given] if positive else converted(sd[given], factors),
        doses,
        layout.sides[given],
        group_labels(sheet, batches, row, observable, problems),
        group_labels(sheet, subjects, row, None, problems),
    )


def _borrowed(sheet: Sheet, names: Names, plans: Plans, problems: list[str]) -> dict[str, tuple[str, Meaning]]:
    """The columns that formulas in the table of conditions name, each with that word and what it is a dose of."""
    found = {}
    for word, (meaning, where) in plans.borrowed.items():
        if column := sheet.find(word):
            found[column] = word, meaning
        else:
            problems.append(f"{where}: {names.unknown(word)}, nor a column of {sheet.name}; give a number or a formula")
    return found


def _observables(
    sheet: Sheet, labelled: list[Meaning], index: np.ndarray, row: np.ndarray, unit: np.ndarray, converter: Converter
) -> tuple[list[Meaning], np.ndarray, np.ndarray]:
    """The distinct meanings; and each measurement's index among them, and its factor to the model's unit."""
    plain = [meaning._replace(unit="") for meaning in labelled]
    position: dict[Meaning, int] = {}
    observable, factors = np.full(len(index), -1), np.ones(len(index))
    for meaning in dict.fromkeys(plain[each] for each in index.tolist() if each >= 0):
        rows = np.isin(index, [place for place, each in enumerate(plain) if each == meaning])
        meaning, factors[rows] = converter.values(Cells(sheet, row[rows], unit[rows].tolist()), meaning, measured=True)
        observable[rows] = position.setdefault(meaning, len(position))
    return list(position), observable, factors


def _units(sheet: Sheet, layout: layouts.Layout, names: Names, time: str, problems: list[str]) -> np.ndarray:
    """(rows, columns of values), from the observable's label, the header or a column of units."""
    unit = np.full(layout.numbers.shape, "", object)
    for place, column in enumerate(layout.values):
        own = [layout.meanings[each].unit if each >= 0 else "" for each in layout.observable[:, place].tolist()]
        pairs = list(zip(own, units_of(sheet, column, time, layout.spare, problems), strict=True))
        for first, second in dict.fromkeys(pairs):
            if units.conflict(first, second):
                problems.append(f"{sheet.name}: {column} is said to be in {first} and in {second}; give one unit")
        unit[:, place] = [max(pair, key=_telling) for pair in pairs]
        if (meaning := names.resolve(column)) and not meaning.unit and split_unit(column)[1]:
            unit[unit[:, place] == split_unit(column)[1], place] = (
                ""  # the brackets are part of a name, as in Ca (free)
            )
    return unit


def _telling(unit: str) -> tuple[bool, ...]:
    return units.is_logarithm(unit), units.is_unit(unit), bool(unit)


def _sds(
    sheet: Sheet,
    layout: layouts.Layout,
    unit: np.ndarray,
    time: str,
    converter: Converter,
    problems: list[str],
    *,
    logged: bool,
) -> np.ndarray:
    """(rows, columns of values), each in its value's `unit`."""
    sd = np.full(layout.numbers.shape, np.nan)
    for place, (column, stated) in enumerate(layout.values.items()):
        if stated:
            given, value = unit[:, place].tolist(), layout.numbers[:, place]
            for each in (each for each in layout.spare if owner(sheet, each, time) == stated.column):
                if any(own and own != other for own, other in zip(sheet.text(each), given, strict=True)):
                    problems.append(f"{sheet.name}: the column {each} is not read; put the unit in the sd's header")
            sd[:, place] = read_sds(sheet, stated, column, value, given, problems, converter.remarks, logged=logged)
    return sd


def _misspelt(sheet: Sheet, spare: list[str]) -> list[str]:
    wanted = {"condition": "condition", "stdev": "sd", "standarddeviation": "sd"}
    return [
        f"{sheet.name}: the column {column} is not known; rename it {wanted[close[0]]}, or delete it"
        for column in spare
        if (close := get_close_matches(key(column), wanted, n=1, cutoff=0.85)) and any(sheet.text(column))
    ]
