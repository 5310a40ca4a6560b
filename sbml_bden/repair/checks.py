"""Whether a repair holds in conditions that its fit did not see."""

import numpy as np
import pandas as pd

from ..inference.laplace import inverse_root
from .refit import Fit


def left_out(fit: Fit, nominal: np.ndarray, scales: np.ndarray) -> pd.DataFrame:
    """Each condition's chi-square, with the repair's constants fitted again to the other conditions alone."""
    problem, layout, rows = fit.study.problem, fit.layout, []
    spread = fit.own.prior.spread
    for condition, course in zip(problem.conditions, fit.study.system.grid.courses, strict=True):
        if len(problem.conditions) < 2 or not len(course.rows):
            continue
        weights = np.sqrt(fit.noise.weights)
        weights[course.rows] = 0.0
        design = (fit.design * weights[:, None] * spread)[:, spread > 0]
        root, parameters = inverse_root(design.T @ design), np.zeros(len(spread))
        target = weights * (fit.misfit + fit.design @ fit.parameters)
        parameters[spread > 0] = (root @ (target @ design)) @ root * spread[spread > 0]
        misfit = layout.misfit(parameters)
        chi2 = (float(((each / scales)[course.rows] ** 2).sum()) for each in (nominal, misfit))
        rows.append((condition.name, len(course.rows), *chi2))
    return pd.DataFrame(rows, columns=["condition", "points", "nominal", "corrected"])
