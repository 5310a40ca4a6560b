"""A model and its tables, or a PEtab problem, as one `Problem`."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from tidytable import Source

from ..errors import InputError
from ..model.formula import symbols
from ..model.model import Model
from ..sbml.read import read_model
from . import columns, experiments
from . import constants as constant_table
from . import observables as formulas
from .conditions import DEFAULT, EVERY, Plans, read_conditions
from .inputs import Courses, read_inputs, with_inputs
from .measurements import Entries, read_measurements
from .names import Names
from .problem import Measurements, Problem, Uncertainty
from .reading import Reading, refuse
from .units import Converter
from .variation import in_batches, with_batch_factors, with_subjects


def load_problem(
    model: Any,
    data: Source | None = None,
    *,
    observables: Mapping[str, str] | Source | None = None,
    conditions: Source | None = None,
    inputs: Source | None = None,
    noise: Literal["normal", "lognormal"] | None = None,
    unknown_scale: formulas.Unknown = False,
    unknown_offset: formulas.Unknown = False,
    constants: constant_table.Known | Source | None = None,
) -> Problem:
    """Read and check a model with its tables (docs/data.md), or a PEtab problem's YAML file (docs/petab.md).

    One `InputError` lists all that is wrong with them.
    """
    reading, subjects = Reading(), list[str]()
    if isinstance(model, str | os.PathLike) and os.fspath(model).lower().endswith((".yaml", ".yml")):
        tables = (data, observables, conditions, inputs)
        if any(each is not None for each in tables) or noise not in (None, "normal") or unknown_scale or unknown_offset:
            raise InputError(
                "A PEtab problem has its own measurements, observables, conditions and noise; give no others."
            )
        from .petab_in import read_petab

        problem = read_petab(model)
        converter = Converter(Names(problem.model), reading.problems)
    elif data is None:
        raise InputError("There are no measurements: give a table beside the model, or a PEtab problem's YAML file.")
    elif noise not in (None, "normal", "lognormal"):
        raise InputError(f'noise must be "normal" or "lognormal", not {noise!r}.')
    else:
        names = _names(read_model(model), observables, reading)
        converter = Converter(names, reading.problems, partial(formulas.is_chosen, unknown_scale, names))
        problem, subjects = _from_tables(names, (data, conditions, inputs), converter, noise == "lognormal", reading)
        problem = formulas.with_unknowns(problem, names, unknown_scale, unknown_offset, reading.problems)
        problem = replace(with_batch_factors(problem), is_noise_open=noise is None)
    if constants is not None:
        with reading.going_on():
            if not isinstance(constants, Mapping):
                sheet = reading.table("constants", constants, constant_table.COLUMNS)
                constants = constant_table.read_constants(sheet, Names(problem.model), converter, reading.problems)
            problem = constant_table.with_constants(problem, constants, reading.problems)
    problem = with_subjects(problem, subjects, reading.problems)
    refuse(reading.problems)
    notes = (*converter.notes(), *problem.notes)
    return replace(problem, checksums={**problem.checksums, **reading.checksums}, notes=notes)


def as_problem(model: Any, data: Any, tables: Mapping[str, Any]) -> Problem:
    """From the arguments of `load_problem`, or a `Problem` as it is. It has equations to fit."""
    problem = model if isinstance(model, Problem) else load_problem(model, data, **tables)
    defaults = {"data": None, **(load_problem.__kwdefaults__ or {})}
    given = [
        name
        for name, each in {"data": data, **tables}.items()
        if not (isinstance(each, str | bool | None) and each == defaults.get(name))
    ]
    if problem is model and given:
        raise InputError(f"A Problem already has its tables. Give {', '.join(given)} to load_problem instead.")
    if not problem.model.states:
        raise InputError("No species or variable of this model has a differential equation, so there is none to fit.")
    return problem


def _names(model: Model, observables: Mapping[str, str] | Source | None, reading: Reading) -> Names:
    reading.checksums["model"] = hashlib.sha256(model.sbml.encode()).hexdigest()
    if observables is None:
        return Names(model)
    with reading.going_on():
        if not isinstance(observables, Mapping):
            observables = formulas.formula_texts(reading.table("observables", observables, formulas.COLUMNS))
        return Names(model, formulas.read_formulas(observables, Names(model), reading.problems))
    return Names(model)


def _from_tables(
    names: Names,
    tables: tuple[Source, Source | None, Source | None],
    converter: Converter,
    lognormal: bool,
    reading: Reading,
) -> tuple[Problem, list[str]]:
    """And each measurement's subject. `tables` are the measurements, the conditions and the inputs."""
    (data, conditions, inputs), model = tables, names.model
    problems, own_names = reading.problems, Names(model) if names.formulas else names
    entries: Entries | None = None
    plans = Plans()
    if conditions is not None:
        with reading.going_on():
            sheet = reading.table("conditions", conditions, (*columns.CONDITION, *columns.TIME))
            plans = read_conditions(sheet, own_names, converter, problems, inputs=inputs is not None)
    with reading.going_on():
        sheet = reading.table("data", data, columns.TIME)
        entries = read_measurements(sheet, names, plans, converter, problems, positive=lognormal)
    courses: Courses = {}
    first_input = 0.0
    if inputs is not None:
        with reading.going_on():
            sheet = reading.table("inputs", inputs, columns.TIME)
            labels = list(filter(None, plans.named)) or dict.fromkeys(entries.condition if entries else ())
            known = [each or DEFAULT for each in labels]
            courses, first_input = read_inputs(sheet, own_names, known, converter, problems)
    found, condition = experiments.group(entries, plans, model, courses, problems) if entries else ({}, np.zeros(0))
    if not problems and all(EVERY in each for each in courses.values()):
        experiments.check_differences(found, plans, problems)
    refuse(problems)
    assert entries is not None

    start = experiments.earliest(entries, plans, first_input)
    built = [experiments.condition(name, each, plans, start, model) for each, name in found.items()]
    observables = tuple(formulas.observable(meaning, names, lognormal=lognormal) for meaning in entries.meanings)
    observed = {name for each in observables for name in symbols(each.formula)}
    experiments.check_effects(built, model, observed, problems)
    selector = None
    if courses:
        labelled = [(each.label or DEFAULT, each.rest if each.rest in plans.named else "") for each in found]
        model, built, selector = with_inputs(model, courses, built, labelled, problems)
    censored, notes = entries.censored if entries.censored.any() else None, experiments.notes(built, found, plans)
    for side, word in ((-1, "below"), (1, "above")):
        if count := (entries.censored == side).sum():
            notes.append(f"Only known to be {word} a limit: {count} of the {len(entries.value)} values.")
    problem = Problem(
        model,
        observables,
        tuple(built),
        Measurements(condition, entries.observable, entries.time, entries.value, entries.sd, censored=censored),
        uncertainty={selector: Uncertainty(sd=0.0)} if selector else {},
        notes=tuple(notes),
    )
    return in_batches(problem, entries.batch), entries.subject
