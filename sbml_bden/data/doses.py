"""Columns of the measurements that say what the model was set to, rather than what was measured."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tidytable import Sheet, extras

from ..model.formula import Formula, symbols, times
from ..model.model import Model
from .names import Meaning, Names, is_initial

ROUNDING = 1e-4  # simulators export constants to a few digits


class Dose(NamedTuple):
    where: str  # the file and column
    meaning: Meaning
    values: np.ndarray  # (measurements,), NaN where blank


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
    if meaning is None or is_initial(column):
        return meaning is not None
    if meaning.id in with_sd or not _is_used_constant(meaning.id, model):
        return False
    given = rows.assign(value=sheet.numbers(column, problems=[])).dropna(subset="value")
    distinct = given["value"].nunique()
    if distinct == 1 or 2 * distinct <= len(given) or given["time"].nunique() == 1:
        return True
    return meaning.id not in model.species and bool(given.duplicated(list(rows.columns)).any())


def check_doses(
    doses: Sequence[Dose], conditions: Sequence[str], settings: Mapping[str, Mapping[str, Formula]], model: Model
) -> list[str]:
    """A dose may repeat what the model or the table of conditions says. `conditions` is (measurements,)."""
    problems = []
    for where, meaning, values in doses:
        for condition, value in dict.fromkeys(zip(conditions, values.tolist(), strict=True)):
            known = settings.get(condition, {}).get(meaning.id, model.initial[meaning.id])
            is_close = isinstance(known, float) and meaning.per == 1 and math.isclose(known, value, rel_tol=ROUNDING)
            if not (math.isnan(value) or is_close or known == times(value, meaning.per)):
                problems.append(
                    f"{where} sets {meaning.id} to {value:g}, which only a table of conditions can do; move it there, "
                    f"and name each row's condition. If {meaning.id} was measured, list it in an observable column"
                )
                break
    return problems


def _is_used_constant(name: str, model: Model) -> bool:
    events = model.events.values()
    if name in model.states or any(name in event.assignments for event in events):
        return False
    formulas = [*model.initial.values(), *model.rules.values(), *model.rate_rules.values()]
    formulas += [reaction.rate for reaction in model.reactions.values()]
    formulas += [formula for event in events for formula in (event.trigger, *event.assignments.values())]
    return name in model.compartments or any(name in symbols(formula) for formula in formulas)
