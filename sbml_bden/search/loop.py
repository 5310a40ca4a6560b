"""The search: one loop of moves over the archive, until none may change the answer."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import zip_longest

import numpy as np

from ..calibration.starts import drawn
from ..fitting.adequacy import judge
from ..fitting.local import begin, descend
from ..fitting.objective import Objective
from ..fitting.parameters import Variant
from ..hidden.reconstruction import reconstruct, through_data
from ..hypotheses.beliefs import EXACT
from ..hypotheses.constants import free_values
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.prior import Priors
from ..hypotheses.sizes import Sizes
from .archive import MARGIN, Archive, Entrant, Fitted
from .directions import Located
from .moves import ROUND, Moves
from .screen import View, view_of
from .shortlist import Candidate, Ranking
from .start import Start

EFFORT, WORK = 9000, 1.5e9  # the most linearisations, and the most arithmetic in them
FEWEST = 1200
RESERVE = 0.25  # of the effort is kept for following up what other starts find
FAR = 50.0  # the chi-square a point from which the model's own course is a doubtful start
TRUSTS = (1.0, 0.1)  # the powers of a screen's evidence by which a doubtful course ranks the edits
BATCH, SECOND_CHANCES, FRESH_STARTS = (
    24,
    4,
    4,
)  # fits from afar at a time: of new edits, of fallen ones, of one hypothesis
HELD_ROUNDS = 7
CHEAPEST_EDIT = 5.0  # in log probability
IMPROVED = 2.0  # the rise in score from which a hypothesis is looked at again
CLEAN = 0.02  # the doubt in a fit below which no more is looked for

Move = Callable[[Fitted], None]


class Search:
    def __init__(self, objective: Objective, priors: Priors, seed: int | None, report: Callable[[str], None]) -> None:
        system, self._report = objective.system, report
        as_given = self._as_given = Variant(objective, system.fluxes, free_values(objective, EXACT, set(), None))
        as_given.dynamics.on(system.nominal.runner)
        fit = begin(as_given, [as_given.position({})])
        fit = fit and descend(fit, 20)
        at, own = (fit.position, fit.trajectory) if fit else (as_given.position({}), system.trajectory)
        is_far = not fit or np.mean(fit.misfit**2) > FAR
        first, self._other_course = [own, through_data(as_given, own)][:: -1 if is_far else 1]
        found, self._given = reconstruct(as_given, at, first), as_given.named(at)
        self.first_view = View(found.course, 0.0, found.weights)
        self.archive = Archive(objective, priors, Sizes(found.course), self._given)
        self.moves = Moves(self.archive, self._given, seed)
        work = system.trajectory.states.size * (len(system.trajectory.states) + min(len(objective.constants), 150))
        self._budget = int(np.clip(WORK / work, FEWEST, EFFORT))
        self._done: dict[tuple[Move, Hypothesis], float] = {}
        self._lists: list[list[Candidate]] = []  # of edits for loose constants, one for each screen and trust
        self._tried: set[frozenset] = set()
        self._is_clean = cache(self._is_clean)  # type: ignore[method-assign]
        self.is_finished = True

    def run(self) -> None:
        archive, objective = self.archive, self.archive.objective
        self._report("fitting the constants")
        rescued = dict(zip(objective.constants, objective.system.values[:, 0], strict=True))
        starts = [Start(self._given), Start(rescued)][: 2 - objective.is_integrable]
        archive.enter((Entrant(Hypothesis(precision=each), starts) for each in archive.precisions), from_afar=True)
        self._report("screening candidates")
        self.located = self._look_as_given(self.first_view, TRUSTS)
        self._follow(wary=True)
        idle = turn = 0
        while idle < self._patience(turn) and archive.effort < (1 - RESERVE) * self._budget:
            self._report("trying other starts")
            before = archive.best
            self._widen(turn)
            self._follow()
            is_same = (
                archive.best.hypothesis.edits == before.hypothesis.edits or archive.best.score < before.score + IMPROVED
            )
            idle, turn = (idle + 1) * is_same, turn + 1
        self._follow()
        leaders = archive.ranked[:3]
        self.is_finished &= all(
            each.fit.converged or each.ceiling < max(archive.best.score, each.score + 1) for each in leaders
        )

    def _is_clean(self, fitted: Fitted) -> bool:
        """Whether it accounts for all the data, by one named fault or none."""
        hypothesis, fit, objective = fitted.hypothesis, fitted.fit, self.archive.objective
        is_simple = len(hypothesis.faults) < 2 and not hypothesis.is_free and not fit.noise.outliers.any()
        is_widened = objective.noise.is_stated and fit.noise.factor > 1.25
        return (
            is_simple
            and not is_widened
            and judge(objective, fit.trajectory.prediction, fit.noise.outliers).doubt < CLEAN
        )

    def _may_lead(self, fitted: Fitted, cost: float) -> bool:
        """Whether it could matter at this further cost, if it came to fit as well as anything can."""
        best, posterior = self.archive.best, fitted.fit.posterior
        if fitted is best or not self._is_clean(best):
            return True
        occam = posterior.occam + posterior.determined * (np.log(best.fit.noise.factor) - 0.5)
        perfect = best.log_likelihood + max(posterior.determined - best.fit.posterior.determined, 0.0) / 2
        return fitted.log_prior + occam + perfect - cost > best.score - MARGIN / 2

    @property
    def _loose_null(self) -> Fitted | None:
        """The best fit of the given structure with loose kinetic constants."""
        nulls = (
            each for each in self.archive.ranked if not each.hypothesis.edits and each.hypothesis.precision.is_loose
        )
        return next((each for each in nulls if each.hypothesis.precision.kinetic), None)

    def _patience(self, turn: int) -> int:
        """How many rounds of other starts must find nothing better."""
        best, null = self.archive.best, self._loose_null
        if not self._is_clean(best):
            return 3
        if null and (best.hypothesis.precision.is_loose or self._may_lead(null, CHEAPEST_EDIT)):
            return 2
        return int(bool(null and best.hypothesis.edits and self._may_lead(null, 0.0)))

    def _follow(self, wary: bool = False) -> None:
        """Make every move that is due. If `wary`, stop at a leader that other starts are likely to overturn."""
        archive = self.archive
        while due := next((each for each in self._moves() if self._is_due(*each)), None):
            move, fitted = due
            if wary and fitted.hypothesis.precision.is_loose:
                return
            if archive.effort > self._budget:
                self.is_finished &= fitted is not archive.best
                return
            self._report(f"refitting candidates ({len(archive.fits)} so far)")
            self._done[move, fitted.hypothesis] = fitted.score
            move(fitted)

    def _is_due(self, move: Move, fitted: Fitted) -> bool:
        return fitted.score > self._done.get((move, fitted.hypothesis), -np.inf) + IMPROVED

    def _moves(self) -> Iterator[tuple[Move, Fitted]]:
        """From the best, and from the best with another number of faults or another shape."""
        moves, (best, *others) = self.moves, self.archive.ranked
        faults = len(best.hypothesis.faults)
        if faults:
            yield moves.simplify, best
        yield moves.add, best
        if faults:
            yield moves.replace, best
        beam = {(len(each.hypothesis.faults), each.hypothesis.is_free): each for each in reversed(others)}
        for (count, is_free), each in sorted(beam.items(), key=lambda entry: -entry[1].score):
            gain = each.log_likelihood - best.log_likelihood
            if (
                count
                and gain > max(each.fit.posterior.determined - best.fit.posterior.determined, 0.0) * 1.5 + IMPROVED
            ):
                yield moves.replace, each  # it may have found the true course, which no simpler edit has followed yet
            if count and count < faults + (best.hypothesis.is_free and not is_free):
                yield moves.add, each  # the best first edit need not be one of the best two
        yield moves.reweigh, best

    def _look_as_given(self, view: View, trusts: tuple[float, ...]) -> Located:
        """Along a reconstruction with the constants as given."""
        moves, survey = self.moves, self.moves.survey(Hypothesis(), Start(self._given), view)
        ranking = Ranking(survey)
        lists = [ranking.varied(trust) for trust in trusts]
        moves.shoot(_in_turns(lists), in_doubt=True)
        self._lists += lists
        if not self.archive.best.hypothesis.precision.is_loose and not self._is_clean(self.archive.best):
            fallen = [each for each in lists[0][:SECOND_CHANCES] if moves.is_open(each.hypothesis)]
            moves.lead_in([each for each in fallen if not each.hypothesis.is_free], view)
        return survey.located

    def _widen(self, turn: int) -> None:
        """One round of other starts. The given structure has its own first, and as many as the leader."""
        archive, moves = self.archive, self.moves
        if (null := self._loose_null) and self._may_lead(null, 0.0):
            moves.restart(null.hypothesis, FRESH_STARTS)
        best = archive.best
        if best.hypothesis.precision.is_loose and best.hypothesis.edits:
            for hypothesis in dict.fromkeys((best.hypothesis, *map(best.hypothesis.without, best.hypothesis.faults))):
                moves.restart(hypothesis, FRESH_STARTS // 2)
        if not turn and not archive.best.hypothesis.precision.is_loose and not self._is_clean(archive.best):
            found = reconstruct(self._as_given, self._as_given.position(self._given), self._other_course)
            self._look_as_given(View(found.course, 0.0, found.weights), (1.0, TRUSTS[-1] ** 2))
        if (null := self._loose_null) and self._may_lead(null, CHEAPEST_EDIT):
            self._look_loosely(null, turn)

    def _look_loosely(self, null: Fitted, turn: int) -> None:
        """Along a reconstruction with the constants free: from the given ones, from the best, or from a draw."""
        moves, variant, hypothesis = self.moves, null.fit.variant, null.hypothesis
        start = variant.position(self._given) if turn % 2 == 0 else variant.position(self.archive.best.fit.values)
        start = drawn(variant, start, 0.7 * (turn > 1), moves.random)
        simulated = variant.simulate(start)
        found = reconstruct(
            variant, start, through_data(variant, simulated[0] if simulated else null.fit.trajectory), HELD_ROUNDS
        )
        self.archive.effort += 2 * HELD_ROUNDS * ROUND
        values = Start(variant.named(found.position))
        view = View(found.course, 0.0, found.weights)
        for own, each in ((values, view), (null.start, view_of(null.fit)))[: 1 + (not turn)]:
            ranking = Ranking(moves.survey(hypothesis, own, each))
            self._lists[:0] = [ranking.varied(trust) for trust in TRUSTS]
        batch: dict[frozenset, Candidate] = {}
        for candidate in _in_turns(self._lists):
            loose = candidate._replace(hypothesis=candidate.hypothesis.at(hypothesis.precision))
            if len(batch) < BATCH and loose.hypothesis.edits and loose.hypothesis.edits not in self._tried:
                batch.setdefault(loose.hypothesis.edits, loose)
        self._tried.update(batch)
        moves.lead_in([each for each in batch.values() if not each.hypothesis.is_free], view)
        moves.shoot([each for each in batch.values() if each.hypothesis.is_free][:1])
        moves.shoot([each for each in self._lists[0][: BATCH // 3] if not each.hypothesis.is_free], in_doubt=True)


def _in_turns(lists: list[list[Candidate]]) -> list[Candidate]:
    return [each for row in zip_longest(*lists) for each in row if each]
