"""One variant's rates and their derivatives, as programs on the tape."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..model.formula import symbols
from .equations import FIRST_STATE, PHASE_ROW, TIME_ROW
from .fluxes import Flux
from .setup import Setup
from .tape import Program


class Rates:
    """A set of fluxes, with the problem's free constants and then its `own`. Values are (constant, condition)."""

    def __init__(self, system: Setup, fluxes: Sequence[Flux], own: Sequence[str] = ()) -> None:
        self.system, self.fluxes = system, tuple(fluxes)
        equations = system.equations
        self.names = (*equations.free, *own)
        equations.declare(own)
        self.rows = np.array([equations.row(name) for name in self.names], int)
        self._known = {*range(FIRST_STATE + len(equations.states)), *self.rows.tolist(), *equations.spare_starts}

    def check(self, program: Program, *supposed: int) -> None:
        """Refuse a program that needs another variant's constant, for which this one has no value."""
        if lacking := program.reads.difference(self._known, supposed):
            names = ", ".join(name for name, row in self.system.equations.rows.items() if row in lacking)
            raise InputError(f"A formula uses {names}, which this variant of the model gives no value.")

    def inputs(self, values: np.ndarray, time: np.ndarray, phase: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The tape's inputs, with the `time` elapsed in the phase. The constants of other variants have no value."""
        inputs = np.full((self.system.equations.width, len(time)), np.nan)
        inputs[self.system.equations.spare_starts] = 0.0
        inputs[TIME_ROW], inputs[PHASE_ROW], inputs[self.rows] = time, phase, values
        inputs[FIRST_STATE : FIRST_STATE + len(states)] = states
        return inputs

    @cached_property
    def columns(self) -> np.ndarray:
        """(input,) its place among the states and then this variant's constants; past the end if it is neither."""
        count = len(self.system.equations.states)
        column = np.full(self.system.equations.width, count + len(self.names))
        column[FIRST_STATE : FIRST_STATE + count] = np.arange(count)
        column[self.rows] = count + np.arange(len(self.names))
        return column

    @cached_property
    def derivatives(self) -> tuple[np.ndarray, np.ndarray, Program]:
        """Entries as `response` takes them, the observables' (measurement, node, column, output), and their program."""
        system, equations = self.system, self.system.equations
        with equations.tape.lock:
            parts = [(-1, equations.flux_partials(flux)) for flux in self.fluxes]
        parts += enumerate(system.jump_partials)
        partials = np.concatenate([part for _, part in parts])
        column = self.columns
        jump = np.repeat([number for number, _ in parts], [len(part) for _, part in parts])
        entries = np.column_stack([jump, partials[:, 0], column[partials[:, 1]]])
        seen = system.observable_partials
        reads = self.reads(seen) + [0, 0, 0, len(entries)]
        return entries, reads, equations.tape.program(np.append(partials[:, 2], seen[:, 2]))

    @cached_property
    def moves_states(self) -> np.ndarray:
        """(constant,) whether anything but the observables and their noise may depend on it."""
        unsimulated = self.system.unsimulated
        if unsimulated:
            unsimulated = unsimulated.difference(*(symbols(flux.rate) for flux in self.fluxes))
        return np.array([name not in unsimulated for name in self.names], bool)

    def reads(self, partials: np.ndarray) -> np.ndarray:
        """(read, 4): measurement, node, column and place in `partials`, which are of one formula an observable."""
        measurement, entry = np.nonzero(self.system.problem.measurements.observable[:, None] == partials[:, 0])
        return np.column_stack(
            [measurement, self.system.grid.node_of[measurement], self.columns[partials[entry, 1]], entry]
        )
