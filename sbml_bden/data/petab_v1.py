"""The tables of PEtab version 1, read and checked by the petab library."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd
import petab.v1 as petab
from petab.v1.math import sympify_petab

from ..model.formula import Formula
from ..model.model import Model
from .petab_design import Design, Sample, entry, is_given, word
from .petab_math import from_sympy
from .petab_text import frames, noting
from .problem import Condition, Observable
from .reading import refuse


class Version1:
    def __init__(self, files: Mapping[str, str]) -> None:
        problems: list[str] = []
        tables = {}
        for kind in ("conditions", "measurements", "observables", "parameters"):
            with noting(kind, problems):
                parts = [getattr(petab, f"get_{kind[:-1]}_df")(each) for each in frames(files, kind, problems)]
                tables[kind] = pd.concat(parts, ignore_index=kind == "measurements") if parts else pd.DataFrame()
        refuse(problems)
        self._conditions, self._rows, self._observables, self.parameters = tables.values()

    def always_set(self) -> dict[str, Formula]:
        columns = self._conditions.items()
        return {str(name): entry(cells.iloc[0]) for name, cells in columns if len(cells) and all(map(is_given, cells))}

    def check(self, sbml: str) -> None:
        problems: list[str] = []
        with noting("model", problems):
            model = petab.models.sbml_model.SbmlModel.from_string(sbml)
        refuse(problems)
        conditions, rows, observables = self._conditions, self._rows, self._observables
        with noting("conditions", problems):
            petab.check_condition_df(conditions, model, observables)
        with noting("observables", problems):
            petab.check_observable_df(observables)
        with noting("measurements", problems):
            petab.check_measurement_df(rows, observables)
        with noting("measurements", problems):
            petab.assert_measurement_conditions_present_in_condition_table(rows, conditions)
        with noting("parameters", problems):
            petab.check_parameter_df(self.parameters, model, observables, rows, conditions)
        refuse(problems)

    def design(self, model: Model, problems: list[str]) -> Design:
        """One condition for each pair of a pre-equilibration and a simulation."""
        inside: dict[str, dict[str, Formula]] = {}
        outside: dict[str, dict[str, Formula]] = {}
        for name, row in self._conditions.to_dict("index").items():
            given = {each: entry(cell) for each, cell in row.items() if each != "conditionName" and is_given(cell)}
            inside[str(name)] = {each: value for each, value in given.items() if each in model.initial}
            outside[str(name)] = {each: value for each, value in given.items() if each not in model.initial}

        position: dict[tuple[str, str], int] = {}
        samples = []
        for row in self._rows.dropna(subset="measurement").to_dict("records"):
            before, name = word(row.get("preequilibrationConditionId")), word(row["simulationConditionId"])
            observable, filling = row["observableId"], dict(outside[name])
            for kind in ("observable", "noise"):
                for number, cell in enumerate(filter(None, word(row.get(f"{kind}Parameters")).split(";")), 1):
                    filling[f"{kind}Parameter{number}_{observable}"] = entry(cell)
            place = position.setdefault((before, name), len(position))
            samples.append(Sample(place, observable, float(row["time"]), float(row["measurement"]), filling))
        uses = Counter(name for _, name in position)
        conditions = tuple(
            Condition(f"{name} after {before}" if before and uses[name] > 1 else name, inside[name], inside.get(before))
            for before, name in position
        )
        return Design(conditions, self._templates(model, problems), samples)

    def _templates(self, model: Model, problems: list[str]) -> dict[str, Observable]:
        templates = {}
        for name, row in self._observables.to_dict("index").items():
            scale: Any = word(row.get("observableTransformation")) or "lin"
            distribution: Any = word(row.get("noiseDistribution")) or "normal"
            with noting(f"observables, {name}", problems):
                cells = (str(row[each]) for each in ("observableFormula", "noiseFormula"))
                formula, noise = (from_sympy(sympify_petab(cell), model) for cell in cells)
                templates[name] = Observable(name, formula, scale, noise, distribution)
        return templates
