"""Whether a repair holds in conditions that its fit did not see."""

import numpy as np

from ..fitting.local import Fit
from ..inference.laplace import inverse_root


def left_out(fit: Fit) -> np.ndarray:
    """(measurement,) its misfit with the constants fitted again, by one Gauss-Newton step, to the other conditions."""
    variant, spread, misfit = fit.variant, fit.posterior.spread, np.zeros(len(fit.misfit))
    for course in variant.objective.system.grid.courses:
        weights = np.sqrt(fit.noise.weights)
        weights[course.rows] = 0.0
        design, target = fit.design * weights[:, None] * spread, weights * (fit.misfit + fit.design @ fit.position)
        root = inverse_root(design.T @ design)
        position = ((root @ (target @ design)) @ root * spread).clip(*variant.bounds)
        misfit[course.rows] = variant.misfit(position)[course.rows]
    return misfit
