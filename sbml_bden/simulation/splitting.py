"""The grid's steps, split where one trajectory switches or fires.

The grid is laid out once, but with other constants or fluxes a switch comes at another time.
"""

from typing import NamedTuple

import numpy as np

from .grid import Run
from .recording import Samples
from .switches import Crossing

# A crossing may set off a transient. So steps end at these shares of the way to the next one, or the grid step's end.
SETTLING = (1 / 16, 1 / 4)
FLOW, START, CROSSING = -1, 0, 2**31  # kinds of step; the last is a jump that has no entries


class _Step(NamedTuple):
    parent: int  # the grid's step that holds it
    order: tuple[float, int]  # within that
    end: float
    kind: int = FLOW
    crossing: int = -1  # which one it is; none where the grid has an event, as that may have moved away
    node: int = -1  # the grid's node that it ends at


class Split:
    """One run's own steps, and how their nodes relate to the grid's `nodes`, which are times as they were simulated."""

    def __init__(self, run: Run, nodes: np.ndarray, samples: Samples, crossings: list[Crossing]) -> None:
        after = np.array([each.after for each in crossings], int)
        self._run, self._nodes, self._known = run, nodes, samples.times[after]
        parents, _, *columns = zip(*sorted(self._steps(crossings)), strict=True)
        self._parents, ends, self.jumps, self.crossings, self._ends_at = map(np.array, (parents, *columns))
        lengths = np.maximum(np.diff(ends, prepend=0.0), 1e-9 * run.lengths[self._parents])
        self.lengths = lengths * (self.jumps == FLOW)
        # A node takes its states from the samples on its own side of each crossing.
        passed = np.cumsum(self.crossings >= 0).repeat(2)
        earliest, latest = np.append(0.0, self._known), np.append(samples.times[after - 1], np.inf)
        self.times = np.column_stack([ends - 2 * self.lengths / 3, ends]).ravel().clip(earliest[passed], latest[passed])
        self._firings = self._known[(samples.fired[:, after] != samples.fired[:, after - 1]).any(axis=0)]

    def _steps(self, crossings: list[Crossing]) -> list[_Step]:
        """A crossing is known to have happened by some sample's time, which places it among the nodes."""
        jumps, nodes, ends = self._run.jumps, self._nodes, self._nodes[1::2]
        steps, cut = [], set()
        for number, (crossing, known) in enumerate(zip(crossings, self._known.tolist(), strict=True)):
            parent = int(np.searchsorted(ends, known))
            steps.append(_Step(parent, (known, 1), crossing.time, CROSSING, number))
            if jumps[parent] == FLOW:
                steps.append(_Step(parent, (known, 0), crossing.time))
            following = parent + int(np.argmax(jumps[parent:] == FLOW))
            if jumps[following] == FLOW and (crossing.shifts or following == parent):
                cut.add(following)
                rest = min([ends[following], *self._known[number + 1 : number + 2]]) - known
                settling = [known + share * rest for share in SETTLING]
                steps += [_Step(following, (time, 2), time) for time in settling]
        steps += [_Step(parent, (nodes[2 * parent], 3), nodes[2 * parent], node=2 * parent) for parent in cut]
        for parent, (jump, end) in enumerate(zip(jumps.tolist(), ends.tolist(), strict=True)):
            order = (-1.0 if jump == START else end, 4)
            steps.append(_Step(parent, order, end, CROSSING if jump > START else jump, node=2 * parent + 1))
        return steps

    def places(self) -> np.ndarray:
        """(grid node,) each among these nodes."""
        last = np.flatnonzero(np.diff(self._parents, append=len(self._run.jumps)))
        first = np.append(0, last[:-1] + 1)
        places = np.column_stack([2 * first - (self._run.jumps > START), 2 * last + 1]).ravel()
        thirds = np.flatnonzero(self._ends_at % 2 == 0)
        places[self._ends_at[thirds]] = 2 * thirds + 1
        return places

    def sources(self) -> tuple[np.ndarray, np.ndarray]:
        """The grid's two nodes whose pushes make up each node's own, and their shares; both (node, 2).

        A rate lies on the line through the two nodes of the grid's step. But an event can make it jump, so around
        one it comes from the nearest nodes on its own side.
        """
        run, nodes, parents = self._run, self._nodes, self._parents.repeat(2)
        flows = (self.jumps == FLOW).repeat(2)
        sources, shares = 2 * parents[:, None] + [0, 1], np.zeros((len(parents), 2))
        shares[flows, 0] = 1.5 * (nodes[2 * parents + 1] - self.times)[flows] / run.lengths[parents[flows]]
        shares[flows, 1] = 1 - shares[flows, 0]
        shares[1::2][(self.jumps != FLOW) & (self._ends_at >= 0), 1] = 1.0  # a push at the grid's own jump
        near = np.flatnonzero(flows & np.isin(parents, np.searchsorted(nodes[1::2], self._firings)))
        if len(near):
            rates, times = np.flatnonzero((run.jumps == FLOW).repeat(2)), self.times[near, None]
            pairs = rates[(np.searchsorted(nodes[rates], times) + np.array([-1, 0])).clip(0, len(rates) - 1)]
            sides = [np.searchsorted(self._firings, each, "right") for each in (nodes[pairs], times)]
            weights = (np.abs(nodes[pairs] - times)[:, ::-1] + 1e-12 * nodes[-1]) * (sides[0] == sides[1])
            found = weights.any(axis=1)
            sources[near[found]] = pairs[found]
            shares[near[found]] = weights[found] / weights[found].sum(axis=1, keepdims=True)
        return sources, shares
