"""Which initial values, and which constants at 0, the evidence wants fitted."""

from collections.abc import Collection, Sequence

import numpy as np

from ..fitting.local import Fit
from ..fitting.parameters import Parameter
from .climb import Landscape
from .likelihood import StatedObjective

ODDS = 0.1  # beforehand, that one such value is not as given
NOTICEABLE = 2.0  # sds


def preferred(fit: Fit, other: Fit) -> bool:
    """Whether it is the more probable of two fits that differ in which optional values are free."""
    more = len(fit.position) - len(other.position)
    return bool(fit.log_evidence + more * np.log(ODDS) > other.log_evidence)


def pruned(objective: StatedObjective, fit: Fit, optional: Sequence[Parameter]) -> Fit:
    """Without the `optional` values that it can spare: all that hardly moved at once, and then one by one."""
    moved = np.abs(fit.position) / np.sqrt(fit.posterior.covariance.diagonal())
    names = {each.name for each in optional}
    sizes = {each.name: size for each, size in zip(fit.variant.parameters, moved, strict=True) if each.name in names}

    def without(fit: Fit, gone: Collection[str]) -> Fit:
        kept = [each for each in fit.variant.parameters if each.name not in gone]
        if len(kept) == len(fit.position):
            return fit
        landscape = Landscape(objective, kept)
        simpler = landscape.polished(landscape.variant.position(fit.values))
        return simpler if simpler and preferred(simpler, fit) else fit

    fit = without(fit, [name for name, size in sizes.items() if size < NOTICEABLE])
    for name in sorted(sizes, key=sizes.__getitem__):
        fit = without(fit, [name])
    return fit
