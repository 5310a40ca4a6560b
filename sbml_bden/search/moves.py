"""The moves of the search. Each proposes hypotheses from one that has been fitted, and enters them in the archive."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..calibration.starts import fresh_fit
from ..fitting import cores
from ..fitting.local import Fit, begin
from ..fitting.parameters import Values
from ..fitting.variant import Variant
from ..hidden.reconstruction import LETTING_GO, continuation
from ..hypotheses.beliefs import EXACT, ROUGH
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.reactions import RATE_CONSTANTS, NewReaction
from ..hypotheses.revision import Ids
from ..simulation.dynamics import Trajectory
from .archive import MARGIN, Archive, Entrant, Fitted
from .neighbours import farthest_off, with_unseen_partners
from .screen import Screen, View, view_of
from .shortlist import Candidate, Ranking
from .start import Start
from .survey import Survey

SCREEN, ROUND = 40, 3  # what a screen and a round of continuation cost, in linearisations
LITTLE_TRUST = 0.1  # the power of a screen's evidence by which it ranks edits where it is in doubt
FEW_FAULTS = 3
LIKELIEST = 10  # edits that one move fits without a screen to vouch for them
SECOND_CHANCES = 4  # of a screen's best edits are led in, if shooting fails
FIRSTS = 5  # of the exact and of the rough hypotheses get the other precision, however far behind they are
SCREEN_ERROR = 3.0  # in log evidence, along a course that fits
LEADING_IN = np.geomspace(0.5, 0.03, 5)  # the hidden inputs' shares, from a course that is near the data already


class Moves:
    """`given` holds the values that suit the model as given, such as a blot's scale."""

    def __init__(self, archive: Archive, given: Values, seed: int | None) -> None:
        self.archive, self.given, self.random = archive, given, np.random.default_rng(seed)
        self._baselines: dict[Fitted, float] = {}
        self._restarts: dict[Hypothesis, int] = {}

    def survey(self, base: Hypothesis, start: Start, view: View, ids: Ids | None = None) -> Survey:
        self.archive.spend(SCREEN)
        return Survey(Screen(self.archive, base, start, view, ids))

    def is_open(self, hypothesis: Hypothesis) -> bool:
        """Whether it has not been fitted, or so poorly that another start may do better."""
        known = self.archive.fits.get(hypothesis)
        return known is None or known.score < self.archive.best.score - MARGIN

    def shoot(self, candidates: Iterable[Candidate], in_doubt: bool = False) -> None:
        """Fit each from its screened start."""
        unique = {each.hypothesis: each for each in reversed(list(candidates)) if self.is_open(each.hypothesis)}
        self.archive.enter((each.entrant(in_doubt) for each in reversed(unique.values())), from_afar=in_doubt)

    def lead_in(self, candidates: Sequence[Candidate], course: Trajectory) -> None:
        """Fit each from the given constants along this course. Shooting fails where a rough start drifts far off,
        as an oscillator's phase does."""
        archive, hypotheses = self.archive, [each.hypothesis for each in candidates]

        def begun(candidate: Candidate, variant: Variant) -> Fit | None:
            if archive.progress.is_stopped:
                return None
            hypothesis, start = candidate.hypothesis, candidate.start._replace(values=self.given)
            position = start.position(hypothesis.edits, archive.revision(hypothesis), variant)
            return begin(variant, continuation(variant, position, course, LEADING_IN), variant.prior)

        archive.spend(len(candidates) * len(LEADING_IN) * ROUND)
        fits = cores.each(lambda job: begun(*job), zip(candidates, archive.runnable(hypotheses), strict=True))
        archive.race(zip(hypotheses, fits, strict=True), from_afar=True)

    def add(self, fitted: Fitted) -> None:
        """One more edit, along this fit's own course."""
        survey = self.survey(fitted.hypothesis, fitted.start, view_of(fitted.fit))
        baseline = self._baselines[fitted] = survey.screen.baseline
        self.shoot(Ranking(survey).above(baseline + min(self.archive.best.score - fitted.score - MARGIN, 0.0)))

    def replace(self, fitted: Fitted) -> None:
        """Another edit in the place of each fault, or of all, along this fit's course."""
        hypothesis, view, candidates = fitted.hypothesis, view_of(fitted.fit), []
        baseline = self._baselines.get(fitted) or Screen(self.archive, hypothesis, fitted.start, view).baseline
        faults = hypothesis.faults
        if is_sketch := len(faults) > FEW_FAULTS:  # a screen for each would take all the effort
            faults = sorted(faults, key=lambda each: self.archive.priors.of_edit(each[0]))[: 2 * FEW_FAULTS]
        for edits in (*faults, *[tuple(hypothesis.ordered)] * (len(faults) > 1)):
            base = hypothesis.without(edits)
            is_term = len(edits) == 1 and edits[0].verdict == "missing" and edits[0].kind != "hidden_input"
            for each in (view, view._replace(responds=True))[: 1 + (is_term and not is_sketch)]:
                ranking = Ranking(self.survey(base, fitted.start, each, fitted.revision.ids))
                candidates += ranking.above(baseline - MARGIN - SCREEN_ERROR)
                if not base.edits and not each.responds:  # a screen can underrate the plainest edit, such as a decay
                    trust, most = (1.0, None) if hypothesis.is_free else (LITTLE_TRUST, LIKELIEST)
                    candidates += ranking.varied(trust)[:most]
        self.shoot(candidates)
        hoped = {each.hypothesis: each for each in candidates if each.expected > baseline - SCREEN_ERROR}
        fallen = [each for each in hoped.values() if self.is_open(each.hypothesis) and not each.hypothesis.is_free]
        self.lead_in(fallen[:SECOND_CHANCES], view.course)

    def simplify(self, fitted: Fitted) -> None:
        """Drop each edit, and try each other precision of the constants."""
        hypothesis = fitted.hypothesis
        others = [hypothesis.without([edit]) for edit in hypothesis.ordered]
        others += map(hypothesis.at, self.archive.precisions)
        starts = [fitted.start, fitted.start._replace(values=self.given)]
        self.archive.enter((Entrant(each, starts) for each in others if self.is_open(each)), from_afar=True)

    def drop(self, fitted: Fitted) -> None:
        """Each fault in turn."""
        others = map(fitted.hypothesis.without, fitted.hypothesis.faults)
        self.archive.enter(Entrant(each, [fitted.start]) for each in others if each not in self.archive.fits)

    def partner(self, fitted: Fitted) -> None:
        """In the place of an added reaction, the likeliest of mass action that differ from it only in their law and in
        what was not measured. Each starts with the same mean flux."""
        archive, hypothesis, course = self.archive, fitted.hypothesis, fitted.fit.trajectory
        for edit in (each for each in hypothesis.ordered if isinstance(each, NewReaction)):
            base, entrants = hypothesis.without([edit]), []
            others = dict.fromkeys(with_unseen_partners(archive.priors.network, edit.effect))
            new = [
                e
                for e in others
                if base.plus(e) not in archive.fits or (e.effect == edit.effect and self.is_open(base.plus(e)))
            ]
            for other in sorted(new, key=lambda each: -round(archive.priors.of_edit(each), 6))[:LIKELIEST]:
                rates = course.evaluate([fitted.revision.steps[edit].rate, other.unit_rate(fitted.revision.given)])
                flux, unit = np.abs(rates) @ archive.objective.system.grid.duration
                start = fitted.start.plus(other, {RATE_CONSTANTS[0]: flux / unit})
                entrants.append(Candidate(other, base.plus(other), start, -np.inf).entrant(in_doubt=True))
            archive.enter(entrants, from_afar=True)

    def mistype(self, fitted: Fitted) -> None:
        """A typo or two in the place of loose constants."""
        base, start, values = fitted.hypothesis.at(EXACT), fitted.start._replace(values=self.given), fitted.fit.values
        typos, entrants = farthest_off(fitted, 2), []
        for edits in (*([each] for each in typos), typos):
            known = start._replace(edits={**start.edits, **{each: {each.name: values[each.name]} for each in edits}})
            entrants.append(Entrant(Hypothesis(base.edits.union(edits)), [known]))
        self.archive.enter(entrants)

    def tighten(self, fitted: Fitted) -> None:
        """That, or one more edit."""
        self.mistype(fitted)
        base, start = fitted.hypothesis.at(EXACT), fitted.start._replace(values=self.given)
        view = view_of(fitted.fit)._replace(responds=True)
        found = Ranking(self.survey(base, start, view, fitted.revision.ids)).varied(1.0)
        self.shoot([each for each in found if not each.hypothesis.is_free][:LIKELIEST], in_doubt=True)

    def reweigh(self, best: Fitted) -> None:
        """Give the hypotheses that matter, and the first few exact and rough ones, the best one's precision; and those
        that are exact or rough, the other of the two."""
        archive, entrants, ranked = self.archive, [], self.archive.ranked
        chosen = [each for each in ranked if each.score > best.score - MARGIN]
        for precision in (EXACT, ROUGH):
            chosen += [each for each in ranked if each.hypothesis.precision is precision][:FIRSTS]
        for each in dict.fromkeys(chosen):
            near = () if each.hypothesis.precision.is_loose else (EXACT, ROUGH)
            others = dict.fromkeys(map(each.hypothesis.at, (best.hypothesis.precision, *near)))
            entrants += [Entrant(other, [each.start]) for other in others if other not in archive.fits]
        archive.enter(entrants)

    def restart(self, hypothesis: Hypothesis, count: int) -> None:
        """Fit it again from fresh starts."""
        archive = self.archive
        for _ in range(count if hypothesis in archive.fits else 0):
            number = self._restarts[hypothesis] = self._restarts.get(hypothesis, -1) + 1
            known = archive.fits[hypothesis].fit
            archive.spend(len(LETTING_GO) * ROUND * (number % 2 == 0))
            fit = fresh_fit(known.variant, known.position, number, self.random)
            archive.effort += fit.steps if fit else 1
            archive.race([(hypothesis, fit)])
