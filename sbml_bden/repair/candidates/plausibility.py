"""What the network's structure says for or against a new reaction."""

import numpy as np

from .scene import Scene

CONSERVING = 0.5  # of the prior is kept for the reactions that break no conservation law, however few they are
SELF_REGULATION = 0.25  # the prior odds of a state as its own regulator, against any other
RAREST = 0.005
ACROSS_COMPARTMENTS, DEAD_END = 0.3, 2.5  # prior odds


def plausibility(scene: Scene, directions: np.ndarray, log_priors: np.ndarray) -> np.ndarray:
    """The priors, moved toward the stoichiometries (candidate, suspect) that keep the conservation laws, draw their
    reactants from one compartment, and make or use what nothing else does."""
    laws = scene.conservation_laws[scene.suspects]
    conserving = np.abs(directions @ laws).sum(axis=1) < 1e-8
    species = [scene.model.species.get(scene.states[state]) for state in scene.suspects]
    homes = np.unique([each.compartment if each else "" for each in species], return_inverse=True)[1]
    across = np.count_nonzero((directions < 0) @ np.eye(homes.max() + 1)[homes], axis=1) > 1
    effects = scene.effects[:, scene.suspects]
    unmade, unused = ((sign * effects).max(axis=0, initial=0) <= 0 for sign in (1, -1))
    ends = (directions > 0) @ unmade * 1.0 + (directions < 0) @ unused
    share = np.average(conserving, weights=np.exp(log_priors))
    odds = np.log(1 - CONSERVING + CONSERVING * conserving / max(share, RAREST)) + np.log(ACROSS_COMPARTMENTS) * across
    return log_priors + odds + np.log(DEAD_END) * (ends - 0.2)
