"""Subjects, whose values vary about the model's, and batches, which each have a scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..model.formula import Formula, symbols, times
from .conditions import DEFAULT
from .observables import add_parameter
from .problem import Condition, Problem, Spread, Uncertainty

MOST_FACTORS = 1500  # beyond it, one step of a fit takes seconds


def in_batches(problem: Problem, batch: Sequence[str]) -> Problem:
    """With an observable for each `batch` (measurement,) that it was measured in, if those are several."""
    table = problem.measurements
    labels = pd.Series(batch, dtype=object)
    labels = labels.where(labels.groupby(table.observable).transform("nunique") > 1, "")
    if not labels.any():
        return problem
    index, pairs = pd.MultiIndex.from_arrays([table.observable, labels]).factorize()
    observables = tuple(replace(problem.observables[number], batch=label) for number, label in pairs)
    note = f"Each of the {labels[labels != ''].nunique()} gels, plates or batches has its own scales."
    return replace(
        problem, observables=observables, measurements=replace(table, observable=index), notes=(*problem.notes, note)
    )


def with_batch_factors(problem: Problem) -> Problem:
    """An observable with no unknown scale is in the model's unit, so its batches' factors vary about 1."""
    parameters, uncertainty, observables = dict(problem.parameters), dict(problem.uncertainty), []
    for each in problem.observables:
        scale = problem.unknown_scales.get(each.label, ("", None))[0]
        if each.batch and (not scale or uncertainty.get(scale, Uncertainty()).sd == 0):
            name = add_parameter(problem, parameters, f"factor_{each.label}", 1.0)
            uncertainty[name] = Uncertainty(sd=1.0, spread="batches")
            each = replace(each, formula=times(name, each.formula))
        observables.append(each)
    return replace(problem, observables=tuple(observables), parameters=parameters, uncertainty=uncertainty)


def with_subjects(problem: Problem, subject: Sequence[str], problems: list[str]) -> Problem:
    """Each `subject` (measurement,) becomes a condition with factors of its own. Labels are often reused from one
    group to the next, so those in different conditions are taken for different subjects."""
    table = problem.measurements
    if len(set(subject)) < 2:
        return problem
    index, pairs = pd.MultiIndex.from_arrays([table.condition, pd.Series(subject, dtype=object)]).factorize()
    if pd.Series(table.time).groupby(index).nunique().max() < 2:
        return replace(problem, notes=(*problem.notes, "Each subject was measured once, so they are replicates."))
    parameters, uncertainty, conditions = dict(problem.parameters), dict(problem.uncertainty), []
    for number, label in pairs:
        condition = problem.conditions[number]
        name = ", ".join([*[condition.name] * (condition.name != DEFAULT), f"subject {label}"])
        factors = {}
        for target, spread in _varying(problem, condition).items():
            factors[target] = add_parameter(problem, parameters, f"{target} of {name}", 1.0)
            uncertainty[factors[target]] = Uncertainty(sd=1.0, spread=spread)
        added = add_parameter(problem, parameters, f"added reactions of {name}", 1.0)
        uncertainty[added], own = Uncertainty(sd=1.0, spread="constants"), _varied(problem, condition, factors)
        conditions.append(replace(own, name=name, subject=label, group=condition, added_factor=added))
    if (count := len(parameters) - len(problem.parameters)) > MOST_FACTORS:
        problems.append(
            f"the {len(pairs)} subjects have {count:,} values of their own, and the limit is {MOST_FACTORS:,}; "
            "fix the constants that do not vary, take fewer subjects, or rename that column replicate"
        )
    return replace(
        problem,
        conditions=tuple(conditions),
        measurements=replace(table, condition=np.asarray(index)),
        parameters=parameters,
        uncertainty=uncertainty,
        notes=(*problem.notes, f"Each of the {len(pairs)} subjects has its own values, which vary about the model's."),
    )


def _varying(problem: Problem, condition: Condition) -> dict[str, Spread]:
    """The states' initial values and the constants that the course or its measurement rests on, but for the constants
    that the user fixed or that the experiment sets."""
    model, first = problem.model, condition.all_settings[0]
    laws = [*(each.rate for each in model.reactions.values()), *(each.formula for each in problem.observables)]
    used = {name for each in (*laws, *model.rules.values()) for name in model.depends_on(each)}
    used |= {name for each in model.initial.values() for name in symbols(each)}
    held = {*model.compartments, *(name for each in condition.all_settings for name in each)}
    found: dict[str, Spread] = {}
    for name, value in model.initial.items():
        if problem.uncertainty.get(name, Uncertainty()).sd == 0 or first.get(name, value) == 0:
            continue
        if name in model.states:
            found[name] = "initial values"
        elif name in used - held and isinstance(value, float):
            found[name] = "constants"
    return found


def _varied(problem: Problem, condition: Condition, factors: dict[str, str]) -> Condition:
    first: dict[str, Formula] = dict(condition.all_settings[0])
    own = {name: times(factor, first.get(name, name)) for name, factor in factors.items()}
    if condition.before is None:
        return replace(condition, settings=first | own)
    kept = {name: each for name, each in own.items() if name not in problem.model.states}
    return replace(condition, before=first | own, settings={**condition.settings, **kept})
