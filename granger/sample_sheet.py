"""Time, group and replicate, from a sheet with a row for each sample or cell."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from granger import columns
from granger.course import names_in
from granger.sample_names import Sample, in_one_unit, time_in
from tidytable import Sheet, TableError
from tidytable.roles import Role, role_of
from tidytable.unit_columns import units_of

# A cell passes through these along its way, or they are mixed in every stretch of it.
_NO_LINEAGE = re.compile(r"cluster|cell.?type|batch|plate", re.I)
_LINEAGE = re.compile(r"(lineage|branch|trajectory)(.?id)?", re.I)


def pseudotimes(sheet: Sheet) -> list[str]:
    return [column for column in sheet.columns if columns.is_pseudotime(column)]


def lineage_columns(sheet: Sheet) -> list[str]:
    """The columns that part cells into courses of their own."""
    groups = (each for each in sheet.columns if role_of(each, whole=True) is Role.GROUP or _LINEAGE.fullmatch(each))
    named = [*filter(None, [sheet.find(*columns.DRIVEN)])]
    return named + [each for each in groups if each not in named and not _NO_LINEAGE.search(each)]


def from_cells(sheet: Sheet) -> list[list[Sample | None]]:
    """For each column of pseudotimes, which is one lineage, each cell's place in it. Cells off it have none."""
    clocks = pseudotimes(sheet)
    times = np.array([sheet.numbers(clock, infinite=True) for clock in clocks])
    if len({each.tobytes() for each in np.isfinite(times)}) < len(clocks):
        raise TableError(f"{sheet.name}: the columns {' and '.join(clocks)} order the same cells; keep one")
    described = _described(sheet, lineage_columns(sheet))
    return [
        [
            Sample(time, (clock,) * (len(clocks) > 1) + labels, replicate, driven) if np.isfinite(time) else None
            for time, (labels, replicate, driven) in zip(lineage.tolist(), described, strict=True)
        ]
        for clock, lineage in zip(clocks, times, strict=True)
    ]


def from_samples(sheet: Sheet, known_only: bool) -> tuple[list[Sample], str]:
    """The samples, and the unit of their times. With `known_only`, a column makes no groups unless its name says so."""
    times, unit = _times(sheet)
    named = [column for name in columns.EXPERIMENT + columns.REPLICATE if (column := sheet.find(name))]
    groups = [each for each in dict.fromkeys(named + lineage_columns(sheet)) if columns.repeats(sheet, each)]
    table = pd.DataFrame({column: sheet.text(column) for column in sheet.columns})
    clock = pd.Series(times)
    for column in [] if known_only else sheet.columns:
        if column not in groups and role_of(column) not in (Role.NOTE, Role.RECORD):
            # Whatever else parts the samples of one time into whole courses is a group too.
            before, after = (
                clock.groupby([clock * 0, *(table[each] for each in by)]) for by in (groups, [*groups, column])
            )
            groups += [column] * bool(after.nunique().min() > 2 and after.nunique().sum() > before.nunique().sum())
    described = _described(sheet, sorted(groups, key=sheet.columns.index))
    return [Sample(time, *rest) for time, rest in zip(times, described, strict=True)], unit


def _described(sheet: Sheet, groups: list[str]) -> list[tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]]:
    """Each row's labels, replicate and driven genes."""
    for column in sheet.columns:
        if role_of(column, whole=True) is Role.EXCLUSION and len(set(sheet.text(column))) > 1:
            raise TableError(f"{sheet.name}: the column {column} marks samples; delete those samples, and the column")
    replicates = [column for column in groups if role_of(column, whole=True) is Role.REPLICATE]
    parts = (
        [each for each in groups if each not in replicates],
        replicates,
        filter(None, [sheet.find(*columns.DRIVEN)]),
    )
    labels, numbers, driven = ([sheet.text(column) for column in part] for part in parts)
    return [
        (
            tuple(each[row] for each in labels),
            tuple(each[row] for each in numbers),
            names_in(each[row] for each in driven),
        )
        for row in range(len(sheet))
    ]


def _times(sheet: Sheet) -> tuple[list[float], str]:
    clocks = [column for column in sheet.columns if role_of(column) is Role.TIME]
    column = sheet.find(*columns.TIME, "t") or (clocks[0] if len(clocks) == 1 else None)
    if column is None:
        raise TableError(f"{sheet.name} has no column named time or pseudotime (it has {', '.join(sheet.columns[:6])})")
    cells = sheet.text(column)
    stated = [time_in(cell) for cell in cells]
    if all(stated) and any(each and each[1] for each in stated):
        return in_one_unit([each for each in stated if each], sheet.name)
    times = sheet.numbers(column)
    if blank := np.flatnonzero(np.isnan(times)).tolist():
        raise TableError(*(f"{sheet.where(place, column)}: the time is missing" for place in blank))
    given = units_of(sheet, column, column, sheet.columns)
    return in_one_unit(list(zip(times.tolist(), given, strict=True)), sheet.name)
