"""What all targets teach one another: which genes are hubs, which shapes and lags occur, when perturbations end."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, softmax

REGULATORS_A_GENE = 2.0
SECOND_SHAPE = 0.15  # odds that a regulator acts through one more shape
PERTURBATION_DISCOUNT = 0.5  # an unknown push can mimic any regulator, so it gets less than its learnt odds
HIGHEST_DENSITY = 0.3


@dataclass(frozen=True)
class Prior:
    """Prior odds, as the last round's posterior suggests them (empirical Bayes).

    shapes, own_shapes (shapes,): of a regulator's terms, and of the target's own. ends (ends,): of a perturbation.
    out_degrees (genes,): expected targets of each gene. density: of edges among allowed pairs.
    evenness: small where a few hubs hold most edges.
    """

    shapes: np.ndarray
    own_shapes: np.ndarray
    ends: np.ndarray
    out_degrees: np.ndarray
    density: float
    evenness: float

    @classmethod
    def initial(cls, allowed: np.ndarray, shapes: int, ends: int) -> Prior:
        density = min(REGULATORS_A_GENE / max(allowed.sum(), 1), 0.25)
        uniform = np.full(shapes, 1 / shapes)
        return cls(SECOND_SHAPE * uniform, uniform, np.full(ends, 0.1) / ends, np.zeros(len(allowed)), density, 1e9)

    @classmethod
    def learnt(
        cls,
        allowed: np.ndarray,
        out_degrees: np.ndarray,
        redundancy: np.ndarray,
        shapes: np.ndarray,
        own_shapes: np.ndarray,
        ends: np.ndarray,
        experiments: int,
    ) -> Prior:
        """From expected counts of edges, of terms in each shape, and of perturbations with each end.

        redundancy (genes,): how many of a gene's edges count as one. Where targets share their noise, a regulator that
        fits one of them by chance fits them all, and would pass for a hub.
        """
        out_degrees = out_degrees / redundancy
        genes, start = len(allowed), cls.initial(allowed, len(shapes), len(ends))
        pretend_pairs = 3 * REGULATORS_A_GENE / start.density
        density = (out_degrees.sum() + pretend_pairs * start.density) / (allowed.sum() * (genes - 1) + pretend_pairs)
        density = min(density, HIGHEST_DENSITY)
        perturbed = (ends + start.ends) / (genes * experiments + 1)
        return cls(
            SECOND_SHAPE * (shapes + 2 / len(shapes)) / (shapes.sum() + 2),
            (own_shapes + 2 * start.own_shapes) / (genes + 2),
            PERTURBATION_DISCOUNT * perturbed / (1 - min(perturbed.sum(), 0.7)),
            out_degrees,
            density,
            _evenness(out_degrees[allowed], genes - 1, density),
        )

    def entry_log_odds(self, probabilities: np.ndarray) -> np.ndarray:
        """Of each regulator for one target, whose own last `probabilities` (genes,) must not count twice."""
        others = np.maximum(self.out_degrees - probabilities, 0)
        chance = np.minimum((others + self.evenness) / (len(others) - 2 + self.evenness / self.density), 0.6)
        return np.log(chance / (1 - chance) / SECOND_SHAPE)


def _evenness(out_degrees: np.ndarray, targets: int, density: float) -> float:
    """The posterior mean, on a log scale, of the first parameter of a beta-binomial law of out-degrees."""
    grid = np.geomspace(0.25, 32, 15)
    log_prior = -0.5 * (np.log(grid / 1.5) / 0.7) ** 2  # ten genes say little about hubs
    hits, misses = grid[:, None], grid[:, None] * (1 - density) / density
    likelihood = (betaln(hits + out_degrees, misses + targets - out_degrees) - betaln(hits, misses)).sum(axis=1)
    return float(np.exp(softmax(likelihood + log_prior) @ np.log(grid)))
