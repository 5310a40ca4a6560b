"""The search: screen along the best course known, refit the best candidates, and look again from the winner."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..errors import InputError
from .candidates.library import Library
from .candidates.scene import Scene
from .hypothesis import ANOTHER_FAULT, Edit, Hypothesis
from .reconstruct import natural_rates, reconstruct
from .refit import MARGIN, Fit, Values, race, start
from .screen import Screen
from .study import Study

ROUNDS = 6
SHORTLIST = 24
# On the first look, the best of these kinds are refitted however they scored, as their effect is far from linear.
QUOTAS = {"removal": 4, "wrong_term": 4, "parameter": 4, "held_species": 8, "hidden_input": 3, "user": 50}

Entrant = tuple[Hypothesis, Values]


class Search:
    def __init__(self, study: Study, library: Library, most_edits: int) -> None:
        self.study, self.library, self.most_edits = study, library, most_edits
        self.fits: list[Fit] = []
        self._tried: dict[frozenset, int] = {}
        self._nothing = Hypothesis(study.problem.model)

    @property
    def ranked(self) -> list[Fit]:
        best: dict[frozenset, Fit] = {}
        for fit in sorted(self.fits, key=lambda fit: -round(fit.score, 6)):
            best.setdefault(fit.hypothesis.key, fit)
        return list(best.values())

    def run(self, report: Callable[[str], None]) -> None:
        study = self.study
        null = Fit(study, self._nothing, {})
        null.layout.dynamics.on(study.system.nominal.runner)
        null.begin()
        if not np.isfinite(null.score):
            raise InputError("The model's response to its constants is not finite. Check its rate laws for 0/0.")
        for _ in range(3):
            if not null.done:
                null.step()
        self.fits, self._tried = [null], {self._nothing.key: 9}
        report("reconstructing the states")
        # Only what is uncertain in any case, such as a blot's scale, keeps its fitted value.
        free = {each.name: null.values[each.name] for each in study.constants if each.group < 0}
        nominal = null.layout.dynamics.simulate(null.layout.values(null.layout.parameters(free)))
        self.nominal, course = nominal, reconstruct(study, nominal)
        self.natural = natural_rates(study, nominal, course)
        report("screening candidates")
        screen = Screen(study, self._nothing, free, course, False, np.ones(len(study.sd)))
        self._refit(list(self._shortlist(screen, free, -np.inf, first=True)))
        looked: list[Fit] = []
        for _ in range(ROUNDS):
            best = self.ranked[0]
            if any(self._alike(best, fit) for fit in looked):
                break
            report("refitting the best candidates")
            looked.append(best)
            self._refit(list(self._neighbours(best)))

    def _alike(self, fit: Fit, other: Fit) -> bool:
        return fit is other or (fit.hypothesis.key == other.hypothesis.key and fit.score < other.score + 2)

    def _refit(self, entrants: list[Entrant]) -> None:
        if entrants:
            self.fits += start(self.study, entrants)
        race(self.fits)

    def screen(self, base: Hypothesis, fit: Fit) -> tuple[Screen, Values]:
        dropped = {each.name for edit in fit.hypothesis.edits if edit not in base.edits for each in edit.unknowns}
        values = {name: value for name, value in fit.values.items() if name not in dropped}
        stated = (self.study.noise.groups < 0).any()
        weights = np.where(fit.noise.outliers, fit.noise.weights, fit.noise.scales**-2)
        return Screen(
            self.study, base, values, fit.trajectory, True, weights * fit.noise.factor ** (2 * stated)
        ), values

    def _neighbours(self, fit: Fit) -> Iterator[Entrant]:
        """With one more edit, or with one edit dropped or replaced."""
        hypothesis = fit.hypothesis
        screen, values = self.screen(hypothesis, fit)
        bar = screen.baseline - MARGIN
        yield from self._shortlist(screen, values, screen.baseline - (2 if hypothesis.edits else MARGIN))
        bases = [hypothesis.without(edit) for edit in hypothesis.edits]
        for base in bases + [self._nothing] * (len(bases) > 1):
            screen, values = self.screen(base, fit)
            if base.key not in self._tried:
                self._tried[base.key] = 1
                yield base, values
            yield from self._shortlist(screen, values, bar - 3)

    def _shortlist(self, screen: Screen, values: Values, bar: float, first: bool = False) -> Iterator[Entrant]:
        base, library = screen.base, self.library
        families = list(library.proposals(Scene(screen, self.natural)))
        extra = math.log(ANOTHER_FAULT * (len(base.edits) + 1)) if base.edits else math.log(2)
        ranking = []
        for family in families:
            log_priors = family.log_priors + math.log(library.shares[family.kind])
            totals = family.scores + log_priors + extra
            if family.kind not in ("held_species", "user") and not (first and family.kind in QUOTAS):
                totals[family.scores < screen.baseline + (0 if first else 1)] = -np.inf
            top = np.argsort(-totals.round(6), kind="stable")[: 3 * SHORTLIST]
            ranking += [(totals[each], family, int(each), log_priors[each]) for each in top if totals[each] > -np.inf]
        ranking.sort(key=lambda entry: -round(entry[0], 6))
        taken: dict[str, int] = {}
        keys = set()
        # A refinement is cheaper than the ranking knows, since its reaction need not be chosen.
        slack = math.log(len(base.model.reactions) / ANOTHER_FAULT + 1) if base.edits else 0.0
        for total, family, number, log_prior in ranking:
            owed = first and taken.get(family.kind, 0) < QUOTAS.get(family.kind, 1)
            if not owed and (total + slack < bar or sum(taken.values()) >= SHORTLIST):
                continue
            edit: Edit = family.build(number, float(family.amplitudes[number]))
            edit = replace(edit, log_prior=float(log_prior) + library.log_odds(edit))
            hypothesis = base.plus(edit)
            expected = total - extra - log_prior + hypothesis.log_prior - base.log_prior
            if hypothesis.key in keys or len(hypothesis.edits) > self.most_edits or not library.allows(edit):
                continue
            keys.add(hypothesis.key)
            if (owed or expected >= bar) and self._is_worth(hypothesis, expected - bar):
                taken[family.kind] = taken.get(family.kind, 0) + 1
                yield hypothesis, {**values, **edit.start}

    def _is_worth(self, hypothesis: Hypothesis, lead: float) -> bool:
        """Whether it is new, or deserves a second start because its fit fell far short of what is now expected."""
        tries = self._tried.get(hypothesis.key, 0)
        if tries:
            best = max(fit.score for fit in self.fits)
            own = max((fit.score for fit in self.fits if fit.hypothesis.key == hypothesis.key), default=-np.inf)
            if tries > 1 or lead < MARGIN or own > best - MARGIN:
                return False
        try:
            hypothesis.fluxes  # noqa: B018
        except (InputError, KeyError):  # an edit that needs one that has been dropped
            return False
        self._tried[hypothesis.key] = tries + 1
        return True
