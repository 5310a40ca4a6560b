"""What the user knows of the model's constants."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import TypeAlias

import numpy as np

from tidytable import Sheet, TableError, extras, key
from tidytable.deviations import Deviation, deviation, shares
from tidytable.unit_columns import units_of

from .doses import ROUNDING
from .names import Names
from .problem import Problem, Uncertainty
from .units import Cells, Converter, converted

Known: TypeAlias = Mapping[str, float | str | Uncertainty | None]

COLUMNS = ("constant", "parameter", "parameter id", "id", "name")
_WORDS = {"fixed": 0.0, "free": None}


def read_constants(sheet: Sheet, names: Names, converter: Converter, problems: list[str]) -> Known:
    """One row a constant, with any of the columns sd, lower, upper and same as."""
    label, value = sheet.find(*COLUMNS), sheet.find("value", "nominal value")
    stated = next(
        (each for column in sheet.columns if (each := deviation(sheet, column, names.resolve)) and not each.of), None
    )
    limits = [sheet.find("lower", "lower bound", "min"), sheet.find("upper", "upper bound", "max")]
    tie = sheet.find("same as")
    if label is None or not (stated or any(limits) or tie):
        raise TableError(
            f"{sheet.name} needs a column called constant, and one or more of sd, lower, upper and same as"
        )
    read = (label, value, stated and stated.column, *limits, tie)
    spare = [column for column in sheet.columns if column not in read]
    problems += extras.check_list(sheet, spare)

    def numbers(column: str) -> np.ndarray:
        """In the model's units."""
        found, factors = sheet.numbers(column, infinite=column != value, problems=problems), np.ones(len(sheet))
        for place, (word, unit) in enumerate(zip(sheet.text(label), units_of(sheet, column, "", spare), strict=True)):
            if (meaning := names.resolve(word)) and np.isfinite(found[place]):
                own, (factors[place],) = converter.values(Cells(sheet, [place], [unit or meaning.unit]), meaning)
                if own.per != meaning.per:
                    problems.append(f"{sheet.where(place)}: give {word} as the amount or concentration that its id is")
        return converted(found, factors)

    if value:
        problems += _other_values(sheet, label, value, numbers(value), names)
    sd = _sds(sheet, stated, problems) if stated else np.full(len(sheet), np.nan)
    lower, upper = (numbers(column) if column else np.full(len(sheet), np.nan) for column in limits)
    known = dict[str, Uncertainty | str]()
    for place, name in enumerate(sheet.text(label)):
        if name in known:
            problems.append(f"{sheet.where(place)}: {name} is there twice; give each constant one row")
        bounds = float(np.fmax(lower[place], -np.inf)), float(np.fmin(upper[place], np.inf))
        known[name] = Uncertainty(None if np.isnan(sd[place]) else float(sd[place]), *bounds)
        if tie and (other := sheet.text(tie)[place]):
            if known[name] != Uncertainty():
                problems.append(
                    f"{sheet.where(place)}: {name} is the same as {other}; give the sd and bounds for {other}"
                )
            known[name] = other
    return known


def _sds(sheet: Sheet, stated: Deviation, problems: list[str]) -> np.ndarray:
    column = stated.column
    if key(stated.unit) not in ("", "%", "-", "ln", "log") and not stated.relative:
        problems.append(f"{sheet.name}: the column {column} has a unit; give a relative sd, such as 0.2 for 20 %")
    cells = [_WORDS.get(key(str(cell)), cell) for cell in sheet.cells[column]]
    worded = replace(sheet, cells={**sheet.cells, column: ["" if cell is None else cell for cell in cells]})
    # An sd of a constant's logarithm may well be above 1.
    return shares(worded, stated._replace(relative="cv" in key(column)), problems)


def _other_values(sheet: Sheet, label: str, column: str, values: np.ndarray, names: Names) -> list[str]:
    """The table cannot set a constant, so a column of values must repeat the model's."""
    problems: list[str] = []
    for place, (word, value) in enumerate(zip(sheet.text(label), values, strict=True)):
        own = names.model.initial.get(meaning.id) if (meaning := names.resolve(word)) else None
        if isinstance(own, float) and not (np.isnan(value) or math.isclose(own, value, rel_tol=ROUNDING)):
            problems.append(f"{sheet.where(place, column)}: the model has {own:g}; change {word} there, not here")
    return problems


def with_constants(problem: Problem, known: Known, problems: list[str]) -> Problem:
    """A number, "fixed" or "free" changes only the sd, so a PEtab problem keeps its bounds. An id ties to that one."""
    names, uncertainty, model = Names(problem.model), dict(problem.uncertainty), problem.model
    values = {**problem.model.initial, **problem.parameters}
    for word, said in known.items():
        meaning = names.resolve(str(word))
        name = word if word in values else meaning.id if meaning else None
        said = _WORDS.get(key(said), said) if isinstance(said, str) else said
        if name is None:
            problems.append(f"constants: {names.unknown(str(word))}")
            continue
        if said is None or (isinstance(said, Real) and not isinstance(said, bool)):
            said = replace(uncertainty.get(name, Uncertainty()), sd=None if said is None else float(said))
        value = values.get(name)
        if value is None:
            problems.append(f"constants: the model computes {name}, so it is not a constant")
        elif isinstance(said, str) and (other := names.resolve(said)):
            if (
                not isinstance(value, float)
                or model.initial.get(name) != model.initial.get(other.id)
                or name == other.id
            ):
                problems.append(
                    f"constants: to tie {name} to {other.id}, give the two one number in the model, and tie them once"
                )
            else:
                changes = (*model.changes, f"tied {name} to {other.id}")
                model = replace(model, initial={**model.initial, name: other.id}, changes=changes)
                uncertainty.pop(name, None)
        elif not isinstance(said, Uncertainty) or not (said.sd is None or 0 <= said.sd < math.inf):
            problems.append(
                f'constants: {name} needs "fixed", "free", another id or a relative sd of 0 or more, not {said!r}'
            )
        elif isinstance(value, float) and not said.lower <= value <= said.upper:
            problems.append(f"constants: {name} is {value:g}, outside its bounds {said.lower:g} to {said.upper:g}")
        else:
            uncertainty[name] = said
    return replace(problem, model=model, uncertainty=uncertainty)
