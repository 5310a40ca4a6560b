"""DEN, the dynamic elastic net: the inputs that minimise chi-square plus an L1 and a squared L2 penalty."""

import warnings

import numpy as np

from ..simulation.dynamics import Trajectory
from ..simulation.runner import SimulationError
from .driven import Driven

L1_SHARE = 0.9
PENALTIES = 0.5 ** np.arange(1, 25)  # of the least that keeps every input at 0
MOST_STEPS, SETTLED = 6, 1e-3


def _objective(misfit: np.ndarray, levels: np.ndarray, penalty: float) -> float:
    return float(misfit @ misfit / 2 + penalty * (L1_SHARE * np.abs(levels) + (1 - L1_SHARE) * levels**2 / 2).sum())


def _elastic_net(design: np.ndarray, target: np.ndarray, penalty: float, start: np.ndarray) -> np.ndarray:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import enet_path

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a simulation judges each step
        path = enet_path(
            design, target, l1_ratio=L1_SHARE, alphas=[penalty / len(target)], coef_init=start.copy(), tol=1e-6
        )
    return np.asarray(path[1][:, 0])


def minimise(driven: Driven, penalty: float, levels: np.ndarray) -> tuple[np.ndarray, Trajectory]:
    """Proximal Gauss-Newton steps from `levels`, each shortened until a real simulation confirms a gain."""
    trajectory = driven.simulate(levels)
    for _ in range(MOST_STEPS):
        misfit, design, flat = driven.objective.misfit(trajectory.prediction), driven.design(trajectory), levels.ravel()
        here = _objective(misfit, levels, penalty)
        move = (_elastic_net(design, misfit + design @ flat, penalty, flat) - flat).reshape(levels.shape)
        gain = 0.0
        for share in 0.3 ** np.arange(4):
            try:
                trial = driven.simulate(levels + share * move)
            except SimulationError:
                continue
            if (
                gain := here - _objective(driven.objective.misfit(trial.prediction), levels + share * move, penalty)
            ) > 0:
                levels, trajectory = levels + share * move, trial
                break
        if not gain > SETTLED * here:
            break
    return levels, trajectory


def estimate(driven: Driven) -> tuple[np.ndarray, float]:
    """Levels (condition, knot, state), and the penalty: the largest at which chi-square is down to its expectation."""
    levels = np.zeros(driven.shape)
    trajectory = driven.simulate(levels)
    misfit = driven.objective.misfit(trajectory.prediction)
    penalty = largest = float(np.abs(misfit @ driven.design(trajectory)).max()) / L1_SHARE
    for share in PENALTIES:
        if misfit @ misfit <= len(misfit) or not largest:
            break
        levels, trajectory = minimise(driven, penalty := largest * share, levels)
        misfit = driven.objective.misfit(trajectory.prediction)
    return levels, penalty
