"""Which values of a table are censored, and at what limit."""

import numpy as np

from tidytable import Sheet, conversion, key, units
from tidytable.limits import UNCLEAR, LimitColumn, flags, limit_column

from .layouts import VALUE, Layout
from .names import Names


def with_limits(sheet: Sheet, layout: Layout, unit: np.ndarray, names: Names, problems: list[str]) -> Layout:
    """With each censored value at its limit, and the columns that say so read. `unit` is as the layout's numbers."""
    found = [each for each in map(limit_column, layout.spare) if each and each.column not in names.ids]
    if not found and not layout.sides.any():
        return layout
    numbers, sides, read = layout.numbers.copy(), layout.sides.copy(), set[str]()
    for place, column in enumerate(layout.values):
        value, side, observable = numbers[:, place], sides[:, place], layout.observable[:, place]
        own = [each for each in found if _is_for(each, layout, place, names)]
        read.update(each.column for each in own)
        is_written = (side != 0) & ~np.isnan(value)
        for each in (each for each in own if each.is_flag):
            marked = flags(sheet, each, problems)
            if marked.any() and not each.of and len(layout.values) > 1:
                problems.append(
                    f"{sheet.name}: {each.column} does not say which value it flags; write <0.05 in its cell"
                )
                continue
            side[:] = np.where(side == 0, marked, side)
        given = {each: _limits(sheet, each, observable, unit[:, place], problems) for each in own if not each.is_flag}
        lower, upper = (
            np.array([np.full(len(sheet), np.nan), *(given[each] for each in given if each.kind == kind)])
            for kind in ("lower", "upper")
        )
        _choose_sides(sheet, column, value, side, observable, np.fmin.reduce(upper), problems)
        # A number beyond every limit stands for a censored value, as 0 or half the limit often do.
        side[(side == 0) & (value < np.fmin.reduce(lower))] = -1
        side[(side == 0) & (value > np.fmax.reduce(upper))] = 1
        limits = np.where(side < 0, np.fmax(value, np.fmax.reduce(lower)), np.fmin(value, np.fmin.reduce(upper)))
        value[:] = np.where((side == 0) | is_written, value, limits)
        for row in np.flatnonzero((side != 0) & (np.isnan(value) | (value == 0) & ~is_written)).tolist():
            sign, name = ("<", "LLOQ") if side[row] < 0 else (">", "ULOQ")
            problems.append(
                f"{sheet.where(row, column)}: the value is censored, but has no limit; write it as in {sign}0.05, "
                f"or add a column {name}"
            )
    return layout._replace(numbers=numbers, sides=sides, spare=[each for each in layout.spare if each not in read])


def _is_for(limits: LimitColumn, layout: Layout, place: int, names: Names) -> bool:
    """Whether it applies to this column of values: it names no observable, or the one that the column holds."""
    if key(limits.of) in ("", *VALUE):
        return True
    meaning, held = names.resolve(limits.of), set(layout.observable[:, place].tolist()) - {-1}
    return meaning is not None and {layout.meanings[each].id for each in held} == {meaning.id}


def _limits(
    sheet: Sheet, limits: LimitColumn, observable: np.ndarray, unit: np.ndarray, problems: list[str]
) -> np.ndarray:
    """(rows,) each in its value's `unit`. An observable's only limit need not be repeated on every row."""
    own, numbers = sheet.units[limits.column], sheet.numbers(limits.column, problems=problems)
    for rows in (observable == each for each in np.unique(observable)):
        if len(given := np.unique(numbers[rows & ~np.isnan(numbers)])) == 1:
            numbers[rows] = given[0]
    for each in (each for each in dict.fromkeys(unit.tolist()) if units.conflict(own, each)):
        if (factor := conversion.factor(own, each)) is None:
            problems.append(
                f"{sheet.name}: the column {limits.column} is in {own} and its values in {each}; use one unit"
            )
        numbers[unit == each] *= factor or 1.0
    return numbers


def _choose_sides(
    sheet: Sheet,
    column: str,
    value: np.ndarray,
    side: np.ndarray,
    observable: np.ndarray,
    upper: np.ndarray,
    problems: list[str],
) -> None:
    """A bare flag means below, unless the value is at its upper limit. Beside a high value it is in doubt."""
    is_measured = (side == 0) & ~np.isnan(value)
    side[(side == UNCLEAR) & (value >= upper)] = 1
    for row in np.flatnonzero(side == UNCLEAR).tolist():
        others = value[is_measured & (observable == observable[row])]
        if len(others) and value[row] > np.median(others):
            problems.append(f"{sheet.where(row, column)}: the value is flagged as censored; say which way, with < or >")
        side[row] = -1
