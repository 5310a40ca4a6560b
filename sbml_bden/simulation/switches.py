"""What a switch or an event does to a small change of the states: it passes it on, and it comes earlier or later.

A switch is a comparison, floor or ceiling in a rate. It flips, as an event fires, when some gap g closes. That moment
shifts by -dg / (dg/dt), and for so long the states follow the rates of the other side.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .rates import Rates
from .recording import Samples

Inputs = Callable[[np.ndarray, np.ndarray], np.ndarray]  # the tape's, from times (point,) and states (state, point)


class Crossing(NamedTuple):
    """All that switches or fires between the samples `after - 1` and `after`."""

    after: int
    time: float
    matrix: np.ndarray  # (state, state and then constant): the derivatives of the states after it
    shifts: bool  # whether its time depends on any of those


class _Approach(NamedTuple):
    """The course just before a crossing."""

    time: float
    state: np.ndarray  # (state,)
    slope: np.ndarray  # (state,)
    wait: np.ndarray  # (gap,) the time until each closes; infinite for those that do not close here
    shift: np.ndarray  # (gap, state and then constant): the derivatives of that time


def _settled(samples: Samples, after: int, time: float, state: np.ndarray, flow: np.ndarray) -> np.ndarray | None:
    """The states a little later, if an event set off a transient that is over by then, too fast for any step."""
    later = min(after + 1, len(samples.times) - 1)
    if (samples.fired[:, later] != samples.fired[:, after]).any():
        later = after
    promised, moved = np.abs(flow) * (samples.times[later] - time), np.abs(samples.states[:, later] - state)
    return samples.states[:, later] if (promised > 2 * moved + 0.01 * np.abs(state)).any() else None


class Switches:
    """The switches of one variant whose time can shift, and the model's events."""

    def __init__(self, dynamics: Rates, switches: list[int]) -> None:
        self._dynamics, system = dynamics, dynamics.system
        equations, tape = system.equations, system.equations.tape
        tests = list(dict.fromkeys([*switches, *(test for each in equations.triggers for test in each)]))
        gaps = [tape.gap(test) for test in tests]
        partials = equations.partials(gaps)
        self._count = len(equations.states)
        self._triggers = [np.array([tests.index(test) for test in each], int) for each in equations.triggers]
        self._is_rounding = np.array([tape.is_rounding(test) for test in tests], bool)[:, None]
        self._gaps = tape.program([*gaps, *partials[:, 2]])
        self._partials = partials[:, 0], dynamics.columns[partials[:, 1]]
        # How often to sample more closely even around a crossing whose time is known. Its shift needs the slope
        # before it, if a state sets its time; that is steepest in a spike. An event's also needs the course after it.
        by_states = partials[self._partials[1] < self._count, 0]
        of_events = np.concatenate([np.zeros(0, int), *self._triggers])
        self.rounds = int(len(by_states) > 0 or np.isin(of_events, partials[:, 0]).any())
        self.rounds += int(np.isin(of_events, by_states).any())
        self.modes = tape.program(switches)
        self._first_mode = equations.width
        self._rates = tape.holding([equations.node(flux.rate) for flux in dynamics.fluxes], switches, self._first_mode)
        self._effects = system.effects(dynamics.fluxes).T
        self._events = list(equations.model.events.values())
        self._priorities = tape.program([equations.node(event.priority or 0.0) for event in self._events])

    def crossings(self, samples: Samples, inputs: Inputs) -> list[Crossing]:
        modes = self.modes(inputs(samples.times, samples.states))
        changed = samples.changes(modes)
        return [
            self._crossing(samples, modes[:, after - 1 : after + 1], after, approach, inputs)
            for after, approach in zip(changed, self._approaches(samples, modes, changed, inputs), strict=True)
        ]

    def _flow(self, inputs: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """(state, point), with the switches held in these `modes` (switch, point)."""
        return self._effects @ self._rates.finite(np.concatenate([inputs[: self._first_mode], modes]))

    def _approaches(self, samples: Samples, modes: np.ndarray, changed: np.ndarray, inputs: Inputs) -> list[_Approach]:
        """By the course's own slope where there is one: in a stiff model, rates magnify the integrator's error."""
        last, count = changed - 1, len(self._is_rounding)
        time, state, width = samples.times[last], samples.states[:, last], np.diff(samples.times)[last]
        here = inputs(time, state)
        with np.errstate(all="ignore"):
            secant = (state - samples.states[:, last - 1]) / (time - samples.times[last - 1])
            slope = np.where(np.diff(changed, prepend=0) == 1, self._flow(here, modes[:, last]), secant)
            back = np.maximum(1e-3 * width, 1e-8 * time)
            gaps, earlier = self._gaps(here), self._gaps(inputs(time - back, state - back * slope))
            speed = (gaps[:count] - earlier[:count]) / back
            wait = np.abs((gaps[:count] - self._is_rounding * np.round(gaps[:count])) / speed)
            # A gap that is still wide was closed by something else that happened here, whose shift it shares.
            wait[~(wait < np.maximum(2 * width, 1e-4 * time))] = np.inf
            shift = np.zeros((len(last), count, self._count + len(self._dynamics.names)))
            shift[:, *self._partials] = (-gaps[count:] / speed[self._partials[0]]).T
        shift[~np.isfinite(shift)] = 0.0
        return [_Approach(*each) for each in zip(time, state.T, slope.T, wait.T, shift, strict=True)]

    def _causes(self, fired: np.ndarray, approach: _Approach, point: np.ndarray) -> list[tuple[int, int | None]]:
        """The events in their order, each with the gap that set it off, or None if another event did."""
        priorities, causes = self._priorities(point)[:, 0], []
        for event in fired:
            gaps = self._triggers[event]
            closing = gaps[np.isfinite(approach.wait[gaps])]
            causes.append((event, closing[approach.wait[closing].argmin()] if len(closing) else None))
        return sorted(causes, key=lambda each: (each[1] is None, each[1] is not None and -priorities[each[0]]))

    def _crossing(
        self, samples: Samples, modes: np.ndarray, after: int, approach: _Approach, inputs: Inputs
    ) -> Crossing:
        """`modes` (switch, 2) are those before and after. What happens here is taken one thing after another."""
        end, fired = samples.times[after], np.flatnonzero(samples.fired[:, after] != samples.fired[:, after - 1])
        flipped = np.flatnonzero((modes[:, 0] != modes[:, 1]) & np.isfinite(approach.wait[: len(modes)]))
        moments = [*samples.fired[fired, after], *(approach.time + approach.wait[flipped]), end]
        time = max(min(moments), approach.time)
        state, mode = approach.state + (time - approach.time) * approach.slope, modes[:, :1].copy()

        def at(state: np.ndarray) -> np.ndarray:
            return inputs(np.array([time]), state[:, None])

        steps: list[tuple[int | None, int | None]] = [(None, switch) for switch in flipped.tolist()]
        steps += self._causes(fired, approach, at(state)) if len(fired) else []
        # With `flow * shift` added, the matrix holds the derivatives of the states at the shifted moment.
        matrix, shift = np.eye(self._count, approach.shift.shape[1]), np.zeros(approach.shift.shape[1])
        triggered, shifts = (state, matrix), False
        for event, gap in steps:
            if gap is not None and (np.abs(approach.shift[gap] - shift) > 1e-3 * np.abs(shift)).any():
                matrix = matrix + self._flow(at(state), mode) * (approach.shift[gap] - shift)
                shift, triggered, shifts = approach.shift[gap], (state, matrix), True
            if event is None:
                mode[gap] = modes[gap, 1]
                continue
            is_early = gap is not None and self._events[event].values_from_trigger
            source = triggered if is_early else (state, matrix)
            targets, values, slopes = self._assigned(event, *source, shift, end, inputs)
            state, matrix = state.copy(), matrix.copy()
            state[targets], matrix[targets] = values, slopes
        if shifts:
            flow = self._flow(at(state), modes[:, 1:])
            if len(fired) and (settled := _settled(samples, after, time, state, flow[:, 0])) is not None:
                flow = self._flow(at(settled), modes[:, 1:])
            matrix = matrix - flow * shift
        return Crossing(after, time, matrix, shifts)

    def _assigned(
        self, event: int, state: np.ndarray, matrix: np.ndarray, shift: np.ndarray, time: float, inputs: Inputs
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The states that an event sets, their new values, and those values' derivatives, as rows of `matrix`."""
        system, (entries, _, program) = self._dynamics.system, self._dynamics.derivatives
        targets, own = system.equations.targets[event], np.flatnonzero(entries[:, 0] == 1 + event)
        later = 1e-7 * time or 1.0
        points = inputs(np.array([time, time + later]), state[:, None].repeat(2, axis=1))
        values = system.jump_programs[1 + event].finite(points)[targets]
        slopes = np.zeros(matrix.shape)
        slopes[entries[own, 1], entries[own, 2]] = program.finite(points)[own, 0]
        total = slopes[targets, : self._count] @ matrix + np.diff(values) / later * shift
        total[:, self._count :] += slopes[targets, self._count :]
        return targets, values[:, 0], total
