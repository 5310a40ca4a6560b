"""Edits of what a reaction uses and makes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from ..findings import Verdict
from ..fitting.parameters import Parameter
from ..model.edits import equation
from ..model.formula import Formula, substitute, times
from ..model.model import Model, Reaction
from . import beliefs
from .absent import release
from .laws import NewLaw, StepEdit, step_at
from .reactions import Side
from .revision import RELEASE, Edit, Part, Revision, driving, label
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
    new_species: ClassVar[int] = 1

    @property
    def kind(self) -> str:
        return "intermediate"

    def apply(self, revision: Revision) -> None:
        old = revision.steps[self.site]
        chain = [revision.new_species(self, beside := next(iter(old.products)))]
        for name in [each for each in revision.given.spare_species if each not in chain][: self.new_species - 1]:
            revision.add_species(name, beside)
            chain.append(name)
        revision.steps[self.site] = replace(old, products={chain[0]: 1.0})
        for number, (name, products) in enumerate(
            zip(chain, [*({each: 1.0} for each in chain[1:]), old.products], strict=True)
        ):
            revision.steps[Part(self, number)] = Reaction(
                {name: 1.0}, products, times(revision.ids[self, RELEASE], name)
            )

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        return [release(sizes, beliefs.DELAY / self.new_species)]

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        rate, what = (
            values[revision.ids[self, RELEASE]],
            "intermediate" if self.new_species == 1 else "chain of two intermediates",
        )
        products = equation({}, step_at(revision.given, self.site).products).removeprefix("-> ")
        return f"missing {what} in {label(self.site)}, not measured, which releases {products} at rate {rate:.3g}"

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, step_at(model, self.site).rate)


@dataclass(frozen=True)
class DelayChain(Intermediate):
    """Two in a row with the same rate, which is nearer to a fixed delay."""

    new_species: ClassVar[int] = 2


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
