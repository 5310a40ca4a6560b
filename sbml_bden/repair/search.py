"""The search: screen along the best course known, refit the best candidates, and look again from the winner."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..errors import InputError
from ..simulation.dynamics import Trajectory
from . import cores
from .candidates.library import Library
from .candidates.scene import Scene
from .hypothesis import Hypothesis
from .reconstruct import reconstruct, through_data
from .refit import MARGIN, Course, Fit, Values, race
from .screen import Screen
from .shortlist import likeliest, shortlist
from .study import Study

MOST_LOOKS = 7
# A search that finds nothing to fit ends after this many linearisations; by a count, so that any machine agrees.
EFFORT, SCREEN_EFFORT, FEWEST_STEPS = 2000, 15, 25
FAR = 50.0  # the chi-square a point from which the model's own course is a doubtful start
SECOND_CHANCES = 6  # of each screen's best candidates, if shooting from their start fails

Entrant = tuple[Fit, Course | None]  # with the course that it may try again from


class Search:
    def __init__(self, study: Study, library: Library, most_edits: int) -> None:
        self.study, self.library, self.most_edits = study, library, most_edits
        self._nothing = Hypothesis(study.problem.model)
        null = Fit(study, self._nothing, {})
        null.begin(study.system.nominal.runner)
        if not np.isfinite(null.score):
            raise InputError("The model's response to its constants is not finite. Check its rate laws for 0/0.")
        null.settle()
        self.fits, self._tries = [null], Counter({self._nothing.key: 3})
        self._looked: list[tuple[frozenset, float]] = []
        self._baselines: dict[Fit, float] = {}
        self._effort = EFFORT if study.system.trajectory.states.size < cores.LARGE else EFFORT // 4
        own = study.problem.parameters  # such as a blot's scale: no part of the model, so they keep their fitted values
        self._given = {each.name: null.values[each.name] for each in study.constants if each.name in own}
        self.given_parameters = {name: float(self._given.get(name, [value])[0]) for name, value in own.items()}
        self.nominal = null.layout.dynamics.simulate(null.layout.values(null.layout.parameters(self._given)))
        is_far = np.mean(study.misfit(self.nominal.prediction) ** 2) > FAR
        self._drawn = through_data(study, self.nominal) if is_far else None
        self._first = self._reconstructed(self._drawn or self.nominal)

    def _reconstructed(self, start: Trajectory) -> Course:
        return Course(reconstruct(self.study, start), 0.0, np.ones(len(self.study.sd)))

    @property
    def ranked(self) -> list[Fit]:
        best: dict[frozenset, Fit] = {}
        for fit in sorted(self.fits, key=lambda fit: -round(fit.score, 6)):
            best.setdefault(fit.hypothesis.key, fit)
        return list(best.values())

    @property
    def is_finished(self) -> bool:
        """Whether effort was left, and the leading fits converged."""
        best, *_ = ranked = self.ranked
        return self._effort >= 0 and all(fit.hope < max(best.score, fit.score + 1) for fit in ranked[:3])

    def run(self, report: Callable[[str], None]) -> None:
        report("screening candidates")
        self._refit(list(self._wide_look(self._first)))
        self._follow(report)
        if self._effort > 0 and not self._is_satisfied():
            report("trying other starts")
            again = self._wide_look(self._reconstructed(self.nominal)) if self._drawn else ()
            self._refit([*again, *self._blind_tries(self._first)])
            self._follow(report)

    def _wide_look(self, course: Course) -> Iterator[Entrant]:
        return self._entrants(self._nothing, self._given, course, -np.inf, wide=True)

    def _is_satisfied(self) -> bool:
        """Whether one plain edit, or none, fits the data."""
        best = self.ranked[0]
        is_plain = len(best.hypothesis.edits) < 2 and not best.hypothesis.is_free and not best.noise.outliers.any()
        return is_plain and best.noise.factor < (1.25 if self.study.noise.is_stated else 3.0)

    def _blind_tries(self, course: Course) -> Iterator[Entrant]:
        scene = Scene(Screen(self.study, self._nothing, self._given, course))
        for hypothesis, starts in likeliest(scene, self.library):
            if self._is_new(hypothesis, retry=True):
                yield Fit(self.study, hypothesis, *({**self._given, **each} for each in starts)), None

    def _follow(self, report: Callable[[str], None]) -> None:
        looked = self._looked
        for _ in range(MOST_LOOKS):
            fresh = (
                (fit, looks)
                for fit, looks in self._leaders()
                if not any(fit.hypothesis.key == key and fit.score < score + 2 for key, score in looked)
            )
            if self._effort < 0 or not (leader := next(fresh, None)):
                break
            report(f"refitting candidates ({len(self.fits)} so far)")
            fit, looks = leader
            fit.settle()
            looked.append((fit.hypothesis.key, fit.score))
            self._refit([entrant for look in looks for entrant in look(fit)])

    def _leaders(self) -> Iterator[tuple[Fit, Sequence[Callable[[Fit], Iterator[Entrant]]]]]:
        """The fits to look from, and how."""
        best, *others = self.ranked
        yield best, [self._additions, self._replacements]
        if len(best.hypothesis.edits) > 1:  # the best first edit need not be one of the best two
            singles = [fit for fit in others if len(fit.hypothesis.edits) == 1]
            for is_free in (True, False):
                yield from [(fit, [self._additions]) for fit in singles if fit.hypothesis.is_free == is_free][:1]
        if best.hypothesis.is_free:  # it may lead only because the best named edit still lacks a detail
            named = [fit for fit in others if fit.hypothesis.edits and not fit.hypothesis.is_free]
            yield from ((fit, [self._additions]) for fit in named[:1])
        else:  # or a free shape may have found the true course, which no edit has followed yet
            free = [fit for fit in others if fit.hypothesis.is_free]
            yield from ((fit, [self._replacements]) for fit in free[:1] if fit.chi2 < best.chi2 - 3 * fit.own.spent)

    def _refit(self, entrants: list[Entrant]) -> None:
        system = self.study.system
        if entrants:
            runner = system.compile([*system.fluxes, *(flux for fit, _ in entrants for flux in fit.hypothesis.fluxes)])
            cores.each(lambda entrant: entrant[0].begin(runner), entrants)
        fits = self.fits + [fit for fit, _ in entrants]
        self._effort -= len(entrants) + race(fits, max(self._effort // 3, FEWEST_STEPS))
        best = max(fit.score for fit in fits)
        fallen = [(fit, course) for fit, course in entrants if course and fit.score < best - MARGIN]
        cores.each(lambda entrant: entrant[0].restart(entrant[1], best - MARGIN), fallen)
        self._effort -= 2 * len(fallen) + race(fits, max(self._effort // 3, FEWEST_STEPS))
        self.fits = [fit for fit in fits if np.isfinite(fit.score)]

    def _screen(self, fit: Fit) -> Screen:
        screen = Screen(self.study, fit.hypothesis, fit.values, fit.course)
        self._baselines[fit] = screen.baseline
        return screen

    def _additions(self, fit: Fit) -> Iterator[Entrant]:
        screen = self._screen(fit)
        return self._listed(screen, fit.values, fit.course, screen.baseline - (2 if fit.hypothesis.edits else MARGIN))

    def _replacements(self, fit: Fit) -> Iterator[Entrant]:
        """With one edit dropped or replaced, or with one edit in the place of all."""
        hypothesis, course = fit.hypothesis, fit.course
        bar = (self._baselines.pop(fit, None) or self._screen(fit).baseline) - MARGIN - 3
        bases = [hypothesis.without(edit) for edit in hypothesis.edits] + [self._nothing] * (len(hypothesis.edits) > 1)
        for base in bases:
            dropped = [edit for edit in hypothesis.edits if edit not in base.edits]
            gone = {each.name for edit in dropped for each in edit.unknowns}
            values = {name: value for name, value in fit.values.items() if name not in gone}
            if self._is_new(base, retry=False):
                yield Fit(self.study, base, values), course
            yield from self._entrants(base, values, course, bar, wide=hypothesis.is_free and not base.edits)
            is_new_reaction = not base.edits and any(edit.kind == "reaction" for edit in dropped)
            if any(edit.verdict == "missing" and not edit.profile for edit in dropped):
                yield from self._entrants(base, values, course._replace(responds=True), bar, wide=is_new_reaction)

    def _entrants(
        self, base: Hypothesis, values: Values, course: Course, bar: float, wide: bool = False
    ) -> Iterator[Entrant]:
        return self._listed(Screen(self.study, base, values, course), values, course, bar, wide)

    def _listed(
        self, screen: Screen, values: Values, course: Course, bar: float, wide: bool = False
    ) -> Iterator[Entrant]:
        scene = Scene(screen)
        self._effort -= SCREEN_EFFORT
        if not screen.base.edits:
            self.located = scene.located
        for place, (hypothesis, start, expected) in enumerate(shortlist(scene, self.library, bar, wide)):
            is_top = place < SECOND_CHANCES
            if len(hypothesis.edits) <= self.most_edits and self._is_new(hypothesis, is_top or expected > bar + MARGIN):
                yield Fit(self.study, hypothesis, {**values, **start}), course if is_top else None

    def _is_new(self, hypothesis: Hypothesis, retry: bool) -> bool:
        """Or else, with `retry`, whether its one fit so far fell so short that another start may do better."""
        if tries := self._tries[hypothesis.key]:
            own = max((fit.score for fit in self.fits if fit.hypothesis.key == hypothesis.key), default=-np.inf)
            if tries > 2 or not retry or own > max(fit.score for fit in self.fits) - MARGIN:
                return False
        self._tries[hypothesis.key] += 1
        return hypothesis.is_possible
