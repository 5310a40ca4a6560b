"""A hypothesis: which edits the model needs, and how far off its own values are."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from ..model.model import SPARE_SPECIES
from .beliefs import EXACT, Precision
from .constants import WrongValue
from .inputs import FreeInput
from .laws import NewLaw, Removal
from .revision import Edit

Fault = tuple[Edit, ...]  # an edit and the details that refine it


@dataclass(frozen=True)
class Hypothesis:
    edits: frozenset[Edit] = field(default_factory=frozenset)
    precision: Precision = EXACT

    @cached_property
    def ordered(self) -> list[Edit]:
        return sorted(self.edits, key=lambda edit: edit.rank)

    @cached_property
    def faults(self) -> list[Fault]:
        by_place: dict[object, Fault] = {}
        for edit in self.ordered:
            by_place[edit.place] = (*by_place.get(edit.place, ()), edit)
        return list(by_place.values())

    @property
    def is_free(self) -> bool:
        """Whether it has a hidden input of free shape, which locates an error without naming it."""
        return any(isinstance(edit, FreeInput) for edit in self.edits)

    @property
    def is_possible(self) -> bool:
        """False if its edits contradict each other, or if one names a typo among values that are all guesses."""
        clash = any(
            sum(isinstance(edit, NewLaw) for edit in fault) > 1
            or (len(fault) > 1 and any(isinstance(edit, Removal) for edit in fault))
            for fault in self.faults
        )
        clash |= sum(edit.new_species for edit in self.edits) > SPARE_SPECIES
        return not clash and not any(_is_guessed(edit, self.precision) for edit in self.edits)

    def plus(self, edit: Edit) -> Self:
        return type(self)(self.edits | {edit}, self.precision)

    def without(self, gone: Iterable[Edit]) -> Self:
        """And without the details of a reaction that goes."""
        gone = set(gone)
        return type(self)(frozenset(e for e in self.edits if e not in gone and e.place not in gone), self.precision)

    def at(self, precision: Precision) -> Self:
        return type(self)(frozenset(edit for edit in self.edits if not _is_guessed(edit, precision)), precision)


def _is_guessed(edit: Edit, precision: Precision) -> bool:
    if not isinstance(edit, WrongValue):
        return False
    doubt = precision.initial if edit.is_initial else precision.kinetic
    return doubt is not None and doubt.heavy and (doubt.zeros or edit.given != 0)
