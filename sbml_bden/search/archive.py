"""Every hypothesis that has been fitted, with its best fit so far."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..fitting import cores
from ..fitting.local import Fit, begin, step
from ..fitting.objective import Objective
from ..fitting.parameters import Parameter, Values
from ..fitting.variant import Variant
from ..hypotheses.beliefs import EXACT, Precision
from ..hypotheses.constants import free_values, influential
from ..hypotheses.hypothesis import Fault, Hypothesis
from ..hypotheses.precision import log_probabilities
from ..hypotheses.prior import Priors
from ..hypotheses.reactions import AddedReaction
from ..hypotheses.revision import Edit, Ids, Revision
from ..hypotheses.sizes import Sizes
from ..progress import Progress
from ..simulation.runner import Runner
from ..simulation.subjects import has_subjects
from .start import Start

MARGIN = 7.0  # a hypothesis this far below the best, in log probability, no longer matters
OPTIMISM = 1.3  # a fit may gain this much more than its linearisation promises
FIRST_STEPS, MOST_STEPS = 3, 60  # of one fit
MOMENTUM = 5.0  # or this many times what its last step gained


@dataclass(frozen=True, eq=False)
class Fitted:
    hypothesis: Hypothesis
    revision: Revision
    fit: Fit
    log_prior: float

    @property
    def score(self) -> float:
        """The log of prior times evidence."""
        return self.log_prior + self.fit.log_evidence

    @property
    def ceiling(self) -> float:
        """The score that further steps may bring."""
        return self.score + OPTIMISM * self.fit.promise * (not self.fit.converged)

    @property
    def log_likelihood(self) -> float:
        return self.fit.noise.score - self.fit.posterior.determined * np.log(self.fit.noise.factor)

    @cached_property
    def start(self) -> Start:
        return Start.of(self.hypothesis.edits, self.revision, self.fit.values)

    def describe(self, fault: Fault, values: Mapping[str, float] | None = None) -> str:
        """An added reaction is described as its details leave it."""
        values = values or {name: float(each[0]) for name, each in self.fit.values.items()}
        is_added = isinstance(fault[0], AddedReaction)
        told = [edit for edit in fault if not is_added or edit is fault[0] or edit.new_species]
        return "; ".join(edit.describe(self.revision, values) for edit in told)


class Stopped(Exception):
    """The user or the clock has ended the search. The archive holds all that was finished."""


class Entrant(NamedTuple):
    hypothesis: Hypothesis
    starts: Sequence[Start]  # the one that fits best is taken


class Archive:
    best: Fitted

    def __init__(self, objective: Objective, priors: Priors, sizes: Sizes, stated: Values, progress: Progress) -> None:
        self.objective, self.priors, self.sizes, self.progress = objective, priors, sizes, progress
        self.fits: dict[Hypothesis, Fitted] = {}
        self.effort = 0  # linearisations so far: a count, so that any machine stops at the same place
        self.influential = influential(objective)
        self.precisions = log_probabilities(objective, self.influential, stated)
        self._free: dict[Precision, list[Parameter]] = {}
        self._revisions: dict[frozenset[Edit], Revision] = {}
        self._runners: dict[frozenset[Edit], Runner] = {frozenset(): objective.system.nominal.runner}

    @property
    def ranked(self) -> list[Fitted]:
        return sorted(self.fits.values(), key=lambda each: (each is not self.best, -round(each.score, 6)))

    def spend(self, effort: int) -> None:
        """Call it before the work. The given structure is always fitted, so that there is an answer."""
        if self.fits and self.progress.is_stopped:
            raise Stopped
        self.effort += effort

    def revision(self, hypothesis: Hypothesis, ids: Ids | None = None) -> Revision:
        model, is_varied = self.objective.problem.model, has_subjects(self.objective.problem)
        if ids:
            return Revision(model, hypothesis.ordered, ids, is_varied)
        if hypothesis.edits not in self._revisions:
            self._revisions[hypothesis.edits] = Revision(model, hypothesis.ordered, None, is_varied)
        return self._revisions[hypothesis.edits]

    def variant(self, hypothesis: Hypothesis, revision: Revision) -> Variant:
        precision = hypothesis.precision
        if precision not in self._free:
            self._free[precision] = free_values(self.objective, precision, self.influential, self.sizes)
        own = [
            each._replace(name=revision.ids.get((edit, each.name), each.name))
            for edit in hypothesis.ordered
            for each in edit.parameters(self.sizes)
        ]
        return Variant(self.objective, revision.fluxes, [*self._free[precision], *own])

    def runnable(self, hypotheses: Sequence[Hypothesis]) -> list[Variant]:
        """Those that are new share one simulator, as compiling costs as much as fifty simulations."""
        variants = [self.variant(each, self.revision(each)) for each in hypotheses]
        new = {each.edits: self.revision(each) for each in hypotheses if each.edits not in self._runners}
        if new:
            system = self.objective.system
            runner = system.compile([*system.fluxes, *(flux for each in new.values() for flux in each.fluxes)])
            self._runners |= dict.fromkeys(new, runner)
        for hypothesis, variant in zip(hypotheses, variants, strict=True):
            variant.dynamics.on(self._runners[hypothesis.edits])
        return variants

    def log_prior(self, hypothesis: Hypothesis) -> float:
        return self.priors.log_prior(hypothesis) + self.precisions[hypothesis.precision]

    def enter(self, entrants: Iterable[Entrant], from_afar: bool = False) -> None:
        entrants = [each for each in entrants if self.log_prior(each.hypothesis) > -np.inf]
        hypotheses = [each.hypothesis for each in entrants]
        self.spend(len(entrants))

        def begun(job: tuple[Entrant, Variant]) -> Fit | None:
            (hypothesis, starts), variant = job
            if hypothesis.edits and self.progress.is_stopped:
                return None
            return begin(
                variant, [each.position(hypothesis.edits, self.revision(hypothesis), variant) for each in starts]
            )

        fits = cores.each(begun, zip(entrants, self.runnable(hypotheses), strict=True))
        self.race(zip(hypotheses, fits, strict=True), from_afar)

    def race(self, fits: Iterable[tuple[Hypothesis, Fit | None]], from_afar: bool = False) -> None:
        """Always step the fit that may come highest, until none may come to matter. Then keep each hypothesis's best.

        Free constants that start `from_afar` gain much more than their first linearisations promise.
        """
        runners = [Fitted(each, self.revision(each), fit, self.log_prior(each)) for each, fit in fits if fit]
        leader = max([*runners, *([self.best] if self.fits else [])], key=lambda each: each.score, default=None)
        best, is_exact = (leader.score, leader.hypothesis.precision is EXACT) if leader else (0.0, True)

        def ceiling(each: Fitted, gain: float) -> float:
            precision = each.hypothesis.precision
            is_young = each.fit.steps < (FIRST_STEPS if precision.is_loose else precision is not EXACT and not is_exact)
            return np.inf if from_afar and is_young else max(each.ceiling, each.score + MOMENTUM * gain)

        queue = [(-ceiling(each, 0.0), place) for place, each in enumerate(runners) if not each.fit.converged]
        heapq.heapify(queue)
        while queue and -queue[0][0] > best - MARGIN and not self.progress.is_stopped:
            before = runners[place := heapq.heappop(queue)[1]]
            runners[place] = each = replace(before, fit=step(before.fit))
            best, self.effort = max(best, each.score), self.effort + 1
            if not each.fit.converged and each.fit.steps < MOST_STEPS:
                heapq.heappush(queue, (-ceiling(each, each.score - before.score), place))
        for each in runners:
            if each.hypothesis not in self.fits or each.score > self.fits[each.hypothesis].score:
                if (
                    not self.fits
                    or each.hypothesis == self.best.hypothesis
                    or round(each.score - self.best.score, 6) > 0
                ):
                    self.best = each
                self.fits[each.hypothesis] = each
