"""The structure of a problem, as far as the priors depend on it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np

from ..data.problem import Problem
from ..model.formula import TIME, Formula, is_call, symbols, walk
from ..model.model import Model, Reaction
from ..model.rewriting import may_be_negative
from ..model.surgery import cuts, parts
from ..simulation.fluxes import reaction_fluxes
from . import beliefs
from .laws import SLOT, OwnConstant, WrongTerm
from .revision import RuleTerm, Site, driving, given_steps

MOST_SUMS = 4  # of one law, outermost first
RAREST = 0.005


def effect(model: Model, site: Site, step: Reaction) -> dict[str, float]:
    """What one unit of a step's rate does to each state."""
    if isinstance(site, RuleTerm):
        return {site.state: 1.0}
    moved = {name: count for flux in reaction_fluxes(model, step) for name, count in flux.effect}
    if not isinstance(site, str):  # an added reaction also moves a state that has a rate rule
        for sign, side in ((-1, step.reactants), (1, step.products)):
            moved |= {name: sign * n for name, n in side.items() if name in model.rate_rules and isinstance(n, float)}
    return moved


def sums(rate: Formula) -> list[tuple[Formula, Formula]]:
    """The whole rate and the sums in it, each after the law that has a slot in its place."""
    return [(put(SLOT), part) for part, put in parts(rate) if is_call(part, "plus", "minus") or part is rate][
        :MOST_SUMS
    ]


class Network:
    def __init__(self, problem: Problem) -> None:
        model = self.model = problem.model
        self.states, self.conditions = model.states, len(problem.conditions)
        self.effects = {site: effect(model, site, step) for site, step in given_steps(model).items()}
        self.steps = {site: step for site, step in given_steps(model).items() if self.effects[site]}
        self.inputs = tuple(_inputs(problem))
        self.drivers = (*self.states, *self.inputs)  # whatever may drive a rate
        reacting = {name for each in model.reactions.values() for name in (*each.reactants, *each.products)}
        self.held = [name for name, each in model.species.items() if each.held and name in reacting]
        self.held = [name for name in self.held if name not in model.rules and name not in model.rate_rules]
        read = [model.depends_on(each.formula) for each in problem.observables]
        self.unmeasured = [
            name for name in self.states if [name] not in ([e for e in each if e in self.states] for each in read)
        ]
        self._place = {name: place for place, name in enumerate(self.states)}

    def vector(self, moved: Mapping[str, float]) -> np.ndarray:
        vector = np.zeros(len(self.states))
        vector[[self._place[name] for name in moved]] = list(moved.values())
        return vector

    @cached_property
    def stoichiometry(self) -> np.ndarray:
        """(step, state); a step that runs both ways counts as two."""
        rows = [
            sign * self.vector(self.effects[site])
            for site, step in self.steps.items()
            for sign in ((1, -1) if may_be_negative(step.rate, self.model) else (1,))
        ]
        return np.reshape(rows, (-1, len(self.states)))

    @cached_property
    def _conserved(self) -> np.ndarray:
        """(state, conservation law)"""
        strengths, laws = np.linalg.eigh(self.stoichiometry.T @ self.stoichiometry)
        return laws[:, strengths < 1e-9] if self.steps else laws[:, :0]

    @cached_property
    def _conserving_share(self) -> float:
        """Of the commonest new reactions: a decay or a synthesis, a conversion, and a binding step."""
        laws, count = self._conserved.round(7) + 0.0, len(self.states)
        _, sizes = np.unique(laws, axis=0, return_counts=True) if laws.size else (None, np.array([count]))
        conversions = float(sizes @ (sizes - 1)) / max(count * (count - 1), 1)
        return max(0.3 * float(np.mean(~laws.any(axis=1))) + 0.45 * conversions + 0.25 * conversions**1.5, RAREST)

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(state,) whether nothing makes it, and whether nothing uses it; and (state, compartment)."""
        unmade, unused = ((sign * self.stoichiometry).max(axis=0, initial=0) <= 0 for sign in (1, -1))
        species = self.model.species
        homes = np.unique(
            [species[each].compartment if each in species else "" for each in self.states], return_inverse=True
        )[1]
        return unmade * 1.0, unused * 1.0, np.eye(homes.max() + 1)[homes]

    def plausibility(self, states: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The log odds of new reactions that move these `states` (reaction, role) by these `counts` (role,)."""
        unmade, unused, homes = self._ends
        conserving = np.abs(counts @ self._conserved[states]).sum(axis=1) < 1e-8
        across = np.count_nonzero(homes[states[:, counts < 0]].sum(axis=1), axis=1) > 1
        odds = np.log(1 - beliefs.CONSERVING + beliefs.CONSERVING * conserving / self._conserving_share)
        for ends, role in ((unmade, counts > 0), (unused, counts < 0)):
            weights = beliefs.DEAD_END**ends
            odds += np.log(weights / weights.mean())[states] @ role
        return odds + np.log(beliefs.ACROSS_COMPARTMENTS) * across

    def mends_dead_end(self, moved: Mapping[str, float]) -> bool:
        return any(self._ends[count < 0][self._place[name]] for name, count in moved.items())

    @cached_property
    def wrong_terms(self) -> dict[WrongTerm, float]:
        """Every way to take a piece out of a law, with its share of the prior."""
        varying, found = {*self.drivers, *self.model.rules}, {}
        for site, step in self.steps.items():
            for cut in {each.rate: each for each in reversed([*cuts(step.rate, varying)])}.values():  # the outermost
                lost = set(symbols(step.rate)) - set(symbols(cut.rate))
                consumed = step.reactants if isinstance(site, str) else ()
                if cut.rate == 0 or (cut.is_factor and lost.intersection(consumed)):
                    continue  # a reaction that ignored its reactant would run it below zero
                odds = beliefs.TERM_ODDS["of a state" if driving(self.model, cut.removed) else "constant"]
                found[WrongTerm(site, *cut, False)] = odds * (1.0 if cut.is_factor else beliefs.TERM_ODDS["term"])
                if cut.is_factor:
                    found[WrongTerm(site, *cut, True)] = odds * beliefs.TERM_ODDS["rescaled"]
        total = max(sum(found.values()), len(self.steps) / 2)
        return {edit: odds / total for edit, odds in found.items()}

    @cached_property
    def own_constants(self) -> list[OwnConstant]:
        """Every way to split a constant that several steps read."""
        model, others = self.model, {*self.drivers, *self.model.species, *self.model.compartments}
        uses = [
            (site, name)
            for site, step in self.steps.items()
            for name in model.depends_on(step.rate)
            if name not in others
        ]
        counts = Counter(name for _, name in uses)
        return [
            OwnConstant(site, name, value)
            for site, name in uses
            if counts[name] > 1 and isinstance(value := model.initial[name], float) and value
        ]

    @cached_property
    def readings(self) -> int:
        """How often a law reads a driver."""
        drivers = set(self.drivers)
        return sum(len(drivers.intersection(symbols(step.rate))) for step in self.steps.values())

    @cached_property
    def participants(self) -> int:
        return sum(len(step.reactants) + len(step.products) for step in self.steps.values())


def _inputs(problem: Problem) -> Iterator[str]:
    """What is no state, but varies with time or between conditions."""
    model = problem.model
    conditions = [each.group or each for each in problem.conditions]  # how subjects differ is chance, and no input
    named = dict.fromkeys(name for each in conditions for part in each.all_settings for name in part)
    phases = [each for condition in conditions for each in condition.all_settings]
    apart = [name for name in named if len({each.get(name, model.initial.get(name)) for each in phases}) > 1]

    def varies(formulas: Iterable[Formula]) -> bool:
        parts = {part for formula in formulas for part in walk(formula)}
        inner = [model.rules[each] for each in parts if isinstance(each, str) and each in model.rules]
        return TIME in parts or not parts.isdisjoint(apart) or (bool(inner) and varies(inner))

    yield from (name for name, rule in model.rules.items() if not driving(model, rule) and varies([rule]))
    yield from (name for name in apart if name not in (*model.states, *model.compartments))
