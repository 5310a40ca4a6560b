"""The steps through which one condition's response is carried: the grid's own, or those split at every switch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from . import response


class Columns(NamedTuple):
    """What a sweep differentiates by."""

    entries: np.ndarray  # as `response` takes them
    constants: np.ndarray  # the place of each wanted constant among the variant's
    order: np.ndarray  # of elimination


@dataclass(frozen=True)
class Sweep:
    lengths: np.ndarray  # (step,)
    jumps: np.ndarray  # (step,)
    values: np.ndarray  # (entry, node)

    def _part(self, columns: Columns, first: int, last: int) -> tuple[np.ndarray, ...]:
        values = np.ascontiguousarray(self.values[:, 2 * first : 2 * last])
        return self.lengths[first:last], self.jumps[first:last], columns.entries, values, columns.order

    def forward(self, columns: Columns, push: np.ndarray) -> None:
        """As `response.forward`, on the grid's nodes."""
        response.forward(*self._part(columns, 0, len(self.jumps)), push)

    def backward(self, columns: Columns, seen: np.ndarray) -> None:
        """As `response.backward`, on the grid's nodes."""
        response.backward(*self._part(columns, 0, len(self.jumps)), seen)


@dataclass(frozen=True)
class SplitSweep(Sweep):
    """It has steps and nodes of its own, but takes and gives values at the grid's."""

    matrices: dict[int, np.ndarray]  # by the step of no length that each crossing takes
    pushes: csr_array  # (node, grid node)
    places: np.ndarray  # (grid node,) among the nodes

    def _stretches(self) -> list[tuple[int, int]]:
        """From each crossing to the next."""
        return list(zip([0, *self.matrices], [*self.matrices, len(self.jumps)], strict=True))

    def forward(self, columns: Columns, push: np.ndarray) -> None:
        count = push.shape[1]
        own = (self.pushes @ push.reshape(len(push), -1)).reshape(2 * len(self.jumps), *push.shape[1:])
        for first, last in self._stretches():
            if first:
                own[2 * first + 1] += self.matrices[first][:, :count] @ own[2 * first - 1]
                own[2 * first + 1, :, : len(columns.constants)] += self.matrices[first][:, count + columns.constants]
            response.forward(*self._part(columns, first, last), own[2 * first : 2 * last])
        push[:] = own[self.places]

    def backward(self, columns: Columns, seen: np.ndarray) -> None:
        count, own = seen.shape[1], np.zeros((2 * len(self.jumps), *seen.shape[1:]))
        own[self.places[1::2]] = seen[1::2]  # measurements lie at the steps' ends
        for first, last in reversed(self._stretches()):
            response.backward(*self._part(columns, first, last), own[2 * first : 2 * last])
            if first:
                own[2 * first - 1] += self.matrices[first][:, :count].T @ own[2 * first + 1]
        seen[:] = (self.pushes.T @ own.reshape(len(own), -1)).reshape(seen.shape)
