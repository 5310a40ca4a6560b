"""First looks at all edits, along courses that hidden inputs have fitted to the data."""

from collections.abc import Iterable

import numpy as np

from ..calibration.starts import drawn
from ..data.problem import subjects_factors
from ..fitting.adequacy import is_adequate
from ..fitting.local import begin, descend
from ..fitting.objective import Objective
from ..fitting.variant import Variant
from ..hidden.reconstruction import Reconstruction, reconstruct, through_data
from ..hypotheses.beliefs import EXACT, GUESSED
from ..hypotheses.constants import free_values
from ..hypotheses.hypothesis import Hypothesis
from .archive import Entrant, Fitted
from .directions import Located
from .moves import LITTLE_TRUST, ROUND, SECOND_CHANCES, Moves
from .outlook import Outlook
from .regression import missing_terms
from .screen import View, view_of
from .shortlist import Candidate, Ranking, in_turns
from .start import Start
from .stepwise import Stepwise
from .stoichiometry import fluxes, unmatched
from .terms import Flux, as_reactions

FAR = 50.0  # the chi-square a point from which the model's own course is a doubtful start
TRUSTS = (1.0, LITTLE_TRUST)  # the powers of a screen's evidence by which a doubtful course ranks the edits
LED_IN, SHOT = 24, 8  # edits that are fitted with loose constants in one round, in either way
HELD_ROUNDS = 7
NEAR = 0.7  # the width of a draw, over that of the prior


class AsGiven:
    """The model with its own constants. Only what is uncertain in any case, such as a blot's scale, is fitted.

    The subjects' factors are not: they would bend far to hide a fault, and every edit would start from there.
    """

    def __init__(self, objective: Objective) -> None:
        system, subjects = objective.system, subjects_factors(objective.problem)
        free = free_values(objective, EXACT, set(), None)
        variant = self._variant = Variant(objective, system.fluxes, free)
        shared = Variant(objective, system.fluxes, [e for e in free if e.name not in subjects]) if subjects else variant
        for each in (variant, shared):
            each.dynamics.on(system.nominal.runner)
        fit = begin(shared, [shared.position({})])
        fit = fit and descend(fit, 20)
        self._position, own = (fit.position, fit.trajectory) if fit else (shared.position({}), system.trajectory)
        if subjects:
            self._position = variant.position(shared.named(self._position))
        is_far = not fit or np.mean(fit.misfit**2) > FAR
        self._courses = [own, through_data(variant, own)][:: -1 if is_far else 1]
        self.values, self.found = variant.named(self._position), self.reconstructed(0)

    def reconstructed(self, number: int) -> Reconstruction:
        """From the better of the model's own course and the one through the data, or from the other."""
        return reconstruct(self._variant, self._position, self._courses[number])


class Looks:
    def __init__(self, moves: Moves, outlook: Outlook) -> None:
        self._moves, self._outlook, self._archive = moves, outlook, moves.archive
        self._lists: list[list[Candidate]] = []  # one for each screen and trust, the latest first
        self._led_in: set[frozenset] = set()
        self.located: Located | None = None  # by the first screen

    def as_given(self, found: Reconstruction, trusts: tuple[float, ...] = TRUSTS) -> None:
        moves, view = self._moves, View(found.course, 0.0, found.weights)
        survey = moves.survey(Hypothesis(), Start(moves.given), view)
        ranking, self.located = Ranking(survey), self.located or survey.located
        lists = [*map(ranking.varied, trusts)]
        self._lists[:0] = lists
        moves.shoot(in_turns(lists), in_doubt=True)
        if self._archive.best.hypothesis.precision.is_loose or not self._outlook.is_clean:
            moves.shoot(ranking.mending()[:LED_IN], in_doubt=True)
        if not self._archive.best.hypothesis.precision.is_loose and not self._outlook.is_clean:
            fallen = [each for each in lists[0][:SECOND_CHANCES] if moves.is_open(each.hypothesis)]
            moves.lead_in([each for each in fallen if not each.hypothesis.is_free], view.course)

    def regression(self) -> bool:
        """Whether the data are precise enough for it, and what it finds then leads."""
        archive, moves = self._archive, self._moves

        def candidates(found: Iterable[list[Flux]]) -> list[Candidate]:
            reactions = filter(None, (as_reactions(each, archive.sizes) for each in found))
            return [Candidate([*e][0], Hypothesis(frozenset(e)), Start(moves.given, e), -np.inf) for e in reactions]

        if not (found := list(missing_terms(archive.objective))):
            return False
        tried = candidates(fluxes(*each) for each in found)
        archive.enter((each.entrant() for each in tried), from_afar=True)
        if not is_adequate(archive.best.fit):  # matching may lose a small term, and shooting an oscillator's phase
            tried += (apart := candidates(unmatched(equations) for equations, _ in found[1:]))
            archive.enter((each.entrant() for each in apart), from_afar=True)
            if not is_adequate(archive.best.fit):
                moves.lead_in(tried[1:], found[0][1].course)
        return any(each.hypothesis == archive.best.hypothesis for each in tried)

    def stepwise(self, as_given: Reconstruction, budget: float) -> None:
        """With exact constants or guessed ones, whichever the hidden inputs leave likelier."""
        archive, given, stepwise = self._archive, Start(self._moves.given), Stepwise(self._moves, budget)
        loose = Hypothesis(precision=GUESSED)
        variant = archive.variant(loose, archive.revision(loose))
        archive.spend(2 * HELD_ROUNDS * ROUND)
        found = reconstruct(variant, variant.position(given.values), as_given.course, HELD_ROUNDS)
        firsts = (Hypothesis(), given, as_given), (loose, Start(variant.named(found.position)), found)
        path = list(stepwise.path(max((stepwise.stage(*each) for each in firsts), key=lambda each: each.score)))
        for stages in (path[-1:], path[:-1]):
            archive.enter((Entrant(each.hypothesis, [each.start]) for each in stages), from_afar=True)

    def loosely(self, null: Fitted, turn: int) -> None:
        """Along the leader's course, and a reconstruction with the constants free: from the given ones and the
        leader's in turn, and later from draws about those. No one screen ranks the true edit high in every draft, so
        all screens so far take turns in naming the next edits to fit."""
        moves, variant, best = self._moves, null.fit.variant, self._archive.best
        start = drawn(
            variant, variant.position(best.fit.values if turn % 2 else moves.given), NEAR * (turn > 1), moves.random
        )
        simulated = variant.simulate(start)
        course = through_data(variant, simulated[0] if simulated else null.fit.trajectory)
        self._archive.spend(2 * HELD_ROUNDS * ROUND)
        found = reconstruct(variant, start, course, HELD_ROUNDS)
        view, other = View(found.course, 0.0, found.weights), best if turn else null
        for values, each in ((other.start, view_of(other.fit)), (Start(variant.named(found.position)), view)):
            ranking = Ranking(moves.survey(null.hypothesis, values, each))
            self._lists[:0] = map(ranking.varied, TRUSTS)
        mending = ranking.mending()
        self._lists[2:2] = [mending] * (not turn)
        batch: dict[frozenset, Candidate] = {}
        for candidate in in_turns(self._lists):
            loose = candidate.hypothesis.at(null.hypothesis.precision)
            if len(batch) < LED_IN and loose.edits and loose.edits not in self._led_in and not loose.is_free:
                batch.setdefault(loose.edits, candidate._replace(hypothesis=loose))
        self._led_in.update(batch)
        moves.lead_in(list(batch.values()), view.course)
        moves.shoot([each for each in self._lists[0] if not each.hypothesis.is_free][:SHOT], in_doubt=True)
        moves.shoot(mending[: SHOT // 2], in_doubt=True)
        moves.shoot([each for each in self._lists[0] if each.hypothesis.is_free][:1])
