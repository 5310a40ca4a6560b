"""A problem from plain tables, written as PEtab version 2."""

import math
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from tidytable import inert

from ..model.formula import TIME, Call, Formula, replace_time, symbols
from ..model.model import Model
from ..model.rewriting import formulas, map_formulas
from ..sbml.write import write_sbml
from .periods import changing_ids, in_sequence, uses_time, waiting_time
from .petab_math import LACKING, to_petab
from .petab_text import INDEX, MODEL, PARAMETERS, as_text, index_of
from .problem import Problem, Uncertainty

REACH = 1000.0  # a constant without bounds may be refitted this many times larger or smaller


def protocol_files(
    problem: Problem, model: Model, parameters: Mapping[str, float], sd: np.ndarray | None
) -> dict[str, str]:
    """No files, and a warning,, if PEtab has no way to say one of the formulas."""
    new_id = _namer(model, parameters)
    problem = _with_waiting_clock(replace(problem, model=model), new_id)
    parts = [part for each in problem.conditions for part in each.all_settings]
    used = [*(each.formula for each in problem.observables), *(each for part in parts for each in part.values())]
    named = {name for formula in used for name in symbols(formula)}.union(*parts)
    model = replace(problem.model, local={name: each for name, each in model.local.items() if name not in named})
    experiments, conditions, names = _experiments(replace(problem, model=model), new_id)
    observables, measurements, sigmas = _measurements(problem, names, sd, new_id)
    written = " ".join([*conditions["targetValue"], *observables["observableFormula"]])
    if lacking := re.search(rf"\b({'|'.join(LACKING)})\(", written):
        warnings.warn(f"No PEtab problem is written, as its formulas have no {lacking[1]}().", stacklevel=2)
        return {}
    set_ids = {*conditions["targetId"], *changing_ids(model)}.union(*parts)
    own = {name: value for name, value in model.initial.items() if is_parameter(name, model) and name not in set_ids}
    values = {**own, **{name: value for name, value in parameters.items() if name in named}, **sigmas}
    tables = {
        "conditions.tsv": conditions,
        "experiments.tsv": experiments,
        "observables.tsv": observables,
        "measurements.tsv": measurements,
        PARAMETERS: _parameters(problem, {name: value for name, value in values.items() if isinstance(value, float)}),
    }
    files = {MODEL: write_sbml(model, checked=False), **{name: as_text(table) for name, table in tables.items()}}
    return {INDEX: index_of(files, "model"), **files}


def bounds(value: float) -> tuple[float, float]:
    reach = float(f"{REACH * (abs(value) or 1.0):.3g}")
    return float(f"{value / REACH:.3g}") if value > 0 else -reach, reach


def is_parameter(name: str, model: Model) -> bool:
    """What PEtab allows in its parameter table."""
    is_stoichiometry = any(
        name in (*each.reactants.values(), *each.products.values()) for each in model.reactions.values()
    )
    kinds = (model.species, model.compartments, model.rate_rules, model.local)
    return not is_stoichiometry and not any(name in kind for kind in kinds)


def _namer(model: Model, parameters: Mapping[str, float]) -> Callable[[str], str]:
    taken = {*parameters, "time", "true", "false", "inf", "nan", "NaN", "NA", "None", "null", "NULL", "True", "False"}

    def new_id(wish: str) -> str:
        wish = re.sub(r"^(?![A-Za-z])", "c", re.sub(r"\W+", "_", wish.replace("µ", "u"), flags=re.ASCII).strip("_"))
        name, count = model.new_id(wish), 1
        while name in taken:
            count += 1
            name = model.new_id(f"{wish}_{count}")
        taken.add(name)
        return name

    return new_id


def _with_waiting_clock(problem: Problem, new_id: Callable[[str], str]) -> Problem:
    """PEtab's clock runs during a rest, so a model that reads it gets a parameter that holds it."""
    model, waiting = problem.model, [each for each in problem.conditions if each.clock_waits]
    if not waiting or not any(uses_time(model, formula) for _, formula in formulas(model)):
        return problem
    flag = new_id("resting")
    clock = Call("piecewise", (waiting_time(problem, waiting[0]), Call("gt", (flag, 0.0)), TIME))
    timed = map_formulas(model, lambda formula: replace_time(formula, clock))
    words = f"{flag} holds the time still during the rest before an experiment"
    model = replace(timed, initial={**model.initial, flag: 0.0}, changes=(*model.changes, words))
    conditions = [
        replace(e, before={**(e.before or {}), flag: 1.0}) if e.clock_waits else e for e in problem.conditions
    ]
    return replace(problem, model=model, conditions=tuple(conditions))


def _experiments(problem: Problem, new_id: Callable[[str], str]) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The tables of experiments and of conditions, and each experiment's id."""
    model, names = problem.model, [new_id(each.name) for each in problem.conditions]
    set_ids = {name for each in problem.conditions for part in each.all_settings for name in part} | changing_ids(model)
    kept = {name for name in model.initial if is_parameter(name, model) and name not in set_ids}
    ids: dict[tuple[tuple[str, Formula], ...], str] = {(): ""}
    periods, changes = [], []
    for name, condition in zip(names, problem.conditions, strict=True):
        first, later = in_sequence(model, condition, kept)
        steps = [(condition.start if condition.before is None else -math.inf, first)]
        for number, (time, settings) in enumerate(steps + [(each.time, each.settings) for each in later], 1):
            if (key := tuple(settings.items())) not in ids:
                ids[key] = new_id(f"{name}_period_{number}")
                changes += [(ids[key], target, to_petab(value)) for target, value in key]
            periods.append((name, time, ids[key]))
    return (
        pd.DataFrame(periods, columns=["experimentId", "time", "conditionId"]),
        pd.DataFrame(changes, columns=["conditionId", "targetId", "targetValue"]),
        names,
    )


def _measurements(
    problem: Problem, experiments: list[str], sd: np.ndarray | None, new_id: Callable[[str], str]
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, float]]:
    """The tables of observables and of measurements, and a parameter for each sd that was not stated."""
    given, rows, sigmas = problem.measurements, [], {}
    if sd is not None and given.shape is not None:  # one parameter cannot stand for sds that differ
        given = replace(given, sd=np.where(np.isnan(given.sd) & ~np.isnan(given.shape), sd, given.sd))
    noise = given.sd.astype(object)
    for number, each in enumerate(problem.observables):
        name, unknown = (
            new_id(f"observed_{each.name}"),
            (given.observable == number) & np.isnan(given.sd) & given.is_measured,
        )
        if unknown.any():
            noise[unknown] = sigma = new_id(f"sigma_{each.name}")
            sigmas[sigma] = 1.0 if sd is None else float(np.median(sd[unknown]))
        placeholder, distribution = new_id(f"sd_{each.name}"), "log-" * (each.scale != "lin") + each.distribution
        rows.append((name, inert(each.name), to_petab(each.formula), placeholder, distribution, placeholder))
    columns = ["observableId", "observableName", "observableFormula", "noiseFormula", "noiseDistribution"]
    observables = pd.DataFrame(rows, columns=[*columns, "noisePlaceholders"])
    measurements = {
        "observableId": observables["observableId"].to_numpy()[given.observable],
        "experimentId": np.array(experiments)[given.condition],
        "time": given.time,
        "measurement": given.value,
        "noiseParameters": noise,
    }
    return observables, pd.DataFrame(measurements)[given.is_measured], sigmas  # PEtab has no censored values


def _parameters(problem: Problem, values: Mapping[str, float]) -> pd.DataFrame:
    rows = []
    for name, value in values.items():
        known, (lower, upper) = problem.uncertainty.get(name, Uncertainty()), bounds(value)
        lower = known.lower if math.isfinite(known.lower) else -upper if known.additive else lower
        upper = known.upper if math.isfinite(known.upper) else upper
        is_free = known.sd != 0 and math.isfinite(value) and (value != 0 or known.additive)
        rows.append(
            (name, *((min(lower, value), max(upper, value)) if is_free else ("", "")), value, str(is_free).lower())
        )
    return pd.DataFrame(rows, columns=["parameterId", "lowerBound", "upperBound", "nominalValue", "estimate"])
