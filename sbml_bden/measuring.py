"""Simulated measurements: what an experiment would give if a model were true."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

import tidytable

from .data import columns, load_problem
from .data.conditions import DEFAULT, read_conditions
from .data.names import Names
from .data.units import Converter
from .errors import InputError
from .model.lookup import require
from .model.model import Model
from .sbml.read import read_model
from .simulation import predict

MAX_ROWS = 1_000_000


def simulate_measurements(
    model: Any,
    times: Sequence[float] | np.ndarray,
    observables: Sequence[str] | Mapping[str, str] | None = None,
    noise: float | Mapping[str, float] = 0.05,
    replicates: int = 1,
    conditions: tidytable.Source | None = None,
    seed: int = 0,
    inputs: tidytable.Source | None = None,
) -> pd.DataFrame:
    """A long table that `diagnose` reads: time, observable, value, sd, and condition and replicate where needed.

    `observables` are ids (by default all states) or formulas by name. The noise is normal; its sd is the share `noise`
    of each observable's mean size, or is given for each observable in its own units. `conditions` and `inputs` are
    tables as for `diagnose`.
    """
    model = read_model(model)
    times = np.atleast_1d(np.asarray(times, float))
    observables = model.states if observables is None else observables
    wanted = [observables] if isinstance(observables, str) else list(observables)
    labels = [DEFAULT] if conditions is None else _condition_names(model, conditions)
    if not len(times) or not (times > -np.inf).all():
        raise InputError("Give one or more times, as numbers.")
    if not wanted:
        raise InputError("There is nothing to measure: name one or more observables.")
    if replicates not in range(1, MAX_ROWS // (len(labels) * len(times) * len(wanted)) + 1):
        raise InputError(f"There must be 1 or more replicates, and at most {MAX_ROWS:,} measurements in all.")

    design = pd.MultiIndex.from_product([labels, wanted, times], names=["condition", "observable", "time"])
    formulas = observables if isinstance(observables, Mapping) else None
    blank = design.to_frame(index=False).assign(value=1.0)
    try:
        problem = load_problem(model, blank, observables=formulas, conditions=conditions, inputs=inputs)
    except InputError as error:
        raise InputError(re.sub(r"data DataFrame[^:\n]*", "what to measure", str(error))) from None
    measured = problem.measurements
    table = pd.DataFrame(
        {
            "time": measured.time,
            "observable": [problem.observables[index].name for index in measured.observable],
            "value": predict(problem)["simulation"],
        }
    )
    table["sd"] = _sd(model, table, noise)
    if conditions is not None:
        table["condition"] = [problem.conditions[index].name for index in measured.condition]
    if replicates > 1:
        table = table.merge(pd.DataFrame({"replicate": range(1, int(replicates) + 1)}), how="cross")
    table["value"] += table["sd"] * np.random.default_rng(seed).standard_normal(len(table))
    return table if table["sd"].any() else table.drop(columns="sd")


def _condition_names(model: Model, conditions: tidytable.Source) -> list[str]:
    try:  # `load_problem` reports what else is wrong with the table
        sheet, names = tidytable.read(conditions, (*columns.CONDITION, *columns.TIME)), Names(model)
        plans = read_conditions(sheet, names, Converter(names, []), []).named
    except tidytable.TableError as error:
        raise InputError(str(error)) from None
    rests = {plan.rest for name, plan in plans.items() if plan.rest not in ("", name)}
    return [name or DEFAULT for name in plans if name not in rests]


def _sd(model: Model, table: pd.DataFrame, noise: float | Mapping[str, float]) -> pd.Series:
    levels = list(noise.values()) if isinstance(noise, Mapping) else [noise]
    if not all(0 <= level < np.inf for level in levels):
        raise InputError(f"The noise must be a number from 0 on, not {noise}.")
    if isinstance(noise, Mapping):
        for name in noise:
            require(model, name, table["observable"].unique().tolist(), "measured observable")
        if missing := [name for name in table["observable"].unique() if not noise.get(name)]:
            raise InputError(f"The noise needs an sd above 0 for {', '.join(missing)} too.")
        return table["observable"].map(noise)
    size = table["value"].abs().groupby(table["observable"]).transform("mean")
    # What stays at 0 has no size of its own, and an sd of 0 would make it infinitely sure.
    return noise * size.where(size > 0, size[size > 0].median() if size.any() else 1.0)
