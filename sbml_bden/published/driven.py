"""The model with a hidden input on every state, x' = f(x) + w(t), where w is linear between the measured times."""

from collections.abc import Collection

import numpy as np

from ..errors import InputError
from ..model.formula import TIME, Call, Formula, divide, minus, plus, times
from ..repair import bands
from ..repair.study import Study
from ..simulation.dynamics import Dynamics, Trajectory
from ..simulation.equations import FIRST_STATE, RUNNING
from ..simulation.fluxes import Flux
from ..simulation.grid import rounded, thinned

MOST_KNOTS = 16


def _hats(knots: list[float]) -> list[Formula]:
    """Each is 1 at its own knot and 0 at the others."""
    rising = [divide(minus(TIME, a), b - a) for a, b in zip(knots, knots[1:], strict=False)]
    sides = zip([1.0, *rising], [*(minus(1.0, each) for each in rising), 1.0], strict=True)
    return [Call("max", (0.0, Call("min", both))) for both in sides]


class Driven:
    """`levels` (condition, knot, state) are free of units: 1 moves a state by its peak over the whole time course."""

    def __init__(self, study: Study, protected: Collection[str] = ()) -> None:
        self.study, self.system = study, study.system
        system, model, time = study.system, study.problem.model, study.problem.measurements.time
        if not system.horizon or np.isinf(time).any():
            raise InputError("The published methods need time courses and no steady states. Use sampler='joint'.")
        self.states = [name for name in model.states if name not in protected]
        if not self.states:
            raise InputError("Every state is protected, so there is no place for a hidden input.")
        self.knots = thinned(rounded(np.append(time, 0.0)), MOST_KNOTS)
        self.shape = (len(study.problem.conditions), len(self.knots), len(self.states))
        peaks = system.scale[[system.equations.index[name] for name in self.states]]
        self.units = peaks / bands.volumes(system.trajectory, self.states).mean(axis=1) / system.horizon
        self.names = [f"<w {knot} {state}>" for knot in range(len(self.knots)) for state in self.states]
        hats, fluxes = _hats(self.knots.tolist()), list(system.fluxes)
        for place, (state, unit) in enumerate(zip(self.states, self.units.tolist(), strict=True)):
            course = plus(*map(times, self.names[place :: len(self.states)], hats))
            fluxes.append(Flux(((state, 1.0),), times(RUNNING, model.volume(state), unit, course)))
        self.dynamics = Dynamics(system, fluxes, self.names).on(system.compile(fluxes))

    def simulate(self, levels: np.ndarray) -> Trajectory:
        return self.dynamics.simulate(np.vstack([self.system.values, levels.reshape(len(levels), -1).T]))

    def design(self, trajectory: Trajectory) -> np.ndarray:
        """(measurement, level): the predictions' derivatives, in sds."""
        by_own = trajectory.linearised().sensitivities()[:, -len(self.names) :]
        design = np.zeros((len(by_own), self.shape[0], len(self.names)))
        design[np.arange(len(by_own)), self.study.problem.measurements.condition] = by_own
        return design.reshape(len(by_own), -1) * self.study.slope(trajectory.prediction)[:, None]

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
        self._values = np.append(system.values[:, condition], np.zeros(len(driven.names)))[:, None]
        before = system.trajectory.states[:, [system.grid.courses[condition].main.start - 1]]
        start = dynamics.start(dynamics.inputs(self._values, np.zeros(1), np.array([condition]), before))[:, 0]
        self._state, self._constants = start[: len(before)], start[len(before) :]
        self._places = np.array([dynamics.runner.constants.index(name) for name in driven.names])
        self._switches = np.array([float(dynamics.fluxes.count(flux)) for flux in dynamics.runner.fluxes])
        self._prediction = system.trajectory.prediction.copy()
        self.levels = np.zeros(driven.shape[1:])
        self._origin = 0.0

    def aim(self, knot: int) -> np.ndarray:
        """Go on to the interval that ends at this knot, and give the measurements in it."""
        driven, measurements = self._driven, self._driven.study.problem.measurements
        first, last, time = driven.knots[knot - 1], driven.knots[knot], rounded(measurements.time)
        self._rows = np.flatnonzero((measurements.condition == self._condition) & (first < time) & (time <= last))
        self._times = np.unique([self._origin, *time[self._rows], last]).tolist()
        self._reads = measurements.observable[self._rows], np.searchsorted(self._times, time[self._rows])
        phase, states = np.full(len(self._times), self._condition), np.zeros((len(self._state), len(self._times)))
        self._inputs = driven.dynamics.inputs(self._values, np.array(self._times), phase, states)
        return self._rows

    def _run(self) -> np.ndarray:
        self._constants[self._places] = self.levels.ravel()
        course = self._driven.dynamics.runner.run(self._switches, self._constants, self._state, self._times)
        return course[: len(self._state)]

    def residuals(self) -> np.ndarray:
        """Of the interval's measurements, at the present levels."""
        self._inputs[FIRST_STATE : FIRST_STATE + len(self._state)] = self._run()
        self._prediction[self._rows] = self._driven.system.observe(self._inputs)[self._reads]
        return self._driven.study.residuals(self._prediction)[self._rows]

    def advance(self) -> None:
        """Fix the past at the present levels. A model with events is run from 0 each time, or they would fire again."""
        end = self._run()[:, -1].copy()
        if not self._driven.study.problem.model.events:
            self._state, self._origin = end, self._times[-1]
