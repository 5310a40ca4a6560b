"""A corrected model, with the rest of its problem, as PEtab again."""

from collections.abc import Mapping

import pandas as pd

from ..errors import InputError
from ..model.model import Model
from ..sbml.write import write_sbml
from .petab_text import MODEL, PARAMETERS, as_written
from .problem import Problem

REACH = 1000.0  # a new constant may be refitted this many times larger or smaller


def petab_files(problem: Problem, corrected_model: Model, fitted_parameters: Mapping[str, float]) -> dict[str, str]:
    """Name: text of each file, for one folder. Only the model and the parameter table differ from the user's.

    `fitted_parameters` are those of the observables, noise and conditions, as in `Problem.parameters`.
    """
    if not problem.petab:
        raise InputError("Only a problem that was read from PEtab can be written as PEtab.")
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
        if name not in before and isinstance(value, float) and _is_parameter(name, corrected_model):
            rows.append(_new(name, value))
    text = pd.DataFrame(rows, columns=None if rows else table.columns).to_csv(
        sep="\t", index=False, lineterminator="\n"
    )
    return {**problem.petab, MODEL: write_sbml(corrected_model), PARAMETERS: text}


def _refitted(row: Mapping[str, str], value: float) -> dict[str, str]:
    """Bounds and a log scale give way where they would leave the value out."""
    cells = {"nominalValue": repr(float(value))}
    if value < float(row.get("lowerBound") or "-inf"):
        cells["lowerBound"] = cells["nominalValue"]
    if value > float(row.get("upperBound") or "inf"):
        cells["upperBound"] = cells["nominalValue"]
    return cells | ({"parameterScale": "lin"} if value <= 0 else {})


def _new(name: str, value: float) -> dict[str, str]:
    reach = REACH * (abs(value) or 1.0)
    return {
        "parameterId": name,
        "parameterScale": "log10" if value > 0 else "lin",
        "lowerBound": f"{value / REACH if value > 0 else -reach:.3g}",
        "upperBound": f"{reach:.3g}",
        "nominalValue": repr(float(value)),
        "estimate": "1",
    }


def _is_parameter(name: str, model: Model) -> bool:
    """What PEtab allows in its parameter table."""
    return not any(name in kind for kind in (model.species, model.compartments, model.rate_rules, model.local))
