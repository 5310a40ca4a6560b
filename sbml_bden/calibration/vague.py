"""A calibrated fit again, under a prior that does not depend on how the calibration searched."""

from dataclasses import replace

import numpy as np

from ..fitting.local import Fit, begin, descend

STEPS = 40


def is_known(fit: Fit) -> np.ndarray:
    """(coordinate,) whether the user said how well its constant is known."""
    variant, uncertainty = fit.variant, fit.variant.objective.problem.uncertainty
    known = [each.name in uncertainty and uncertainty[each.name].sd is not None for each in variant.parameters]
    return np.array(known, bool)[variant.owner]


def natural_units(fit: Fit) -> np.ndarray:
    """(coordinate,) a factor of e, or the expected size of a constant that may pass through 0."""
    return np.where(fit.variant.additive, fit.variant.prior.cores, 1.0)


def with_vague_prior(fit: Fit, width: float, heavy: bool = False) -> Fit:
    """Refitted with the sd `width`, in natural units, for every constant of which the user said nothing."""
    known, own, none = is_known(fit), fit.posterior.prior, np.zeros(0)
    sd = np.where(known, own.cores, width * natural_units(fit))
    prior = replace(own, sd=sd, heavy=np.where(known, own.heavy, heavy))
    prior = replace(prior, groups=np.full(len(sd), -1), centres=none, widths=none, scales=none)
    return descend(begin(fit.variant, [fit.position], prior) or fit, STEPS)
