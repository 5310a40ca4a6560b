"""A calibrated fit as a model's file, and what that file gives when it is read back and simulated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..calibration.likelihood import log_likelihood
from ..conclusion import bands, misfit
from ..conclusion.last_check import _pushes, simulate_file
from ..conclusion.tables import fit_table
from ..conclusion.ties import broken_ties
from ..data.problem import Problem
from ..findings import Estimate, Explanation
from ..fitting.adequacy import judge
from ..fitting.local import Fit
from ..model.model import Model
from ..model.triggers import with_firing_triggers
from ..simulation.equations import plain_values


@dataclass(frozen=True)
class Export:
    model: Model
    parameters: Mapping[str, float]  # of observables and conditions, which the model's file does not hold
    constants: pd.DataFrame  # id, before, value
    log_likelihood: float
    points: pd.DataFrame  # condition, time, observable, value, sd, scale, fitted, residual
    courses: pd.DataFrame  # condition, name, time, fitted
    adequate: bool
    misfit: list[dict]  # where an inadequate fit misses, as `conclusion.misfit.records`
    estimated_sds: Mapping[str, dict]
    noise_factor: float  # by which the measurements scatter more than their stated sds say
    outliers: np.ndarray  # (measurement,)
    broken_ties: list[str]


def export(problem: Problem, fit: Fit) -> Export:
    objective, given = fit.variant.objective, plain_values(problem)
    values = {name: float(each[0]) for name, each in fit.values.items()}
    model = _with_values(problem.model, {name: value for name, value in values.items() if value != given[name]}, given)
    parameters = {name: values.get(name, value) for name, value in objective.problem.parameters.items()}
    trajectory = simulate_file(objective, model, parameters)
    prediction, is_estimated = trajectory.prediction, objective.noise.groups >= 0
    adequacy = judge(objective, prediction, fit.noise.outliers, _pushes(objective, trajectory))
    points = fit_table(objective, objective.sd * np.where(is_estimated, fit.noise.scales, 1.0), prediction, prediction)
    points = points.drop(columns=["nominal", "nominal_residual"])
    estimates = tuple(Estimate(name, given[name], value, value, value) for name, value in values.items())
    refit = Explanation("none", 1.0, {}, (), "", (), {}, 0, 1.0, estimates, np.nan, model, parameters)
    return Export(
        model=model,
        parameters=parameters,
        constants=pd.DataFrame(
            [(n, given[n], value) for n, value in values.items()], columns=["id", "before", "value"]
        ),
        log_likelihood=log_likelihood(replace(fit, misfit=objective.misfit(prediction))),
        points=points.rename(columns={"corrected": "fitted", "corrected_residual": "residual"}),
        courses=bands.course_tables(objective.system, [], fitted=bands.courses(trajectory, []))[1],
        adequate=adequacy.passed,
        misfit=[] if adequacy.passed else misfit.records(problem, adequacy.misfits),
        estimated_sds=misfit.estimated_sds(points[is_estimated]),
        noise_factor=fit.noise.factor if objective.noise.is_stated else 1.0,
        outliers=fit.noise.outliers,
        broken_ties=broken_ties(problem, refit),
    )


def _with_values(model: Model, values: Mapping[str, float], given: Mapping[str, float]) -> Model:
    own = {name: value for name, value in values.items() if name in model.initial}
    if not own:
        return model
    changes = (*model.changes, *(f"fitted {name} from {given[name]:.6g} to {value:.6g}" for name, value in own.items()))
    return with_firing_triggers(replace(model, initial={**model.initial, **own}, changes=changes))
