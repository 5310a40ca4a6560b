"""The search: one loop of moves over the archive, until none may change the answer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

import numpy as np

from ..errors import InputError
from ..fitting.objective import Objective
from ..fitting.regridding import regridded
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.prior import Priors
from ..hypotheses.reactions import NewReaction
from ..hypotheses.sizes import Sizes
from ..progress import Progress
from .archive import MARGIN, Archive, Entrant, Fitted, Stopped
from .looks import TRUSTS, AsGiven, Looks
from .moves import Moves
from .outlook import Outlook
from .start import Start

EFFORT, RUNS, WORK = 9000, 45_000, 1.5e9  # the most linearisations, and the most conditions and arithmetic in them
FIRST_PASS, LEAST_EFFORT = 500, 1200
STEPWISE = 0.4  # of the effort may go to stepwise regression
RESERVE = 0.25  # of the effort is kept for following up what other starts find
FRESH_STARTS = 4  # of the given structure in one round; the leader and it without each fault get half as many
APPEALS = 12
IMPROVED = 2.0  # the rise in score from which a hypothesis is looked at again
OVERFIT = 1.5  # the log likelihood that one more parameter may gain from noise alone
CARRIED_OVER = 8  # hypotheses, to a search on a finer grid

Move = Callable[[Fitted], None]


@contextmanager
def _until_stopped() -> Iterator[None]:
    with suppress(Stopped):
        yield


def finished(first: "Search") -> "Search":
    """The time grid suits the given model. If it cannot follow the leader, search again on a finer one."""
    first.run()
    archive = first.archive
    if first.is_solved or first.progress.is_stopped or (finer := regridded(archive.best.fit)) is None:
        return first
    second = Search(finer, archive.priors, first.seed, first.progress, archive.sizes)
    second.begin([Entrant(each.hypothesis, [each.start]) for each in archive.ranked[:CARRIED_OVER]])
    second.is_read_off = first.is_read_off
    second.look()
    second.run()
    if first.progress.is_stopped and second.archive.best.hypothesis.edits != archive.best.hypothesis.edits:
        return first
    return second


class Search:
    def __init__(
        self,
        objective: Objective,
        priors: Priors,
        seed: int | None,
        progress: Progress,
        sizes: Sizes | None = None,
    ) -> None:
        self.as_given, self.seed, self.progress = AsGiven(objective), seed, progress
        sizes = sizes or Sizes(self.as_given.found.course)
        self.archive = Archive(objective, priors, sizes, self.as_given.values, progress)
        self.moves, self.outlook = Moves(self.archive, self.as_given.values, seed), Outlook(self.archive)
        self.looks = Looks(self.moves, self.outlook)
        states = objective.system.trajectory.states
        work = states.size * (len(states) + len(self.archive.influential))
        self._budget = min(max(min(WORK / work, RUNS / len(objective.problem.conditions)), LEAST_EFFORT), EFFORT)
        self._made: dict[tuple[Move, Hypothesis], float] = {}  # with the score that each move was made at
        self.is_finished, self.is_read_off = True, False

    @property
    def is_settled(self) -> bool:
        """Whether the leader accounts for the data by one named fault or none, with constants near the given ones."""
        return self.outlook.is_clean and not self.archive.best.hypothesis.precision.is_loose

    @property
    def is_solved(self) -> bool:
        """Whether precise data have shown the missing terms, so that other starts have nothing to add."""
        return self.is_read_off and self.outlook.fits_well

    @property
    def is_written_out(self) -> bool:
        """Whether they have shown more reactions than the model had. No single edit, other start or slip of the table
        can compete with that."""
        model, leader = self.archive.objective.problem.model, self.archive.best.hypothesis
        return self.is_read_off and len(leader.faults) > len(model.reactions) + len(model.rate_rules)

    def report(self, stage: str) -> None:
        def leader() -> str:
            best = self.archive.best
            words = "; and ".join(map(best.describe, best.hypothesis.faults))
            return words or f"the given structure, with {best.hypothesis.precision.name} constants"

        self.progress(stage, leader if self.archive.fits else None)

    def begin(self, known: Sequence[Entrant] = ()) -> None:
        """Fit the given structure at each precision, and the hypotheses that are `known` from another search."""
        archive, objective = self.archive, self.archive.objective
        self.report("fitting the constants")
        rescued = Start(dict(zip(objective.constants, objective.system.values[:, 0], strict=True)))
        starts = [Start(self.as_given.values), rescued][: 2 - objective.is_integrable]
        archive.enter((Entrant(Hypothesis(precision=each), starts) for each in archive.precisions), from_afar=True)
        if not archive.fits:
            raise InputError("The model's response to its constants is not finite. Check its rate laws for 0/0.")
        self.take_over(known)

    @_until_stopped()
    def take_over(self, known: Sequence[Entrant]) -> None:
        archive = self.archive
        archive.enter((each for each in known if each.hypothesis.precision in archive.precisions), from_afar=True)

    @_until_stopped()
    def look(self) -> None:
        """A first pass, which is enough for one fault among good constants."""
        self.report("screening candidates")
        self.is_read_off = self.is_read_off or self.looks.regression()
        if not self.is_written_out:
            self.looks.as_given(self.as_given.found)
            self._follow(min(FIRST_PASS, self._budget), loose=False)

    @_until_stopped()
    def run(self) -> None:
        archive = self.archive
        if self.is_written_out:
            self._polish()
            return
        self._follow(self._budget / 6, loose=False)
        idle = turn = 0
        while not self.is_solved and idle < self.outlook.patience and archive.effort < (1 - RESERVE) * self._budget:
            self.report("trying other starts")
            before = archive.best
            self._widen(turn)
            if not turn:
                self._fill_gaps()
            self._follow(self._budget)
            is_new = (
                archive.best.hypothesis.edits != before.hypothesis.edits
                and archive.best.score > before.score + IMPROVED
            )
            idle, turn = 0 if is_new else idle + 1, turn + 1
        self._appeal()
        self.is_finished = self._follow(self._budget)
        self.is_finished &= all(each.ceiling < max(archive.best.score, each.score + 1) for each in archive.ranked[:3])

    def _polish(self) -> None:
        """Drop what the fit shows to be idle."""
        while self.archive.effort < FIRST_PASS:
            self.report("dropping reactions")
            self.moves.drop(before := self.archive.best)
            if self.archive.best is before:
                return

    def _follow(self, budget: float, loose: bool = True) -> bool:
        """Make every move that is due; False if one of the leader's own is left. Those from `loose` constants can wait
        until other starts have had a turn."""
        archive = self.archive

        def is_due(move: Move, fitted: Fitted) -> bool:
            is_improved = fitted.score > self._made.get((move, fitted.hypothesis), -np.inf) + IMPROVED
            return is_improved and (loose or not fitted.hypothesis.precision.is_loose)

        while due := next((each for each in self._moves() if is_due(*each)), None):
            move, fitted = due
            if archive.effort > budget:
                return fitted is not archive.best
            self.report(f"refitting candidates ({len(archive.fits)} so far)")
            self._made[move, fitted.hypothesis] = fitted.score
            move(fitted)
        return True

    def _moves(self) -> Iterator[tuple[Move, Fitted]]:
        """From the leader, and from a beam of the best hypothesis of each sort."""
        moves, (best, *others) = self.moves, self.archive.ranked
        leader = best.hypothesis
        yield from (
            (move, best) for move in ((moves.simplify, moves.add, moves.replace) if leader.edits else [moves.add])
        )
        adding = (each for each in (best, *others) if any(isinstance(e, NewReaction) for e in each.hypothesis.edits))
        yield from ((moves.partner, each) for each in islice(adding, 1) if each.score > best.score - MARGIN)
        if leader.precision.is_loose:
            yield moves.tighten, best
        elif leader.edits:  # if loose constants do as well, the edit may only stand for a wrong value
            nulls = (
                each for each in others if not each.hypothesis.edits and each.hypothesis.precision.are_constants_loose
            )
            yield from (
                (moves.mistype, each) for each in islice(nulls, 1) if each.log_likelihood > best.log_likelihood - MARGIN
            )
        beam = {_sort(each.hypothesis): each for each in reversed(others) if each.hypothesis.edits}
        for (faults, is_free, is_loose), each in sorted(beam.items(), key=lambda entry: -entry[1].score):
            spare = max(each.fit.posterior.determined - best.fit.posterior.determined, 0.0)
            if each.log_likelihood > best.log_likelihood + OVERFIT * spare + IMPROVED:
                yield moves.replace, each  # it may have found the true course, which no simpler edit has followed yet
            # One more edit may do what the leader needs a second edit, a free shape or loose constants for.
            is_simpler = faults < len(leader.faults) + (leader.is_free > is_free)
            if is_simpler if is_loose == leader.precision.is_loose else faults == 1 and not is_loose:
                yield moves.add, each
        yield moves.reweigh, best

    def _fill_gaps(self) -> None:
        """Once other starts have had a turn. Its steps simulate nothing, so they count half."""
        archive = self.archive
        self._follow(archive.effort + self._budget / 6)
        if not self.outlook.is_clean and archive.priors.max_edits > 1:
            self.report("looking for several gaps")
            before = archive.effort
            self.looks.stepwise(self.as_given.found, before + STEPWISE * self._budget)
            self._budget += (archive.effort - before) / 2

    def _appeal(self) -> None:
        """Before an edit is announced among loose constants, the given structure gets more fresh starts."""
        leader = self.archive.best.hypothesis
        if leader.edits and leader.precision.are_constants_loose and self.archive.effort < self._budget:
            self.moves.restart(Hypothesis(precision=leader.precision), APPEALS)

    def _widen(self, turn: int) -> None:
        """One round of other starts, for the given structure first."""
        archive, moves, outlook = self.archive, self.moves, self.outlook
        if null := outlook.loose_null(with_edit=False):
            moves.restart(null.hypothesis, FRESH_STARTS)
        leader = archive.best.hypothesis
        if leader.precision.is_loose:
            for hypothesis in dict.fromkeys((leader, *map(leader.without, leader.faults))):
                moves.restart(hypothesis, FRESH_STARTS // 2 * (not null or hypothesis != null.hypothesis))
        elif not turn and not outlook.is_clean:
            self.looks.as_given(self.as_given.reconstructed(1), (TRUSTS[0], TRUSTS[1] ** 2))
        if null := outlook.loose_null(with_edit=True):
            self.looks.loosely(null, turn)


def _sort(hypothesis: Hypothesis) -> tuple[int, bool, bool]:
    return len(hypothesis.faults), hypothesis.is_free, hypothesis.precision.is_loose
