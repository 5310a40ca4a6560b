"""Columns of the measurements that say what the model was set to, rather than what was measured."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from tidytable import Sheet, extras

from ..model.formula import Formula, divide, symbols, terms, times
from ..model.model import Model
from .conditions import REST, Plan, Plans
from .names import Meaning, Names, is_initial
from .units import Cells, Converter, converted

ROUNDING = 1e-4  # simulators export constants to a few digits


class Dose(NamedTuple):
    where: str  # the file and column
    key: str  # the id that it sets, or the word by which the table of conditions borrows it
    meaning: Meaning
    values: np.ndarray  # (measurements,) in the model's unit, NaN where blank
    shown: list[str]  # (measurements,) as the table has them, with their unit
    rows: np.ndarray  # (measurements,) as a message numbers them


def read_dose(
    sheet: Sheet,
    column: str,
    key: str,
    meaning: Meaning,
    given: list[str],
    row: np.ndarray,
    converter: Converter,
    problems: list[str],
) -> Dose:
    """`given` is each row's unit, and `row` each measurement's row."""
    numbers, unit = sheet.numbers(column, problems=problems)[row], np.array(given)[row]
    used, factors = ~np.isnan(numbers), np.ones(len(row))
    own, factors[used] = converter.values(Cells(sheet, row[used], unit[used].tolist()), meaning)
    shown = [f"{number:.12g} {each}".strip() for number, each in zip(numbers.tolist(), unit.tolist(), strict=True)]
    if key != meaning.id:  # the formula that borrows it has its column's own factor
        own = own._replace(per=divide(own.per, meaning.per) if own.per != meaning.per else 1.0)
    return Dose(
        f"{sheet.name}: the column {column}", key, own, converted(numbers, factors), shown, np.array(sheet.rows)[row]
    )


def setting(sheet: Sheet, column: str, names: Names) -> Meaning | None:
    """The id that a column of numbers could set, as `A` or `A0` does. `n` counts samples, even beside an N."""
    meaning = names.resolve(column) or names.resolve(re.sub(r"(?i)^init(ial)?[ _]|_?0$", "", column))
    if meaning is None or meaning.id not in names.model.initial or sheet.is_text(column):
        return None
    return meaning if column in names.ids or not extras.is_bookkeeping(sheet, column) else None


def is_dose(sheet: Sheet, column: str, rows: pd.DataFrame, names: Names, with_sd: Collection[str]) -> bool:
    """Whether a wide table's column sets an initial value or a constant. `rows` are the table's `extras.keys`.

    A draft may hold constant what really changes. Such a course has an sd, or a new value at most times.
    """
    meaning, model = setting(sheet, column, names), names.model
    if meaning is None or is_initial(column) or not names.resolve(column):
        return meaning is not None
    if meaning.id in with_sd or not _is_used_constant(meaning.id, model):
        return False
    given = rows.assign(value=sheet.numbers(column, problems=[])).dropna(subset="value")
    distinct = given["value"].nunique()
    if distinct == 1 or 2 * distinct <= len(given) or given["time"].nunique() == 1:
        return True
    return meaning.id not in model.species and bool(given.duplicated(list(rows.columns)).any())


def repeats_model(dose: Dose, plans: Plans, model: Model) -> bool:
    """Whether a column holds nothing but the model's own value, of an id that the table of conditions leaves alone."""
    parts = (part for plan in plans.named.values() for part in (plan.always, *plan.changes.values()))
    if dose.key not in model.initial or any(dose.key in part for part in parts):
        return False
    return all(
        math.isnan(value) or _agrees(dose, value, model.initial[dose.key]) for value in set(dose.values.tolist())
    )


def dose_settings(
    dose: Dose, rows: list[int], series: np.ndarray, time: np.ndarray, plan: Plan, model: Model, problems: list[str]
) -> list[Formula]:
    """What the column sets in each of one condition's `rows`; nothing if it only repeats the condition's `plan`.

    `series` and `time` are (measurements,). The former numbers those of one observable and replicate.
    """
    values, time = dose.values[rows], time[rows]
    given = np.unique(values[~np.isnan(values)]).tolist()
    used = {name for part in (plan.always, *plan.changes.values()) for each in part.values() for name in symbols(each)}
    is_borrowed = dose.key not in model.initial
    if (dose.key not in used) if is_borrowed else (not given or _repeats(dose, values, time, plan, model)):
        return []
    early = [plan.always, *(part for moment, part in plan.changes.items() if REST < moment <= 0)]
    if any(dose.key in part for part in early):
        shown = dose.shown[rows[int(np.nanargmax(values))]]
        problems.append(
            f"{dose.where} sets {dose.key} to {shown}, but the table of conditions says otherwise; "
            f"give it in one place. If {dose.key} was measured, list it in an observable column"
        )
    elif np.isnan(values).any() and not (len(given) == 1 and (len(rows) < len(dose.values) or values[0] == given[0])):
        blank = dose.rows[rows[int(np.isnan(values).argmax())]]
        problems.append(f"{dose.where} has blanks, as in row {blank}; give the value on every row")
    elif len(given) > 1 and _is_course(values, time, series[rows]):
        problems.append(
            f"{dose.where} changes as time goes on; give such changes as inputs, or with their times among the "
            f"conditions. If these are separate experiments, add a column called condition"
        )
    else:
        return [times(value, dose.meaning.per) for value in np.nan_to_num(values, nan=given[0]).tolist()]
    return []


def _agrees(dose: Dose, value: float, known: Formula) -> bool:
    is_close = isinstance(known, float) and dose.meaning.per == 1 and math.isclose(known, value, rel_tol=ROUNDING)
    return is_close or known == times(value, dose.meaning.per)


def _repeats(dose: Dose, values: np.ndarray, time: np.ndarray, plan: Plan, model: Model) -> bool:
    """Whether the column gives the condition's one dose, or the level in force at each time."""
    changes = sorted((moment, part[dose.key]) for moment, part in plan.changes.items() if dose.key in part)
    levels = [plan.always.get(dose.key, model.initial[dose.key]), *(level for _, level in changes)]
    pairs = {(value, moment) for value, moment in zip(values.tolist(), time.tolist(), strict=True) if value == value}
    if len(distinct := {value for value, _ in pairs}) == 1:
        planned = [level for moment, level in changes if moment > REST] + levels[:1] * (dose.key in plan.always)
        parts = [part for level in planned for part in terms(level)]  # the 10 of `A + 10`
        if any(_agrees(dose, min(distinct), part) for part in parts):
            return True
    moments = [moment for moment, _ in changes]
    return any(moment > REST for moment in moments) and all(
        any(_agrees(dose, value, levels[side(moments, moment)]) for side in (bisect_left, bisect_right))
        for value, moment in pairs
    )


def _is_course(values: np.ndarray, time: np.ndarray, series: np.ndarray) -> bool:
    """Whether one value follows another in the next row and at a later time, and the two share no time.

    Samples before the stimulus often have a dose of 0, which makes them a condition of their own.
    """
    order = np.argsort(series, kind="stable")
    values, time, series = values[order], time[order], series[order]
    steps = np.flatnonzero((np.diff(series) == 0) & (time[1:] > time[:-1]) & (np.diff(values) != 0))
    for first, second in {(values[step], values[step + 1]) for step in steps}:
        early, late = time[values == first], time[values == second]
        if early.max() > 0 and not np.isin(early, late).any():
            return True
    return False


def _is_used_constant(name: str, model: Model) -> bool:
    events = model.events.values()
    if name in model.states or any(name in event.assignments for event in events):
        return False
    formulas = [*model.initial.values(), *model.rules.values(), *model.rate_rules.values()]
    formulas += [reaction.rate for reaction in model.reactions.values()]
    formulas += [formula for event in events for formula in (event.trigger, *event.assignments.values())]
    return name in model.compartments or any(name in symbols(formula) for formula in formulas)
