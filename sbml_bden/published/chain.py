"""The supplement's Markov chain for one time point's increments (Algorithms 1 and 2). Arrays only.

docs/published.md writes out the joint density that it samples, and where it departs from the printed steps.
"""

import math
from collections.abc import Callable

import numpy as np

MOVES = 10  # of Metropolis-Hastings, for each Gibbs step
BURN_IN = 1 / 3
SHAPE, RATE = 1.0, 0.1  # r and delta of the Gamma priors on each lambda_1^2 and on lambda_2
VARIANCE_SHAPE = 1.0  # which makes the prior on sigma^2 proper


def sample_increments(
    log_likelihood: Callable[[np.ndarray], float], size: int, reach: float, steps: int, random: np.random.Generator
) -> np.ndarray:
    """(draw, increment) after the burn-in. `reach` squared is J of the proposal, zeta, and sigma^2's start."""
    zeta = variance = reach**2
    increments, draws = np.zeros(size), np.empty((steps, size))
    inverse_tau2, lambda1, lambda2 = np.ones(size), np.full(size, SHAPE / RATE), 1.0  # lambda1 is the square
    current = log_likelihood(increments)
    for step in range(steps):
        # The proposal does not depend on the present value, so its density enters as a prior with the opposite sign.
        precision = (inverse_tau2 + lambda2) / variance - 1 / zeta
        places, proposals = random.integers(size, size=MOVES), reach * random.standard_normal(MOVES)
        for place, new, slack in zip(places, proposals, random.standard_exponential(MOVES), strict=True):
            old, increments[place] = increments[place], new
            proposed = log_likelihood(increments)  # from a start that cannot be simulated, every move is taken
            if proposed + slack >= current + 0.5 * precision[place] * (new * new - old * old):
                current = proposed
            else:
                increments[place] = old
        squares = increments**2
        variance = float(zeta + squares @ (inverse_tau2 + lambda2)) / 2 / random.gamma(size / 2 + VARIANCE_SHAPE)
        # An increment that is still at its start, 0, would give an infinite mean.
        inverse_tau2 = random.wald(np.sqrt(lambda1 * variance / np.maximum(squares, 1e-8 * zeta)), lambda1)
        lambda1 = random.gamma(SHAPE + 1, 1 / (0.5 / inverse_tau2 + RATE))
        lambda2 = random.gamma(SHAPE + size / 2, 1 / (squares.sum() / (2 * variance) + RATE))
        draws[step] = increments
    return draws[math.floor(BURN_IN * steps) :]
