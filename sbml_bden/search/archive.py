"""Every hypothesis that has been fitted, with its best fit so far."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ..fitting import cores
from ..fitting.local import Fit, begin, step
from ..fitting.objective import Objective
from ..fitting.parameters import Parameter, Variant
from ..hypotheses.beliefs import Precision
from ..hypotheses.constants import free_values, influential
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.prior import Priors
from ..hypotheses.revision import Edit, Ids, Revision
from ..hypotheses.sizes import Sizes
from ..simulation.runner import Runner

MARGIN = 7.0  # a hypothesis this far below the best, in log probability, no longer matters
OPTIMISM = 1.3  # a fit may gain this much more than its linearisation promises
MOST_STEPS = 60  # of one fit

# The model's values by id, and the edits' by (edit, wished id), so that they carry over to another hypothesis.
Start: TypeAlias = Mapping["str | tuple[Edit, str]", "float | np.ndarray"]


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

    @cached_property
    def start(self) -> Start:
        wishes = {name: wish for wish, name in self.revision.ids.items()}
        return {wishes.get(name, name): value for name, value in self.fit.values.items()}


class Entrant(NamedTuple):
    hypothesis: Hypothesis
    starts: Sequence[Start]  # the one that fits best is taken


def position(revision: Revision, variant: Variant, start: Start) -> np.ndarray:
    return variant.position({key if isinstance(key, str) else revision.ids.get(key, ""): v for key, v in start.items()})


class Archive:
    best: Fitted

    def __init__(self, objective: Objective, priors: Priors, sizes: Sizes) -> None:
        self.objective, self.priors, self.sizes = objective, priors, sizes
        self.fits: dict[Hypothesis, Fitted] = {}
        self.effort = 0  # linearisations so far: a count, so that any machine stops at the same place
        self._influential = influential(objective)
        self._free: dict[Precision, list[Parameter]] = {}
        self._revisions: dict[frozenset[Edit], Revision] = {}
        self._runners: dict[frozenset[Edit], Runner] = {frozenset(): objective.system.nominal.runner}

    @property
    def ranked(self) -> list[Fitted]:
        return sorted(self.fits.values(), key=lambda each: -round(each.score, 6))

    def revision(self, hypothesis: Hypothesis, ids: Ids | None = None) -> Revision:
        if ids:
            return Revision(self.objective.problem.model, hypothesis.ordered, ids)
        if hypothesis.edits not in self._revisions:
            self._revisions[hypothesis.edits] = Revision(self.objective.problem.model, hypothesis.ordered)
        return self._revisions[hypothesis.edits]

    def variant(self, hypothesis: Hypothesis, revision: Revision) -> Variant:
        precision = hypothesis.precision
        if precision not in self._free:
            self._free[precision] = free_values(self.objective, precision, self._influential, self.sizes)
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

    def fitted(self, hypothesis: Hypothesis, fit: Fit | None) -> list[Fitted]:
        """The fit as the archive holds it, in a list that is empty if there is none."""
        return [Fitted(hypothesis, self.revision(hypothesis), fit, self.priors.log_prior(hypothesis))] if fit else []

    def enter(self, entrants: Iterable[Entrant]) -> None:
        entrants = [each for each in entrants if self.priors.log_prior(each.hypothesis) > -np.inf]

        def begun(job: tuple[Entrant, Variant]) -> Fit | None:
            (hypothesis, starts), variant = job
            return begin(variant, [position(self.revision(hypothesis), variant, each) for each in starts])

        fits = cores.each(begun, zip(entrants, self.runnable([each.hypothesis for each in entrants]), strict=True))
        self.effort += len(entrants)
        self.race(
            [each for entrant, fit in zip(entrants, fits, strict=True) for each in self.fitted(entrant.hypothesis, fit)]
        )

    def race(self, runners: list[Fitted]) -> None:
        """Always step the fit that may come highest, until none may come to matter. Then keep each hypothesis's best."""
        best = max((each.score for each in (*runners, *([self.best] if self.fits else []))), default=0.0)
        queue = [(-each.ceiling, place) for place, each in enumerate(runners) if not each.fit.converged]
        heapq.heapify(queue)
        while queue and -queue[0][0] > best - MARGIN:
            place = heapq.heappop(queue)[1]
            runners[place] = each = replace(runners[place], fit=step(runners[place].fit))
            best, self.effort = max(best, each.score), self.effort + 1
            if not each.fit.converged and each.fit.steps < MOST_STEPS:
                heapq.heappush(queue, (-each.ceiling, place))
        for each in runners:
            if not self.fits or round(each.score, 6) > round(self.best.score, 6):
                self.best = each
            if each.hypothesis not in self.fits or each.score > self.fits[each.hypothesis].score:
                self.fits[each.hypothesis] = each
                self.best = each if self.best.hypothesis == each.hypothesis else self.best
