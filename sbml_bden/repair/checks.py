"""How far the answer can be trusted: where an error could hide, and whether a repair holds in unseen conditions."""

import numpy as np
import pandas as pd

from ..inference.laplace import inverse_root
from .posterior import VISIBLE
from .reconstruct import natural_rates, smooth_shapes
from .refit import Fit
from .screen import Screen


def blind_spots(screen: Screen) -> tuple[str, ...]:
    """The states where a hidden input of the natural size, of any smooth shape, would drown in the noise."""
    states = screen.base.original.states
    effects = screen.columns(screen.kernels, smooth_shapes(screen.study))
    sizes = np.linalg.norm(effects, axis=(0, 2)) * natural_rates(screen.study, screen.trajectory)
    return tuple(name for name, size in zip(states, sizes, strict=False) if size < VISIBLE)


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
