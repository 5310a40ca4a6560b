"""Where 95 % intervals end when sds are estimated too. From few points, the likeliest sd is too small, and unsure."""

import numpy as np
from scipy.special import chdtri, stdtrit

from ..fitting.local import Fit
from ..fitting.sds import is_laplace

LEVEL = 0.95
FEWEST_DEGREES = 0.05  # as good as none: residuals that the fit can bring to 0 say nothing of their sd
KNOWN_SD = float(chdtri(1, 1 - LEVEL)) / 2


def _degrees(fit: Fit, rows: np.ndarray) -> float:
    """The degrees of freedom that the fitted constants leave to these rows."""
    rows = rows & fit.variant.objective.problem.measurements.is_measured
    leverages = ((fit.design[rows] @ fit.posterior.root.T) ** 2).sum(axis=1) * fit.posterior.weights[rows]
    return max(float((1 - leverages).sum()), FEWEST_DEGREES)


def loss_limits(fit: Fit) -> np.ndarray:
    """(coordinate,) the loss in log-likelihood at which its interval ends: 1.92 if all sds are stated.

    With one estimated sd, it is the loss that gives Student's t interval in a linear model. Several sds count by
    the share of the constant's variance that their measurements bring.
    """
    groups, excess = fit.variant.objective.noise.groups, np.zeros(len(fit.misfit))
    for group in range(groups.max() + 1):
        rows = groups == group
        degrees, count = _degrees(fit, rows), (rows & fit.variant.objective.problem.measurements.is_measured).sum()
        if count:
            excess[rows] = count / 2 * np.log1p(stdtrit(degrees, (1 + LEVEL) / 2) ** 2 / degrees) - KNOWN_SD
    shares = (fit.design @ fit.posterior.covariance) ** 2 * fit.posterior.weights[:, None]
    return KNOWN_SD + excess @ shares / np.maximum(shares.sum(axis=0), 1e-300)


def sd_interval(fit: Fit, rows: np.ndarray) -> np.ndarray:
    """(2,) the ends of the chi-square interval of the sd that these rows share, as factors on its likeliest value."""
    copies, power = (2, 1.0) if is_laplace(fit.variant.objective.problem)[rows].all() else (1, 0.5)
    return (copies * rows.sum() / chdtri(copies * _degrees(fit, rows), [(1 - LEVEL) / 2, (1 + LEVEL) / 2])) ** power
