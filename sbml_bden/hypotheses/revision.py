"""What an edit is, and the model that several of them make together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from ..findings import Verdict
from ..fitting.parameters import Parameter
from ..model.edits import add_hidden_input, add_reaction, remove_reaction
from ..model.formula import Formula, plus, substitute, terms, text
from ..model.model import Model, Reaction, Species, start_of
from ..model.surgery import simplified
from ..simulation.fluxes import Flux, model_fluxes
from ..simulation.subjects import varied

if TYPE_CHECKING:
    from .sizes import Sizes

RELEASE, START = "k_release", "start"  # the wished ids of an added species' rate of loss, and of its initial amount


@dataclass(frozen=True)
class RuleTerm:
    """One term of a rate rule, which counts as a reaction that makes its state."""

    state: str
    number: int


# A step of the model: a reaction's id, a term of a rate rule, or the edit that adds a reaction.
Site: TypeAlias = "str | RuleTerm | Edit"
Ids: TypeAlias = Mapping[tuple["Edit", str], str]  # (edit, the id that it wishes for): the id that it gets


@dataclass(frozen=True)
class Edit:
    """One change to a model. Its new constants go by the ids that they wish for, until a `Revision` numbers them."""

    verdict: ClassVar[Verdict] = "missing"
    stage: ClassVar[int] = 2  # edits apply in this order: new reactions, new laws, factors on laws, wiring
    new_species: ClassVar[int] = 0  # how many of the model's spare ones it takes

    @property
    def kind(self) -> str:
        raise NotImplementedError

    @cached_property
    def rank(self) -> tuple[int, str]:
        return self.stage, repr(self)

    @property
    def place(self) -> object:
        """Edits with one place are details of one fault."""
        return getattr(self, "site", self)

    def apply(self, revision: "Revision") -> None:
        raise NotImplementedError

    def parameters(self, sizes: "Sizes") -> list[Parameter]:
        return []

    def describe(self, revision: "Revision", values: Mapping[str, float]) -> str:
        raise NotImplementedError

    def sources(self, model: Model) -> tuple[str, ...]:
        """The states that drive the term."""
        return ()

    def touches(self, model: Model) -> tuple[str, ...]:
        """The states, and the reaction or constant, that it changes."""
        raise NotImplementedError


@dataclass(frozen=True)
class Part(Edit):
    """The site of one of several reactions that an edit adds."""

    whole: Edit
    number: int


def driving(model: Model, *formulas: Formula) -> tuple[str, ...]:
    return tuple(name for name in model.depends_on(plus(*formulas)) if name in model.states)


def given_steps(model: Model) -> dict[Site, Reaction]:
    rules = {
        RuleTerm(name, number): Reaction({}, {name: 1.0}, term)
        for name, rule in model.rate_rules.items()
        for number, term in enumerate(terms(rule))
    }
    return {**model.reactions, **rules}  # type: ignore[dict-item]


def given_step(model: Model, site: "str | RuleTerm") -> Reaction:
    if isinstance(site, str):
        return model.reactions[site]
    return Reaction({}, {site.state: 1.0}, terms(model.rate_rules[site.state])[site.number])


def label(site: Site) -> str:
    if isinstance(site, RuleTerm):
        return f"the equation of {site.state}"
    return f"reaction {site}" if isinstance(site, str) else "that reaction"


class Revision:
    """The `given` model with edits, in order. Their constants take any `ids` that another revision gave them."""

    def __init__(self, given: Model, edits: Iterable[Edit], ids: Ids | None = None, has_subjects: bool = False) -> None:
        self.has_subjects = has_subjects
        self.given = self.draft = given  # edits may add species to the draft
        self.steps, self.ids = given_steps(given), dict(ids or {})
        self.inputs: list[tuple[Mapping[str, float], Formula]] = []  # hidden inputs: direction and course
        for edit in edits:
            edit.apply(self)

    def constant(self, edit: Edit, wish: str) -> str:
        name = self.ids.get((edit, wish)) or self.draft.new_id(wish)
        self.ids[edit, wish], self.draft = name, replace(self.draft, initial={**self.draft.initial, name: 1.0})
        return name

    def add_species(self, name: str, beside: str, start: Formula = 0.0) -> None:
        """An amount, in the compartment of the species that it lies `beside`."""
        draft = self.draft
        home = draft.species[beside].compartment if beside in draft.species else draft.compartments[0]
        species = {**draft.species, name: Species(home, is_amount=True)}
        self.draft = replace(draft, species=species, initial={**draft.initial, name: start})

    def new_species(self, edit: Edit, beside: str, starts_filled: bool = False) -> str:
        """The first spare one. It is known by the id of its constant `RELEASE`, which it gets here."""
        unused = (f"k_{name}" for name in self.given.spare_species if f"k_{name}" not in self.ids.values())
        self.ids[edit, RELEASE] = self.ids.get((edit, RELEASE)) or next(unused)
        self.constant(edit, RELEASE)
        name = self.species_of(edit)
        if starts_filled:
            self.ids[edit, START] = start_of(name)
        self.add_species(name, beside, self.constant(edit, START) if starts_filled else 0.0)
        return name

    def species_of(self, edit: Edit) -> str:
        return self.ids[edit, RELEASE].removeprefix("k_")

    def set_rate(self, site: Site, rate: Formula) -> None:
        self.steps[site] = replace(self.steps[site], rate=rate)

    @cached_property
    def model(self) -> Model:
        """Its new constants are 1, and its inputs' rules may use ids that only the simulation knows."""
        given, steps = self.given, self.steps
        rules: dict[str, list[Formula]] = {name: [] for name in given.rate_rules}
        for site, step in steps.items():
            if isinstance(site, RuleTerm):
                rules[site.state].append(step.rate)
        rate_rules = {
            name: old if rules[name] == terms(old) else plus(*rules[name]) for name, old in given.rate_rules.items()
        }
        reactions = {name: steps.get(name, old) for name, old in given.reactions.items()}
        model = replace(self.draft, reactions=reactions, rate_rules=rate_rules)
        for name in [each for each in given.reactions if each not in steps]:
            model = remove_reaction(model, name)
        for site, step in steps.items():
            if isinstance(site, Edit):
                model = add_reaction(model, step.reactants, step.products, step.rate)  # type: ignore[arg-type]
        for direction, course in self.inputs:
            edited = add_hidden_input(model, direction, values=0.0)
            (name,) = edited.rules.keys() - model.rules.keys()
            model = replace(edited, rules={**edited.rules, name: course})
        return model

    @cached_property
    def fluxes(self) -> list[Flux]:
        fluxes = model_fluxes(varied(self.model, self.given) if self.has_subjects else self.model)
        added = {name: rule for name, rule in self.model.rules.items() if name not in self.given.rules}
        return [Flux(flux.effect, substitute(flux.rate, added)) for flux in fluxes] if added else fluxes

    def shown(self, formula: Formula, values: Mapping[str, float]) -> str:
        """For a reader, who wants the new constants' values and has no use for a compartment of size 1."""
        model = self.given
        units = {each: 1.0 for each in model.compartments if model.initial.get(each) == 1 and each not in model.states}
        return text(simplified(substitute(formula, units)), {name: values[name] for name in self.ids.values()})
