"""What the user knows of the model's constants."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import TypeAlias

import numpy as np

from tidytable import Sheet, TableError, key

from .names import Names
from .problem import Problem, Uncertainty

Known: TypeAlias = Mapping[str, float | str | Uncertainty | None]

COLUMNS = ("constant", "parameter", "parameter id", "id", "name")
_WORDS = {"fixed": 0.0, "free": None}


def read_constants(sheet: Sheet, problems: list[str]) -> Known:
    """One row a constant, with any of the columns sd, lower and upper."""
    label = sheet.find(*COLUMNS)
    found = [sheet.find("sd", "relative sd"), sheet.find("lower", "lower bound"), sheet.find("upper", "upper bound")]
    if label is None or not any(found):
        raise TableError(f"{sheet.name} needs a column called constant, and one or more of sd, lower and upper")
    if found[0]:
        cells = [_WORDS.get(key(str(cell)), cell) for cell in sheet.cells[found[0]]]
        sheet = replace(sheet, cells={**sheet.cells, found[0]: ["" if cell is None else cell for cell in cells]})
    sd, lower, upper = (
        sheet.numbers(column, infinite=True, problems=problems) if column else np.full(len(sheet), np.nan)
        for column in found
    )
    known = {}
    for place, name in enumerate(sheet.text(label)):
        if name in known:
            problems.append(f"{sheet.where(place)}: {name} is there twice; give each constant one row")
        bounds = float(np.fmax(lower[place], -np.inf)), float(np.fmin(upper[place], np.inf))
        known[name] = Uncertainty(None if np.isnan(sd[place]) else float(sd[place]), *bounds)
    return known


def with_constants(problem: Problem, known: Known, problems: list[str]) -> Problem:
    """A number, "fixed" or "free" changes only the sd, so a PEtab problem keeps its bounds."""
    names, uncertainty = Names(problem.model), dict(problem.uncertainty)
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
        elif not isinstance(said, Uncertainty) or not (said.sd is None or 0 <= said.sd < math.inf):
            problems.append(f'constants: {name} needs "fixed", "free" or a relative sd of 0 or more, not {said!r}')
        elif isinstance(value, float) and not said.lower <= value <= said.upper:
            problems.append(f"constants: {name} is {value:g}, outside its bounds {said.lower:g} to {said.upper:g}")
        else:
            uncertainty[name] = said
    return replace(problem, uncertainty=uncertainty)
