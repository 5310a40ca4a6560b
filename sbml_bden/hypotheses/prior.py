"""The prior of a hypothesis: the same whichever way a search came to it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..data.problem import Problem
from ..errors import InputError
from ..model.formula import symbols
from ..model.lookup import require
from . import beliefs
from .absent import Relay, RelayedRegulation, Store, UserMechanism
from .beliefs import KINDS
from .constants import WrongValue
from .forms import CONVERSION, Form
from .hypothesis import Hypothesis
from .inputs import FreeInput, OutsideInput
from .laws import HillFactor, MissingTerm, OwnConstant, Regulation, WrongOrder, WrongTerm, step_at
from .network import Network, sums
from .reactions import AddedReaction, NewReaction, UserReaction
from .revision import Edit
from .wiring import HeldSpecies, Intermediate, Rewiring, WrongSubstrate


class Priors:
    """The beliefs, applied to one problem and amended by the keywords of `diagnose`."""

    def __init__(
        self,
        problem: Problem,
        candidates: Sequence[str] | Mapping[str, float] | None = None,
        forbid: Sequence[str] = (),
        extra: Sequence[str] = (),
        protect: Sequence[str] = (),
        links: pd.DataFrame | None = None,
        max_edits: int | None = None,
    ) -> None:
        model, self.network, self.max_edits = problem.model, Network(problem), max_edits or math.inf
        self.shares = _shares(candidates, forbid, bool(extra))
        self.extra = list(UserMechanism.among(model, extra))
        for name in protect:
            require(model, name, {*model.initial, *model.reactions}, "species, reaction or parameter")
        inside = [name for each in protect if each in model.reactions for name in symbols(model.reactions[each].rate)]
        self.protected = {*protect, *(name for name in inside if name not in (*model.species, *model.states))}
        self._links = {}
        if links is not None and (strongest := links.to_numpy().max(initial=0.0)) > 0:
            self._links = (1 + (beliefs.LINK_ODDS - 1) * links.stack().clip(0) / strongest).to_dict()
        read = {name for step in self.network.steps.values() for name in model.depends_on(step.rate)}
        self._constants = sum(model.initial[name] != 0 for name in read - {*model.states, *model.compartments})
        self._known: dict[Edit, float] = {}

    def log_prior(self, hypothesis: Hypothesis) -> float:
        """Of its edits; `precision.py` has that of its constants."""
        if not (faults := hypothesis.faults):
            return math.log(beliefs.NOTHING_WRONG)
        if len(faults) > self.max_edits or not hypothesis.is_possible:
            return -math.inf
        slips = (len(faults) - 1) * math.log(beliefs.ANOTHER_FAULT)
        sketch = math.log(beliefs.SKETCH * (1 - beliefs.ANOTHER_GAP)) + (len(faults) - 1) * math.log(
            beliefs.ANOTHER_GAP
        )
        sketch += sum(math.log(beliefs.IN_A_SKETCH.get(first.kind, beliefs.ELSE_IN_A_SKETCH)) for first, *_ in faults)
        total = math.log(1 - beliefs.NOTHING_WRONG) + math.lgamma(len(faults) + 1) + float(np.logaddexp(slips, sketch))
        total += sum(map(self.of_edit, hypothesis.ordered))
        for first, *details in faults:  # a detail need not choose its step
            odds = 1.0 if isinstance(first, AddedReaction) else beliefs.ANOTHER_DETAIL
            total += len(details) * math.log(odds * max(len(self.network.steps), 1))
        return total

    @property
    def new_species(self) -> tuple[str, ...]:
        return tuple(name for each in self.extra if isinstance(each, UserMechanism) for name in each.species)

    @property
    def of_ordinary_fault(self) -> float:
        """The log prior of one missing first-order conversion, wherever it is."""
        states = len(self.network.states)
        return math.log(
            (1 - beliefs.NOTHING_WRONG) * KINDS["reaction"] * CONVERSION.share / CONVERSION.count(states, 0)
        )

    def of_edit(self, edit: Edit) -> float:
        """The log probability that a model's one fault is this one."""
        if edit not in self._known:
            model, share = self.network.model, self.shares.get(edit.kind, 0.0)
            if self.protected and not self.protected.isdisjoint(edit.touches(model)):
                share = 0.0
            if self._links and edit.verdict == "missing":
                links = [(source, target) for source in edit.sources(model) for target in edit.touches(model)]
                share *= max((self._links.get(link, 1.0) for link in links), default=1.0)
            self._known[edit] = math.log(share) + self._within_kind(edit) if share else -math.inf
        return self._known[edit]

    def unrestricted(self, edit: Edit) -> float:
        """The same, whatever is protected or linked."""
        return math.log(self.shares[edit.kind]) + self._within_kind(edit)

    def of_form(self, form: Form, players: np.ndarray) -> np.ndarray:
        """Within their kind, for reactions whose roles these drivers play (reaction, role)."""
        network, roles = self.network, form.roles
        total = np.full(len(players), math.log(form.share / form.count(len(network.states), len(network.inputs))))
        if form.kind == "reaction":
            moved = players[:, [roles.index(role) for role in form.effect]]
            return total + network.plausibility(moved, np.array(list(form.effect.values())))
        if "B" in roles:
            total += math.log(beliefs.SELF_REGULATION) * (players[:, 1:] == players[:, :1]).any(axis=1)
        return total

    def _within_kind(self, edit: Edit) -> float:
        network = self.network
        states, drivers, steps = len(network.states), len(network.drivers), max(len(network.steps), 1)
        match edit:
            case NewReaction(form, players):
                return float(self.of_form(form, np.array([[network.drivers.index(each) for each in players]]))[0])
            case UserReaction() | UserMechanism():
                share = 1 / len(self.extra)
            case Regulation(_, regulator, role):
                odds = beliefs.SELF_REGULATION if regulator in edit.touches(network.model) else 1.0
                share = beliefs.ROLES[role] * odds / (steps * drivers)
            case HillFactor():
                share = 1 / (2 * steps * drivers)
            case Store(bound):
                share = beliefs.ABSENT["store" if len(bound) == 1 else "complex"] / math.comb(states, len(bound))
            case Relay():
                share = beliefs.ABSENT["relay"] / (2 * states * drivers)
            case RelayedRegulation():
                share = beliefs.ABSENT["regulator"] / (2 * steps * drivers)
            case Intermediate():
                share = (beliefs.DELAY_CHAIN if edit.new_species > 1 else 1 - beliefs.DELAY_CHAIN) / steps
            case OwnConstant(_, name):
                share = 0.0 if name in self.protected else 1 / len(network.own_constants)
            case MissingTerm(site, _, _, factor):
                share = (1 - beliefs.CONSTANT_TERM) / drivers if isinstance(factor, str) else beliefs.CONSTANT_TERM
                share /= steps * len(sums(network.steps[site].rate))
            case WrongTerm():
                share = network.wrong_terms[edit]
            case WrongOrder():
                share = 1 / (2 * network.readings)
            case WrongSubstrate():
                share = 1 / (max(network.readings, steps) * states)
            case Rewiring(site, _, products):
                is_stranger = any(name not in step_at(network.model, site).products for name, _ in products)
                choices = network.participants / 2 if edit.kind == "product" else 2 * network.participants + steps
                share = 1 / max(choices, 1) / (states if is_stranger else 1)
            case HeldSpecies():
                share = 1 / len(network.held)
            case WrongValue(_, given, is_initial):
                share = (1.0 if given else beliefs.MEANT_ZERO) / (states if is_initial else max(self._constants, 1))
            case OutsideInput(_, shape, way):
                share = beliefs.PULSE_SHAPES[shape] * beliefs.PULSE_WAYS[way] / states
            case FreeInput(direction, carrier):
                is_column = any(dict(direction).keys() == each.keys() for each in network.effects.values())
                sort = "state" if len(direction) == 1 else "reaction" if is_column else "transfer"
                share = self.of_direction(sort if carrier is None else "rate")
            case _:
                share = 1 / steps
        return math.log(share) if share else -math.inf

    def of_direction(self, sort: str) -> float:
        """The share of its kind of one free input of this sort."""
        network, states = self.network, len(self.network.states)
        columns = sum(len(each) > 1 for each in network.effects.values())
        choices = {
            "state": states,
            "reaction": columns,
            "transfer": states * (states - 1) / 2,
            "rate": len(network.steps),
        }
        modes = 2 if 1 < network.conditions <= beliefs.MOST_SEPARATE else 1
        return beliefs.FREE_INPUTS[sort] / max(choices[sort], 1) / modes


def _shares(
    candidates: Sequence[str] | Mapping[str, float] | None, forbid: Sequence[str], extra: bool
) -> dict[str, float]:
    """Hidden inputs of free shape stay unless forbidden: they stand for whatever the other candidates cannot say."""
    for kind in (*(candidates or ()), *forbid):
        if kind not in KINDS:
            raise InputError(f"There is no kind of candidate called {kind!r}. Choose from: {', '.join(KINDS)}.")
    if isinstance(candidates, Mapping):
        if not all(0 <= weight < math.inf for weight in candidates.values()):
            raise InputError(f"The candidates' weights must be numbers from 0 on, not {dict(candidates)}.")
        weights = dict.fromkeys(KINDS, 1.0) | dict(candidates)
    else:
        weights = dict.fromkeys(KINDS if candidates is None else [*candidates, "hidden_input"], 1.0)
    shares = {kind: KINDS[kind] * weight for kind, weight in weights.items() if weight and kind not in forbid}
    shares |= {"user": beliefs.USER_SHARE} if extra else {}
    return {kind: share / sum(shares.values()) for kind, share in shares.items()}
