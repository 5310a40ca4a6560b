"""Fresh starts for a fit that may be stuck: drawn from the prior, and led in by hidden inputs or by shooting."""

import numpy as np

from ..fitting.local import Fit, begin, descend
from ..fitting.variant import Variant
from ..hidden.reconstruction import continuation, through_data

WIDTHS = (0.7, 0.7, 1.5)  # of the draws in turn, over the prior's own
STEPS = 40


def drawn(variant: Variant, centre: np.ndarray, width: float, random: np.random.Generator) -> np.ndarray:
    spread = np.where(variant.additive, variant.prior.cores, np.minimum(variant.prior.cores, 1.0))
    return (centre + width * spread * random.standard_normal(len(centre))).clip(*variant.bounds)


def led_in(variant: Variant, position: np.ndarray) -> Fit | None:
    """A start at the constants that remain when hidden inputs have held the course near the data, and then let go."""
    simulated = variant.simulate(position)
    course = through_data(variant, simulated[0] if simulated else variant.objective.system.trajectory)
    return begin(variant, continuation(variant, position, course), variant.prior)


def fresh_fit(variant: Variant, best: np.ndarray, number: int, random: np.random.Generator) -> Fit | None:
    """The `number`th of a series that alternates between the two ways in, and between the prior and the `best` fit."""
    start = drawn(variant, best * (number % 4 > 1), WIDTHS[number % len(WIDTHS)] * bool(number), random)
    fit = begin(variant, [start]) if number % 2 else led_in(variant, start)
    return fit and descend(fit, STEPS)
