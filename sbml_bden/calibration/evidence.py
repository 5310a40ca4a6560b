"""The evidence for a calibrated model, on a scale that all models of the same measurements share."""

import numpy as np

from ..fitting.local import Fit
from .vague import with_vague_prior

WIDTH = np.log(10.0)  # a constant is expected within about tenfold of its given value, and sometimes far beyond


def log_evidence(fit: Fit) -> float:
    """By Laplace's approximation. The fitter's own is a density of residuals in sds; this is one of the data."""
    objective = fit.variant.objective
    per_unit = objective.slope(objective.problem.measurements.value)
    return with_vague_prior(fit, WIDTH, heavy=True).log_evidence + float(np.log(per_unit).sum())
