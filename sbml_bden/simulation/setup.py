"""A problem's equations and programs, which all of its variants share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..data.problem import Problem, simulated_ids
from ..model.formula import Call, Formula, symbols
from .equations import FIRST_STATE, Equations
from .fluxes import Flux, model_fluxes
from .grid import Grid, knots
from .response import elimination_order
from .runner import Runner
from .tape import Program


class Setup(ABC):
    """The part of a `System` that needs no simulation. The `grid` and the states' `scale` come from its pilot run."""

    grid: Grid
    scale: np.ndarray  # (state,) each one's peak

    def __init__(self, problem: Problem, free: Sequence[str]) -> None:
        self.problem = problem
        equations = self.equations = Equations(problem, free)
        self.fluxes = model_fluxes(problem.model)
        self.observe = equations.tape.program(equations.observables)
        self.jump_programs = [equations.tape.program(nodes) for nodes in equations.jumps]
        self.jump_partials = [equations.partials(nodes) for nodes in equations.jumps]
        self.observable_partials = equations.partials(equations.observables)
        self.observable_slopes = equations.tape.program(self.observable_partials[:, 2])
        read = {
            name for each in problem.observables for name in symbols(Call("plus", (each.formula, each.noise or 0.0)))
        }
        self.unsimulated = read.intersection(free).difference(simulated_ids(problem))  # such as scales
        self._starts: dict[tuple[Formula, ...], Program] = {}
        self.order = elimination_order(self._jacobian_pattern())
        self.start = min(each.start for each in problem.conditions)
        time = problem.measurements.time - self.start
        self.horizon = float(time[np.isfinite(time)].max(initial=0.0))  # from the start to the last finite measurement
        self.knots = self.start + (knots(time[np.isfinite(time)]) if self.horizon else np.zeros(1))

    @property
    @abstractmethod
    def nominal_states(self) -> np.ndarray:
        """(state, column) of the model as given."""

    def effects(self, fluxes: Sequence[Flux]) -> np.ndarray:
        """(flux, state) stoichiometries."""
        matrix = np.zeros((len(fluxes), len(self.equations.states)))
        for row, flux in enumerate(fluxes):
            for name, count in flux.effect:
                matrix[row, self.equations.index[name]] += count
        return matrix

    def _jacobian_pattern(self) -> np.ndarray:
        count = len(self.equations.states)
        pattern = np.zeros((count, self.equations.width), bool)
        for flux in self.fluxes:
            rows, inputs, _ = self.equations.flux_partials(flux).T
            pattern[rows, inputs] = True
        return pattern[:, FIRST_STATE : FIRST_STATE + count]

    def start_program(self, runner: Runner) -> Program:
        """The states at a phase's start, and then the runner's constants."""
        key = tuple(runner.constants)
        if key not in self._starts:
            constants = [self.equations.at_start(formula) for formula in key]
            self._starts[key] = self.equations.tape.program([*self.equations.jumps[0], *constants])
        return self._starts[key]
