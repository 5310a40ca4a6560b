"""A calibrated fit as a model's file, and what that file gives when it is read back and simulated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..calibration.evidence import freed
from ..calibration.likelihood import fitted_sigmas, log_likelihood
from ..calibration.multistart import Calibration
from ..conclusion import bands, misfit
from ..conclusion.files import simulate_file
from ..conclusion.last_check import smooth_pushes
from ..conclusion.tables import fit_table
from ..conclusion.ties import broken_ties
from ..data.problem import subjects_factors
from ..fitting.adequacy import judge
from ..fitting.local import Fit
from ..fitting.objective import Objective
from ..fitting.sds import is_laplace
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
    noise_factor: float  # the root mean square residual of the measurements with a stated sd
    outliers: np.ndarray  # (measurement,)
    broken_ties: list[str]
    spreads: Mapping[str, float]  # as `conclusion.misfit.spreads`
    freed: list[str]  # the initial values and constants at 0 among those fitted


def export(calibration: Calibration) -> Export:
    problem, fit = calibration.problem, calibration.fit
    given = plain_values(problem)
    values = {name: float(each[0]) for name, each in fit.values.items()} | fitted_sigmas(fit)
    model = _with_values(problem.model, {name: value for name, value in values.items() if value != given[name]}, given)
    parameters = {name: values.get(name, value) for name, value in fit.variant.objective.problem.parameters.items()}
    # As a diagnosis of the file would see it: on a grid, and with noise formulas, that suit the fitted values.
    objective = Objective(replace(problem, model=model, parameters=parameters), at={})
    trajectory = simulate_file(objective, model, parameters)
    prediction, is_estimated = trajectory.prediction, objective.noise.groups >= 0
    fit = _predicting(fit, prediction)
    outliers = objective.noise.fit(objective.misfit(prediction)).outliers
    adequacy = judge(objective, prediction, outliers, smooth_pushes(objective, trajectory))
    sd = fit.variant.objective.sd * fit.noise.scales * np.where(is_laplace(problem), np.sqrt(2), 1.0)
    points = fit_table(objective, sd, prediction, prediction).drop(columns=["nominal", "nominal_residual"])
    subjects = subjects_factors(problem)
    stated = points["corrected_residual"][~is_estimated].to_numpy()
    return Export(
        model=model,
        parameters=parameters,
        constants=pd.DataFrame(
            [(n, given[n], value) for n, value in values.items() if n not in subjects],
            columns=["id", "before", "value"],
        ),
        log_likelihood=log_likelihood(fit) + sum(each.log_density for each in calibration.weightings),
        points=points.rename(columns={"corrected": "fitted", "corrected_residual": "residual"}),
        courses=bands.course_tables(objective.system, [], fitted=bands.courses(trajectory, []))[1],
        adequate=adequacy.passed,
        misfit=[] if adequacy.passed else misfit.records(problem, adequacy.misfits),
        estimated_sds=misfit.estimated_sds(points[is_estimated]),
        noise_factor=float(np.sqrt(stated @ stated / max(len(stated), 1))),
        outliers=outliers,
        broken_ties=broken_ties(problem, model, values),
        spreads=misfit.spreads(fit),
        freed=freed(fit),
    )


def _predicting(fit: Fit, prediction: np.ndarray) -> Fit:
    """With the residuals, and so the likeliest sds, of this prediction."""
    objective = fit.variant.objective
    residuals = objective.misfit(prediction)
    return replace(fit, misfit=residuals, noise=objective.noise_along(fit.trajectory).fit(residuals))


def _with_values(model: Model, values: Mapping[str, float], given: Mapping[str, float]) -> Model:
    own = {name: value for name, value in values.items() if name in model.initial}
    if not own:
        return model
    changes = (*model.changes, *(f"fitted {name} from {given[name]:.6g} to {value:.6g}" for name, value in own.items()))
    return with_firing_triggers(replace(model, initial={**model.initial, **own}, changes=changes))
