"""The likelihood of a fit, as other tools would report it."""

import numpy as np

from ..fitting.local import Fit


def log_likelihood(fit: Fit) -> float:
    """With the stated distributions and without priors. An observable with no stated sd has its likeliest one."""
    objective = fit.variant.objective
    sd, groups = objective.sd.copy(), objective.noise.groups
    for group in range(groups.max() + 1):
        sd[groups == group] *= np.sqrt(np.mean(fit.misfit[groups == group] ** 2))
    slope = objective.residuals.slope(objective.problem.measurements.value)  # of the measurements' transformation
    return float(np.sum(np.log(slope / sd) - 0.5 * np.log(2 * np.pi) - 0.5 * (fit.misfit * objective.sd / sd) ** 2))
