"""What a hidden input is expected to look like: smooth, and of a size that suits its state."""

import numpy as np

from ..simulation.dynamics import Trajectory
from ..simulation.system import System

SHAPES = 7


def along(kernel: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """(node, measurement): the response to a push in one direction."""
    states = np.flatnonzero(direction)
    return direction[states] @ kernel[:, states]


def smooth_shapes(system: System, count: int = SHAPES) -> np.ndarray:
    """(shape, node): cosines that shrink as a random walk's do, on a clock that runs evenly from knot to knot."""
    grid, knots = system.grid, system.knots
    clock = np.interp(grid.time[: grid.size], knots, np.linspace(0, np.pi, len(knots)))
    waves = np.arange(count)[:, None]
    return np.cos(waves * clock) / np.maximum(waves, 1) * grid.flowing


def natural_rates(course: Trajectory) -> np.ndarray:
    """For each state, the push that one would expect of a fault: between moving it once, and its whole turnover."""
    system, fluxes = course.dynamics.system, course.dynamics.fluxes
    duration = system.grid.duration
    size, nominal = (np.abs(each[:, : len(duration)]) @ duration for each in (course.states, system.nominal_states))
    size = np.maximum(size, np.minimum(nominal, 10 * size))  # a faulty model may run away
    once = np.where(size > 1e-9 * np.minimum(system.scale, np.median(size)), size, system.scale)
    once /= system.horizon or system.grid.time.max()
    rates = np.abs(course.evaluate([flux.rate for flux in fluxes])) @ duration
    return np.sqrt(once * np.maximum(once, rates @ np.abs(system.effects(fluxes)) / 2))


def natural_size(directions: np.ndarray, natural: np.ndarray) -> np.ndarray:
    """The geometric mean of the natural rates of the states that each direction uses up, or else of those it makes."""
    moved = np.where((directions < 0).any(axis=-1, keepdims=True), directions < 0, directions != 0)
    return np.exp(moved @ np.log(natural) / np.maximum(moved.sum(axis=-1), 1))
