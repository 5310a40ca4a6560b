"""A hypothesis: the model with some edits, whose constants are still to be fitted."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..errors import InputError
from ..findings import Verdict
from ..model.formula import substitute
from ..model.model import Model
from ..simulation.fluxes import Flux, model_fluxes
from .study import Unknown

NOTHING_WRONG = 0.3  # the prior probability; the rest is shared out among the candidates
ANOTHER_FAULT = 0.04  # the prior odds of each further edit


@dataclass(frozen=True)
class Profile:
    """A hidden input of free shape, whose unknowns are its increments from knot to knot."""

    direction: Mapping[str, float]
    symbol: str


@dataclass(frozen=True, eq=False)
class Edit:
    kind: str
    verdict: Verdict
    key: tuple  # equal for edits that differ only in where their constants start
    change: Callable[[Model], Model]
    words: Callable[[Model, Mapping[str, float]], str]  # from the edited model and the fitted constants
    touches: tuple[str, ...]  # the states, and the reaction or constant, that it changes
    sources: tuple[str, ...] = ()
    unknowns: tuple[Unknown, ...] = ()
    start: Mapping[str, float] = field(default_factory=dict)
    process: str | None = None  # the reaction that it adds or rewrites
    profile: Profile | None = None
    log_prior: float = 0.0

    def refined(self, detail: "Edit", choices: int) -> "Edit":
        """One edit for this one and a later one of the same reaction, which was one of `choices`."""

        def words(model: Model, values: Mapping[str, float]) -> str:
            first = self.words(model, values)
            is_new = self.key[0] == "reaction" and detail.kind != "intermediate"
            return first if is_new else f"{first}; {detail.words(model, values)}"

        return replace(
            self,
            key=(*self.key, detail.key[0], *detail.key[2:]),
            change=lambda model: detail.change(self.change(model)),
            words=words,
            touches=tuple(dict.fromkeys(self.touches + detail.touches)),
            sources=tuple(dict.fromkeys(self.sources + detail.sources)),
            unknowns=self.unknowns + detail.unknowns,
            start={**self.start, **detail.start},
            log_prior=self.log_prior + detail.log_prior + math.log(choices * (1 if self.key[0] == "reaction" else 0.2)),
        )


@dataclass(frozen=True, eq=False)
class Hypothesis:
    original: Model
    edits: tuple[Edit, ...] = ()

    @cached_property
    def model(self) -> Model:
        model = self.original
        for edit in self.edits:
            new = {each.name: each.centre for each in edit.unknowns if each.name not in model.initial}
            model = edit.change(replace(model, initial={**model.initial, **new}))
        return model

    @cached_property
    def fluxes(self) -> list[Flux]:
        fluxes = model_fluxes(self.model)
        added = {name: rule for name, rule in self.model.rules.items() if name not in self.original.rules}
        return [Flux(flux.effect, substitute(flux.rate, added)) for flux in fluxes] if added else fluxes

    @property
    def unknowns(self) -> list[Unknown]:
        return [unknown for edit in self.edits for unknown in edit.unknowns]

    @property
    def is_possible(self) -> bool:
        """False if an edit needs another that has been dropped."""
        try:
            return self.model is not None
        except (InputError, KeyError):
            return False

    @property
    def is_free(self) -> bool:
        """Whether it has a hidden input of free shape, which locates an error without naming it."""
        return any(edit.profile for edit in self.edits)

    @cached_property
    def key(self) -> frozenset:
        return frozenset(edit.key for edit in self.edits)

    @property
    def log_prior(self) -> float:
        if not self.edits:
            return math.log(NOTHING_WRONG)
        count = math.log(1 - NOTHING_WRONG) + (len(self.edits) - 1) * math.log(ANOTHER_FAULT)
        return count + math.lgamma(len(self.edits) + 1) + sum(edit.log_prior for edit in self.edits)

    def without(self, edit: Edit) -> "Hypothesis":
        """And without the later edits that build on it."""
        kept = Hypothesis(self.original)
        for each in self.edits:
            if each is not edit and (longer := Hypothesis(self.original, (*kept.edits, each))).is_possible:
                kept = longer
        return kept

    def plus(self, edit: Edit) -> "Hypothesis":
        for earlier in self.edits:
            if edit.process and earlier.process == edit.process:
                refined = earlier.refined(edit, len(self.model.reactions) or 1)
                return Hypothesis(self.original, tuple(refined if each is earlier else each for each in self.edits))
        return Hypothesis(self.original, (*self.edits, edit))
