"""The states' most likely course, with hidden inputs allowed everywhere and the elastic net's kind of sparsity.

Candidate edits are screened along it, because the faulty model's own trajectory may be far from the truth.
"""

import numpy as np

from ..inference.relevance import first_scales, sparse_fit
from ..simulation.dynamics import Trajectory
from .study import Study

ROUNDS = 8
SHAPES = 7
MOST_INPUTS = 120


def along(kernel: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """(node, measurement): the response to a push in one direction."""
    states = np.flatnonzero(direction)
    return direction[states] @ kernel[:, states]


def smooth_shapes(study: Study) -> np.ndarray:
    """(shape, node): cosines that shrink as a random walk's do, on a clock that runs evenly from knot to knot."""
    grid, knots = study.system.grid, study.system.knots
    clock = np.interp(grid.time[: grid.size], knots, np.linspace(0, np.pi, len(knots)))
    waves = np.arange(SHAPES)[:, None]
    return np.cos(waves * clock) / np.maximum(waves, 1) * grid.flowing


def natural_rates(study: Study, course: Trajectory) -> np.ndarray:
    """For each state, the push that one would expect of a fault: between moving it once, and its whole turnover."""
    system = study.system
    duration = system.grid.duration
    size, nominal = (np.abs(each.states[:, : len(duration)]) @ duration for each in (course, system.trajectory))
    size = np.maximum(size, np.minimum(nominal, 10 * size))  # a faulty model may run away
    once = np.where(size > 1e-9 * np.minimum(system.scale, np.median(size)), size, system.scale)
    once /= system.horizon or system.grid.time.max()
    rates = np.abs(course.evaluate([flux.rate for flux in system.fluxes])) @ duration
    return np.sqrt(once * np.maximum(once, rates @ np.abs(system.effects(system.fluxes)) / 2))


def through_data(study: Study, nominal: Trajectory) -> Trajectory | None:
    """The nominal course, but with the states that were measured directly drawn through their measurements."""
    problem, grid, measurements = study.problem, study.system.grid, study.problem.measurements
    nodes, moved = nominal.states[:, : grid.size].copy(), False
    for number, name in enumerate(each.formula for each in problem.observables):
        if not isinstance(name, str) or name not in problem.model.states:
            continue
        state, litres = study.system.equations.index[name], nominal.evaluate([problem.model.volume(name)])[0]
        for course in grid.courses:
            rows = course.rows[(measurements.observable[course.rows] == number) & (measurements.time[course.rows] > 0)]
            times, which = np.unique(grid.time[grid.sample_of[rows]], return_inverse=True)
            if len(times) > 1:
                values = np.bincount(which, measurements.value[rows]) / np.bincount(which)
                values = np.maximum(values, 1e-3 * np.abs(values).max()) if nodes[state].min() >= 0 else values
                start = nodes[state, course.main.start] / litres[course.main.start]
                line = np.interp(grid.time[course.main], [0.0, *times], [start, *values])
                nodes[state, course.main], moved = line * litres[course.main], True
    return nominal.dynamics.along(nominal.values, grid.with_samples(nodes)) if moved else None


def reconstruct(study: Study, trajectory: Trajectory) -> Trajectory:
    """Gauss-Newton on the collocation equations: unlike shooting, it needs no trial simulation to succeed."""
    system, dynamics = study.system, trajectory.dynamics
    grid, count = system.grid, len(study.problem.model.states)
    directions = np.vstack([np.eye(len(trajectory.states))[:count], system.effects(system.fluxes)])
    natural = natural_rates(study, trajectory)[:count, None] * grid.running
    shapes, scales, kept = smooth_shapes(study), None, np.arange(len(directions))
    positive = trajectory.states.min(axis=1) >= -1e-4 * system.scale
    for _ in range(ROUNDS):
        linearised, defect = trajectory.linearised(), trajectory.defect()
        misfit = study.misfit(trajectory.prediction)
        carriers = np.vstack([natural, 0.3 * trajectory.evaluate([flux.rate for flux in system.fluxes])])[kept]
        designs, targets = [], []
        for course, kernel in zip(grid.courses, linearised.kernels(study.slope(trajectory.prediction)), strict=True):
            rates = carriers[:, None, course.nodes] * shapes[:, course.nodes]
            designs.append(np.array([rate @ along(kernel, each) for rate, each in zip(rates, directions, strict=True)]))
            targets.append(misfit[course.rows] + np.tensordot(defect[:, course.nodes].T, kernel, 2))
        if scales is None:
            scales = first_scales(designs, targets, MOST_INPUTS)
            kept = np.flatnonzero(scales)
            directions, scales, designs = directions[kept], scales[kept], [each[kept] for each in designs]
            carriers = carriers[kept]
            if not len(kept):
                break
        try:
            coefficients, scales = sparse_fit(designs, targets, scales, 30.0, 3)
        except np.linalg.LinAlgError:
            break
        scales = np.maximum(scales, 1e-3 * scales.max())  # what one linearisation dropped, the next may need
        profiles = np.hstack([each @ shapes[:, c.nodes] for each, c in zip(coefficients, grid.courses, strict=True)])
        change = linearised.respond(directions.T @ (profiles * carriers) - defect)
        nodes = trajectory.states[:, : grid.size]
        size = np.where(nodes.any(axis=1), np.abs(nodes).max(axis=1), system.scale)[:, None]
        moved = nodes + change.clip(-3 * size, 3 * size)
        moved[positive] = np.maximum(moved[positive], 0.1 * nodes[positive].clip(0))
        proposal = dynamics.along(trajectory.values, grid.with_samples(moved))
        if not np.isfinite(study.misfit(proposal.prediction)).all() or not np.isfinite(moved).all():
            break
        trajectory = proposal
        if np.abs((moved - nodes) / size).max() < 0.02:
            break
    return trajectory
