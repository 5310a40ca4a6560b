"""A corrected model, with the rest of its problem, as PEtab."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..model.model import Model
from ..sbml.write import write_sbml
from .petab_protocol import bounds, is_parameter, protocol_files
from .petab_text import MODEL, PARAMETERS, as_text, as_written, version
from .problem import Problem


def petab_files(
    problem: Problem, corrected_model: Model, fitted_parameters: Mapping[str, float], sd: np.ndarray | None = None
) -> dict[str, str]:
    """Name: text of each file, for one folder. Of a PEtab problem, only the model and the parameter table differ.

    `fitted_parameters` are those of the observables, noise and conditions, as in `Problem.parameters`. Plain tables
    become version 2, with the estimated `sd` (measurement,) where they state none.
    """
    if not problem.petab:
        return protocol_files(problem, corrected_model, {**problem.parameters, **fitted_parameters}, sd)
    before = {**problem.model.initial, **problem.parameters}
    after = {**corrected_model.initial, **problem.parameters, **fitted_parameters}
    table = as_written(problem.petab[PARAMETERS])
    rows = []
    for row in table.to_dict("records"):
        name = row["parameterId"].strip()
        is_blank = name in problem.uncertainty and problem.uncertainty[name].blank
        if name not in before or (after.get(name) == before[name] and not is_blank):
            rows.append(row)
        elif isinstance(value := after.get(name), float):
            rows.append(row | _refitted(row, value))
    for name, value in corrected_model.initial.items():
        if name not in before and isinstance(value, float) and is_parameter(name, corrected_model):
            rows.append(_new(name, value))
    written = pd.DataFrame(rows, columns=None if rows else table.columns)
    if version(problem.petab) == 2:
        written = written.drop(columns=[each for each in ["parameterScale"] if each not in table], errors="ignore")
        written["estimate"] = written["estimate"].replace("1", "true")
    return {**problem.petab, MODEL: write_sbml(corrected_model), PARAMETERS: as_text(written)}


def _refitted(row: Mapping[str, str], value: float) -> dict[str, str]:
    """Bounds and a log scale give way where they would leave the value out."""
    cells = {"nominalValue": repr(float(value))}
    if value < float(row.get("lowerBound") or "-inf"):
        cells["lowerBound"] = cells["nominalValue"]
    if value > float(row.get("upperBound") or "inf"):
        cells["upperBound"] = cells["nominalValue"]
    return cells | ({"parameterScale": "lin"} if value <= 0 else {})


def _new(name: str, value: float) -> dict[str, str]:
    lower, upper = bounds(value)
    return {
        "parameterId": name,
        "parameterScale": "log10" if value > 0 else "lin",
        "lowerBound": f"{lower:g}",
        "upperBound": f"{upper:g}",
        "nominalValue": repr(float(value)),
        "estimate": "1",
    }
