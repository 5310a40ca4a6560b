"""The tables of PEtab version 2, read and checked by the petab library."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
import yaml
from petab.v2 import core, lint
from petab.v2.models.sbml_model import SbmlModel

from ..model.formula import Formula, replace_time, substitute
from ..model.model import Model
from .conditions import DEFAULT, REST
from .periods import at_start, changing_ids, reads_course
from .petab_design import Design, Sample
from .petab_math import from_sympy
from .petab_text import INDEX, frames, noting
from .problem import Condition, Observable, Period
from .reading import refuse

Changes = dict[float, dict[str, Formula]]  # by their time, in its order

_KINDS = ("conditions", "experiments", "observables", "measurements", "parameters", "mapping")
_PRIORS = {"log-normal": "logNormal", "log-laplace": "logLaplace", "log-uniform": "uniform"}
# Our reader has checked the model, and the check of priors draws from the user's random numbers.
_SKIPPED = (lint.CheckModel, lint.CheckPriorDistribution)


class Version2:
    def __init__(self, files: Mapping[str, str]) -> None:
        problems: list[str] = []
        tables = {}
        for kind in _KINDS:
            one = kind.removesuffix("s")
            with noting(kind, problems):
                parts = (
                    each.dropna(subset=each.columns.intersection(["measurement"]))
                    for each in frames(files, kind, problems)
                )
                tables[f"{one}_tables"] = [getattr(core, f"{one.title()}Table").from_df(each) for each in parts]
        refuse(problems)
        self._problem = core.Problem(**tables)
        (self._model_id,) = yaml.safe_load(files[INDEX])["model_files"]
        rows = [
            {
                "parameterScale": "log" if (each.lb or 0) > 0 else "lin",
                "lowerBound": each.lb,
                "upperBound": each.ub,
                "nominalValue": each.nominal_value,
                "estimate": int(each.estimate),
                "objectivePriorType": _PRIORS.get(each.prior_distribution, each.prior_distribution),
                "objectivePriorParameters": ";".join(map(repr, each.prior_parameters)),
            }
            for each in self._problem.parameters
        ]
        self.parameters = pd.DataFrame(rows, [each.id for each in self._problem.parameters])

    def always_set(self) -> dict[str, Formula]:
        firsts = [next(iter(each.values()), {}) for each in self._experiments(None, []).values()]
        return {name: value for name, value in firsts[0].items() if all(name in e for e in firsts)} if firsts else {}

    def check(self, sbml: str) -> None:
        problems: list[str] = []
        problem = self._problem
        with noting("model", problems):
            problem.models = [SbmlModel.from_string(sbml, self._model_id)]
        for each in (each for each in problem.mappings if each.model_id not in (None, each.petab_id)):
            problems.append(f"PEtab mapping: {each.petab_id} stands for {each.model_id}; use a global id of the model")
        refuse(problems)
        for task in (*problem.validation_tasks, lint.CheckMeasuredExperimentsDefined()):
            with noting("tables", problems):
                found = None if isinstance(task, _SKIPPED) else task.run(problem)
                if found and found.level >= lint.ValidationIssueSeverity.ERROR:
                    problems.append(f"PEtab tables: {found.message}")
        refuse(problems)

    def design(self, model: Model, problems: list[str]) -> Design:
        conditions, outside = [], {}
        for name, changes in self._experiments(model, problems).items():
            inside, outside[name] = _parted(name, changes, model, problems)
            conditions.append(_condition(name, inside, model))
        position = {each.name: place for place, each in enumerate(conditions)}
        templates, placeholders = {}, {}
        for each in self._problem.observables:
            placeholders[each.id] = [*map(str, each.observable_placeholders), *map(str, each.noise_placeholders)]
            scale, _, distribution = each.noise_distribution.value.rpartition("-")
            with noting(f"observables, {each.id}", problems):
                if each.formula is None or each.noise_formula is None:
                    raise ValueError("it needs an observableFormula and a noiseFormula")
                formula, noise = from_sympy(each.formula, model), from_sympy(each.noise_formula, model)
                templates[each.id] = Observable(each.id, formula, scale or "lin", noise, distribution)
        samples = []
        with noting("measurements", problems):
            for row in self._problem.measurements:
                name = self._name(row)
                filling = next((each for time, each in reversed(outside[name].items()) if time <= row.time), {})
                values = (from_sympy(each, model) for each in (*row.observable_parameters, *row.noise_parameters))
                given = zip(placeholders[row.observable_id], values, strict=True)
                filling = filling | {placeholder: substitute(value, filling) for placeholder, value in given}
                samples.append(Sample(position[name], row.observable_id, row.time, row.measurement, filling))
        return Design(tuple(conditions), templates, samples)

    def _name(self, row: Any) -> str:
        """A row without an experiment is of the model as it stands. No id has brackets."""
        return row.experiment_id or (f"({DEFAULT})" if self._problem.experiments else DEFAULT)

    def _experiments(self, model: Model | None, problems: list[str]) -> dict[str, Changes]:
        """Those that are measured."""
        conditions = {}
        for each in self._problem.conditions:
            with noting(f"conditions, {each.id}", problems):
                conditions[each.id] = {
                    change.target_id: from_sympy(change.target_value, model) for change in each.changes
                }
                if len(conditions[each.id]) < len(each.changes):
                    raise ValueError("it sets a target twice")
        periods = {each.id: each.sorted_periods for each in self._problem.experiments}
        return {
            name: {
                each.time: {
                    target: value for part in each.condition_ids for target, value in conditions.get(part, {}).items()
                }
                for each in periods.get(name, ())
            }
            for name in dict.fromkeys(map(self._name, self._problem.measurements))
        }


def _parted(name: str, changes: Changes, model: Model, problems: list[str]) -> tuple[Changes, Changes]:
    """The changes of the model; and from each time on, the values of the targets that only observables use."""
    inside: Changes = {}
    outside: Changes = {}
    held: dict[str, Formula] = {}
    moving = {target for each in changes.values() for target in each}
    for time, settings in changes.items():
        values = {target: substitute(value, held) for target, value in settings.items()}
        inside[time] = {target: value for target, value in values.items() if target in model.initial}
        others = {target: value for target, value in values.items() if target not in model.initial}
        for target, value in others.items():
            if model.defines(target) or reads_course(model, value) or moving.intersection(model.depends_on(value)):
                problems.append(f"PEtab conditions: {name} sets {target}, which must then be a parameter of the model")
        held = held | {target: replace_time(value, time if time > REST else 0.0) for target, value in others.items()}
        outside[time] = held
    return inside, outside


def _condition(name: str, changes: Changes, model: Model) -> Condition:
    """A change lasts until the next one, and initial assignments are made once, with the first period's values."""
    start = min((time for time in changes if math.isfinite(time)), default=0.0)
    first = changes.get(start, {})
    periods = tuple(Period(time, each) for time, each in changes.items() if time > start and each)
    if REST not in changes:
        return Condition(name, first, None, start, periods)
    before, changing = changes[REST], changing_ids(model)
    rested = {each: at_start(model, each, before) for each in model.initial if each not in changing}
    kept = {each: rested[each] for each in before if each in rested}
    kept |= {each: value for each, value in rested.items() if value != at_start(model, each, kept, start)}
    # A change that is made as the run starts costs no event. That will do if nothing follows from it.
    follows = {used for each in rested if each not in first for used in _sources(model, each, kept)}
    reads = {used for value in first.values() for used in model.depends_on(value)}
    if first.keys() & {*follows, *reads, *model.compartments} or reads & changing:
        return Condition(name, kept, before, start, (Period(start, first), *periods))
    return Condition(name, kept | first, before, start, periods)


def _sources(model: Model, name: str, settings: Mapping[str, Formula]) -> set[str]:
    """The ids that an id's initial value rests on."""
    found = set(model.depends_on(settings.get(name, model.initial[name]))) - {name}
    return found.union(*(_sources(model, each, settings) for each in found))
