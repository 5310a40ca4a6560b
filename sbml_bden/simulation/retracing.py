"""Finds where one trajectory switches or fires, and makes the sweeps that go through those moments."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .grid import Course, Run
from .rates import Rates
from .recording import Recording, Samples, planned_firings
from .runner import SimulationError
from .splitting import CROSSING, Split
from .sweeps import SplitSweep, Sweep
from .switches import Switches

MOST_CROSSINGS = 300  # in one run; above it, all that happens between two samples counts as one
MOST_ROUNDS = 3
NARROW = 1e-4  # of its time: a crossing between two samples so close needs no further ones


class Passage(NamedTuple):
    """As much of a trajectory as it takes to retrace it."""

    rates: Rates
    values: np.ndarray  # (constant, condition)
    states: np.ndarray  # (state, column)
    recording: Recording | None


def split_sweeps(trajectory: Passage, switches: Switches) -> dict[int, Sweep]:
    """By each condition's first node."""
    return {course.nodes.start: _sweep(trajectory, switches, course) for course in trajectory.rates.system.grid.courses}


class _Retraced:
    """One run of a trajectory, from its `first` node. `nodes` are its times as they were simulated."""

    def __init__(self, trajectory: Passage, switches: Switches, run: Run, first: int, nodes: np.ndarray) -> None:
        self._trajectory, self._switches, self._run = trajectory, switches, run
        self._condition, self._before = trajectory.rates.system.grid.condition[first], trajectory.states[:, first]
        samples = self._closer(self._at_nodes(first, nodes))
        if (samples.fired[:, 0] >= 0).any():
            start = trajectory.rates.system.jump_programs[0](self._inputs(np.zeros(1), self._before[:, None]))
            samples = samples.starting_from(start)
        self.crossings = switches.crossings(samples, self._inputs)
        self.split = Split(run, nodes, samples, self.crossings)
        states = samples.states_at(self.split.times)
        states[:, 0] = self._before
        self.inputs = self._inputs(self.split.times, states)

    def _inputs(self, times: np.ndarray, states: np.ndarray) -> np.ndarray:
        values = self._trajectory.values[:, self._condition, None]
        return self._trajectory.rates.inputs(values, times, np.array(self._run.phase), states)

    def _at_nodes(self, first: int, nodes: np.ndarray) -> Samples:
        trajectory, events = self._trajectory, len(self._trajectory.rates.system.equations.triggers)
        last = np.flatnonzero(np.diff(nodes, append=np.inf))  # of the nodes at one time
        fired = trajectory.recording.fired[:, first:] if trajectory.recording else planned_firings(self._run, events)
        return Samples(nodes[last], trajectory.states[:, first + last], fired[:, last])

    def _changes(self, samples: Samples) -> np.ndarray:
        return samples.changes(self._switches.modes(self._inputs(samples.times, samples.states)))

    def _closer(self, samples: Samples) -> Samples:
        """Sampled again around each change, and again for as long as that shows one change to be several."""
        changes, recording = self._changes(samples), self._trajectory.recording
        for done in range(MOST_ROUNDS):
            wide = np.diff(samples.times)[changes - 1] > NARROW * samples.times[changes]
            if not len(changes) or not (wide.any() or done < self._switches.rounds):
                break
            times = samples.around(changes)
            try:
                if recording:
                    closer = recording.samples(self._condition, self._run, self._before, times)
                else:
                    closer = samples.interpolated(times)
            except SimulationError:
                break
            known, changes = len(changes), self._changes(closer)
            samples = closer if len(changes) <= MOST_CROSSINGS else samples
            if len(changes) > MOST_CROSSINGS or (len(changes) <= known and done + 1 >= self._switches.rounds):
                break
        return samples


def _sweep(trajectory: Passage, switches: Switches, course: Course) -> SplitSweep:
    splits, inputs, sources, shares, places, matrices = [], [], [], [], [], []
    node, own_node = 0, 0
    unchanged = np.eye(len(trajectory.states), len(trajectory.states) + len(trajectory.values))
    for run, (times, place) in zip(course.runs, course.requests, strict=True):
        nodes = np.array(times)[place[: len(run.times)]]
        retraced = _Retraced(trajectory, switches, run, course.nodes.start + node, nodes)
        split = retraced.split
        source, share = split.sources()
        splits.append(split)
        inputs.append(retraced.inputs)
        sources.append(node + source.ravel())
        shares.append(share.ravel())
        places.append(own_node + split.places())
        which = split.crossings[split.jumps == CROSSING]
        matrices += [unchanged if each < 0 else retraced.crossings[each].matrix for each in which]
        node, own_node = node + len(nodes), own_node + len(split.times)
    lengths, jumps = np.hstack([each.lengths for each in splits]), np.hstack([each.jumps for each in splits])
    values = trajectory.rates.derivatives[2].finite(np.hstack(inputs))
    by_step = dict(zip(np.flatnonzero(jumps == CROSSING).tolist(), matrices, strict=True))
    pushes = csr_array((np.hstack(shares), np.hstack(sources), 2 * np.arange(own_node + 1)), (own_node, node))
    return SplitSweep(lengths, jumps, values, by_step, pushes, np.hstack(places))
