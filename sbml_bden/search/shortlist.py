"""Which of the screened edits are worth a fit."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from ..fitting import cores
from ..fitting.parameters import Values
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.inputs import FreeInput
from ..hypotheses.reactions import NewReaction
from ..hypotheses.revision import Edit
from .archive import Entrant
from .families import FAMILIES
from .start import Start
from .survey import Proposals, Survey

LENGTH = 30
DEPTH = 400  # the candidates that are looked through for one list
OTHER_SIZES = (0.2, 5.0)  # of its first constant, for a candidate whose screened size is in doubt


class Candidate(NamedTuple):
    edit: Edit
    hypothesis: Hypothesis  # the base with it
    start: Start
    expected: float  # its score, as the screen counts

    def entrant(self, in_doubt: bool = False) -> Entrant:
        own = self.start.edits[self.edit]
        first = list(own)[:1] if in_doubt and not isinstance(self.edit, FreeInput) else []
        others = [self.start.plus(self.edit, {**own, name: own[name] * size}) for name in first for size in OTHER_SIZES]
        return Entrant(self.hypothesis, [self.start, *others])


class Ranking:
    """All edits of one screen."""

    def __init__(self, survey: Survey) -> None:
        self.screen, self.priors, shares = survey.screen, survey.priors, survey.priors.shares
        families = [family for family, kinds in FAMILIES.items() if not shares.keys().isdisjoint(kinds)]
        found = cores.each(lambda family: list(family(survey)), families)
        self._families = [each for proposals in found for each in proposals if each.kind in shares]
        self._ends = np.cumsum([0] + [len(each.scores) for each in self._families])
        self._scores = np.concatenate([[], *(each.scores for each in self._families)])
        self._log_priors = np.concatenate([[], *map(self._approximate_priors, self._families)])

    def _approximate_priors(self, family: Proposals) -> np.ndarray:
        if family.log_priors is not None:
            return family.log_priors + math.log(self.priors.shares[family.kind])
        best = np.argsort(-family.scores, kind="stable")[:3]
        edits = [family.build(int(each), 1.0)[0] for each in best]
        return np.full(len(family.scores), max(self.priors.unrestricted(edit) for edit in edits))

    def _built(self, index: int) -> tuple[Edit, Values, Proposals, int]:
        """With where its constants start, its family and its number there."""
        family = self._families[place := int(np.searchsorted(self._ends, index, "right")) - 1]
        number = int(index - self._ends[place])
        return *family.build(number, float(family.amplitudes[number])), family, number

    def _by(self, trust: float, floor: float = -np.inf) -> Iterator[Candidate]:
        """By prior times screened evidence to the power `trust`, of those whose evidence is over `floor`."""
        base, model, seen = self.screen.base, self.priors.network.model, set()
        merits = np.where(self._scores > floor, self._log_priors + trust * self._scores, -np.inf).round(6)
        top = np.flatnonzero((merits > -np.inf) & (merits >= np.sort(merits)[-DEPTH:][:1].max(initial=-np.inf)))
        located = [dict(each.direction).keys() for each in base.edits if isinstance(each, FreeInput)]
        for index in top[np.argsort(-merits[top], kind="stable")][:DEPTH]:
            edit, values, family, number = self._built(index)
            if edit in seen or edit in base.edits:
                continue
            seen.add(edit)
            if any(each >= set(edit.touches(model)) & set(model.states) for each in located):  # a free input hides it
                continue
            at_level = replace(base, precision=self.screen.levels[family.levels[number]])
            odds = self.priors.log_prior(at_level.plus(edit)) - self.priors.log_prior(at_level)
            if odds > -np.inf:
                start = self.screen.start.plus(edit, values)
                yield Candidate(edit, at_level.plus(edit), start, family.scores[number] + odds)

    def above(self, bar: float) -> list[Candidate]:
        """Along a course that fits, where the screen can be trusted: those that improve on the base and reach `bar`."""
        floor = max(self.screen.baseline + (1 if self.screen.base.edits else -1), bar)
        return list(islice((each for each in self._by(1.0, floor) if each.expected >= bar), LENGTH))

    def mending(self) -> list[Candidate]:
        """The likeliest steps of mass action that mend a dead end, whatever the screen says. What piles up or runs
        out in the model is too far from its true course for a first order to judge them."""
        found = {}
        for index in np.argsort(-self._log_priors.round(6), kind="stable")[:DEPTH]:
            edit = self._built(index)[0]
            if (
                isinstance(edit, NewReaction)
                and edit.form.is_mass_action
                and self.priors.network.mends_dead_end(edit.effect)
            ):
                start = {each.name: each.centre for each in edit.parameters(self.screen.archive.sizes)}
                found[edit] = Candidate(edit, self.screen.base.plus(edit), self.screen.start.plus(edit, start), -np.inf)
        return [each for each in found.values() if self.priors.log_prior(each.hypothesis) > -np.inf]

    def varied(self, trust: float) -> list[Candidate]:
        """Along a doubtful course: the best of each kind in each place, so that no one idea fills the list."""
        model, found = self.priors.network.model, dict[object, Candidate]()
        for each in self._by(trust):
            edit = each.edit
            shape = (frozenset(edit.effect.items()), edit.form.is_mass_action) if isinstance(edit, NewReaction) else ()
            found.setdefault((edit.kind, frozenset(edit.touches(model)), shape), each)
            if len(found) == LENGTH:
                break
        return list(found.values())


def in_turns(lists: list[list[Candidate]]) -> list[Candidate]:
    return [each for row in zip_longest(*lists) for each in row if each]
