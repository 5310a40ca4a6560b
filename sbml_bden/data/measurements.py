"""A long or wide table of measurements, as one entry a value."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from tidytable import Sheet, TableError, key

from . import columns
from .names import Meaning, Names

MAX_MEASUREMENTS = 100_000
ROUNDING = 1e-14

OBSERVABLE = ("observable", "observable id", "species", "variable", "name")
VALUE = ("value", "measurement", "mean", "concentration")
SD = ("sd", "std", "stdev", "std dev", "standard deviation", "sigma", "sem", "se", "stderr", "error")

_SD = "|".join(SD)
_SD_OF = re.compile(rf"(.+?)[\s_.]*[\s_.(\[](?:{_SD})[)\]]?(?: ?\(.*\))?|(?:{_SD})(?:[\s_.]+(.+)| ?\((.+)\))", re.I)
_REPLICATE_OF = re.compile(r"(.+?)[\s_.(]+rep(?:licate)?[\s_.]*\d+\)?", re.I)


@dataclass(frozen=True)
class Entries:
    """All but `meanings` are (measurements,), in the table's order."""

    meanings: list[Meaning]  # of the observables, without units
    observable: np.ndarray  # index into `meanings`
    condition: list[str]  # "" if the table has none
    time: np.ndarray
    value: np.ndarray
    sd: np.ndarray
    time_unit: str


def read_measurements(sheet: Sheet, names: Names, problems: list[str], *, positive: bool) -> Entries:
    """`positive` refuses values that have no logarithm."""
    time_column = columns.time_column(sheet, names.ids)
    condition = columns.role(sheet, columns.CONDITION, names.ids)
    keys = [each for each in (time_column, condition, columns.role(sheet, columns.REPLICATE, names.ids)) if each]
    label = columns.role(sheet, OBSERVABLE, names.ids)
    if label and (label == sheet.find("observable") or columns.role(sheet, VALUE)):
        meanings, index, value, sd, spare = _long(sheet, label, keys, names, problems)
        keys.append(label)
    else:
        meanings, index, value, sd, spare = _wide(sheet, keys, names, problems)
    _check_spare(sheet, spare, keys, problems)

    given = ~np.isnan(value)
    if given.sum() > MAX_MEASUREMENTS:
        raise TableError(f"{sheet.name} has {given.sum():,} measurements; the limit is {MAX_MEASUREMENTS:,}")
    used = np.asarray(given.any(axis=1))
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
    kept = list(dict.fromkeys(meanings[each] for each in index[given].tolist() if each >= 0))
    position = {meaning: place for place, meaning in enumerate(kept)}
    observable = np.array([*(position.get(meaning, -1) for meaning in meanings), -1])[index[given]]
    condition_of = [conditions[place] for place in row.tolist()]
    return Entries(kept, observable, condition_of, time[row], value[given], sd[given], sheet.units[time_column])


# The observables; then, each (rows, values a row), the index among them or -1, the value and the sd; unused columns.
_Layout = tuple[list[Meaning], np.ndarray, np.ndarray, np.ndarray, list[str]]


def _long(sheet: Sheet, label: str, keys: list[str], names: Names, problems: list[str]) -> _Layout:
    value_column, sd_column = columns.role(sheet, VALUE), columns.role(sheet, SD)
    if value_column is None:
        raise TableError(f"{sheet.name} has the column {label}, so it needs one called value too")
    value = sheet.numbers(value_column, problems=problems)
    sd = sheet.numbers(sd_column, problems=problems) if sd_column else np.full(len(sheet), np.nan)
    words = columns.labels(sheet, label, ~np.isnan(value), problems)
    first: dict[str, int] = {}
    for place in np.flatnonzero(~np.isnan(value)).tolist():
        first.setdefault(words[place], place)
    found = _resolve({word: sheet.where(place, label) for word, place in first.items() if word}, names, problems)
    position = {word: place for place, word in enumerate(found)}
    index = np.array([position.get(word, -1) for word in words])
    spare = [column for column in sheet.columns if column not in (*keys, label, value_column, sd_column)]
    return list(found.values()), index[:, None], value[:, None], sd[:, None], spare


def _wide(sheet: Sheet, keys: list[str], names: Names, problems: list[str]) -> _Layout:
    common_sd = columns.role(sheet, SD, names.ids)
    common_sd = None if common_sd in names.ids else common_sd
    words: dict[str, str] = {}
    sd_words: dict[str, str] = {}
    spare = []
    for column in sheet.columns:
        if column in (*keys, common_sd):
            continue
        meaning = names.resolve(column)
        whole = meaning is not None and not meaning.unit
        if not whole and (match := _SD_OF.fullmatch(column)):
            sd_words[column] = match[match.lastindex or 0]
        elif not whole and (match := _REPLICATE_OF.fullmatch(column)):
            words[column] = match[1]
        elif meaning is None and columns.is_remark(sheet, column):
            spare.append(column)
        else:
            words[column] = column
    found = _resolve(dict.fromkeys(words.values(), sheet.name), names, problems)
    sds = {}
    for column, word in sd_words.items():
        meaning = names.resolve(word)
        if meaning is None or meaning._replace(unit="") not in found.values():
            problems.append(f"{sheet.name}: the column {column} looks like the sd of {word}, which has no column")
        else:
            sds[meaning._replace(unit="")] = sheet.numbers(column, problems=problems)
    default = sheet.numbers(common_sd, problems=problems) if common_sd else np.full(len(sheet), np.nan)
    values = {column: sheet.numbers(column, problems=problems) for column in words}
    meanings = {column: found[word] for column, word in words.items() if word in found}
    shape = (len(meanings), len(sheet))
    value = np.reshape([values[column] for column in meanings], shape).T
    sd = np.reshape([sds.get(meaning, default) for meaning in meanings.values()], shape).T
    return list(meanings.values()), np.broadcast_to(np.arange(len(meanings)), value.shape), value, sd, spare


def _resolve(places: dict[str, str], names: Names, problems: list[str]) -> dict[str, Meaning]:
    """Brackets are taken for a unit, so `A (WT)` and `A (KO)` must not pass as replicates of A."""
    found: dict[str, Meaning] = {}
    units: dict[str, tuple[str, str]] = {}
    for word, place in places.items():
        meaning = names.resolve(word)
        if meaning is None:
            problems.append(f"{place}: {names.unknown(word)}; use an id, or define it among the observables")
            continue
        other, unit = units.setdefault(meaning.id, (word, meaning.unit))
        if unit != meaning.unit:
            problems.append(f"{place}: {other} and {word} are both {meaning.id}; use one unit, or a condition column")
        if re.match(r"log|ln\b", meaning.unit, re.I):
            problems.append(f"{place}: {word} holds logarithms; give the values themselves, with log-normal noise")
        found[word] = meaning._replace(unit="")
    return found


def _check_spare(sheet: Sheet, spare: list[str], keys: list[str], problems: list[str]) -> None:
    """A column is ignored only if that cannot pool different experiments as replicates, or lose the sd."""
    for column in spare:
        words = sheet.text(column)
        rows = list(zip(*map(sheet.text, keys), strict=True))
        filled = [pair for pair in zip(rows, words, strict=True) if pair[1]]
        splits = len(set(filled)) > len({row for row, _ in filled})
        close = get_close_matches(key(column), ["condition", "stdev", "standarddeviation"], n=1, cutoff=0.8)
        if close and filled:
            wanted = "condition" if close == ["condition"] else "sd"
            problems.append(f"{sheet.name}: the column {column} is not known; rename it {wanted}, or delete it")
        elif splits and 2 * len(set(words)) <= len(words):
            problems.append(
                f"{sheet.name}: some rows differ only in the column {column}; rename it condition or replicate"
            )
