"""Many gaps at once, by stepwise regression: edits take over from the hidden inputs that hold the course.

A model with several gaps is too far off for one more edit to show in its simulated misfit. Here the hidden inputs
stand for all that is not named yet, and an edit is judged by the evidence with them integrated out. Nothing is
simulated.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from ..hidden.reconstruction import Reconstruction, carried_over
from ..hypotheses.absent import UserMechanism
from ..hypotheses.hypothesis import Fault, Hypothesis
from ..hypotheses.inputs import FreeInput
from ..hypotheses.laws import OwnConstant
from ..hypotheses.wiring import HeldSpecies
from .moves import ROUND, Moves
from .screen import View
from .shortlist import Candidate, Ranking, in_turns
from .start import Start

SHRUNK = 0.3  # of the hidden inputs' scales, for a screen: at their own they would leave an edit little to gain
TRUSTS = (1.0, 0.2)
SCAFFOLDING = 1.0  # what each degree of freedom of the hidden inputs costs, as edits must replace them in the end
TRIED = 12  # of a screen's edits get a reconstruction
ROUNDS = 2
WORTHWHILE, ASTRAY = 2.0, 30.0  # in log probability: the least gain of a step, and the most loss on a new course


class Stage(NamedTuple):
    hypothesis: Hypothesis
    found: Reconstruction
    start: Start
    score: float  # the log of prior times evidence


def held_view(found: Reconstruction) -> View:
    return View(found.course, 0.0, found.weights, whiteners=found.whiteners(SHRUNK))


class Stepwise:
    def __init__(self, moves: Moves, budget: float) -> None:
        self._moves, self._archive, self._budget = moves, moves.archive, budget

    def stage(self, hypothesis: Hypothesis, start: Start, like: Reconstruction, moving: bool = False) -> Stage:
        archive, revision = self._archive, self._archive.revision(hypothesis)
        archive.spend(ROUNDS * ROUND)
        variant = archive.variant(hypothesis, revision)
        found = carried_over(like, variant, start.position(hypothesis.edits, revision, variant), ROUNDS, moving)
        start = Start.of(hypothesis.edits, revision, variant.named(found.position))
        return Stage(
            hypothesis, found, start, found.log_evidence - SCAFFOLDING * found.freedom + archive.log_prior(hypothesis)
        )

    def path(self, now: Stage) -> Iterator[Stage]:
        """Ever better stages: add while that helps, and then put another edit, or none, in the place of each."""
        seen, turn = {now.hypothesis}, 0
        while self._archive.effort < self._budget:
            now, faults = self._settled(now), now.hypothesis.faults
            others = (
                self._replaced(now, faults[(turn := turn + 1) % len(faults)])
                for _ in faults
                if self._archive.effort < self._budget
            )
            trials = chain(map(self._grown, [now]), others)
            if not (
                better := next(
                    (e for e in trials if e.score > now.score + WORTHWHILE and e.hypothesis not in seen), None
                )
            ):
                return
            seen.add(better.hypothesis)
            yield (now := better)

    def _settled(self, now: Stage) -> Stage:
        """On the course that suits it. Otherwise any edit would be credited with what further rounds gain."""
        for moving in (True, True, False):
            after = self.stage(now.hypothesis, now.start, now.found, moving)
            after = self.stage(now.hypothesis, after.start, after.found) if moving else after
            now = after if after.score > now.score - ASTRAY else now
        return now

    def _replaced(self, now: Stage, fault: Fault) -> Stage:
        rest = self.stage(now.hypothesis.without(fault), now.start, now.found)
        rest = self.stage(rest.hypothesis, rest.start, rest.found)
        return rest if rest.score > now.score + WORTHWHILE else self._grown(rest, now.hypothesis)

    def _grown(self, base: Stage, known: Hypothesis | None = None) -> Stage:
        """With the best edit, and with those others that help elsewhere in the model."""
        ranking = Ranking(self._moves.survey(base.hypothesis, base.start, held_view(base.found)))
        offered = {
            each.edit: each
            for each in in_turns([*map(ranking.varied, TRUSTS), ranking.mending()])
            if _fills_a_gap(each)
        }
        new = (each for each in offered.values() if base.hypothesis.plus(each.edit) not in (known, base.hypothesis))
        tried = [
            (self.stage(base.hypothesis.plus(each.edit), each.start, base.found), each.edit)
            for each in islice(new, TRIED // (1 + bool(known)))
        ]
        best, touched, model = base, set[str](), self._archive.objective.problem.model
        for alone, edit in sorted(tried, key=lambda each: -each[0].score):
            if alone.score > base.score + WORTHWHILE and touched.isdisjoint(edit.touches(model)):
                start = best.start.plus(edit, alone.start.edits.get(edit, {}))
                both = self.stage(best.hypothesis.plus(edit), start, best.found) if touched else alone
                best = both if both.score > best.score + WORTHWHILE else best
                touched.update(edit.touches(model))
        return best


def _fills_a_gap(candidate: Candidate) -> bool:
    """An input is what is to be replaced, and a state that starts to move has no course yet."""
    edit = candidate.edit
    is_gap = edit.verdict == "missing" or isinstance(edit, OwnConstant)
    return is_gap and not edit.new_species and not isinstance(edit, FreeInput | HeldSpecies | UserMechanism)
