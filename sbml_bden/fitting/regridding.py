"""A finer time grid, for a fit that moves in ways that the given model did not."""

from copy import copy

import numpy as np

from ..simulation.dynamics import Dynamics, Trajectory
from ..simulation.runner import SimulationError
from .local import Fit
from .objective import Objective

COARSE = 3.0  # sds by which the grid's own solution may miss the simulated predictions, in the root mean square
HALVINGS = 3


def regridded(fit: Fit) -> Objective | None:
    """The fit's objective with the worse half of the steps halved, again and again; None if that is no use."""
    objective, trajectory, errors = fit.variant.objective, fit.trajectory, []
    for _ in range(HALVINGS + 1):
        system, defect = objective.system, trajectory.defect()
        if trajectory.dynamics.switches:  # the defect at a switch that has moved is no error of the grid
            return None
        errors.append((_grid_error(objective, trajectory, defect, fit.noise.scales), objective))
        if errors[-1][0] < COARSE / (3 if len(errors) > 1 else 1) or len(errors) > HALVINGS:
            break
        peaks = np.abs(trajectory.states).max(axis=1, keepdims=True) + 1e-300
        missed = np.abs(defect / peaks).max(axis=0).reshape(-1, 2).max(axis=1) * system.grid.lengths
        objective = copy(objective)
        objective.system = finer = copy(system)
        finer.use(system.grid.halved(missed > np.median(missed)))
        own = trajectory.dynamics
        variant = Dynamics(finer, own.fluxes, own.names[len(objective.constants) :]).on(own.runner)
        try:
            finer.trajectory, trajectory = finer.nominal.simulate(finer.values), variant.simulate(trajectory.values)
        except SimulationError:
            break
    least, best = min(errors, key=lambda each: each[0])
    return best if least < errors[0][0] / 2 else None


def _grid_error(objective: Objective, trajectory: Trajectory, defect: np.ndarray, scales: np.ndarray) -> float:
    drift = objective.system.grid.with_samples(trajectory.linearised().respond(defect))
    own = trajectory.dynamics.along(trajectory.values, trajectory.states - drift).prediction
    error = (own - trajectory.prediction) * objective.slope(trajectory.prediction) / scales
    return float(np.nan_to_num(np.sqrt(np.mean(error**2)), nan=np.inf))
