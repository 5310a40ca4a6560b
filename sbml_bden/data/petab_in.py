"""A PEtab version 1 problem as a `Problem`."""

import math
import operator
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..model.formula import Call, Formula, substitute, symbols
from ..model.model import Model
from ..sbml.math import parse_formula
from ..sbml.read import read_model
from . import petab_text
from .measurements import MAX_MEASUREMENTS
from .petab_priors import with_prior
from .problem import Condition, Measurements, Observable, Problem, Uncertainty
from .reading import refuse

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "plus": operator.add,
    "minus": operator.sub,
    "times": operator.mul,
    "divide": operator.truediv,
    "power": math.pow,
}


def read_petab(path: str | os.PathLike) -> Problem:
    files, checksums = petab_text.read_files(path)
    tables = petab_text.read_tables(files)
    placeholders = _placeholders(tables.parameter_df)
    model = read_model(files[petab_text.MODEL], _defaults(tables.parameter_df, tables.condition_df, placeholders))
    petab_text.check(tables, files[petab_text.MODEL])
    rows = tables.measurement_df.dropna(subset="measurement").to_dict("records")
    if not 0 < len(rows) <= MAX_MEASUREMENTS:
        raise InputError(f"The PEtab problem has {len(rows):,} measurements; it needs 1 to {MAX_MEASUREMENTS:,}.")
    problems: list[str] = []
    model, outside, uncertainty = _parameters(tables.parameter_df, model, placeholders, problems)
    fixed = {name: value for name, value in outside.items() if name not in uncertainty}
    overrides = {
        str(name): {each: _entry(cell) for each, cell in row.items() if each != "conditionName" and _given(cell)}
        for name, row in tables.condition_df.to_dict("index").items()
    }
    conditions, condition = _conditions(rows, overrides, model)
    observables, observable, sd = _observables(tables.observable_df, rows, overrides, model, outside, fixed, problems)
    time, value = (np.array([row[column] for row in rows], dtype=float) for column in ("time", "measurement"))
    if not (time >= 0).all() or not np.isfinite(value).all():
        problems.append("PEtab measurements: each row needs a finite measurement, and a time of 0 or more")
    refuse(problems)

    settings = [value for each in conditions for value in (*each.settings.values(), *(each.before or {}).values())]
    seen = [formula for each in observables for formula in (each.formula, each.noise or 0.0)]
    used = {name for formula in (*settings, *seen) for name in symbols(formula)}
    parameters = {name: value for name, value in outside.items() if name in used}
    return Problem(
        model,
        observables,
        conditions,
        Measurements(condition, observable, time, value, sd),
        parameters,
        {name: uncertainty.get(name, Uncertainty(sd=0.0)) for name in (*model.initial, *parameters)},
        checksums=checksums,
        petab=files,
    )


def _placeholders(table: pd.DataFrame) -> dict[str, float]:
    """For each estimated parameter without a nominal value, the middle of its bounds on its own scale."""
    middles = {}
    for name, row in table.to_dict("index").items():
        if not _given(row.get("nominalValue")) and _entry(row.get("estimate")) == 1:
            lower, upper = (float(row.get(each, math.nan)) for each in ("lowerBound", "upperBound"))
            middle = (
                math.sqrt(lower * upper)
                if 0 < lower < upper and row.get("parameterScale") != "lin"
                else (lower + upper) / 2
            )
            middles[str(name)] = middle if math.isfinite(middle) else min(max(1.0, lower), upper)
    return middles


def _defaults(
    parameters: pd.DataFrame, conditions: pd.DataFrame, placeholders: Mapping[str, float]
) -> dict[str, float]:
    """For what the SBML file leaves without a value: the nominal one, or the first if every condition sets it."""
    values = {str(name): float(cell) for name, cell in parameters.get("nominalValue", {}).items() if _given(cell)}
    values |= placeholders
    for name, cells in conditions.items():
        first = substitute(_entry(cells.iloc[0]), values) if len(cells) else None
        if isinstance(first, float) and all(map(_given, cells)):
            values[str(name)] = first
    return values


def _parameters(
    table: pd.DataFrame, model: Model, placeholders: Mapping[str, float], problems: list[str]
) -> tuple[Model, dict[str, float], dict[str, Uncertainty]]:
    """The model with the nominal values; the values of parameters outside it; what is known of the estimated ones."""
    values, uncertainty = {}, {}
    for name, row in table.to_dict("index").items():
        value = float(row["nominalValue"]) if _given(row.get("nominalValue")) else model.initial.get(name)
        if int(row["estimate"]):
            lower, upper = float(row["lowerBound"]), float(row["upperBound"])
            if name in placeholders and not (isinstance(value, float) and lower <= value <= upper):
                value = placeholders[name]
            assert isinstance(value, float)
            additive = row["parameterScale"] == "lin" and (lower < 0 or value <= 0)
            bounded = Uncertainty(None, lower, upper, additive, blank=name in placeholders)
            prior = (_word(row.get(f"objectivePrior{each}")) for each in ("Type", "Parameters"))
            uncertainty[name] = with_prior(name, bounded, value, row["parameterScale"], *prior, problems=problems)
        if isinstance(value, float):
            values[name] = value
        else:
            problems.append(f"PEtab parameters: {name} has no nominalValue; fill one in, or have it estimated")
    if any(map(_given, table.get("initializationPriorType", ()))):
        warnings.warn(
            "PEtab parameters: initializationPriorType is not used; starts are drawn within the bounds.", stacklevel=2
        )
    changed = {name: value for name, value in values.items() if model.initial.get(name, value) != value}
    if changed:
        change = f"the nominal values of the PEtab parameter table replace the file's for {', '.join(changed)}"
        model = replace(model, initial={**model.initial, **changed}, changes=(*model.changes, change))
    return model, {name: value for name, value in values.items() if name not in model.initial}, uncertainty


def _conditions(
    rows: list[dict], overrides: Mapping[str, Mapping[str, Formula]], model: Model
) -> tuple[tuple[Condition, ...], np.ndarray]:
    """One for each pair of a pre-equilibration and a simulation, and each measurement's index among them."""

    def settings(name: str) -> dict[str, Formula]:
        return {each: value for each, value in overrides[name].items() if each in model.initial}

    pairs = [(_word(row.get("preequilibrationConditionId")), _word(row["simulationConditionId"])) for row in rows]
    position = {pair: place for place, pair in enumerate(dict.fromkeys(pairs))}
    uses = Counter(name for _, name in position)
    conditions = tuple(
        Condition(
            f"{name} after {before}" if before and uses[name] > 1 else name,
            settings(name),
            settings(before) if before else None,
        )
        for before, name in position
    )
    return conditions, np.array([position[pair] for pair in pairs])


def _observables(
    table: pd.DataFrame,
    rows: list[dict],
    overrides: Mapping[str, Mapping[str, Formula]],
    model: Model,
    outside: Mapping[str, float],
    fixed: Mapping[str, float],
    problems: list[str],
) -> tuple[tuple[Observable, ...], np.ndarray, np.ndarray]:
    """One observable for each distinct substitution, then each measurement's index among them and its sd."""
    own_ids = {*outside, *(each for settings in overrides.values() for each in settings)}
    templates = {}
    for name, row in table.to_dict("index").items():
        formula, noise = (_parse(row[each], model, own_ids, problems) for each in ("observableFormula", "noiseFormula"))
        scale: Any = _word(row.get("observableTransformation")) or "lin"
        distribution: Any = _word(row.get("noiseDistribution")) or "normal"
        templates[name] = Observable(name, formula, scale, noise, distribution)

    position: dict[Observable, int] = {}
    index, sd = [], []
    for row in rows:
        template = templates[row["observableId"]]
        settings = overrides[_word(row["simulationConditionId"])]
        filling = {name: value for name, value in settings.items() if name not in model.initial}
        for kind in ("observable", "noise"):
            for number, word in enumerate(filter(None, _word(row.get(f"{kind}Parameters")).split(";")), 1):
                filling[f"{kind}Parameter{number}_{template.name}"] = _entry(word)
        noise = _folded(substitute(substitute(template.noise or 0.0, filling), fixed))
        if isinstance(noise, float) and not 0 < noise < math.inf:
            problems.append(f"PEtab measurements: {template.name} has a noise of {noise:g}; it must be above 0")
        constant = isinstance(noise, float)
        filled = replace(template, formula=substitute(template.formula, filling), noise=None if constant else noise)
        index.append(position.setdefault(filled, len(position)))
        sd.append(noise if constant else math.nan)
    known = {*model.initial, *model.rules, *model.reactions, *outside}
    for each in position:
        unknown = [name for name in symbols(Call("plus", (each.formula, each.noise or 0.0))) if name not in known]
        problems += [f"PEtab observables: {each.name} uses {name}, which has no value" for name in unknown]
    return tuple(position), np.array(index), np.array(sd)


def _parse(cell: object, model: Model, own_ids: Collection[str], problems: list[str]) -> Formula:
    try:
        return parse_formula(_natural_logs(str(cell)), model, own_ids)
    except InputError as error:
        problems.append(f"PEtab observables: {error}")
        return 1.0


def _natural_logs(text: str) -> str:
    """PEtab's log(x) is natural, and its log(x, base) has the base last, where SBML has it first."""
    text = re.sub(r"\blog2\s*\(", "log (2, ", re.sub(r"\blog\s*\(", "log(", text))
    while match := re.search(r"\blog\(", text):
        depth, cuts = 0, [match.end() - 1]
        for place in range(match.end(), len(text)):
            depth += (text[place] == "(") - (text[place] == ")")
            if depth < 0 or (depth == 0 and text[place] == ","):
                cuts.append(place)
            if depth < 0:
                break
        logs = [f"ln({text[start + 1 : end]})" for start, end in zip(cuts, cuts[1:], strict=False)]
        text = f"{text[: match.start()]}({' / '.join(logs)}){text[cuts[-1] + 1 :]}"
    return text


def _folded(formula: Formula) -> Formula:
    """The formula's value if it is arithmetic on numbers, else the formula."""
    if isinstance(formula, Call) and formula.op in _ARITHMETIC:
        values = [each for each in map(_folded, formula.args) if isinstance(each, float)]
        if len(values) == len(formula.args):
            try:
                return reduce(_ARITHMETIC[formula.op], values)
            except (ArithmeticError, ValueError):
                return math.nan
    return formula


def _given(cell: Any) -> bool:
    return not pd.isna(cell) and str(cell).strip().lower() not in ("", "nan")


def _word(cell: object) -> str:
    return str(cell).strip() if _given(cell) else ""


def _entry(cell: object) -> Formula:
    """A number, or a parameter's id."""
    try:
        return float(str(cell))
    except ValueError:
        return str(cell).strip()
