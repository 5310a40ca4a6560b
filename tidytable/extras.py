"""Whether the columns that a reader has no use for can be left out without changing what the table means."""

import re
from collections.abc import Sequence

import pandas as pd

from . import unit_columns
from .numbers import GAPS, is_number, is_quantity
from .roles import Role, names_a_group, role_of
from .sheet import Sheet

HARMLESS = (Role.NOTE, Role.RECORD, Role.COUNTER, Role.SAMPLE, Role.REPLICATE)
KEYS = ["time", "condition", "replicate", "observable"]
KEEP = "if it changes nothing, delete the column"

_NO, _YES = "0|no|n|false|f|ok", "1|yes|y|true|t|ok|pass(ed)?|good"
# The cells that say nothing, and what to do about the others.
_REFUSED = {
    Role.REST: (
        "0|no|false",
        "asks for a treatment before the start, which is not read here; give it a time among the conditions, name a "
        "steady state in a column called preequilibration, or delete it",
    ),
    Role.CENSORING: (
        f"{_NO}|=",
        "marks censored values in a way that is not read; write measured ones as in <0.05, and delete it",
    ),
    Role.EXCLUSION: (_NO, "marks rows to leave out; delete those rows, and then the column"),
    Role.INCLUSION: (_YES, "marks rows to leave out; delete those rows, and then the column"),
    Role.NOISE: ("1|normal", "describes the noise in a way that is not read; state an sd instead, or delete it"),
    Role.CORRECTION: ("1|lin(ear)?|no|false", "scales or transforms the values; apply it to them, and delete it"),
}
_MARKERS = re.compile(r"[<>≤≥]=?( ?[a-z]+)?|bl?lo?q|bql|bdl|censored|excluded?|outlier|log ?(2|10)?|ln|fixed|free")


def keys(
    sheet: Sheet, time: object, condition: object = "", replicate: object = "", observable: object = ""
) -> pd.DataFrame:
    """What a reader knows of each row, indexed by its place. Rows that agree in all four are pooled."""
    return pd.DataFrame(dict(zip(KEYS, (time, condition, replicate, observable), strict=True)), range(len(sheet)))


def check(sheet: Sheet, columns: Sequence[str], rows: pd.DataFrame, time: str, values: Sequence[str]) -> list[str]:
    """The problems with leaving `columns` out of time courses.

    `rows` are the `keys` of the rows with a value. `time` and `values` are the columns that were read.
    """
    problems = []
    for column in columns if len(rows) else ():
        cells = cells_of(sheet, column).loc[rows.index]
        if unit_columns.holds_units(sheet, column):
            owner = unit_columns.owner(sheet, column, time)
            by = "condition" if owner in columns and owner else "observable"
            groups = rows[by] if owner != time else pd.Series("", rows.index)
            problems.append(unit_columns.mixture(sheet, column, cells, groups, [owner] if owner else list(values)))
        elif fault := marker(sheet, column, cells) or _difference(sheet, column, cells, rows):
            problems.append(fault)
    return list(filter(None, problems))


def check_list(sheet: Sheet, columns: Sequence[str]) -> list[str]:
    """The problems with leaving `columns` out of a table whose rows each define one thing."""
    problems = []
    for column in columns:
        cells = cells_of(sheet, column)
        if fault := marker(sheet, column, cells):
            problems.append(fault)
        elif role_of(column) not in (*HARMLESS, Role.UNIT, *_REFUSED) and (
            not sheet.is_text(column) or is_switch(cells) or role_of(column) is Role.GROUP
        ):
            problems += [f"{_name(sheet, column)} is not read; say it another way or, {KEEP}"] * bool(
                (cells != "").any()
            )
    return problems


def cells_of(sheet: Sheet, column: str) -> pd.Series:
    """As text, with "" for every kind of gap."""
    cells = pd.Series(sheet.text(column), dtype=object)
    return cells.mask(cells.str.lower().isin(GAPS), "")


def is_switch(cells: pd.Series) -> bool:
    words = set(cells.str.lower()) - {""}
    return bool(words) and words <= {"yes", "no", "y", "n", "true", "false", "on", "off", "x", "+", "*"}


def is_bookkeeping(sheet: Sheet, column: str) -> bool:
    """Whether a column's name is harmless, and any numbers in it count things rather than measure them."""
    role, cells = role_of(column), {cell for cell in sheet.text(column) if cell}
    if role is Role.NOTE:  # numbers alone may have slipped in from the column before
        return not cells or not all(map(is_number, cells))
    return role in HARMLESS and all(cell.isdigit() or not is_quantity(cell) for cell in cells)


def marker(sheet: Sheet, column: str, cells: pd.Series) -> str:
    """What is wrong if a column's name or its `cells` say that the values are not to be taken as they stand."""
    role, given = role_of(column), cells[cells != ""].drop_duplicates()
    if role in _REFUSED:
        silent, fault = _REFUSED[role]
        if places := [place for place, cell in given.items() if not re.fullmatch(silent, cell, re.I)]:
            return f"{sheet.where(places[0])}: the column {column} {fault}"
    elif role not in (*HARMLESS, Role.GROUP, Role.UNIT):
        for place, cell in given.items():
            if _MARKERS.fullmatch(cell.lower()):
                return f"{sheet.where(place, column)}: the marker {cell!r} is not read; act on it or, {KEEP}"
    return ""


def _difference(sheet: Sheet, column: str, cells: pd.Series, rows: pd.DataFrame) -> str:
    """What is wrong if a column holds further values, or groups that would be pooled."""
    role, given = role_of(column), cells[cells != ""]
    if role in _REFUSED or given.empty or _follows(cells, rows, "condition"):
        return ""
    if role in HARMLESS and not is_bookkeeping(sheet, column):
        role = None
    if role in (None, Role.TIME) and 2 * given.map(is_quantity).sum() > len(given):
        if role is Role.TIME and _follows(cells, rows, "time"):
            return ""
        return (
            f"{_name(sheet, column)} holds numbers that are not read; "
            f"rename it condition or replicate, move further values to rows of their own or, {KEEP}"
        )
    if role is not Role.NOTE and cells.iloc[0] and not ((cells == cells.shift()) & (cells != "")).any():
        cells = cells.mask(cells == "").ffill()  # merged cells show their label in the first row only
    if not _groups(role, cells, rows, complete=len(given) == len(cells)):
        return ""
    shown = ", ".join(repr(label[:20]) for label in cells.unique()[:3])
    return (
        f"{_name(sheet, column)} tells rows apart ({shown}) that would be pooled; "
        f"rename it condition or replicate or, {KEEP}"
    )


def _groups(role: Role | None, cells: pd.Series, rows: pd.DataFrame, *, complete: bool) -> bool:
    """Whether the labels mark different experiments. The more harmless the column's name, the more it takes."""
    if role is Role.GROUP:
        return not _follows(cells, rows, "condition")
    if role in (Role.RECORD, Role.REPLICATE) or _follows(cells, rows, "condition", "observable"):
        return False
    lasting = rows["time"].groupby(cells).nunique() > 1
    splits = not _follows(cells, rows, *rows.columns)
    if role is Role.NOTE:
        return complete and splits and lasting.all() and not rows.assign(note=cells).duplicated().any()
    if role is Role.COUNTER and cells.str.isdigit().all():
        return False
    if role is Role.SAMPLE:
        words = cells.str.findall(r"[^\W\d_]{2,}").str.join(" ")  # WT_1h beside KO_1h, but not A1 beside B1
        named = not _follows(words, rows, "time", "condition", "observable")
        return named or (lasting.any() and not _follows(cells, rows, "condition", "replicate", "observable"))
    if is_switch(cells) or any(map(names_a_group, cells.unique())):
        return complete or splits or bool(lasting[lasting.index != ""].any())
    if not complete:
        return splits and lasting.sum() > 1
    # Remarks may change as a course goes on, but two of them do not run side by side.
    spans = rows["time"].groupby(cells).agg(["min", "max"])[lasting].sort_values("min")
    return splits or bool((spans["min"] < spans["max"].shift()).any())


def _follows(cells: pd.Series, rows: pd.DataFrame, *known: str) -> bool:
    """Whether the cells say nothing that the `known` keys do not."""
    return bool((cells.groupby([rows[each] for each in known], dropna=False).nunique() <= 1).all())


def _name(sheet: Sheet, column: str) -> str:
    return f"{sheet.name}: the column {column}" if column else f"{sheet.name}: the first column, or index, with no name"
