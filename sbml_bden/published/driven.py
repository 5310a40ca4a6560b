"""The model with a hidden input on every state, x' = f(x) + w(t), where w is linear between the measured times."""

from collections.abc import Collection

import numpy as np

from ..conclusion import bands
from ..errors import InputError
from ..fitting.objective import Objective
from ..model.formula import TIME, Call, Formula, divide, minus, plus, times
from ..simulation.dynamics import Dynamics, Trajectory
from ..simulation.equations import FIRST_STATE, RUNNING, Equations
from ..simulation.fluxes import Flux
from ..simulation.grid import rounded, thinned

MOST_KNOTS = 16
ORIGIN = "<origin>"  # the time at which a run starts, since the runner's own clock starts at 0


def _hats(knots: list[float]) -> list[Formula]:
    """Each is 1 at its own knot and 0 at the others."""
    rising = [divide(minus(TIME, a), b - a) for a, b in zip(knots, knots[1:], strict=False)]
    sides = zip([1.0, *rising], [*(minus(1.0, each) for each in rising), 1.0], strict=True)
    return [Call("max", (0.0, Call("min", both))) for both in sides]


def _shifted(formula: Formula, equations: Equations) -> Formula:
    """With the time counted from ORIGIN, in the rules that it uses too."""
    if isinstance(formula, Call):
        parts = tuple(_shifted(each, equations) for each in formula.args)
        return plus(TIME, ORIGIN) if formula == TIME else Call(formula.op, parts)
    definition = equations.definition(formula) if isinstance(formula, str) else None
    return formula if definition is None or (new := _shifted(definition, equations)) == definition else new


class Driven:
    """`levels` (condition, knot, state) are free of units: 1 moves a state by its peak over the whole time course."""

    def __init__(self, objective: Objective, protected: Collection[str] = ()) -> None:
        self.objective, self.system = objective, objective.system
        system, model, time = objective.system, objective.problem.model, objective.problem.measurements.time
        if not system.horizon or np.isinf(time).any():
            raise InputError("The published methods need time courses and no steady states. Use sampler='joint'.")
        if any(each.start != system.start for each in objective.problem.conditions):
            raise InputError("The published methods need experiments that start at one time. Use sampler='joint'.")
        self.states = [name for name in model.states if name not in protected]
        if not self.states:
            raise InputError("Every state is protected, so there is no place for a hidden input.")
        self.knots = thinned(rounded(np.append(time, system.start)), MOST_KNOTS)
        self.shape = (len(objective.problem.conditions), len(self.knots), len(self.states))
        peaks = system.scale[[system.equations.index[name] for name in self.states]]
        self.units = peaks / bands.volumes(system.trajectory, self.states).mean(axis=1) / system.horizon
        self.names = [f"<w {knot} {state}>" for knot in range(len(self.knots)) for state in self.states]
        hats, fluxes = _hats(self.knots.tolist()), list(system.fluxes)
        for place, (state, unit) in enumerate(zip(self.states, self.units.tolist(), strict=True)):
            course = plus(*map(times, self.names[place :: len(self.states)], hats))
            fluxes.append(Flux(((state, 1.0),), times(RUNNING, model.volume(state), unit, course)))
        fluxes = [Flux(effect, _shifted(rate, system.equations)) for effect, rate in fluxes]
        self.dynamics = Dynamics(system, fluxes, [ORIGIN, *self.names]).on(system.compile(fluxes))

    def simulate(self, levels: np.ndarray) -> Trajectory:
        origin = np.zeros(len(levels))
        return self.dynamics.simulate(np.vstack([self.system.values, origin, levels.reshape(len(levels), -1).T]))

    def design(self, trajectory: Trajectory) -> np.ndarray:
        """(measurement, level): the predictions' derivatives, in sds."""
        by_own = trajectory.linearised().sensitivities()[:, -len(self.names) :]
        design = np.zeros((len(by_own), self.shape[0], len(self.names)))
        design[np.arange(len(by_own)), self.objective.problem.measurements.condition] = by_own
        return design.reshape(len(by_own), -1) * self.objective.slope(trajectory.prediction)[:, None]

    def shown(self, levels: np.ndarray) -> np.ndarray:
        """(state, shown node): the inputs in the states' own units per time."""
        grid, nodes = self.system.grid, bands.shown_nodes(self.system)
        hats = np.array([np.interp(grid.time[nodes], self.knots, each) for each in np.eye(len(self.knots))])
        return np.einsum("kn,nks,s->sn", hats, levels[grid.condition[nodes]], self.units)


class Stepper:
    """One condition, integrated from one knot to the next. `levels` (knot, state) are its inputs, set in place."""

    def __init__(self, driven: Driven, condition: int) -> None:
        self._driven, self._condition = driven, condition
        system, dynamics = driven.system, driven.dynamics
        self._values = np.append(system.values[:, condition], np.zeros(1 + len(driven.names)))[:, None]
        before = system.trajectory.states[:, [system.grid.courses[condition].main.start - 1]]
        start = dynamics.start(dynamics.inputs(self._values, np.zeros(1), np.array([condition]), before))[:, 0]
        self._state, self._constants = start[: len(before)], start[len(before) :]
        self._places = np.array([dynamics.runner.constants.index(name) for name in driven.names])
        self._switches = np.array([float(dynamics.fluxes.count(flux)) for flux in dynamics.runner.fluxes])
        self._prediction = system.trajectory.prediction.copy()
        self.levels = np.zeros(driven.shape[1:])
        self._origin = driven.knots[0]

    def aim(self, knot: int) -> np.ndarray:
        """Go on to the interval that ends at this knot, and give the measurements in it."""
        driven, measurements = self._driven, self._driven.objective.problem.measurements
        first, last, time = driven.knots[knot - 1], driven.knots[knot], rounded(measurements.time)
        self._rows = np.flatnonzero((measurements.condition == self._condition) & (first < time) & (time <= last))
        clock = np.unique([self._origin, *time[self._rows], last])
        self._end, self._times = last, (clock - self._origin).tolist()
        self._constants[driven.dynamics.runner.constants.index(ORIGIN)] = self._origin - driven.knots[0]
        self._reads = measurements.observable[self._rows], np.searchsorted(clock, time[self._rows])
        phase, states = np.full(len(clock), self._condition), np.zeros((len(self._state), len(clock)))
        self._inputs = driven.dynamics.inputs(self._values, clock - driven.knots[0], phase, states)
        return self._rows

    def _run(self) -> np.ndarray:
        self._constants[self._places] = self.levels.ravel()
        course = self._driven.dynamics.runner.run(self._switches, self._constants, self._state, self._times)
        return course[: len(self._state)]

    def residuals(self) -> np.ndarray:
        """Of the interval's measurements, at the present levels."""
        self._inputs[FIRST_STATE : FIRST_STATE + len(self._state)] = self._run()
        self._prediction[self._rows] = self._driven.system.observe(self._inputs)[self._reads]
        return self._driven.objective.residuals(self._prediction)[self._rows]

    def advance(self) -> None:
        """Fix the past at the present levels."""
        state, model = self._run()[:, -1].copy(), self._driven.system.equations.model
        # Events, and rules for compartments, keep the runner's clock: such a model is run from 0 each time.
        if not model.events and model.rules.keys().isdisjoint(model.compartments):
            self._state, self._origin = state, self._end
