"""The files that a user gets, read back and simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..findings import Explanation
from ..fitting.objective import Objective
from ..model.model import Model
from ..sbml.read import read_model
from ..sbml.write import write_sbml
from ..simulation.dynamics import Trajectory
from ..simulation.subjects import has_subjects, varied
from ..simulation.system import System
from . import bands

TOLERANCE = 1e-7


def simulate_file(objective: Objective, model: Model, parameters: Mapping[str, float]) -> Trajectory:
    """What the model's file gives, read back like any other."""
    read = read_model(write_sbml(model))
    # An export drops the constants that an edit left unused, but a condition may still set them.
    unused = {name: value for name, value in model.initial.items() if name not in read.initial}
    read = replace(read, initial={**unused, **read.initial})
    if has_subjects(objective.problem):
        read = varied(read, objective.problem.model)
    problem = replace(objective.problem, model=read, parameters=parameters)
    return System(problem, tolerance=TOLERANCE, like=objective.system).trajectory


class Files:
    """The given model and the exports, each simulated from its own text. `parameters` suit the given one."""

    def __init__(self, objective: Objective, sd: np.ndarray, parameters: Mapping[str, float]) -> None:
        self.objective, self.given, self._sd, self._parameters = objective, objective.problem.model, sd, parameters
        if objective.is_integrable:
            self.nominal = simulate_file(objective, self.given, parameters)
        else:
            blank = objective.system.trajectory
            self.nominal = blank.dynamics.along(blank.values, np.full_like(blank.states, np.nan))
        self.withheld: list[dict[str, str]] = []

    def chi2(self, trajectory: Trajectory) -> float:
        total = ((self.objective.residuals(trajectory.prediction) / self._sd) ** 2).sum()
        return float(np.nan_to_num(total, nan=np.inf, posinf=np.inf))

    def unchanged(self, explanation: Explanation) -> tuple[Explanation, Trajectory]:
        parameters, chi2 = self._parameters, self.chi2(self.nominal)
        return replace(explanation, model=self.given, constants=(), parameters=parameters, chi2=chi2), self.nominal

    def exported(self, explanation: Explanation) -> tuple[Explanation, Trajectory]:
        """With the given model in the place of a file that cannot be simulated, or that fits worse."""
        if explanation.model is self.given and explanation.parameters == self._parameters:
            return self.unchanged(explanation)
        try:
            trajectory = simulate_file(self.objective, explanation.model, explanation.parameters)
        except InputError:
            reason = "cannot be simulated on its own"
        else:
            if (chi2 := self.chi2(trajectory)) <= self.chi2(self.nominal):
                return replace(explanation, chi2=chi2), trajectory
            reason = "fits worse than the given model"
        if explanation.kinds:
            self.withheld.append({"description": explanation.description, "reason": reason})
        return self.unchanged(explanation)

    def courses(self, trajectory: Trajectory, names: Sequence[str]) -> np.ndarray:
        """As `bands.courses`, and blank for a model that cannot be simulated."""
        return bands.courses(trajectory, names) * (1.0 if np.isfinite(trajectory.states).all() else np.nan)
