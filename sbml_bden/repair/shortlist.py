"""Which of the screened candidates are worth a refit."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .candidates.library import Library
from .candidates.scene import Proposals, Scene
from .hypothesis import ANOTHER_FAULT, Hypothesis
from .refit import Values

LENGTH = 30
# In a wide look, the best of these kinds are refitted however they scored, as the course itself may be off.
QUOTAS = {
    "reaction": 3,
    "interaction": 2,
    "regulation": 2,
    "removal": 10,
    "wrong_term": 5,
    "parameter": 3,
    "outside_input": 1,
    "hidden_input": 3,
    "held_species": 8,
    "user": 50,
}
TEMPERED = 0.1  # a wide look also takes the best by prior plus this much of the evidence
BLIND_TRIES = 45
BLIND_SIZES = (0.03, 0.2, 1.0, 5.0, 30.0)


class Listed(NamedTuple):
    hypothesis: Hypothesis
    start: Values
    expected: float  # its score, as the screen counts


def _ranking(
    families: list[Proposals], library: Library, floor: float, wide: bool
) -> list[tuple[float, bool, int, int]]:
    """Best first: the score with its prior, whether it is owed a refit, its family, and its number there."""
    ranking = []
    for place, family in enumerate(families):
        totals = family.scores + family.log_priors + math.log(library.shares[family.kind])
        has_quota = wide and family.kind in QUOTAS
        if not has_quota and family.kind not in ("held_species", "user"):
            totals[family.scores < floor] = -np.inf
        best = np.argsort(-totals.round(6), kind="stable")[: 3 * LENGTH]
        likely = np.argsort(-(totals - (1 - TEMPERED) * family.scores).round(6), kind="stable")[: 2 * has_quota]
        ranking += [(totals[each], each in likely, place, each) for each in {*best.tolist(), *likely.tolist()}]
    return sorted(
        (entry for entry in ranking if entry[0] > -np.inf), key=lambda entry: (-round(entry[0], 6), entry[2:])
    )


def shortlist(scene: Scene, library: Library, bar: float, wide: bool) -> Iterator[Listed]:
    """The scene's base with one more edit, for the edits that may score above `bar`."""
    base, families = scene.screen.base, library.proposals(scene)
    taken: Counter[str] = Counter()
    keys = set()
    located = [set(edit.profile.direction) for edit in base.edits if edit.profile]
    # The most that the ranking can underrate an edit: one that refines an earlier edit need not choose its reaction.
    slack = math.log(len(base.model.reactions) + ANOTHER_FAULT) if base.edits else 1.0
    for total, is_likely, place, number in _ranking(
        families, library, scene.screen.baseline + (1 if base.edits else -1), wide
    ):
        family = families[place]
        owed = wide and (is_likely or taken[family.kind] < QUOTAS.get(family.kind, 1))
        if not owed and (total + slack < bar or taken.total() >= LENGTH):
            continue
        edit = family.build(number, float(family.amplitudes[number]))
        edit = replace(edit, log_prior=float(total - family.scores[number]) + library.log_odds(edit))
        hypothesis = base.plus(edit)
        expected = family.scores[number] + hypothesis.log_prior - base.log_prior
        is_covered = any(states.issuperset(set(edit.touches) & set(scene.states)) for states in located)
        if (owed or expected >= bar) and hypothesis.key not in keys and library.allows(edit) and not is_covered:
            keys.add(hypothesis.key)
            taken[family.kind] += 1
            yield Listed(hypothesis, edit.start, expected)


def likeliest(scene: Scene, library: Library) -> Iterator[tuple[Hypothesis, list[Values]]]:
    """The best by prior alone, each with starts of many sizes: for when no screen can be trusted."""
    ranking = []
    for family in library.proposals(scene):
        if family.kind in ("reaction", "interaction", "removal", "wrong_term", "parameter"):
            priors = family.log_priors + math.log(library.shares[family.kind])
            best = np.argsort(-priors.round(6), kind="stable")[: 3 * BLIND_TRIES]
            ranking += [(priors[each], family, each) for each in best]
    keys: dict[str, set] = {}
    for log_prior, family, number in sorted(ranking, key=lambda entry: -round(entry[0], 6)):
        taken = keys.setdefault(family.kind, set())
        if len(taken) < BLIND_TRIES // (1 if family.kind == "reaction" else 3) and log_prior > -np.inf:
            edit = replace(family.build(int(number), 1.0), log_prior=float(log_prior))
            if edit.key not in taken and library.allows(edit):
                taken.add(edit.key)
                starts = [{each.name: size * each.centre} for each in edit.unknowns[:1] for size in BLIND_SIZES]
                yield scene.screen.base.plus(edit), [*starts] or [{}]
