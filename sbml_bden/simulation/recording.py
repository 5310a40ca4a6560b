"""A trajectory between its nodes, sampled closely wherever something switches or fires."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .grid import Run, rounded

CLOSE_SAMPLES = 40  # around each switch


class Samples(NamedTuple):
    times: np.ndarray  # (sample,)
    states: np.ndarray  # (state, sample)
    fired: np.ndarray  # (event, sample): when each last fired, or -1

    def changes(self, modes: np.ndarray) -> np.ndarray:
        """The samples just before which an event fired, or one of the `modes` (switch, sample) changed."""
        return 1 + np.flatnonzero((np.diff(np.vstack([np.nan_to_num(modes), self.fired])) != 0).any(axis=0))

    def around(self, changes: np.ndarray) -> np.ndarray:
        """The times, with more of them around these samples. The margin allows for the next run's own small error."""
        low, high = self.times[changes - 1], self.times[changes]
        margin = np.maximum((high - low) / 8, 2e-3 * high)
        close = np.linspace(low - margin, high + margin, CLOSE_SAMPLES).ravel()
        return np.union1d(self.times, rounded(close[(close > 0) & (close < self.times[-1])]))

    def states_at(self, times: np.ndarray) -> np.ndarray:
        """(state, time), by straight lines."""
        place = np.interp(times, self.times, np.arange(len(self.times)))
        low = place.astype(int).clip(max=len(self.times) - 2)
        return self.states[:, low] * (low + 1 - place) + self.states[:, low + 1] * (place - low)

    def interpolated(self, times: np.ndarray) -> "Samples":
        return Samples(times, self.states_at(times), self.fired[:, np.searchsorted(self.times, times, "right") - 1])

    def starting_from(self, state: np.ndarray) -> "Samples":
        """With a first sample of the `state` before any event at time 0."""
        unfired = np.full(len(self.fired), -1.0)
        return Samples(
            np.append(0.0, self.times), np.column_stack([state, self.states]), np.column_stack([unfired, self.fired])
        )


class Recording(NamedTuple):
    """How a course of the states was simulated, so that it can be again."""

    run: Callable[[np.ndarray, int, np.ndarray, list[float]], np.ndarray]  # as `Dynamics.run`
    values: np.ndarray  # (constant, condition)
    fired: np.ndarray  # (event, node)
    lengths: np.ndarray  # (step,) the grid's, but longer where a run waited for a steady state

    def samples(self, condition: int, run: Run, before: np.ndarray, times: np.ndarray) -> Samples:
        course = self.run(self.values[:, condition], run.phase, before, times.tolist())
        return Samples(times, course[: len(before)], course[len(before) :])


def planned_firings(run: Run, events: int) -> np.ndarray:
    """(event, node): when each last fired, for a course that was not simulated and so has them where the grid does."""
    fired = np.full((events, len(run.times)), -1.0)
    for step in np.flatnonzero(run.jumps > 0):
        fired[run.jumps[step] - 1, np.searchsorted(run.times, run.times[2 * step + 1]) :] = run.times[2 * step + 1]
    return fired
