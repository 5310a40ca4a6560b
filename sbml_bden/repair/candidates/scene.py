"""What the families of candidates look at, and what they hand back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...inference.laplace import heavy_tail
from ...model.formula import Formula, plus, substitute, symbols, terms, text
from ...model.model import Model
from ...model.rewriting import may_be_negative
from ...simulation.fluxes import reaction_fluxes
from ..directions import locate
from ..hypothesis import Edit
from ..reconstruct import natural_rates
from ..screen import Match, Screen
from .surgery import simplified

MOST_SUSPECTS = 13
AMPLITUDE_SD = 1.5  # of a new rate's logarithm, about its natural size


@dataclass(frozen=True)
class Proposals:
    """Candidates of one kind, unbuilt. `build` takes a candidate's number and its best amplitude."""

    kind: str
    scores: np.ndarray  # log evidence
    log_priors: np.ndarray  # within the kind
    amplitudes: np.ndarray
    build: Callable[[int, float], Edit]


class Process(NamedTuple):
    """A reaction, or one term of a state's rate rule."""

    name: str
    is_reaction: bool
    rate: Formula
    direction: np.ndarray
    states: tuple[str, ...]
    reactants: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"reaction {self.name}" if self.is_reaction else f"the equation of {self.name}"

    @property
    def key(self) -> object:
        return self.name if self.is_reaction else (self.name, self.rate)

    def rewritten(self, model: Model, rate: Formula) -> Model:
        if self.is_reaction:
            reaction = replace(model.reactions[self.name], rate=rate)
            return replace(model, reactions={**model.reactions, self.name: reaction})
        parts = terms(model.rate_rules[self.name])
        if self.rate not in parts:
            raise InputError(f"The rate rule of {self.name} no longer has this term.")
        parts[parts.index(self.rate)] = rate
        return replace(model, rate_rules={**model.rate_rules, self.name: plus(*parts)})


class Scene:
    """Suspects are the states where a hidden input helps most; only they get new reactions and rewritten laws."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self.model = screen, screen.base.model
        self.natural = natural_rates(screen.study, screen.trajectory)
        self.system, self.grid = screen.study.system, screen.grid
        self.states = self.system.equations.states
        self.located = locate(screen, self.natural)
        self.count = len(screen.base.original.states)
        self.suspects = np.sort(self.located.suspects[:MOST_SUSPECTS])
        self.suspect_kernels = [np.ascontiguousarray(kernel[:, self.suspects]) for kernel in screen.kernels]
        original = screen.base.original
        self.added = set(self.model.reactions) - set(original.reactions)
        inputs = [name for name, rule in original.rules.items() if not self.sources(rule)]
        set_apart = {name: None for each in screen.study.problem.conditions for name in each.settings}
        others = [name for name in (*inputs, *set_apart) if name not in (*original.states, *original.compartments)]
        courses = self.evaluate([*original.states, *others]).reshape(-1, self.grid.size)
        varies = np.ptp(courses[:, self.grid.flowing], axis=1) > 1e-3 * np.abs(courses).max(axis=1)
        varies[: self.count] = True
        # Whatever may drive a rate: the states, in their order, and then inputs that vary.
        self.drivers = [name for name, keep in zip((*original.states, *others), varies, strict=True) if keep]
        self.levels = courses[varies]
        self.typical = np.maximum(self.mean(self.levels), 1e-100)

    def evaluate(self, formulas: Iterable[Formula]) -> np.ndarray:
        return self.screen.trajectory.evaluate(list(formulas))

    def mean(self, courses: np.ndarray) -> np.ndarray:
        """The mean size over time and conditions."""
        return np.abs(courses) @ self.grid.duration

    def delayed(self, rates: np.ndarray, delay: float) -> np.ndarray:
        """Rates (rate, node) as they leave an intermediate with this mean life."""
        steps = np.diff(self.grid.time[: self.grid.size], prepend=0.0)
        kept = np.exp(-steps.clip(0) / delay)
        mean_kept = np.where(steps > 0, (1 - kept) * delay / np.where(steps > 0, steps, 1.0), 1.0)
        inflow = (1 - mean_kept) * rates + (mean_kept - kept) * np.roll(rates, 1, axis=1)
        kept[[course.nodes.start for course in self.grid.courses]] = 0.0
        for node in range(1, self.grid.size):
            inflow[:, node] += kept[node] * inflow[:, node - 1]
        return inflow

    def sources(self, *formulas: Formula) -> tuple[str, ...]:
        return tuple(name for name in self.model.depends_on(plus(*formulas)) if name in self.model.states)

    def direction(self, effect: Iterable[tuple[str, float]]) -> np.ndarray:
        vector = np.zeros(len(self.states))
        for name, count in effect:
            vector[self.system.equations.index[name]] += count
        return vector

    def stoichiometry(self, direction: np.ndarray) -> dict[str, float]:
        return {self.states[state]: float(direction[state]) for state in np.flatnonzero(direction)}

    def among_suspects(self, counts: np.ndarray) -> dict[str, float]:
        return {self.states[state]: float(n) for state, n in zip(self.suspects, counts, strict=True) if n}

    @cached_property
    def effects(self) -> np.ndarray:
        """(process, state); a process that runs both ways counts as two."""
        directions = np.array([each.direction for each in self.all_processes]).reshape(-1, len(self.states))
        backward = [may_be_negative(each.rate, self.model) for each in self.all_processes]
        return np.vstack([directions, -directions[np.array(backward, bool)]])

    @cached_property
    def conservation_laws(self) -> np.ndarray:
        """(state, law)"""
        effects = self.effects[:, : self.count]
        strengths, laws = np.linalg.eigh(effects.T @ effects)
        return laws[:, strengths < 1e-9] if len(effects) else laws[:, :0]

    @cached_property
    def all_processes(self) -> list[Process]:
        model, found = self.model, []
        inputs = {name for name in model.rules if name not in self.screen.base.original.rules}
        for name, reaction in model.reactions.items():
            effect = [entry for flux in reaction_fluxes(model, reaction) for entry in flux.effect]
            found.append((name, True, reaction.rate, effect, tuple(reaction.reactants)))
        for name, rule in model.rate_rules.items():
            found += [(name, False, term, [(name, 1.0)], (name,)) for term in terms(rule)]
        return [
            Process(name, is_reaction, rate, self.direction(effect), tuple(dict(effect)), reactants)
            for name, is_reaction, rate, effect, reactants in found
            if effect and not (inputs and inputs.intersection(symbols(rate)))
        ]

    @cached_property
    def processes(self) -> list[tuple[Process, np.ndarray, list[np.ndarray]]]:
        """Those that act on a suspect, each with its rate's course and its kernels."""
        chosen = [each for each in self.all_processes if each.direction[self.suspects].any()]
        rates = self.evaluate(each.rate for each in chosen)
        return [(each, rate, self.screen.along(each.direction)) for each, rate in zip(chosen, rates, strict=True)]

    def about_one(
        self, kind: str, match: Match, log_priors: np.ndarray, build: Callable[[int, float], Edit], sd: float = 0.2
    ) -> Proposals:
        """For candidates whose size is known, but for the error of the linearisation."""
        power, overlap = match
        excess = (overlap - power) / (power + sd**-2)
        scores, levels = self.screen.score(
            2 * overlap - power + excess * (overlap - power), -0.5 * np.log1p(power * sd**2)
        )
        return Proposals(kind, scores, log_priors, 1 + excess[levels, np.arange(len(levels))], build)

    def any_size(
        self, kind: str, match: Match, centres: np.ndarray, log_priors: np.ndarray, build: Callable[[int, float], Edit]
    ) -> Proposals:
        """For candidates with a positive factor, log-normal about its centre."""
        power, overlap = match
        amplitudes = np.where(overlap > 0, overlap / power, np.nan)
        gain = amplitudes * overlap
        distance = np.log(amplitudes / centres) / AMPLITUDE_SD
        occam = heavy_tail(distance) - 0.5 * distance**2 - 0.5 * np.log1p(gain * AMPLITUDE_SD**2)
        scores, levels = self.screen.score(gain, occam)
        return Proposals(kind, scores, log_priors, amplitudes[levels, np.arange(len(levels))], build)


def shown(model: Model, formula: Formula, values: Mapping[str, float]) -> str:
    """For a reader, who has no use for a factor that is a compartment of size 1."""
    units = {name: 1.0 for name in model.compartments if model.initial.get(name) == 1 and name not in model.rate_rules}
    return text(simplified(substitute(formula, units)), values)


def saying(template: str, *formulas: Formula) -> Callable[[Model, Mapping[str, float]], str]:
    return lambda model, values: template.format(*(shown(model, formula, values) for formula in formulas))
