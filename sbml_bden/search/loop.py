"""The search: one loop that adds, drops, replaces and refits edits, until no move may change the answer."""

from collections.abc import Callable, Iterator

import numpy as np

from ..calibration.starts import fresh_fit
from ..fitting.adequacy import judge
from ..fitting.local import begin, descend
from ..fitting.objective import Objective
from ..fitting.parameters import Variant
from ..hidden.reconstruction import continuation, reconstruct, through_data
from ..hypotheses.beliefs import EXACT, GUESSED, PRECISIONS, ROUGH
from ..hypotheses.constants import free_values
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.prior import Priors
from ..hypotheses.sizes import Sizes
from .archive import MARGIN, Archive, Entrant, Fitted, Start, position
from .screen import Screen, View, view_of
from .shortlist import Candidate, Ranking
from .survey import Survey

EFFORT, WORK = 6000, 6e9  # the most linearisations, and the most arithmetic in them
SCREEN, CONTINUATION = 25, 30  # what each costs, in linearisations
FAR = 50.0  # the chi-square a point from which the model's own course is a doubtful start
TRUSTS = (1.0, 0.1, 0.02)  # the powers of a screen's evidence by which a doubtful course ranks the edits
FRESH_STARTS = 4  # of one hypothesis in one round
SECOND_CHANCES = 4
HELD_ROUNDS = 7
CHEAPEST_EDIT = 3.0  # in log evidence
IMPROVED = 2.0  # the rise in score from which a hypothesis is looked at again

Move = Callable[[Fitted], None]


class Search:
    def __init__(self, objective: Objective, priors: Priors, seed: int | None, report: Callable[[str], None]) -> None:
        self._report, self._random = report, np.random.default_rng(seed)
        system = objective.system
        stated = Variant(objective, system.fluxes, free_values(objective, EXACT, set(), None))
        stated.dynamics.on(system.nominal.runner)
        fit = begin(stated, [stated.position({})])
        fit = fit and descend(fit, 20)
        at, own = (fit.position, fit.trajectory) if fit else (stated.position({}), system.trajectory)
        self._given: Start = dict(stated.named(at))
        self._courses = [own, through_data(stated, own)][:: -1 if not fit or np.mean(fit.misfit**2) > FAR else 1]
        first = reconstruct(stated, at, self._courses[0])
        self._first = View(first.course, 0.0, first.weights)
        self.archive = Archive(objective, priors, Sizes(first.course))
        size = system.trajectory.states.size * (len(system.trajectory.states) + min(len(objective.constants), 150))
        self._budget = int(np.clip(WORK / size, 500, EFFORT))
        self._done: dict[tuple[str, Hypothesis], float] = {}
        self._starts: dict[Hypothesis, int] = {}
        self._fits: dict[Fitted, bool] = {}
        self.is_finished = True

    def run(self) -> None:
        archive = self.archive
        self._report("fitting the constants")
        rescue = dict(zip(archive.objective.constants, archive.objective.system.values[:, 0], strict=True))
        starts = [self._given] if archive.objective.is_integrable else [self._given, rescue]
        archive.enter(Entrant(Hypothesis(precision=each), starts) for each in PRECISIONS)
        self._report("screening candidates")
        self.located = self._look_widely(Hypothesis(), self._given, self._first, TRUSTS[:2]).located
        self._explore()
        idle, turn = 0, 0
        while idle < self._patience() and archive.effort < 0.7 * self._budget:
            self._report("trying other starts")
            before, turn = archive.best.score, turn + 1
            self._widen(turn)
            self._explore()
            idle = 0 if archive.best.score > before + IMPROVED else idle + 1
        self.is_finished = self.is_finished and all(
            each.ceiling < max(archive.best.score, each.score + 1) for each in archive.ranked[:3]
        )

    def _is_plain(self, fitted: Fitted) -> bool:
        """Whether one named fault, or none, accounts for all the data."""
        if fitted not in self._fits:
            hypothesis, fit = fitted.hypothesis, fitted.fit
            is_simple = len(hypothesis.faults) < 2 and not hypothesis.is_free and not fit.noise.outliers.any()
            is_widened = self.archive.objective.noise.is_stated and fit.noise.factor > 1.25
            self._fits[fitted] = (
                is_simple
                and not is_widened
                and judge(self.archive.objective, fit.trajectory.prediction, fit.noise.outliers).doubt < 0.02
            )
        return self._fits[fitted]

    def _patience(self) -> int:
        """The rounds of other starts that must find nothing better."""
        best = self.archive.best
        if not self._is_plain(best):
            return 3
        if best.hypothesis.precision not in (EXACT, ROUGH):
            return 2 if best.hypothesis.edits else 1
        guessed = self.archive.fits.get(Hypothesis(precision=GUESSED))
        return int(bool(best.hypothesis.edits) and guessed is not None and self._may_lead(guessed, 0.0))

    def _may_lead(self, fitted: Fitted, cost: float) -> bool:
        """Whether it could matter at this further cost, if it came to fit as well as anything can."""
        best, posterior = self.archive.best, fitted.fit.posterior
        if fitted is best or not self._is_plain(best):
            return True
        ceiling = fitted.log_prior + posterior.occam - posterior.determined / 2 + best.fit.noise.score
        return ceiling - cost > best.score - MARGIN / 2

    def _explore(self) -> None:
        while pending := next(
            (
                (m, f)
                for m, f in self._moves()
                if f.score > self._done.get((m.__name__, f.hypothesis), -np.inf) + IMPROVED
            ),
            None,
        ):
            move, fitted = pending
            if self.archive.effort > self._budget:
                self.is_finished = self.is_finished and fitted is not self.archive.best
                return
            self._report(f"refitting candidates ({len(self.archive.fits)} so far)")
            self._done[move.__name__, fitted.hypothesis] = fitted.score
            move(fitted)

    def _moves(self) -> Iterator[tuple[Move, Fitted]]:
        """The beam holds the best of each sort: by its number of faults, and whether they and its constants are free."""
        ranked, beam = self.archive.ranked, dict[tuple, Fitted]()
        for each in ranked:
            hypothesis = each.hypothesis
            beam.setdefault((len(hypothesis.faults), hypothesis.is_free, hypothesis.precision in (EXACT, ROUGH)), each)
        best = ranked[0]
        for each in beam.values():
            faults, is_guessed = len(each.hypothesis.faults), each.hypothesis.precision not in (EXACT, ROUGH)
            is_close = each.score > best.score - MARGIN
            if not faults and is_guessed and self._may_lead(each, CHEAPEST_EDIT):
                yield self._reconstruct, each
            if faults and (is_close or each.fit.noise.score > best.fit.noise.score):
                yield self._simplify, each
                yield self._replace, each
            if each is best or (
                faults < len(best.hypothesis.faults) + (not self._is_plain(best))
                and self._may_lead(each, 2 * CHEAPEST_EDIT)
                and (is_guessed or best.hypothesis.precision in (EXACT, ROUGH) or is_close)
            ):
                yield self._add, each
        yield self._reweigh, best

    def _survey(self, base: Hypothesis, start: Start, view: View, ids: dict | None = None) -> Survey:
        self.archive.effort += SCREEN
        return Survey(Screen(self.archive, base, start, view, ids))

    def _is_open(self, hypothesis: Hypothesis) -> bool:
        """Whether it has not been fitted, or so poorly that another start may do better."""
        known = self.archive.fits.get(hypothesis)
        return known is None or known.score < self.archive.best.score - MARGIN

    def _try(self, candidates: list[Candidate], view: View, in_doubt: bool) -> None:
        """Shooting fails where a rough start drifts far off, as an oscillator's phase does. So the likeliest of those
        that fall short are led in along the view's course."""
        archive = self.archive
        candidates = list({each.hypothesis: each for each in candidates if self._is_open(each.hypothesis)}.values())
        archive.enter(each.entrant(in_doubt) for each in candidates)
        if self._is_plain(archive.best):
            return
        fallen = [
            each
            for each in candidates[:SECOND_CHANCES]
            if self._is_open(each.hypothesis) and not each.hypothesis.is_free
        ]
        runners = []
        for each, variant in zip(fallen, archive.runnable([each.hypothesis for each in fallen]), strict=True):
            start = position(archive.revision(each.hypothesis), variant, each.start)
            runners += archive.fitted(
                each.hypothesis, begin(variant, continuation(variant, start, view.course, HELD_ROUNDS))
            )
        archive.effort += len(fallen) * CONTINUATION // 2
        archive.race(runners)

    def _look_widely(self, base: Hypothesis, start: Start, view: View, trusts: tuple[float, ...]) -> Survey:
        ranking = Ranking(survey := self._survey(base, start, view))
        self._try([each for trust in trusts for each in ranking.varied(trust)], view, in_doubt=True)
        return survey

    def _reconstruct(self, null: Fitted, start: np.ndarray | None = None) -> None:
        """Look along the course that hidden inputs give, with the constants free."""
        variant = null.fit.variant
        start = 0 * null.fit.position if start is None else start
        simulated = variant.simulate(start)
        found = reconstruct(
            variant, start, through_data(variant, simulated[0] if simulated else null.fit.trajectory), HELD_ROUNDS
        )
        self.archive.effort += CONTINUATION
        values: Start = dict(variant.named(found.position))
        self.archive.enter([Entrant(null.hypothesis, [values])])
        self._look_widely(null.hypothesis, values, View(found.course, 0.0, found.weights), TRUSTS[:2])

    def _add(self, fitted: Fitted) -> None:
        view = view_of(fitted.fit)
        survey = self._survey(fitted.hypothesis, fitted.start, view)
        bar = survey.screen.baseline + min(self.archive.best.score - fitted.score, MARGIN) - MARGIN
        self._try(Ranking(survey).above(bar), view, in_doubt=False)

    def _replace(self, fitted: Fitted) -> None:
        """Another edit in the place of each fault, or of all, along this fit's course."""
        hypothesis, view, archive = fitted.hypothesis, view_of(fitted.fit), self.archive
        bar = Screen(archive, hypothesis, fitted.start, view).baseline - MARGIN - CHEAPEST_EDIT
        gone = [*hypothesis.faults, *([tuple(hypothesis.edits)] if len(hypothesis.faults) > 1 else [])]
        candidates = []
        for edits in gone:
            base, typos = hypothesis.without(edits), {getattr(edit, "name", None) for edit in edits}
            start = {key: value for key, value in fitted.start.items() if key not in typos}
            is_missing = any(edit.verdict == "missing" and edit.kind != "hidden_input" for edit in edits)
            for each in (view, view._replace(responds=True))[: 1 + is_missing]:
                ranking = Ranking(self._survey(base, start, each, fitted.revision.ids))
                candidates += ranking.varied(1.0) if hypothesis.is_free and not base.edits else []
                candidates += ranking.above(bar)
        self._try(candidates, view, in_doubt=False)

    def _simplify(self, fitted: Fitted) -> None:
        """Drop each edit, and try each other precision of the constants."""
        hypothesis = fitted.hypothesis
        others = [hypothesis.without([edit]) for edit in hypothesis.ordered] + [
            hypothesis.at(each) for each in PRECISIONS
        ]
        self._refit_from(fitted, [each for each in others if each != hypothesis])

    def _refit_from(self, fitted: Fitted, hypotheses: list[Hypothesis]) -> None:
        own = {key: value for key, value in fitted.start.items() if not isinstance(key, str)}
        self.archive.enter(
            Entrant(each, [fitted.start, {**self._given, **own}]) for each in hypotheses if self._is_open(each)
        )

    def _reweigh(self, best: Fitted) -> None:
        """Give every hypothesis that matters the precision of the best, and the other of exact and rough."""
        entrants = []
        for each in self.archive.fits.values():
            if each.score > best.score - MARGIN:
                near = (EXACT, ROUGH) if each.hypothesis.precision in (EXACT, ROUGH) else ()
                others = dict.fromkeys(
                    each.hypothesis.at(precision) for precision in (best.hypothesis.precision, *near)
                )
                entrants += [Entrant(other, [each.start]) for other in others if other not in self.archive.fits]
        self.archive.enter(entrants)

    def _widen(self, turn: int) -> None:
        """Fresh starts for the right structure first, then for the leader and itself without each fault, then a new look."""
        archive, best = self.archive, self.archive.best
        nulls = [
            each
            for each in archive.ranked
            if not each.hypothesis.edits and each.hypothesis.precision not in (EXACT, ROUGH)
        ]
        rivals = [each.hypothesis for each in nulls[:1] if self._may_lead(each, 0.0)]
        if best.hypothesis.precision not in (EXACT, ROUGH):
            rivals += [best.hypothesis.without(fault) for fault in best.hypothesis.faults]
            rivals += [
                each.hypothesis for each in archive.ranked if each.hypothesis.edits and not each.hypothesis.is_free
            ][:1]
        for hypothesis in dict.fromkeys(rivals):
            self._restart(hypothesis)
        if turn == 1 and not self._is_plain(archive.best):
            variant = archive.runnable([Hypothesis()])[0]
            found = reconstruct(
                variant, position(archive.revision(Hypothesis()), variant, self._given), self._courses[1]
            )
            self._look_widely(Hypothesis(), self._given, View(found.course, 0.0, found.weights), TRUSTS[::2])
        if (
            nulls
            and self._may_lead(nulls[0], CHEAPEST_EDIT)
            and (archive.best.hypothesis.edits or not self._is_plain(archive.best))
        ):
            null = archive.fits[nulls[0].hypothesis]
            from ..calibration.starts import drawn

            self._reconstruct(
                null,
                null.fit.position
                if turn == 1
                else drawn(null.fit.variant, null.fit.position * (turn % 2), 0.7, self._random),
            )

    def _restart(self, hypothesis: Hypothesis) -> None:
        archive = self.archive
        if known := archive.fits.get(hypothesis):
            for _ in range(FRESH_STARTS):
                number = self._starts[hypothesis] = self._starts.get(hypothesis, -1) + 1
                fit = fresh_fit(known.fit.variant, archive.fits[hypothesis].fit.position, number, self._random)
                archive.effort += CONTINUATION * (number % 2 == 0) + (fit.steps if fit else 1)
                archive.race(archive.fitted(hypothesis, fit))
