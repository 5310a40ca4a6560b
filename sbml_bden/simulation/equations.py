"""A problem's states, starts, events and observables, written on a tape."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from ..data.problem import Problem
from ..errors import InputError
from ..model.formula import Call, Formula, divide, is_call, times
from ..model.model import Model, start_of
from ..model.rewriting import may_be_negative
from . import events
from .events import ELAPSED, RUNNING
from .fluxes import Flux
from .protocol import START, TICKING, protocol
from .subjects import with_added_factor
from .tape import ONE, ZERO, Tape

TIME_ROW, PHASE_ROW, FIRST_STATE = 0, 1, 2


def plain_values(problem: Problem) -> dict[str, float]:
    """Every constant and initial value that is a number, whatever the condition."""
    model = problem.model
    overridden = {name for each in problem.conditions for name in (*each.settings, *(each.before or ()))}
    values = dict(problem.parameters)
    for name, formula in model.initial.items():
        if isinstance(formula, int | float):
            values[name] = float(formula)
        elif name in model.species and isinstance(formula, Call) and is_call(formula, "times", "divide"):
            number, *rest = formula.args
            home = model.species[name].compartment
            size = model.initial.get(home)
            if rest == [home] and isinstance(number, float) and isinstance(size, float) and home not in overridden:
                values[name] = number * size if formula.op == "times" else number / (size or np.nan)
    return values


def power_base(model: Model, base: Formula, exponent: Formula) -> Formula:
    """In (K / A)^n, an A that the integrator takes just below 0 must leave the base huge, and not count as 0."""
    if not isinstance(base, Call) or base.op != "divide" or (isinstance(exponent, int | float) and exponent % 1 == 0):
        return base
    top, bottom = base.args
    is_level = isinstance(bottom, str) and bottom in model.states and not may_be_negative(bottom, model)
    return divide(top, Call("abs", (bottom,))) if is_level else base


class Equations:
    """The tape's inputs are the time elapsed, the phase, the states, and then the constants that may change.

    A phase is one uninterrupted run: a condition, or the pre-equilibration before it. `states` starts with the
    model's own. The rest stand still unless an event or an edit moves them. A species' state is its amount.
    """

    def __init__(self, problem: Problem, free: Sequence[str]) -> None:
        problem = with_added_factor(problem)
        model, self.phases, self.before, carried, self.is_shifted = protocol(problem)
        spares = [*problem.model.spare_species, *(name for name in problem.new_species if not model.defines(name))]
        self.model, self._carried = model, {*carried, *spares}
        self.values = plain_values(problem)
        self.rules = dict(model.rules)  # variants may add formulas that they share
        self.free = tuple(free)
        reacting = {name for each in model.reactions.values() for name in (*each.reactants, *each.products)}
        held = [name for name in model.species if name in reacting and name not in model.rules]
        assigned = [name for event in model.events.values() for name in event.assignments]
        self.states = tuple(dict.fromkeys([*model.states, *held, *assigned, *spares]))
        self.index = {name: place for place, name in enumerate(self.states)}
        self.tape = Tape(partial(power_base, model))
        self._elapsed = self.tape.input(TIME_ROW, differentiate=False)
        self._phase = self.tape.input(PHASE_ROW, differentiate=False)
        self.rows: dict[str, int] = {}
        self.width = FIRST_STATE + len(self.states)
        self.rows |= {name: self.width + place for place, name in enumerate(self.free)}
        self.width += len(self.free)
        running = self.tape.apply("lt", self._phase, self.tape.number(len(problem.conditions)))
        self._now: dict[str, int] = {RUNNING: running, ELAPSED: self._elapsed}
        self.declare(map(start_of, spares))
        self.spare_starts = [self.rows[start_of(name)] for name in spares]  # 0 in a variant that does not fit them
        self._at_start: dict[str, int] = {RUNNING: running}
        self._at_start |= {name: self.tape.input(row) for name, row in zip(spares, self.spare_starts, strict=True)}
        self._time, self._start_time = self._elapsed, ZERO
        if self.is_shifted:
            self._start_time = self._initial(START)
            passed = self.tape.apply("times", self._initial(TICKING), self._elapsed)
            self._time = self.tape.apply("plus", self._start_time, passed)
        self._compiled: dict[Formula, int] = {}
        self._partials: dict[Flux, np.ndarray] = {}
        self.jumps = [self._start(), *(self._event(name) for name in model.events)]
        self._states = [self.tape.input(FIRST_STATE + place) for place in range(len(self.states))]
        self._switches: dict[Flux, list[int]] = {}
        self.targets = [np.flatnonzero(np.not_equal(after, self._states)) for after in self.jumps[1:]]
        self.triggers = [
            self._changing_switches(Call("geq", (ELAPSED, events.due(name))) if event.delay else event.trigger)
            for name, event in model.events.items()
        ]
        self.observables = [self.node(observable.formula) for observable in problem.observables]

    def declare(self, constants: Iterable[str]) -> None:
        """Give each of a variant's own constants an input. Only then may a formula mention it."""
        with self.tape.lock:
            for name in constants:
                if name not in self.rows:
                    if name in self.values or name in self.index or self.model.defines(name):
                        raise InputError(f"{name} is the model's, so it can take other values only if it is free.")
                    self.rows[name] = self.width
                    self.width += 1

    def row(self, constant: str) -> int:
        """The input that carries a free or declared constant."""
        if constant not in self.rows:
            raise InputError(f"A formula uses {constant}, which is neither the model's nor a declared constant.")
        return self.rows[constant]

    def is_fixed(self, name: str) -> bool:
        """Whether an id has the model's own number at all times, in every phase and variant."""
        varies = name in self.rows or name in self.index or self.is_diluted(name)
        return name in self.values and not varies and not any(name in settings for settings in self.phases)

    def volume(self, state: str) -> Formula:
        return self.model.volume(state)

    def node(self, formula: Formula) -> int:
        if (node := self._compiled.get(formula)) is None:
            with self.tape.lock:
                node = self._compiled[formula] = self.tape.formula(formula, self._symbol, self._time)
        return node

    def definition(self, name: str) -> "Formula | None":
        return self.model.reactions[name].rate if name in self.model.reactions else self.rules.get(name)

    def _symbol(self, name: str) -> int:
        if name not in self._now:
            if name in self.index:
                amount = self.tape.input(FIRST_STATE + self.index[name])
                self._now[name] = self.tape.apply("divide", amount, self.node(self.volume(name)))
            elif (definition := self.definition(name)) is not None:
                self._now[name] = self.node(definition)
            elif self.is_diluted(name):
                amount = self.at_start(times(name, self.volume(name)))
                self._now[name] = self.tape.apply("divide", amount, self.node(self.volume(name)))
            else:
                self._now[name] = self._initial(name)
        return self._now[name]

    def is_diluted(self, name: str) -> bool:
        """Whether a species that nothing acts on lies in a compartment whose size changes."""
        volume = self.volume(name)
        return volume in self.index or volume in self.model.rules

    def at_start(self, formula: Formula) -> int:
        return self.tape.formula(formula, self._initial, self._start_time)

    def _initial(self, name: str) -> int:
        if name in self._at_start:
            if self._at_start[name] < 0:
                raise InputError(f"The initial value of {name} depends on itself. Give it a number.")
            return self._at_start[name]
        definition = self.definition(name)
        if name in self.values and name not in self.rows:
            node = self.tape.number(self.values[name])
        elif name in self.rows or (definition is None and name not in self.model.initial):
            node = self.tape.input(self.row(name))
        else:
            self._at_start[name] = -1
            node = self.at_start(self.model.initial[name] if definition is None else definition)
        self._at_start[name] = node  # a setting may be given in terms of the model's own value
        for phase, settings in enumerate(self.phases):
            if name in settings:
                node = self.tape.apply("select", self._is_phase(phase), self.at_start(settings[name]), node)
        self._at_start[name] = node
        return node

    def _is_phase(self, phase: int) -> int:
        return self.tape.apply("eq", self._phase, self.tape.number(phase))

    def _start(self) -> list[int]:
        """Each state as a phase starts. After pre-equilibration it carries over, unless the condition sets it."""
        nodes = []
        for place, name in enumerate(self.states):
            node = self.at_start(times(name, self.volume(name)))
            for phase, before in enumerate(self.before):
                if before is not None and name not in self.phases[phase] and name in self._carried:
                    node = self.tape.apply("select", self._is_phase(phase), self.tape.input(FIRST_STATE + place), node)
            nodes.append(node)
        return nodes

    def _event(self, name: str) -> list[int]:
        """Each state after an event."""
        event = self.model.events[name]
        assignments = event.assignments
        if event.delay and event.values_from_trigger:
            assignments = {target: events.noted(name, target) for target in assignments}
        amounts = events.assigned_states(self.model, assignments)
        return [
            self.node(amounts[state]) if state in amounts else self.tape.input(FIRST_STATE + place)
            for place, state in enumerate(self.states)
        ]

    def _changing_switches(self, formula: Formula) -> list[int]:
        """Those that can flip during a run."""
        tape, changing = self.tape, {self._elapsed, *self._states}
        return [each for each in tape.switches(self.node(formula)) if not changing.isdisjoint(tape.parts(each))]

    def flux_switches(self, flux: Flux) -> list[int]:
        """The switches in a rate whose time depends on a state or on a constant that may change."""
        if flux not in self._switches:
            found = self._changing_switches(flux.rate)
            self._switches[flux] = [each for each in found if self.tape.gradient(self.tape.gap(each))]
        return self._switches[flux]

    def partials(self, nodes: Iterable[int]) -> np.ndarray:
        """(entry, 3): the position in `nodes`, the input that it is differentiated by, and the derivative's node."""
        entries = [(place, *entry) for place, node in enumerate(nodes) for entry in self.tape.gradient(node).items()]
        return np.array(entries, np.int64).reshape(-1, 3)

    def flux_partials(self, flux: Flux) -> np.ndarray:
        """As `partials`, for what a flux adds to each state's derivative."""
        if flux not in self._partials:
            rate = self.node(flux.rate)
            entries = [
                (self.index[name], row, self.tape.apply("times", ONE if count == 1 else self.tape.number(count), node))
                for name, count in flux.effect
                for row, node in self.tape.gradient(rate).items()
            ]
            self._partials[flux] = np.array(entries, np.int64).reshape(-1, 3)
        return self._partials[flux]
