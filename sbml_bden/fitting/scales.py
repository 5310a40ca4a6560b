"""Scales and offsets at their best for a trajectory. They move no state, so that takes no simulation."""

import numpy as np

from ..inference.laplace import Prior
from ..simulation.dynamics import Trajectory
from .variant import Variant

ROUNDS = 12
WORTHWHILE = 0.5  # the least gain in log-likelihood for another round; the fit's own steps do the rest
LONGEST = 3.0  # of a round, in the logarithm of a parameter of a logged observable
DEEPEST = 1e-8  # the least factor on a parameter in one round


def with_best_scales(
    variant: Variant, position: np.ndarray, trajectory: Trajectory, prior: Prior
) -> tuple[np.ndarray, Trajectory, np.ndarray]:
    """The position, its trajectory and its misfit. For `scale * x + offset`, one round is the closed form."""
    objective, misfit = variant.objective, variant.objective.misfit(trajectory.prediction)
    own = np.flatnonzero(~variant.dynamics.moves_states[variant.rows][variant.owner])
    noise = objective.noise_along(trajectory).fit(misfit)
    is_logged = np.array([each.scale != "lin" for each in objective.problem.observables])
    is_logged = is_logged[objective.problem.measurements.observable]
    for _ in range(ROUNDS if len(own) else 0):
        root = np.sqrt(noise.weights)
        slopes = trajectory.direct_slopes()[:, variant.rows] * (root * objective.slope(trajectory.prediction))[:, None]
        design = variant.by_position(slopes, trajectory.values[variant.rows], objective.problem.measurements.condition)
        design, bounds = design[:, own], variant.bounds[:, own]
        pull = (root * misfit) @ design
        design *= ~((position[own] <= bounds[0]) & (pull < 0) | (position[own] >= bounds[1]) & (pull > 0))
        sizes = np.linalg.norm(design, axis=0) + 1e-300
        unit = design / sizes
        move = np.linalg.solve(unit.T @ unit + 1e-6 * np.eye(len(own)), (root * misfit) @ unit) / sizes
        # A plain observable is linear in its scale, and a logged one in the scale's logarithm.
        in_logs = np.where(design[is_logged].any(axis=0), move.clip(-LONGEST, LONGEST), _log1p(move))
        move = np.where(variant.additive[own], move, in_logs)
        for share in (1.0, 0.3):
            moved = position.copy()
            moved[own] = (position[own] + share * move).clip(*bounds)
            course = variant.dynamics.along(variant.values(moved), trajectory)
            verdict = objective.noise_along(course).fit(left := objective.misfit(course.prediction))
            if (gain := verdict.score - noise.score + prior.penalty(position) - prior.penalty(moved)) > 0:
                position, trajectory, misfit, noise = moved, course, left, verdict
                break
        if not gain > WORTHWHILE:
            break
    return position, trajectory, misfit


def _log1p(change: np.ndarray) -> np.ndarray:
    """A scale that would change its sign is only halved, or nothing that it multiplies would show any more."""
    return np.log(np.where(change > -1, np.maximum(1 + change, DEEPEST), 0.5))
