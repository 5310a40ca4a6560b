"""The columns that measurements, conditions and inputs have in common."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from tidytable import Sheet, TableError, extras, unit_columns
from tidytable.roles import Role, role_of

from .units import Cells, Converter, converted

TIME = ("time", "t", "times", "time point")
CONDITION: tuple[str, ...] = (
    "condition",
    "condition id",
    "simulation condition id",
    "condition name",
    "experiment",
    "treatment",
)
CONDITION += ("experiment id",)
REST = ("preequilibration condition id", "preequilibration condition", "preequilibration", "pre-equilibration", "rest")
REPLICATE = ("replicate", "replicate id", "rep", "repeat")


def role(sheet: Sheet, spellings: Sequence[str], ids: Collection[str] = ()) -> str | None:
    """The column with a role. A model's own `T` or `Rep` takes none, but the role's first spelling always does."""
    for place, spelling in enumerate(spellings):
        column = sheet.find(spelling)
        if column and (place == 0 or column not in ids):
            return column
    return None


def time_column(sheet: Sheet, ids: Collection[str]) -> str:
    if column := role(sheet, TIME, ids):
        return column
    raise TableError(f"{sheet.name} has no column called time; it has {', '.join(sheet.columns[:12])}")


def times(sheet: Sheet, column: str, used: np.ndarray, problems: list[str], *, infinite: bool) -> np.ndarray:
    """(rows,). Each row in the mask `used` needs a time."""
    unread: list[str] = []
    time = sheet.numbers(column, infinite=infinite, problems=unread)
    problems += unread
    reported = {problem.partition(f"column {column}:")[0] for problem in unread}
    for place in np.flatnonzero(np.isnan(time) & used).tolist():
        if f"{sheet.where(place)}, " not in reported:
            problems.append(f"{sheet.where(place, column)}: the time is missing; fill it in, or delete the row")
    return time


def in_model_time(
    sheet: Sheet, column: str, time: np.ndarray, spare: list[str], converter: Converter, problems: list[str]
) -> np.ndarray:
    """(rows,) the `time` of a column, converted. One of the `spare` columns may give its unit."""
    given, factors = np.isfinite(time), np.ones(len(time))
    units = np.array(unit_columns.units_of(sheet, column, column, spare, problems))
    factors[given] = converter.time(Cells(sheet, np.flatnonzero(given), units[given].tolist()))
    return converted(time, factors)


def rests(sheet: Sheet, column: str | None) -> list[str]:
    """The cells of a pre-equilibration column, if there is one."""
    return extras.cells_of(sheet, column).tolist() if column else [""] * len(sheet)


def unread(sheet: Sheet, spare: list[str], time: str, values: Sequence[str], doses: Sequence[str] = ()) -> list[str]:
    """The `spare` columns but those that give the unit of a column that is read."""
    read = {unit_columns.column_of(sheet, column, time, spare) for column in (time, *values)}
    read |= {unit_columns.column_of(sheet, column, time, spare, shared=False) for column in doses}
    return [column for column in spare if column not in read]


def labels(sheet: Sheet, column: str, used: np.ndarray, problems: list[str]) -> list[str]:
    """A column of names, which each row in the mask `used` needs."""
    words = sheet.text(column)
    blank = (place for place, word in enumerate(words) if not word and used[place])
    problems += [f"{sheet.where(place, column)}: the name is missing; give it on every row" for place in blank]
    return words


def keys(sheet: Sheet, time: str, condition: str | None, replicate: str | None) -> pd.DataFrame:
    """The `extras.keys` that these columns give."""
    labels = (sheet.text(column) if column else "" for column in (condition, replicate))
    return extras.keys(sheet, sheet.numbers(time, infinite=True, problems=[]), *labels)


def is_extra(sheet: Sheet, column: str) -> bool:
    """Whether a column that names nothing in the model is for `extras` to judge, rather than a misspelt id."""
    is_marker = role_of(column, whole=True) in (Role.REST, Role.CENSORING, Role.EXCLUSION, Role.UNIT)
    counts = column not in ("N", "NO") and extras.is_bookkeeping(sheet, column)  # these two may well be species
    return is_marker or sheet.is_text(column) or counts
