"""Which candidates there are, what each kind is worth beforehand, and what the user says about that."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from ...errors import InputError
from ...model.formula import symbols
from ...model.lookup import require
from ...model.model import Model
from .. import cores
from ..hypothesis import Edit
from . import compound, inputs, reactions, regulation, values, wiring, wrong
from .extra import user_candidate
from .scene import Proposals, Scene

# Each kind's prior share of all faults.
KINDS = {
    "reaction": 0.075,
    "interaction": 0.17,
    "regulation": 0.15,
    "reverse": 0.005,
    "missing_term": 0.005,
    "intermediate": 0.003,
    "held_species": 0.02,
    "removal": 0.25,
    "wrong_term": 0.11,
    "order": 0.003,
    "stoichiometry": 0.002,
    "product": 0.003,
    "substrate": 0.003,
    "parameter": 0.085,
    "initial_value": 0.006,
    "outside_input": 0.1,
    "hidden_input": 0.01,
}
USER_SHARE = 0.3
LINK_ODDS = 10.0  # for the strongest link of a gene network
FAMILIES: dict[Callable[[Scene], Iterator[Proposals]], tuple[str, ...]] = {
    reactions.missing_reactions: ("reaction", "interaction"),
    compound.reversible_reactions: ("reaction",),
    compound.regulated_reactions: ("reaction",),
    regulation.regulators: ("regulation",),
    regulation.reverse_steps: ("reverse",),
    regulation.missing_terms: ("missing_term",),
    wiring.intermediates: ("intermediate",),
    values.held_species: ("held_species",),
    wrong.removals: ("removal",),
    wrong.wrong_terms: ("wrong_term",),
    wrong.wrong_orders: ("order",),
    wiring.wrong_stoichiometries: ("stoichiometry", "product"),
    wiring.wrong_substrates: ("substrate",),
    values.wrong_constants: ("parameter",),
    values.wrong_values: ("parameter", "initial_value"),
    inputs.shaped_inputs: ("outside_input",),
    inputs.free_inputs: ("hidden_input",),
}


@dataclass(frozen=True)
class Library:
    shares: Mapping[str, float] = field(default_factory=lambda: KINDS)
    protected: frozenset[str] = frozenset()
    edges: Mapping[tuple[str, str], float] = field(default_factory=dict)  # (source, target): prior odds
    extra: tuple[Callable[[Scene], Iterator[Proposals]], ...] = ()

    def proposals(self, scene: Scene) -> list[Proposals]:
        families = [family for family, kinds in FAMILIES.items() if any(self.shares.get(kind) for kind in kinds)]
        found = cores.each(lambda family: list(family(scene)), [*families, *self.extra])
        return [each for proposals in found for each in proposals if self.shares.get(each.kind)]

    def allows(self, edit: Edit) -> bool:
        return self.protected.isdisjoint(edit.touches)

    def log_odds(self, edit: Edit) -> float:
        """What a gene network says for a missing link."""
        if edit.verdict != "missing" or not self.edges:
            return 0.0
        links = [(source, target) for source in edit.sources for target in edit.touches]
        return math.log(max((self.edges.get(link, 1.0) for link in links), default=1.0))


def choose(
    model: Model,
    candidates: Sequence[str] | Mapping[str, float] | None,
    forbid: Sequence[str],
    extra: Sequence[str],
    protect: Sequence[str],
    links: pd.DataFrame | None,
) -> Library:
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
    shares |= {"user": USER_SHARE} if extra else {}
    for name in protect:
        require(model, name, {*model.initial, *model.reactions}, "species, reaction or parameter")
    inside = [name for each in protect if each in model.reactions for name in symbols(model.reactions[each].rate)]
    protected = frozenset(
        [*protect, *(name for name in inside if name not in model.species and name not in model.states)]
    )
    edges = {}
    if links is not None and (strongest := links.to_numpy().max(initial=0.0)) > 0:
        edges = {link: 1 + (LINK_ODDS - 1) * score / strongest for link, score in links.stack().items() if score > 0}
    return Library(
        {kind: share / sum(shares.values()) for kind, share in shares.items()},
        protected,
        edges,
        tuple(user_candidate(model, line, len(extra)) for line in extra),
    )
