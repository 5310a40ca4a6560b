"""Steady states: how long a phase takes to reach one, at whatever constants it is run with."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .runner import SimulationError

Integrate: TypeAlias = Callable[[list[float]], np.ndarray]  # the course (state and then event, time) at these times

DRIFT = 1e-5  # of its own peak, that a state at rest may still move
LONGER = 100.0
MOST_WAITS = 4


def _rests(states: np.ndarray, earlier: int) -> bool:
    sizes = np.abs(states).max(axis=1)
    return bool((np.abs(states[:, -1] - states[:, earlier]) <= DRIFT * sizes + 1e-12 * sizes.max()).all())


def settling_time(integrate: Integrate, states: int, horizon: float) -> float:
    """A time by which a phase is at rest, with a margin so that most other constants need no longer."""
    end = horizon
    for _ in range(12):
        end *= 10
        if _rests(integrate([0.0, end / 100, end / 10, end])[:states], -2):
            return end
    raise SimulationError("it reaches no steady state")


def settled(integrate: Integrate, states: int, times: list[float], first: int) -> tuple[np.ndarray, float]:
    """The course with its last step, whose `first` node is at this place in `times`, drawn out until it is at rest.

    Also the factor on that step's length for the sensitivities, which need a margin to come to rest too.
    """
    for waits in range(MOST_WAITS + 1):
        course = integrate([*times[:first], *(time * LONGER**waits for time in times[first:])])
        if _rests(course[:states], first):
            return course, LONGER ** (waits + 1)
    raise SimulationError("it reaches no steady state")
