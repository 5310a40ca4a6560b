"""Edits that add a species which the model lacks, and which nobody measured."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

from ..errors import InputError
from ..fitting.parameters import Parameter
from ..model.edits import add_species, equation, parse_equation
from ..model.formula import Formula, divide, minus, plus, substitute, times
from ..model.model import Model, Reaction
from . import beliefs
from .laws import StepEdit
from .reactions import UserReaction
from .revision import RELEASE, START, Edit, Part, Revision, driving, label
from .sizes import Sizes


def release(sizes: Sizes, life: float = beliefs.ABSENT_LIFE) -> Parameter:
    return Parameter(RELEASE, 1 / (life * sizes.horizon), beliefs.DELAY_SD, heavy=True)


def _start(level: float) -> Parameter:
    return Parameter(START, 0.0, level, additive=True, lower=0.0)


def _listed(edit: Edit, revision: Revision, values: Mapping[str, float]) -> str:
    steps = (step for site, step in revision.steps.items() if isinstance(site, Part) and site.whole == edit)
    return ", and ".join(f"{equation(e.reactants, e.products)} at rate {revision.shown(e.rate, values)}" for e in steps)


def _follower(edit: Edit, revision: Revision, source: str) -> str:
    """A new species that is made by the `source` and decays, in such units that it follows it with a lag."""
    name = revision.new_species(edit, source, starts_filled=True)
    rate = revision.ids[edit, RELEASE]
    revision.steps[Part(edit, 0)] = Reaction({}, {name: 1.0}, times(rate, source))
    revision.steps[Part(edit, 1)] = Reaction({name: 1.0}, {}, times(rate, name))
    return name


@dataclass(frozen=True)
class Absent(Edit):
    new_species: ClassVar[int] = 1

    @property
    def kind(self) -> str:
        return "absent_species"

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        return f"missing species {revision.species_of(self)}, not measured: {_listed(self, revision, values)}"


@dataclass(frozen=True)
class Store(Absent):
    """One species is stored, or two form a complex, and come free again."""

    bound: tuple[str, ...]

    def law(self, model: Model) -> Formula:
        return times(model.volume(self.bound[0]), *self.bound)

    def apply(self, revision: Revision) -> None:
        name = revision.new_species(self, self.bound[0], starts_filled=True)
        binding = times(revision.constant(self, "k_binding"), self.law(revision.given))
        rate = minus(binding, times(revision.ids[self, RELEASE], name))
        revision.steps[Part(self, 0)] = Reaction(dict.fromkeys(self.bound, 1.0), {name: 1.0}, rate)

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        binding = sizes.push(dict.fromkeys(self.bound, -1.0)) / sizes.mean(self.law(sizes.model))
        amount = min(sizes.mean(times(sizes.model.volume(each), each)) for each in self.bound)
        return [Parameter("k_binding", binding, beliefs.NEW_CONSTANT_SD, heavy=True), release(sizes), _start(amount)]

    def sources(self, model: Model) -> tuple[str, ...]:
        return self.bound

    def touches(self, model: Model) -> tuple[str, ...]:
        return self.bound


@dataclass(frozen=True)
class Relay(Absent):
    """What the source makes goes on to make the target, or to speed its removal."""

    source: str
    target: str
    way: Literal["makes", "removes"]

    def law(self, model: Model, relay: str) -> Formula:
        return times(model.volume(self.target), relay, self.target if self.way == "removes" else 1.0)

    def apply(self, revision: Revision) -> None:
        law, side = self.law(revision.given, _follower(self, revision, self.source)), {self.target: 1.0}
        rate = times(revision.constant(self, "k_relay"), law)
        revision.steps[Part(self, 2)] = Reaction({}, side, rate) if self.way == "makes" else Reaction(side, {}, rate)

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        size = sizes.push({self.target: 1.0}) / sizes.mean(self.law(sizes.model, self.source))
        own = Parameter("k_relay", size, beliefs.NEW_CONSTANT_SD, heavy=True)
        return [own, release(sizes), _start(sizes.mean(self.source))]

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.source)

    def touches(self, model: Model) -> tuple[str, ...]:
        return (self.target,)


@dataclass(frozen=True)
class RelayedRegulation(StepEdit, Absent):
    """What the source makes goes on to regulate a step: a feedback or a feedforward through something unmeasured."""

    source: str
    role: Literal["activator", "inhibitor"]

    def apply(self, revision: Revision) -> None:
        factor = plus(1.0, times(revision.constant(self, "k_regulator"), _follower(self, revision, self.source)))
        revision.set_rate(
            self.site, (times if self.role == "activator" else divide)(revision.steps[self.site].rate, factor)
        )

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        level = sizes.mean(self.source)
        own = Parameter("k_regulator", beliefs.REGULATOR_STRENGTH / level, beliefs.REGULATOR_SD, heavy=True)
        return [own, release(sizes), _start(level)]

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        rate = revision.shown(revision.steps[self.site].rate, values)
        species = Absent.describe(self, revision, values)
        return f"{species}; it is an {self.role} of {label(self.site)}, whose rate should be {rate}"

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.source)


@dataclass(frozen=True)
class UserMechanism(Edit):
    """The user's reactions that share new species, which stand or fall together."""

    species: tuple[str, ...]
    reactions: tuple[UserReaction, ...]

    @classmethod
    def among(cls, model: Model, lines: Sequence[str]) -> Iterator[Self | UserReaction]:
        """An unknown species that only one line mentions is more likely a slip of the pen, and is refused."""
        sides = [{*(name for side in parse_equation(line.partition(";")[0]) for name in side)} for line in lines]
        words = [set(re.findall(r"[A-Za-z_]\w*", line)) for line in lines]
        new = sorted(
            name for name in set().union(*sides) if not model.defines(name) and sum(name in each for each in words) > 1
        )
        groups: list[tuple[set[str], list[str]]] = []
        for line, own in zip(lines, words, strict=True):
            linked = [each for each in groups if each[0] & own]
            groups = [each for each in groups if each not in linked]
            groups.append(
                (own.intersection(new).union(*(e[0] for e in linked)), [*(x for e in linked for x in e[1]), line])
            )
        for name in new:
            if not model.species:
                raise InputError(f"The new species {name} needs a model that has species. Add it to the model instead.")
            model = add_species(model, name, compartment=model.compartments[0])
        for species, members in groups:
            reactions = tuple(UserReaction.parse(model, line) for line in members)
            yield cls(tuple(sorted(species)), reactions) if species else reactions[0]

    @property
    def kind(self) -> str:
        return "user"

    def apply(self, revision: Revision) -> None:
        for name in self.species:
            revision.add_species(name, next(iter(self.touches(revision.given)), ""))
        for number, each in enumerate(self.reactions):
            rate = substitute(each.rate, {name: revision.constant(self, name) for name in each.constants})
            revision.steps[Part(self, number)] = Reaction(dict(each.reactants), dict(each.products), rate)

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        """As if each new species had the level of the first one that they act on."""
        model = sizes.model
        known = next((name for name in self.touches(model) if name in model.states), model.states[0])
        like = dict.fromkeys(self.species, known)
        alike = (UserReaction(((known, 1.0),), (), substitute(e.rate, like), e.constants) for e in self.reactions)
        return list({each.name: each for reaction in alike for each in reaction.parameters(sizes)}.values())

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        return f"missing species {', '.join(self.species)}, not measured: {_listed(self, revision, values)}"

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, *(each.rate for each in self.reactions))

    def touches(self, model: Model) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.reactions for name in each.effect if name not in self.species))
