"""A problem made ready for simulation: its equations, scales and time grid, found by a pilot run."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..data.problem import Problem
from ..errors import InputError
from ..model.formula import TIME, Call, Formula, is_call, walk
from . import grid
from .dynamics import Dynamics, Trajectory
from .equations import Equations
from .fluxes import Flux, model_fluxes
from .grid import Grid, Run
from .runner import Runner, SimulationError
from .tape import Program

FITTING_TOLERANCE = 1e-5
MOST_MEASURED_STEPS = 60


class System:
    """`free` names the constants and initial values that may take other values than the model's.

    A system `like` another, for the same data, records its trajectories at that one's times. One may take over
    the `runner` of another with the same model, which is then no longer to be used.
    """

    def __init__(
        self,
        problem: Problem,
        free: Sequence[str] = (),
        tolerance: float = FITTING_TOLERANCE,
        like: "System | None" = None,
        runner: Runner | None = None,
    ) -> None:
        self.problem, self.tolerance = problem, tolerance
        equations = self.equations = Equations(problem, free)
        self.fluxes = model_fluxes(problem.model)
        self.values = np.array([equations.values[name] for name in free]).reshape(-1, 1)
        self.values = self.values.repeat(len(problem.conditions), axis=1)
        self.observe = equations.tape.program(equations.observables)
        self.jump_programs = [equations.tape.program(nodes) for nodes in equations.jumps]
        self.jump_partials = [equations.partials(nodes) for nodes in equations.jumps]
        self.observable_partials = equations.partials(equations.observables)
        self.reads = np.nonzero(problem.measurements.observable[:, None] == self.observable_partials[:, 0])
        self._starts: dict[tuple[Formula, ...], Program] = {}
        # Eliminating the least connected states first keeps the collocation equations sparse.
        degree = np.count_nonzero(self.effects(self.fluxes), axis=0)
        self.order = np.argsort(np.argsort(degree, kind="stable"))
        time = problem.measurements.time
        self.horizon = float(time[np.isfinite(time)].max(initial=0.0))
        self.knots = grid.knots(time[np.isfinite(time)]) if self.horizon else np.zeros(1)
        try:
            self.nominal = Dynamics(self, self.fluxes).on(runner or Runner(equations, self.fluxes))
            self.grid: Grid = self._pilot()
            if like:
                self.grid = like.grid
            self.trajectory = self._first_trajectory()
        except (SimulationError, RuntimeError) as error:
            raise InputError(
                f"The model {problem.model.id} cannot be simulated up to the last measurement ({error}). "
                "Check its rate laws and initial values, and that the data use the model's unit of time."
            ) from None

    def effects(self, fluxes: Sequence[Flux]) -> np.ndarray:
        """(flux, state) stoichiometries."""
        matrix = np.zeros((len(fluxes), len(self.equations.states)))
        for row, flux in enumerate(fluxes):
            for name, count in flux.effect:
                matrix[row, self.equations.index[name]] += count
        return matrix

    def start_program(self, runner: Runner) -> Program:
        """The states at a phase's start, and then the runner's constants."""
        key = tuple(runner.constants)
        if key not in self._starts:
            constants = [self.equations.at_start(formula) for formula in key]
            self._starts[key] = self.equations.tape.program([*self.equations.jumps[0], *constants])
        return self._starts[key]

    def compile(self, fluxes: Iterable[Flux]) -> Runner:
        """One runner for many variants, since loading costs as much as fifty simulations."""
        runner = Runner(self.equations, fluxes)
        self._tolerate(runner)
        return runner

    def _tolerate(self, runner: Runner) -> None:
        runner.tolerate(self.tolerance, 1e-3 * self.tolerance * self._floor, self._steps)

    def _first_trajectory(self) -> Trajectory:
        """Settle on the loosest tolerance and the least patience with which the model itself can be integrated."""
        for self._steps, factor in ((1000, 1.0), (20_000, 1.0), (200_000, 1e-2)):  # noqa: B020
            self.tolerance *= factor
            self._tolerate(self.nominal.runner)
            try:
                trajectory = self.nominal.simulate(self.values)
            except SimulationError as error:
                failure = error
            else:
                self._steps *= 2
                self._tolerate(self.nominal.runner)
                return trajectory
        raise failure

    def _pilot(self) -> Grid:
        equations, measurements, nominal = self.equations, self.problem.measurements, self.nominal
        count, phases = len(equations.states), np.arange(len(equations.phases))
        values = self.values[:, 0]
        inputs = nominal.inputs(values[:, None], np.zeros(len(phases)), phases, np.zeros((count, len(phases))))
        starts = np.abs(nominal.start(inputs))
        smallest = starts[:count][starts[:count] > 0].min(initial=np.inf)
        fallback = smallest if np.isfinite(smallest) else 1e-12
        own = np.nan_to_num(starts[:count]).max(axis=1)
        nominal.runner.tolerate(1e-6, 1e-10 * np.where(own > 0, own, fallback), 100_000)
        pilots: dict[int, tuple[np.ndarray, np.ndarray, float]] = {}
        time = measurements.time.copy()
        for number, before in enumerate(equations.before):
            state = np.zeros(count)
            if before is not None:
                if before not in pilots:
                    times = grid.pilot_times(self._settling_time(before, state), np.zeros(1))
                    pilots[before] = times, nominal.run(values, before, state, times.tolist()), 0.0
                state = pilots[before][1][:count, -1]
            rows = measurements.condition == number
            steady = rows & np.isinf(time)
            finite = float(time[rows & ~steady].max(initial=0.0))
            if steady.any():
                time[steady] = max(self._settling_time(number, state), finite)
            else:
                finite = finite or self.horizon or 1.0
            times = grid.pilot_times(finite or time[rows].max(), time[rows])
            pilots[number] = times, nominal.run(values, number, state, times.tolist()), finite
        peaks = np.array([np.abs(course[:count]).max(axis=1) for _, course, _ in pilots.values()])
        reached = peaks.max(axis=0)
        self.scale = np.where(reached > 0, reached, np.median(reached[reached > 0]) if reached.any() else 1.0)
        lowest = np.where(peaks > 0, peaks, np.inf).min(axis=0).clip(1e-3 * self.scale)
        self._floor = np.where(reached > 0, lowest, 1e-3 * self.scale)
        switches = self._switching_times()

        def run(phase: int) -> Run:
            times, course, finite = pilots[phase]
            measured = grid.thinned(time[measurements.condition == phase], MOST_MEASURED_STEPS)
            wanted = [*measured, *self.knots, *switches] if finite else []
            return grid.lay_out(phase, times, course[:count] / self.scale[:, None], course[count:], wanted, finite)

        runs = {phase: run(phase) for phase in pilots}
        chains = [[runs[each] for each in (before, n) if each is not None] for n, before in enumerate(equations.before)]
        return Grid(chains, measurements.condition, time)

    def _settling_time(self, phase: int, state: np.ndarray) -> float:
        """A time by which a phase is at its steady state, with a margin for variants that are slower."""
        end = self.horizon or 1.0
        for _ in range(12):
            end *= 10
            course = self.nominal.run(self.values[:, 0], phase, state, [0.0, end / 100, end / 10, end])[: len(state)]
            if (np.abs(course[:, 3] - course[:, 2]) <= 1e-5 * np.abs(course).max(axis=1) + 1e-12 * course.max()).all():
                return end
        raise SimulationError("it reaches no steady state")

    def _switching_times(self) -> list[float]:
        """Just before and after the times at which a piecewise formula switches."""
        formulas = [*(flux.rate for flux in self.fluxes), *self.problem.model.rules.values()]
        tests = [part for each in formulas for part in walk(each) if is_call(part, "lt", "leq", "gt", "geq")]
        limits = [side for test in tests if isinstance(test, Call) and TIME in test.args for side in test.args]
        values = [self.equations.values.get(side) if isinstance(side, str) else side for side in limits]
        times = np.unique([value for value in values if isinstance(value, float) and 0 < value < self.horizon])
        return [*times * (1 - 1e-5), *times * (1 + 1e-5)] if len(times) <= 8 else [*grid.thinned(times, 30)]
