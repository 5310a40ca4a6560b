"""Global calibration: rounds of fresh starts and of hops from the best so far, until they bring nothing new."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data.problem import Problem
from ..errors import InputError
from ..fitting.adequacy import is_adequate
from ..fitting.cores import own_threads
from ..fitting.local import Fit
from ..fitting.parameters import Parameter
from ..fitting.weighting import MOST_WEIGHTINGS, Weighting, better_weighting
from ..progress import Progress
from .climb import SAME, Landscape, Start, Summit, height
from .likelihood import StatedObjective, log_likelihood
from .proposals import Proposals
from .selection import preferred, pruned
from .unknowns import free_values, optional_values
from .workers import Workers

ROUND = 8  # starts at the least; a round is as long whatever the number of cores, and later ones are longer
AGREEING = 12  # fresh starts at the best summit, after which a better one is unlikely to have been missed
PATIENCE, MOST_PATIENCE = 20, 200  # or else starts without a gain: for each constant, and at the most
WORK, OVERHEAD = 7e7, 3000  # the most in all, as steps times recorded values; and what a step costs besides those
POLISHED = 3  # of the best summits are climbed again with checked accuracy, as a climb may profit from its errors


@dataclass(frozen=True)
class Calibration:
    problem: Problem  # with the rows as they were weighed
    fit: Fit  # the best
    starts: np.ndarray  # (start,) the log-likelihood that each reached; -inf if it could not be simulated
    log_likelihood: float
    finished: bool = True  # false if it was stopped, or the work ran out while new starts might still have gained
    weightings: tuple[Weighting, ...] = ()


class _Found(NamedTuple):
    fit: Fit
    scores: list[float]  # (start,)
    finished: bool


def calibrate(problem: Problem, seed: int | None, progress: Progress) -> Calibration:
    """The same for one seed on any number of cores."""
    # Trial values overflow as a matter of course; whatever is not finite is rejected where it arises.
    with np.errstate(all="ignore"), own_threads(0):
        found, weightings = _best(problem, seed, progress), list[Weighting]()
        while len(weightings) < MOST_WEIGHTINGS and not progress.is_stopped and (better := better_weighting(found.fit)):
            progress("weighing the measurements anew")
            problem = better.weighting.apply(problem)
            found = _best(problem, seed, progress, found.fit)
            weightings.append(better.weighting)
    fit, best = found.fit, log_likelihood(found.fit) + sum(each.log_density for each in weightings)
    fit.variant.objective.system.resume()
    starts = np.minimum(np.array(found.scores) - fit.noise.score, 0.0) + best
    starts[np.argmax(found.scores)] = best
    return Calibration(problem, fit, starts, best, found.finished and not progress.is_stopped, tuple(weightings))


def _best(problem: Problem, seed: int | None, progress: Progress, near: Fit | None = None) -> _Found:
    objective = StatedObjective(problem)
    search, free = _Search(objective, seed, progress), free_values(objective)
    known = [Landscape(objective, free).variant.position(near.values)] if near else []
    found = search.run(free, [Start(each) for each in known])
    if not progress.is_stopped and (optional := optional_values(found.fit)):
        progress("trying other initial values")
        found = _with_needed(search, found, free, optional)
    return found


def _with_needed(search: "_Search", found: _Found, free: list[Parameter], optional: list[Parameter]) -> _Found:
    """With those of the `optional` values freed that the evidence asks for."""
    landscape = Landscape(search.objective, [*free, *optional])
    start = landscape.variant.position(found.fit.values)
    if is_adequate(found.fit):
        wider = found._replace(fit=landscape.polished(start) or found.fit)
    else:
        wider = search.run(landscape.parameters, [Start(start, start)])
    fit = pruned(search.objective, wider.fit, optional)
    return wider._replace(fit=fit) if preferred(fit, found.fit) else found


class _Search:
    def __init__(self, objective: StatedObjective, seed: int | None, progress: Progress) -> None:
        self.objective, self._progress = objective, progress
        self._random, self._workers = np.random.default_rng(seed), Workers(progress)

    def run(self, parameters: Sequence[Parameter], first: Sequence[Start] = ()) -> _Found:
        landscape = Landscape(self.objective, parameters)
        proposals, summits = Proposals(landscape, self._random), list[Summit]()
        starts = [*first, *(proposals.fresh() for _ in range(ROUND - len(first)))]
        budget = WORK / (self.objective.system.trajectory.states.size + OVERHEAD)
        while True:
            rival = max((each.score for each in summits), default=-np.inf)
            for summit in self._workers.climb(landscape, starts, rival):
                summits.append(summit)
                best = max(each.score for each in summits) + self.objective.log_units
                self._progress(f"start {len(summits)}; best so far: log-likelihood {best:.1f}")
            finished = self._is_finished(landscape, summits)
            if finished or self._progress.is_stopped or sum(each.steps for each in summits) > budget:
                break
            numbers = range(len(summits), len(summits) + max(ROUND, len(summits) // 4))
            starts = [proposals.fresh() if _is_fresh(each) else proposals.hop(summits) for each in numbers]
        ranked = sorted((each for each in summits if each.height > -np.inf), key=lambda each: -each.height)
        fits: list[Fit] = []
        for summit in ranked[:ROUND]:
            if len(fits) < POLISHED and all(height(each) < summit.height - SAME for each in fits):
                fits += filter(None, [landscape.polished(summit.position)])
        if not fits:
            raise InputError(
                "The model cannot be simulated at any of the constants that were tried. Check their bounds."
            )
        return _Found(max(fits, key=height), [each.score for each in summits], finished)

    def _is_finished(self, landscape: Landscape, summits: Sequence[Summit]) -> bool:
        heights = np.array([each.height for each in summits])
        best, level = summits[int(heights.argmax())], heights >= heights.max() - SAME
        if len(summits) - 1 - level.argmax() >= min(PATIENCE * landscape.searched.sum(), MOST_PATIENCE):
            return True
        # Hops fall back to where they left, so they are no witnesses. Nor are starts that agree on a plateau.
        agreeing = sum(is_level and _is_fresh(number) for number, is_level in enumerate(level))
        if agreeing >= AGREEING and (landscape.searched & ~best.idle).any():
            return True
        fit = landscape.stand(best.position) if level[:ROUND].mean() > 0.5 else None
        return fit is not None and is_adequate(fit)


def _is_fresh(number: int) -> bool:
    """Hops gain more as a rule, but only a fresh start leaves a poor region for good."""
    return number < ROUND or number % 3 == 0
