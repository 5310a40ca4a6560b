"""A problem made ready for simulation: its equations, scales and time grid, found by a pilot run."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from ..data.problem import Problem
from ..errors import InputError
from ..model.formula import TIME, Call, is_call, walk
from . import accuracy, grid
from .dynamics import Dynamics
from .fluxes import Flux
from .grid import Grid, Run
from .runner import Runner, SimulationError
from .settling import settling_time
from .setup import Setup

FITTING_TOLERANCE = 1e-5
PATIENCE = 200_000  # the most steps between two outputs, in finding out whether a model can be integrated at all
MOST_MEASURED_STEPS = 60
MOST_GROWTH = 1e40  # beyond it, a tolerance that suits a state's end loses its start


class System(Setup):
    """`free` names the constants and initial values that may take other values than the model's, and that the
    pilot run has `at` these.

    A system `like` another, for the same data, records its trajectories at that one's times. One may take over
    the `runner` of another with the same model, which is then no longer to be used. Unless a rough one will do,
    the tolerance and the grid are `checked` against finer simulations, and made finer where they fall short.
    """

    def __init__(
        self,
        problem: Problem,
        free: Sequence[str] = (),
        tolerance: float = FITTING_TOLERANCE,
        like: "System | None" = None,
        runner: Runner | None = None,
        checked: bool = True,
        at: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(problem, free)
        equations, self.patience = self.equations, PATIENCE
        self.values = np.array([(at or {}).get(name, equations.values[name]) for name in free]).reshape(-1, 1)
        self.values = self.values.repeat(len(problem.conditions), axis=1)
        try:
            self._prepare(runner or Runner(equations, self.fluxes), tolerance, like, checked)
        except RuntimeError as error:
            raise InputError(
                f"The model cannot be simulated up to the last measurement ({error}). "
                "Check its rate laws and initial values, and that the data use the model's unit of time."
            ) from None

    def _prepare(self, runner: Runner, tolerance: float, like: "System | None", checked: bool) -> None:
        self.nominal = Dynamics(self, self.fluxes).on(runner)
        own, floor = self._explore()
        self.grid = like.grid if like else own
        self.tolerance, self.trajectory = accuracy.first_run(self.nominal, self.values, tolerance, floor, self.patience)
        if checked:
            self.tolerance, self.trajectory = accuracy.converged(self.trajectory, self.tolerance)
        if checked and self.equations.free and not like:
            self.trajectory = accuracy.with_finer_grid(self.trajectory, self.tolerance)
            self.nominal = self.trajectory.dynamics
        self.resume()

    def resume(self) -> None:
        """Take the runner back from a system that was `moved` from this one."""
        self.nominal.runner.tolerate(*self.tolerance)

    def moved(self, values: np.ndarray, checked: bool) -> "System":
        """With the grid and tolerance that suit other `values` (constant, condition). It takes over the runner.

        Unless they are `checked`, values that need far more steps than this system's are soon given up.
        """
        other = copy(self)
        other.values, other.patience = values, PATIENCE if checked else min(2 * self.tolerance.steps, PATIENCE)
        other._prepare(self.nominal.runner, FITTING_TOLERANCE, None, checked)
        return other

    @property
    def nominal_states(self) -> np.ndarray:
        return self.trajectory.states

    @property
    def at(self) -> dict[str, float]:
        """The free constants' values in the pilot run."""
        return dict(zip(self.equations.free, self.values[:, 0].tolist(), strict=True))

    def compile(self, fluxes: Iterable[Flux]) -> Runner:
        """One runner for many variants, since loading costs as much as fifty simulations."""
        runner = Runner(self.equations, fluxes)
        runner.tolerate(*self.tolerance)
        return runner

    def use(self, finer: Grid) -> None:
        """Only before there are variants: `Dynamics` remember at which nodes the measurements lie."""
        self.grid, self.nominal = finer, Dynamics(self, self.fluxes).on(self.nominal.runner)

    def _explore(self) -> tuple[Grid, np.ndarray]:
        """The grid, and the size (state,) at which each state must still be accurate."""
        count, phases = len(self.equations.states), np.arange(len(self.equations.phases))
        inputs = self.nominal.inputs(self.values[:, :1], np.zeros(len(phases)), phases, np.zeros((count, len(phases))))
        starts = np.nan_to_num(np.abs(self.nominal.start(inputs)))[:count]
        smallest = starts[starts > 0].min() if starts.any() else 1e-12
        sizes = np.where(starts.any(axis=1), starts.max(axis=1), smallest)
        # A rate that switches on abruptly cannot be stepped over while its product must be right to too many digits.
        # Other models go astray unless they are followed closely.
        loose = [(1e-6, each) for each in (1e-10 * sizes, 1e-6 * sizes, np.maximum(1e-6 * sizes, 1e-12))]
        tight = [(1e-8, 1e-14 * sizes), (1e-10, 1e-12 * sizes), (1e-10, 1e-20 * sizes)]
        failures = []
        for relative, absolute in loose + tight:
            self.nominal.runner.tolerate(relative, absolute, self.patience // 2)
            try:
                return self._pilot()
            except SimulationError as error:
                failures.append(error)
        raise failures[0]

    def _pilot(self) -> tuple[Grid, np.ndarray]:
        equations, measurements, nominal = self.equations, self.problem.measurements, self.nominal
        count, values = len(equations.states), self.values[:, 0]
        pilots: dict[int, tuple[np.ndarray, np.ndarray, float]] = {}
        conditions = self.problem.conditions
        time = measurements.time - np.array([each.start for each in conditions])[measurements.condition]
        for number, before in enumerate(equations.before):
            state = np.zeros(count)
            if before is not None:
                if before not in pilots:
                    times = grid.pilot_times(self._settling_time(before, state, self.horizon), np.zeros(1))
                    pilots[before] = times, nominal.run(values, before, state, times.tolist()), 0.0
                state = pilots[before][1][:count, -1]
            rows = measurements.condition == number
            steady = rows & np.isinf(time)
            finite = float(time[rows & ~steady].max(initial=0.0))
            if steady.any():
                changed = max((each.time - conditions[number].start for each in conditions[number].periods), default=0)
                finite = max(finite, changed)
                time[steady] = max(self._settling_time(number, state, max(self.horizon, changed)), finite)
            else:
                finite = finite or self.horizon or 1.0
            times = grid.pilot_times(finite or time[rows].max(), time[rows])
            pilots[number] = times, nominal.run(values, number, state, times.tolist()), finite
        peaks = np.array([np.abs(course[:count]).max(axis=1) for _, course, _ in pilots.values()])
        reached = peaks.max(axis=0)
        start = max(np.abs(course[:count, 0]).max(initial=1.0) for _, course, _ in pilots.values())
        if reached.max(initial=0.0) > MOST_GROWTH * start:
            raise SimulationError(f"{equations.states[reached.argmax()]} grows to {reached.max():.0e}")
        self.scale = np.where(reached > 0, reached, np.median(reached[reached > 0]) if reached.any() else 1.0)
        lowest = np.where(peaks > 0, peaks, np.inf).min(axis=0).clip(1e-3 * self.scale)
        floor = np.where(reached > 0, lowest, 1e-3 * self.scale)
        for times, course, _ in pilots.values():  # what grows by many orders of magnitude magnifies its early errors
            early = np.abs(course[:count, times <= times[-1] / 4]).max(axis=1)
            floor = np.where(early > 0, np.minimum(floor, 1e3 * early), floor).clip(1e-30 * self.scale)
        switches = self._switching_times()

        def run(phase: int) -> Run:
            times, course, finite = pilots[phase]
            measured = grid.thinned(time[measurements.condition == phase], MOST_MEASURED_STEPS)
            start = conditions[phase].start if phase < len(conditions) else 0.0
            wanted = [*measured, *(self.knots - start), *self._around(switches - start)] if finite else []
            laid = grid.lay_out(phase, times, course[:count] / self.scale[:, None], course[count:], wanted, finite)
            return replace(laid, start=start)

        runs = {phase: run(phase) for phase in pilots}
        chains = [[runs[each] for each in (before, n) if each is not None] for n, before in enumerate(equations.before)]
        return Grid(chains, measurements.condition, time), floor

    def _settling_time(self, phase: int, state: np.ndarray, horizon: float) -> float:
        integrate = partial(self.nominal.run, self.values[:, 0], phase, state)
        try:
            return settling_time(integrate, len(state), horizon or 1.0)
        except SimulationError as error:
            when = "before the start" if phase >= len(self.problem.conditions) else "for a measurement at inf"
            raise SimulationError(f"as it runs to a steady state {when}: {error}") from None

    def _switching_times(self) -> np.ndarray:
        """Those at which a piecewise formula switches."""
        formulas = [*(flux.rate for flux in self.fluxes), *self.problem.model.rules.values()]
        tests = [part for each in formulas for part in walk(each) if is_call(part, "lt", "leq", "gt", "geq")]
        limits = [side for test in tests if isinstance(test, Call) and TIME in test.args for side in test.args]
        values = [self.equations.values.get(side) if isinstance(side, str) else side for side in limits]
        return np.unique([value for value in values if isinstance(value, float)])

    def _around(self, switches: np.ndarray) -> list[float]:
        """Just before and after each of these elapsed times, if they are few."""
        times = switches[(switches > 0) & (switches < self.horizon)]
        return [*times * (1 - 1e-5), *times * (1 + 1e-5)] if len(times) <= 8 else [*grid.thinned(times, 30)]
