"""Edits of what a reaction uses and makes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from ..findings import Verdict
from ..fitting.parameters import Parameter
from ..model.edits import equation
from ..model.formula import Formula, substitute, times
from ..model.model import Model, Reaction, Species
from . import beliefs
from .laws import NewLaw, StepEdit, step_at
from .reactions import Side
from .revision import Edit, Revision, driving, label
from .sizes import Sizes


def _changed(side: Mapping[str, Formula], changes: Side) -> dict[str, Formula]:
    steps = dict(changes)
    counts = {**dict.fromkeys(steps, 0.0), **side}
    moved = {name: n + steps.get(name, 0.0) if isinstance(n, float) else n for name, n in counts.items()}
    return {name: count for name, count in moved.items() if count != 0}


def _rewired(edit: StepEdit, revision: Revision) -> str:
    old, new = step_at(revision.given, edit.site), revision.steps[edit.site]
    before, after = (equation(each.reactants, each.products) for each in (old, new))
    return f"wrong {edit.kind} in {label(edit.site)}: {before} should be {after}"


@dataclass(frozen=True)
class Rewiring(StepEdit):
    """So many more or fewer of these reactants and products."""

    verdict: ClassVar[Verdict] = "wrong"
    stage: ClassVar[int] = 3
    reactants: Side
    products: Side

    @property
    def kind(self) -> str:
        return "product" if len(self.products) > 1 else "stoichiometry"

    def apply(self, revision: Revision) -> None:
        old = revision.steps[self.site]
        left, right = _changed(old.reactants, self.reactants), _changed(old.products, self.products)
        revision.steps[self.site] = Reaction(left, right, old.rate)

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        return _rewired(self, revision)

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, step_at(model, self.site).rate)

    def touches(self, model: Model) -> tuple[str, ...]:
        return (*super().touches(model), *(name for name, _ in (*self.reactants, *self.products)))


@dataclass(frozen=True)
class WrongSubstrate(NewLaw):
    """Another species in the place of one in the rate law; a reactant is replaced in the equation too."""

    verdict: ClassVar[Verdict] = "wrong"
    old: str
    new: str

    @property
    def kind(self) -> str:
        return "substrate"

    def apply(self, revision: Revision) -> None:
        step = revision.steps[self.site]
        reactants = {self.new if name == self.old else name: count for name, count in step.reactants.items()}
        revision.steps[self.site] = Reaction(reactants, step.products, substitute(step.rate, {self.old: self.new}))

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        return f"{_rewired(self, revision)} at rate {revision.shown(revision.steps[self.site].rate, values)}"

    def sources(self, model: Model) -> tuple[str, ...]:
        return self.old, self.new

    def touches(self, model: Model) -> tuple[str, ...]:
        return (*super().touches(model), *[self.new] * (self.old in step_at(model, self.site).reactants))


@dataclass(frozen=True)
class Intermediate(StepEdit):
    """A reaction's products appear only after a first-order delay."""

    stage: ClassVar[int] = 4

    @property
    def kind(self) -> str:
        return "intermediate"

    def apply(self, revision: Revision) -> None:
        constant, name = revision.constant(self, "k_intermediate"), revision.given.new_id("intermediate")
        model, old = revision.draft, revision.steps[self.site]
        home = model.species[next(iter(old.products))].compartment
        release = Reaction({name: 1.0}, old.products, times(constant, name))
        revision.steps[self.site] = replace(old, products={name: 1.0})
        revision.draft = replace(
            model,
            species={**model.species, name: Species(home, is_amount=True)},
            initial={**model.initial, name: 0.0},
            reactions={**model.reactions, model.new_id("intermediate_release"): release},
        )

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        return [Parameter("k_intermediate", 1 / (beliefs.DELAY * sizes.horizon), beliefs.DELAY_SD, heavy=True)]

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        rate = values[revision.ids[self, "k_intermediate"]]
        products = equation({}, step_at(revision.given, self.site).products).removeprefix("-> ")
        return f"missing intermediate in {label(self.site)}, which releases {products} at rate {rate:.3g}"

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, step_at(model, self.site).rate)


@dataclass(frozen=True)
class HeldSpecies(Edit):
    """A boundary species that should follow its reactions."""

    species: str

    @property
    def kind(self) -> str:
        return "held_species"

    def apply(self, revision: Revision) -> None:
        known = revision.draft.species
        freed = replace(known[self.species], held=False)
        revision.draft = replace(revision.draft, species={**known, self.species: freed})

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        return f"{self.species} is wrongly held constant: its reactions should change it"

    def sources(self, model: Model) -> tuple[str, ...]:
        return (self.species,)

    def touches(self, model: Model) -> tuple[str, ...]:
        return (self.species,)
