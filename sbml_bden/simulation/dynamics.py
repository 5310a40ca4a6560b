"""One variant of a model: its trajectories, predictions and their derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from ..model.formula import Formula
from . import response
from .fluxes import Flux
from .linearisation import Tangent
from .rates import Rates
from .recording import Recording
from .retracing import Passage, split_sweeps
from .runner import Runner
from .settling import settled
from .switches import Switches
from .tape import Program


class Dynamics(Rates):
    """A variant that can be simulated, once it is `on` a runner."""

    def on(self, runner: Runner) -> Self:
        """Simulate with a runner that has all of these fluxes."""
        with self.system.equations.tape.lock:
            self.runner, self.start = runner, self.system.start_program(runner)
        self._switches = np.bincount([runner.fluxes[flux] for flux in self.fluxes], minlength=len(runner.fluxes)) * 1.0
        return self

    def run(self, values: np.ndarray, phase: int, state: np.ndarray, times: list[float]) -> np.ndarray:
        """One phase from the `state` that went before it, for one column of values; see `Runner.run`."""
        start = self.start(self.inputs(values[:, None], np.zeros(1), np.array([phase]), state[:, None]))[:, 0]
        with self.runner.lock:
            return self.runner.run(self._switches, start[len(state) :], start[: len(state)], times)

    def simulate(self, values: np.ndarray) -> "Trajectory":
        grid, count = self.system.grid, len(self.system.equations.states)
        states = np.empty((count + len(self.system.equations.triggers), len(grid.time)))  # and when each event fired
        lengths, done = grid.lengths.copy(), dict[int, tuple[np.ndarray, float]]()
        for number, course in enumerate(grid.courses):
            node, state = course.nodes.start, np.zeros(count)
            for run, (times, place) in zip(course.runs, course.requests, strict=True):
                if run.phase not in done:
                    integrate = partial(self.run, values[:, number], run.phase, state)
                    last = int(place[len(run.times) - 2])
                    done[run.phase] = settled(integrate, count, times, last) if run.settles else (integrate(times), 1.0)
                columns, stop = done[run.phase][0][:, place], node + len(run.times)
                states[:, node:stop] = columns[:, : len(run.times)]
                states[:count, node] = state
                lengths[stop // 2 - 1] *= done[run.phase][1]
                node, state = stop, states[:count, stop - 1]
            states[:, course.samples] = columns[:, len(run.times) :]
        return self._trajectory(values, states[:count], Recording(self.run, values.copy(), states[count:], lengths))

    def along(self, values: np.ndarray, course: "np.ndarray | Trajectory") -> "Trajectory":
        """Another variant's trajectory, or any course of the states (state, column), simulated or not.

        Bare states do not tell when the events fired, so those are then taken to be where the grid has them.
        """
        if isinstance(course, Trajectory):
            return self._trajectory(values, course.states, course.recording)
        return self._trajectory(values, course, None)

    def _trajectory(self, values: np.ndarray, states: np.ndarray, recording: Recording | None) -> "Trajectory":
        grid = self.system.grid
        inputs = self.inputs(values[:, grid.condition], grid.elapsed, grid.phase, states)
        return Trajectory(self, values, states, inputs, recording)

    @cached_property
    def switches(self) -> Switches | None:
        """None if the model has no event, and these fluxes no switch whose time can shift."""
        equations = self.system.equations
        with equations.tape.lock:
            found = list(dict.fromkeys(switch for flux in self.fluxes for switch in equations.flux_switches(flux)))
            return Switches(self, found) if found or equations.triggers else None


@dataclass(frozen=True)
class Trajectory:
    dynamics: Dynamics
    values: np.ndarray  # (constant, condition)
    states: np.ndarray  # (state, column); species as amounts
    inputs: np.ndarray
    recording: Recording | None = None  # if the states were simulated

    @cached_property
    def prediction(self) -> np.ndarray:
        """(measurement,)"""
        return self.at_measurements(self.dynamics.system.observe)

    @property
    def lengths(self) -> np.ndarray:
        """(step,)"""
        return self.recording.lengths if self.recording else self.dynamics.system.grid.lengths

    def at_measurements(self, program: Program) -> np.ndarray:
        """(measurement,) from a program with one output an observable."""
        system = self.dynamics.system
        observed = program(np.ascontiguousarray(self.inputs[:, system.grid.size :]))
        return observed[system.problem.measurements.observable, system.grid.sample_of - system.grid.size]

    def direct_slopes(self) -> np.ndarray:
        """(measurement, constant): each prediction's derivatives, were the states to stay as they are."""
        system, count = self.dynamics.system, len(self.states)
        measurement, _, column, entry = self.dynamics.reads(system.observable_partials).T
        values = system.observable_slopes.finite(np.ascontiguousarray(self.inputs[:, system.grid.size :]))
        slopes = np.zeros((len(system.grid.sample_of), count + len(self.values) + 1))
        slopes[measurement, column] = values[entry, system.grid.sample_of[measurement] - system.grid.size]
        return slopes[:, count:-1]

    def evaluate(self, formulas: Sequence[Formula]) -> np.ndarray:
        """(formula, node), with 0 where a formula has no value."""
        equations = self.dynamics.system.equations
        return self.run(equations.tape.program([equations.node(formula) for formula in formulas]))

    def run(self, program: Program) -> np.ndarray:
        self.dynamics.check(program)
        return program.finite(np.ascontiguousarray(self.inputs[:, : self.dynamics.system.grid.size]))

    def supposing(self, formula: Formula, constant: str, values: np.ndarray) -> np.ndarray:
        """(case, node): a formula's course, were a constant to take each of these `values` (case, node)."""
        equations, size = self.dynamics.system.equations, values.shape[1]
        equations.declare([constant])
        program = equations.tape.program([equations.node(formula)])
        self.dynamics.check(program, equations.row(constant))
        inputs = np.full((equations.width, *values.shape), np.nan)
        inputs[: len(self.inputs)], inputs[equations.rows[constant]] = self.inputs[:, None, :size], values
        return np.nan_to_num(program(inputs.reshape(len(inputs), -1)).reshape(values.shape), posinf=0.0, neginf=0.0)

    def flow(self, fluxes: Sequence[Flux]) -> np.ndarray:
        """(state, node): what the fluxes add to each state's derivative."""
        system = self.dynamics.system
        return system.effects(fluxes).T @ self.evaluate([flux.rate for flux in fluxes])

    def defect(self) -> np.ndarray:
        """(state, node): the push that would make these states a solution of the collocation equations."""
        system = self.dynamics.system
        grid, states = system.grid, self.states[:, : system.grid.size]
        start = np.roll(states[:, 1::2], 1, axis=1)
        stages = states.reshape(len(states), -1, 2) - start[:, :, None]
        slopes = stages @ response.SLOPES.T / np.where(grid.lengths > 0, self.lengths, 1.0)[:, None]
        defect = (slopes.reshape(states.shape) - self.flow(self.dynamics.fluxes)) * grid.flowing
        for jump in np.unique(grid.jumps[grid.jumps >= 0]):
            before = 2 * np.flatnonzero(grid.jumps == jump)
            defect[:, before + 1] = states[:, before + 1] - self.run(system.jump_programs[jump])[:, before]
        return defect

    def linearised(self) -> "Linearisation":
        entries, reads, program = self.dynamics.derivatives
        values = self.run(program)
        slopes, constants = values[reads[:, 3], reads[:, 1]], np.arange(len(self.values))
        dynamics, switches = self.dynamics, self.dynamics.switches
        split = split_sweeps(Passage(dynamics, self.values, self.states, self.recording), switches) if switches else {}
        return Linearisation(dynamics, self.lengths, entries, values, reads, slopes, constants, split, self)


@dataclass(frozen=True)
class Linearisation(Tangent):
    trajectory: Trajectory  # along which it is taken
