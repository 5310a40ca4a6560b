"""A model and its tables, or a PEtab problem, as one `Problem`."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tidytable import Source

from ..errors import InputError
from ..model.model import Model
from ..sbml.read import read_model
from . import columns
from . import constants as constant_table
from . import observables as formulas
from .conditions import DEFAULT, MAX_CONDITIONS, Settings, match, read_conditions
from .doses import check_doses
from .inputs import Courses, read_inputs, with_inputs
from .measurements import Entries, read_measurements
from .names import Names
from .problem import Condition, Measurements, Problem, Uncertainty
from .reading import Reading, refuse


def load_problem(
    model: Any,
    data: Source | None = None,
    *,
    observables: Mapping[str, str] | Source | None = None,
    conditions: Source | None = None,
    inputs: Source | None = None,
    noise: Literal["normal", "lognormal"] = "normal",
    unknown_scale: formulas.Unknown = False,
    unknown_offset: formulas.Unknown = False,
    constants: constant_table.Known | Source | None = None,
) -> Problem:
    """Read and check a model with its tables (docs/data.md), or a PEtab problem's YAML file (docs/petab.md).

    One `InputError` lists all that is wrong with them.
    """
    reading = Reading()
    if isinstance(model, str | os.PathLike) and os.fspath(model).lower().endswith((".yaml", ".yml")):
        tables = (data, observables, conditions, inputs)
        if any(each is not None for each in tables) or noise != "normal" or unknown_scale or unknown_offset:
            raise InputError(
                "A PEtab problem has its own measurements, observables, conditions and noise; give no others."
            )
        from .petab_in import read_petab

        problem = read_petab(model)
    elif data is None:
        raise InputError("There are no measurements: give a table beside the model, or a PEtab problem's YAML file.")
    elif noise not in ("normal", "lognormal"):
        raise InputError(f'noise must be "normal" or "lognormal", not {noise!r}.')
    else:
        names = _names(read_model(model), observables, reading)
        problem = _from_tables(names, data, conditions, inputs, noise == "lognormal", reading)
        problem = formulas.with_unknowns(problem, names, unknown_scale, unknown_offset, reading.problems)
    if constants is not None:
        with reading.going_on():
            if not isinstance(constants, Mapping):
                sheet = reading.table("constants", constants, constant_table.COLUMNS)
                constants = constant_table.read_constants(sheet, Names(problem.model), reading.problems)
            problem = constant_table.with_constants(problem, constants, reading.problems)
    refuse(reading.problems)
    return replace(problem, checksums={**problem.checksums, **reading.checksums})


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
    names: Names, data: Source, conditions: Source | None, inputs: Source | None, lognormal: bool, reading: Reading
) -> Problem:
    problems, own_names = reading.problems, Names(names.model) if names.formulas else names
    entries: Entries | None = None
    settings: Settings | None = None
    courses: Courses = {}
    with reading.going_on():
        entries = read_measurements(reading.table("data", data, columns.TIME), names, problems, positive=lognormal)
    if conditions is not None:
        with reading.going_on():
            sheet = reading.table("conditions", conditions, columns.CONDITION)
            settings = read_conditions(sheet, own_names, problems, inputs=inputs is not None)
    named = _condition_names(entries, settings, problems) if entries else {}
    order = list(dict.fromkeys(named.values()))
    if inputs is not None:
        with reading.going_on():
            sheet = reading.table("inputs", inputs, columns.TIME)
            courses = read_inputs(
                sheet, own_names, list(settings or order), entries.time_unit if entries else "", problems
            )
    if entries and not problems:
        doses = [dose for dose in entries.doses if dose.meaning.id not in courses]
        problems += check_doses(doses, [named[word] for word in entries.condition], settings or {}, names.model)
    if len(order) > 1 and conditions is None and not problems and all("" in each for each in courses.values()):
        problems.append(
            f"the measurements have the conditions {', '.join(order[:8])}, but nothing says how they differ; "
            "give a table of conditions, or rename that column replicate"
        )
    refuse(reading.problems)
    assert entries is not None

    model, selector = with_inputs(names.model, courses, order, problems) if courses else (names.model, None)
    built = []
    for number, name in enumerate(order, 1):
        own = dict(settings[name]) if settings else {}
        problems += [
            f"{each} is both a measured input and set by the condition {name}" for each in own if each in courses
        ]
        built.append(Condition(name, own | ({selector: float(number)} if selector else {})))
    position = {word: order.index(name) for word, name in named.items()}
    condition = np.array([position[word] for word in entries.condition])
    return Problem(
        model,
        tuple(formulas.observable(meaning, names, lognormal=lognormal) for meaning in entries.meanings),
        tuple(built),
        Measurements(condition, entries.observable, entries.time, entries.value, entries.sd),
        uncertainty={selector: Uncertainty(sd=0.0)} if selector else {},
    )


def _condition_names(entries: Entries, settings: Settings | None, problems: list[str]) -> dict[str, str]:
    """From each word in the measurements' condition column to its condition's name."""
    words = list(dict.fromkeys(entries.condition))
    if len(words) > MAX_CONDITIONS:
        problems.append(f"the measurements have {len(words):,} conditions; the limit is {MAX_CONDITIONS:,}")
        return {}
    if settings is None:
        return {word: word or DEFAULT for word in words}
    if words != [""]:
        return match(words, settings, "the measurements", "the table of conditions", problems)
    if len(settings) > 1:
        problems.append("there are several conditions, so the measurements need a column called condition")
    return {"": next(iter(settings))}
