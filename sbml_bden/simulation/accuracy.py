"""The cheapest tolerance and grid that are accurate enough for one model, found by comparison with finer runs."""

from typing import NamedTuple

import numpy as np

from .dynamics import Dynamics, Trajectory
from .grid import Grid
from .runner import SimulationError

FINEST = 1e-12
AMPLIFICATION = 500.0  # of the relative tolerance, that a prediction may be off by
SD_SHARE = 0.3  # and of its sd
NUDGE, NUDGE_TOLERANCE = 3e-5, 1e-8
SLOPE_ERROR = 0.03  # of all sensitivities together, from which the grid is refined


class Tolerance(NamedTuple):
    relative: float
    absolute: np.ndarray  # (state,)
    steps: int  # between two outputs, after which the integrator gives up

    def finer(self, factor: float) -> "Tolerance":
        """The absolute part falls faster, as it is what fails in a deep trough."""
        return Tolerance(max(self.relative / factor, FINEST), self.absolute / factor**3, 3 * self.steps)


def _run(dynamics: Dynamics, tolerance: Tolerance, values: np.ndarray) -> Trajectory:
    dynamics.runner.tolerate(*tolerance)
    return dynamics.simulate(values)


def first_run(
    dynamics: Dynamics, values: np.ndarray, relative: float, floor: np.ndarray, patience: int
) -> tuple[Tolerance, Trajectory]:
    """The least patience with which the model itself can be integrated, doubled for its variants."""
    given = Tolerance(relative, 1e-3 * relative * floor, 1000)
    scaled = [Tolerance(relative * factor, given.absolute * factor, patience) for factor in (1e-2, 1e2)]
    tight = [given.finer(factor)._replace(steps=patience) for factor in (1e2, 1e3, 1e5)]
    for tolerance in (given, given._replace(steps=min(20_000, patience)), *scaled, *tight):
        try:
            return tolerance._replace(steps=2 * tolerance.steps), _run(dynamics, tolerance, values)
        except SimulationError as error:
            failure = error
    raise failure


def _sizes(trajectory: Trajectory) -> np.ndarray:
    """(measurement,): what an error is compared with; its observable's largest value, or its own on a log scale."""
    problem, size = trajectory.dynamics.system.problem, np.nan_to_num(np.abs(trajectory.prediction), posinf=0.0)
    which = problem.measurements.observable
    largest = np.zeros(len(problem.observables))
    np.maximum.at(largest, which, np.fmax(size, np.abs(problem.measurements.value)))
    largest = np.maximum(largest, 1e-9 * largest.max(initial=0.0) or 1.0)
    logged = np.array([each.scale != "lin" for each in problem.observables], bool)[which]
    return np.where(logged, np.fmax(size, problem.measurements.value), largest[which])


def converged(trajectory: Trajectory, tolerance: Tolerance) -> tuple[Tolerance, Trajectory]:
    """Tighten the tolerance until a much finer one predicts the same."""
    system = trajectory.dynamics.system
    share = max(AMPLIFICATION * tolerance.relative, 1e-5)
    linear = np.array([each.scale == "lin" for each in system.problem.observables], bool)
    measurements = system.problem.measurements
    noticeable = np.where(linear[measurements.observable], SD_SHARE * measurements.sd, np.inf)
    tried = tolerance
    for _ in range(4):
        try:
            finer = _run(trajectory.dynamics, tried := tried.finer(30), trajectory.values)
        except SimulationError:
            continue  # a failure confirms nothing, and a still finer run may get through
        if not (np.abs(finer.prediction - trajectory.prediction) > np.fmin(share * _sizes(finer), noticeable)).any():
            break
        tolerance, trajectory = tried, finer
    return tolerance, trajectory


def with_finer_grid(trajectory: Trajectory, tolerance: Tolerance) -> Trajectory:
    """Halve the steps that spoil the sensitivities, as measured on real simulations with all constants nudged.

    The grid follows the states, but an error can grow where they hardly move: before a spike, or near a tipping point.
    """
    dynamics, system, values = trajectory.dynamics, trajectory.dynamics.system, trajectory.values
    nudge = NUDGE * np.random.default_rng(0).standard_normal((len(values), 1)) * values
    weights, fine = 1 / _sizes(trajectory), tolerance.finer(max(tolerance.relative / NUDGE_TOLERANCE, 1.0))
    fine = fine._replace(absolute=np.maximum(fine.absolute, 1e-4 * tolerance.absolute))
    first, best, least = system.grid, system.grid, np.inf
    for halvings in range(3):
        try:
            low, high = (_run(dynamics, fine, values + side * nudge / 2) for side in (-1, 1))
        except SimulationError:
            break
        linearised = dynamics.along(values, low).linearised()
        real = (high.prediction - low.prediction) * weights
        size = np.linalg.norm(real) + 0.1 * NUDGE
        error = np.linalg.norm(linearised.sensitivities() @ nudge[:, 0] * weights - real) / size
        if not error < 0.7 * least:
            break
        best, least = system.grid, error
        if error < SLOPE_ERROR or halvings == 2:
            break
        # The nudged course misses the collocation equations by more in some steps; the kernel says what that costs.
        defect = (high.defect() - low.defect()) * system.grid.flowing
        costs = [
            np.einsum("sn,nsm->nm", defect[:, course.nodes], kernel).reshape(len(course.lengths), 2, -1).sum(axis=1)
            for course, kernel in zip(system.grid.courses, linearised.kernels(weights), strict=True)
        ]
        cost = np.concatenate([np.linalg.norm(each, axis=1) for each in costs])
        ranked = np.sort(cost)
        harmless = np.searchsorted(np.cumsum(ranked), SLOPE_ERROR / 3 * size).clip(len(cost) // 2, len(cost) - 1)
        dynamics = _regridded(dynamics, system.grid.halved(cost >= ranked[harmless]))
    return trajectory if system.grid is first else _run(_regridded(dynamics, best), tolerance, values)


def _regridded(dynamics: Dynamics, grid: Grid) -> Dynamics:
    """Its system takes the grid. The old `dynamics` remember at which nodes the measurements lay."""
    dynamics.system.grid = grid
    return Dynamics(dynamics.system, dynamics.fluxes).on(dynamics.runner)
