"""From what a table calls a thing to the model's id for it."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from tidytable import key, split_unit

from ..model.formula import Formula
from ..model.model import Model

# How roadrunner and COPASI head their columns.
_CONCENTRATION = re.compile(r"\[(.+)\](?:_0)?|init\(\[(.+)\]\)")
_WRAPPED = re.compile(r"(?:Values|Compartments)\[(.+)\](?:\.Initial\w+|\.Volume)?|init\((\w+)\)|\((.+)\)\.Flux")
_INITIAL = re.compile(r"\]_0|^init\(|\.Initial")


class Meaning(NamedTuple):
    id: str
    per: Formula = 1.0  # the compartment if the table has a concentration and the id is an amount; 1 / that if reversed
    unit: str = ""


class Spellings:
    """Looks a word up as written, then whatever its letter case. Earlier groups of spellings win."""

    def __init__(self, *groups: Iterable[tuple[str, str]]) -> None:
        self.groups = [list(group) for group in groups]
        self._exact = [self._index(group) for group in self.groups]

    def find(self, word: str) -> list[str]:
        """All that the word could mean."""
        exact = next((index[word] for index in self._exact if word in index), None)
        return exact or next((index[key(word)] for index in self._loose if key(word) in index), [])

    def advice(self, word: str) -> str:
        """The end of a message about a word that does not mean exactly one thing."""
        if meanings := self.find(word):
            return f" (it could be {' or '.join(meanings)})"
        known = {spelling: ids[0] for index in reversed(self._loose) for spelling, ids in index.items()}
        close = get_close_matches(key(word), known, n=1, cutoff=0.5)
        return f" (did you mean {known[close[0]]}?)" if close else ""

    @cached_property
    def _loose(self) -> list[dict[str, list[str]]]:
        return [self._index((key(word), meaning) for word, meaning in group) for group in self.groups]

    @staticmethod
    def _index(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for word, meaning in dict.fromkeys(pairs):
            index.setdefault(word, []).append(meaning)
        return index


def themselves(words: Iterable[str]) -> list[tuple[str, str]]:
    return [(word, word) for word in words]


def is_initial(label: str) -> bool:
    """Whether a label such as `[A]_0` or `init(A)` asks for the value at the start."""
    return bool(_INITIAL.search(label))


class Names:
    """A model's ids and names, behind the user's own observables."""

    def __init__(self, model: Model, formulas: Mapping[str, Formula] | None = None) -> None:
        self.model, self.formulas = model, formulas or {}
        self.ids = dict.fromkeys([*self.formulas, *model.initial, *model.rules, *model.reactions])
        named = [(name, each) for each, name in model.names.items() if each in self.ids]
        species = [(name, each) for name, each in named if each in model.species]
        placed = [(f"{name}{{{self._place(each)}}}", each) for name, each in species]
        local = [(f"{reaction}.{own}", each) for each, (reaction, own) in model.local.items()]
        self._all = Spellings(themselves(self.formulas), themselves(self.ids), species, named + placed + local)
        self._species = Spellings(themselves(model.species), species + placed)

    def resolve(self, label: str) -> Meaning | None:
        """A label is tried whole first, since a name may end in brackets as a unit does."""
        for word, unit in ((label, ""), split_unit(label)):
            spellings, inner = self._unwrap(word)
            if found := spellings.find(inner):
                per = self.per(found[0]) if spellings is self._species else 1.0
                return Meaning(found[0], per, unit) if len(found) == 1 else None
        return None

    def per(self, species: str) -> Formula:
        """What to divide a species' id by for its concentration."""
        return self.model.species[species].compartment if self.model.species[species].is_amount else 1.0

    def unknown(self, label: str) -> str:
        spellings, inner = self._unwrap(label if self._all.find(label) else split_unit(label)[0])
        verdict = "is ambiguous" if spellings.find(inner) else "is not in the model"
        return f"{label[:60]!r} {verdict}{spellings.advice(inner)}"

    def _unwrap(self, word: str) -> tuple[Spellings, str]:
        if not self._all.find(word):
            for pattern, spellings in ((_CONCENTRATION, self._species), (_WRAPPED, self._all)):
                if match := pattern.fullmatch(word):
                    return spellings, match[match.lastindex or 0]
        return self._all, word

    def _place(self, species: str) -> str:
        compartment = self.model.species[species].compartment
        return self.model.names.get(compartment, compartment)
