"""How the predictions and states along one trajectory answer a changed constant or a push."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from . import response
from .grid import Course
from .rates import Rates
from .sweeps import Columns, Sweep


@dataclass(frozen=True)
class Tangent:
    rates: Rates
    lengths: np.ndarray  # (step,)
    entries: np.ndarray
    values: np.ndarray
    reads: np.ndarray
    slopes: np.ndarray
    constants: np.ndarray  # the place of each that it differentiates by, among the variant's
    split: dict[int, Sweep]  # by its first node, each condition that has switches or events

    @property
    def width(self) -> int:
        return len(self.constants)

    @property
    def _count(self) -> int:
        return len(self.rates.system.equations.states)

    @property
    def _columns(self) -> Columns:
        return Columns(self.entries, self.constants, self.rates.system.order)

    def _sweep(self, course: Course) -> Sweep:
        lengths = self.lengths[course.nodes.start // 2 : course.nodes.stop // 2]
        return self.split.get(course.nodes.start) or Sweep(lengths, course.jumps, self.values[:, course.nodes])

    def _reads(self, course: Course) -> tuple[np.ndarray, np.ndarray]:
        own = (self.reads[:, 1] >= course.nodes.start) & (self.reads[:, 1] < course.nodes.stop)
        return self.reads[own] - [0, course.nodes.start, 0, 0], self.slopes[own]

    def only(self, wanted: np.ndarray) -> Self:
        """With these of the constants alone, as a sweep's cost grows with their number."""
        count = self._count
        column = np.append(np.arange(count), np.full(self.width + 1, count + len(wanted)))
        column[count + wanted] = count + np.arange(len(wanted))
        entries, reads = self.entries.copy(), self.reads.copy()
        entries[:, 2], reads[:, 2] = column[entries[:, 2]], column[reads[:, 2]]
        return replace(self, entries=entries, reads=reads, constants=self.constants[wanted])

    def state_response(self, course: Course) -> np.ndarray:
        """(node, state, constant)"""
        result = np.zeros((2 * len(course.lengths), self._count, self.width))
        self._sweep(course).forward(self._columns, result)
        return result

    def sensitivities(self) -> np.ndarray:
        """(measurement, constant): each prediction's derivative by its own condition's values."""
        system = self.rates.system
        result = np.zeros((len(system.problem.measurements), self.width))
        count, moving = self._count, self.rates.moves_states[self.constants]
        swept = self if moving.all() else self.only(np.flatnonzero(moving))
        for course in system.grid.courses if swept.width else ():
            response.read_off(swept.state_response(course), *swept._reads(course), result)
        if swept is not self:  # scales and offsets need no sweep
            result[:, moving], result[:, ~moving] = result[:, : swept.width].copy(), 0.0
            direct = np.isin(self.reads[:, 2], count + np.flatnonzero(~moving))
            result[self.reads[direct, 0], self.reads[direct, 2] - count] = self.slopes[direct]
        return np.nan_to_num(result, copy=False, nan=0.0, posinf=0.0, neginf=0.0)

    def respond(self, push: np.ndarray) -> np.ndarray:
        """The states' response (state, node) to a push (state, node)."""
        result = np.ascontiguousarray(push.T[:, :, None])
        by_states = np.flatnonzero(self.entries[:, 2] < len(push))
        columns = self._columns._replace(entries=self.entries[by_states], constants=self.constants[:0])
        for course in self.rates.system.grid.courses:
            sweep = self._sweep(course)
            replace(sweep, values=sweep.values[by_states]).forward(columns, result[course.nodes])
        return result[:, :, 0].T

    def kernels(self, weights: np.ndarray) -> list[np.ndarray]:
        """For each condition (node, state, measurement): the weighted predictions' response to a push."""
        kernels = []
        count = self._count
        for course in self.rates.system.grid.courses:
            reads, slopes = self._reads(course)
            of_states = reads[:, 2] < count
            measurement, node, state, _ = reads[of_states].T
            kernel = np.zeros((2 * len(course.lengths), count, len(course.rows)))
            kernel[node, state, np.searchsorted(course.rows, measurement)] = slopes[of_states] * weights[measurement]
            self._sweep(course).backward(self._columns, kernel)
            kernel[~np.isfinite(kernel)] = 0.0
            kernels.append(kernel)
        return kernels
