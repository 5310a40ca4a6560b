"""A PEtab problem as a `Problem`: what versions 1 and 2 have in common."""

import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd

from ..errors import InputError
from ..model.formula import Call, folded, substitute, symbols
from ..model.model import Model
from ..sbml.read import read_model
from . import petab_text
from .measurements import MAX_MEASUREMENTS
from .petab_design import Design, Tables, entry, is_given, word
from .petab_priors import with_prior
from .problem import Measurements, Observable, Problem, Uncertainty
from .reading import refuse


def read_petab(path: str | os.PathLike) -> Problem:
    files, checksums = petab_text.read_files(path)
    tables = _tables(files)
    placeholders = _placeholders(tables.parameters)
    model = read_model(files[petab_text.MODEL], _defaults(tables, placeholders))
    tables.check(files[petab_text.MODEL])
    problems: list[str] = []
    notes: list[str] = []
    model, outside, uncertainty = _parameters(tables.parameters, model, placeholders, problems, notes)
    design = tables.design(model, problems)
    refuse(problems)
    if not 0 < len(design.samples) <= MAX_MEASUREMENTS:
        count = len(design.samples)
        raise InputError(f"The PEtab problem has {count:,} measurements; it needs 1 to {MAX_MEASUREMENTS:,}.")
    fixed = {name: value for name, value in outside.items() if name not in uncertainty}
    observables, observable, sd = _observables(design, model, outside, fixed, problems)
    conditions = design.conditions
    condition, time, value = map(np.array, zip(*((e.condition, e.time, e.value) for e in design.samples), strict=True))
    if not np.isfinite(value).all():
        problems.append("PEtab measurements: each row needs a finite measurement")
    for each in (each for number, each in enumerate(conditions) if not (time[condition == number] >= each.start).all()):
        problems.append(f"PEtab measurements: each row of {each.name} needs a time of {each.start:g} or more")
    refuse(problems)

    settings = [value for each in conditions for part in each.all_settings for value in part.values()]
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
        notes=tuple(notes),
    )


def _tables(files: Mapping[str, str]) -> Tables:
    if find_spec("petab") is None:
        raise InputError("PEtab problems need the petab library: pip install 'sbml-bden[petab]'")
    if petab_text.version(files) == 1:
        from .petab_v1 import Version1

        return Version1(files)
    from .petab_v2 import Version2

    return Version2(files)


def _placeholders(table: pd.DataFrame) -> dict[str, float]:
    """For each estimated parameter without a nominal value, the middle of its bounds on its own scale."""
    middles = {}
    for name, row in table.to_dict("index").items():
        if not is_given(row.get("nominalValue")) and entry(row.get("estimate")) == 1:
            lower, upper = (float(row.get(each, math.nan)) for each in ("lowerBound", "upperBound"))
            middle = (
                math.sqrt(lower * upper)
                if 0 < lower < upper and row.get("parameterScale") != "lin"
                else (lower + upper) / 2
            )
            middles[str(name)] = middle if math.isfinite(middle) else min(max(1.0, lower), upper)
    return middles


def _defaults(tables: Tables, placeholders: Mapping[str, float]) -> dict[str, float]:
    """For what the SBML file leaves without a value: the nominal one, or the first if every condition sets it."""
    nominal = tables.parameters.get("nominalValue", {})
    values = {str(name): float(cell) for name, cell in nominal.items() if is_given(cell)} | dict(placeholders)
    first = {name: folded(substitute(formula, values)) for name, formula in tables.always_set().items()}
    return values | {name: value for name, value in first.items() if isinstance(value, float)}


def _parameters(
    table: pd.DataFrame, model: Model, placeholders: Mapping[str, float], problems: list[str], notes: list[str]
) -> tuple[Model, dict[str, float], dict[str, Uncertainty]]:
    """The model with the nominal values; the values of parameters outside it; what is known of the estimated ones."""
    values, uncertainty = {}, {}
    for name, row in table.to_dict("index").items():
        value = float(row["nominalValue"]) if is_given(row.get("nominalValue")) else model.initial.get(name)
        if int(row["estimate"]):
            lower, upper = float(row["lowerBound"]), float(row["upperBound"])
            if name in placeholders and not (isinstance(value, float) and lower <= value <= upper):
                value = placeholders[name]
            assert isinstance(value, float)
            additive = row["parameterScale"] == "lin" and (lower < 0 or value <= 0)
            bounded = Uncertainty(None, lower, upper, additive, blank=name in placeholders)
            prior = (word(row.get(f"objectivePrior{each}")) for each in ("Type", "Parameters"))
            uncertainty[name] = with_prior(
                name, bounded, value, row["parameterScale"], *prior, problems=problems, notes=notes
            )
        if isinstance(value, float):
            values[name] = value
        else:
            problems.append(f"PEtab parameters: {name} has no nominalValue; fill one in, or have it estimated")
    if any(map(is_given, table.get("initializationPriorType", ()))):
        warnings.warn(
            "PEtab parameters: initializationPriorType is not used; starts are drawn within the bounds.", stacklevel=2
        )
    changed = {name: value for name, value in values.items() if model.initial.get(name, value) != value}
    if changed:
        change = f"the nominal values of the PEtab parameter table replace the file's for {', '.join(changed)}"
        model = replace(model, initial={**model.initial, **changed}, changes=(*model.changes, change))
    return model, {name: value for name, value in values.items() if name not in model.initial}, uncertainty


def _observables(
    design: Design, model: Model, outside: Mapping[str, float], fixed: Mapping[str, float], problems: list[str]
) -> tuple[tuple[Observable, ...], np.ndarray, np.ndarray]:
    """One observable for each distinct substitution, then each measurement's index among them and its sd."""
    named = {name: each.formula for name, each in design.observables.items() if not model.defines(name)}
    position: dict[Observable, int] = {}
    index, sd = [], []
    for sample in design.samples:
        template, filling = design.observables[sample.observable], sample.filling
        noise = folded(substitute(substitute(substitute(template.noise or 0.0, named), filling), fixed))
        if isinstance(noise, float) and not 0 < noise < math.inf:
            problems.append(f"PEtab measurements: {template.name} has a noise of {noise:g}; it must be above 0")
        constant = isinstance(noise, float)
        filled = replace(
            template,
            formula=substitute(substitute(template.formula, named), filling),
            noise=None if constant else noise,
        )
        index.append(position.setdefault(filled, len(position)))
        sd.append(noise if constant else math.nan)
    known = {*model.initial, *model.rules, *model.reactions, *outside}
    for each in position:
        unknown = [name for name in symbols(Call("plus", (each.formula, each.noise or 0.0))) if name not in known]
        problems += [f"PEtab observables: {each.name} uses {name}, which has no value" for name in unknown]
    return tuple(position), np.array(index), np.array(sd)
