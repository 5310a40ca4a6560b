"""The evidence for a calibrated model, on a scale that all models of the same measurements share."""

import numpy as np

from ..fitting.local import Fit
from .likelihood import log_likelihood
from .selection import ODDS
from .unknowns import optional_values
from .vague import with_vague_prior

WIDTH = np.log(10.0)  # a constant is expected within about tenfold of its given value, and sometimes far beyond


def log_evidence(fit: Fit) -> float:
    """By Laplace's approximation, as a density of the measured values."""
    vague = with_vague_prior(fit, WIDTH, heavy=True)
    evidence = log_likelihood(vague) + vague.log_evidence - vague.noise.score + len(freed(fit)) * np.log(ODDS)
    # An sd that is solved in closed form is no coordinate of the fit, but is integrated out like one.
    return float(evidence - 0.5 * np.log1p(2 * _shared_sds(fit) * WIDTH**2).sum())


def freed(fit: Fit) -> list[str]:
    """The initial values and the constants at 0 that the calibration could not leave as given."""
    optional = {each.name for each in optional_values(fit)}
    return [each.name for each in fit.variant.parameters if each.name in optional]


def parameter_count(fit: Fit) -> int:
    """With the estimated sds, but without constants that no measurement depends on."""
    design = np.vstack([fit.design, fit.widening.design]) if fit.widening else fit.design
    return int(design.any(axis=0).sum()) + len(_shared_sds(fit))


def _shared_sds(fit: Fit) -> np.ndarray:
    """(sd,) how many measurements share each sd that has a closed form."""
    return np.bincount(fit.variant.objective.noise_along(fit.trajectory).groups + 1)[1:]
