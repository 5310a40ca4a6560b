"""Fitting hypotheses by real simulations, side by side, with effort only on those that may still win."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..inference.laplace import CONSTANTS, Laplace, heavy_tail, solve
from ..simulation.dynamics import Trajectory
from ..simulation.runner import Runner, SimulationError
from .hypothesis import Hypothesis
from .layout import Layout
from .study import Study

Values = Mapping[str, float | np.ndarray]

MARGIN = 7.0  # a hypothesis this far below the best, in log probability, no longer matters
MOST_STEPS = 25
SETTLED = 0.05
LONGEST_STEP = 1.5  # in a constant's logarithm


class Course(NamedTuple):
    """A course of the states that fits the data, to linearise other hypotheses along."""

    trajectory: Trajectory
    grid_error: np.ndarray | float  # a simulated trajectory's own defect
    weights: np.ndarray  # of the measurements
    # Whether to take the response of the model that made it. That is the better guide to a candidate much like that
    # model's own edit, such as another law for a missing decay.
    responds: bool = False


class Fit:
    """Gauss-Newton steps on the posterior, with the model's constants either exact or rough.

    `score` is the log of prior times evidence where the fit stands, and `hope` what it may still come to.
    """

    trajectory: Trajectory
    posterior: Laplace  # the better of the two linear solutions
    own: Laplace  # the one that the present parameters belong to

    def __init__(self, study: Study, hypothesis: Hypothesis, *starts: Values) -> None:
        self.study, self.hypothesis, self.layout = study, hypothesis, Layout(study, hypothesis)
        self._starts = [self.layout.parameters(each) for each in starts]
        self.parameters = self._starts[0]
        self.score = self.hope = -np.inf
        self.steps, self.done = 0, False
        self._rough = self.layout.prior.groups == CONSTANTS
        self._new = (self.layout.owner >= len(study.constants)) & ~self.layout.additive
        self._reach = LONGEST_STEP
        prior = self.layout.prior
        scales = prior.scales.copy()
        for group in np.unique(prior.groups[prior.groups > CONSTANTS]):
            inside = prior.groups == group
            scales[group] = np.sqrt(np.mean((self.parameters[inside] / prior.sd[inside]) ** 2)) or 1.0
        self._priors = [replace(prior, scales=scales, exact=exact) for exact in (True, False)]

    @property
    def values(self) -> dict[str, np.ndarray]:
        """Each constant's value in every condition."""
        return dict(zip(self.layout.dynamics.names, self.trajectory.values, strict=True))

    @property
    def roughness_odds(self) -> float:
        """The log odds of rough constants against exact ones."""
        exact, rough = self._solutions
        return rough.evidence - exact.evidence

    @property
    def needs_constants(self) -> bool:
        """Whether the evidence says that the model's constants are off. A model with no edit gets more credit."""
        return self.roughness_odds > (0.0 if self.hypothesis.edits else 1.0)

    def _simulate(self, parameters: np.ndarray) -> tuple[Trajectory, np.ndarray] | None:
        try:
            trajectory = self.layout.dynamics.simulate(self.layout.values(parameters))
        except SimulationError:
            return None
        misfit = self.study.misfit(trajectory.prediction)
        return (trajectory, misfit) if np.isfinite(misfit).all() else None

    @cached_property
    def design(self) -> np.ndarray:
        """For a finished fit. It is too large to keep for all."""
        return self.layout.design(self.trajectory.linearised())

    @property
    def chi2(self) -> float:
        return float(self.misfit @ self.misfit)

    @property
    def course(self) -> Course:
        """A stated sd counts as stated here, because the next edit may do away with the need to widen it."""
        weights = np.where(self.noise.outliers, self.noise.weights, self.noise.scales**-2)
        return Course(
            self.trajectory, self.trajectory.defect(), weights * self.noise.factor ** (2 * self.study.noise.is_stated)
        )

    def begin(self, runner: Runner) -> None:
        self.layout.dynamics.on(runner)
        tried = [(each, *simulated) for each in self._starts if (simulated := self._simulate(each))]
        self.done = not tried
        if tried:
            self._stand(*min(tried, key=lambda each: np.log1p(each[2] ** 2).sum()), spent=0.0)

    def _stand(self, parameters: np.ndarray, trajectory: Trajectory, misfit: np.ndarray, spent: float) -> None:
        noise, design = self.study.noise, self.layout.design(trajectory.linearised())
        target, here = misfit + design @ parameters, noise.fit(misfit, spent)
        try:
            exact, rough = (solve(design, target, prior, noise, here, 3) for prior in self._priors)
        except np.linalg.LinAlgError:
            self.done = True
            return
        self._priors, self._solutions = [exact.prior, rough.prior], (exact, rough)
        self.parameters, self.trajectory, self.misfit = parameters, trajectory, misfit
        self.own = rough if parameters[self._rough].any() else exact
        self.posterior = exact if exact.evidence >= rough.evidence else rough
        self.noise = noise.fit(misfit, self.own.spent)
        self._level = self.own.score(self.noise, parameters)
        promise = max(self.posterior.evidence - self._level, 0.0)
        self.done = promise < SETTLED or self.steps >= MOST_STEPS
        # The other solution rests on extrapolation: it counts only as far as this one has been confirmed.
        both = np.logaddexp(0.0, -abs(exact.evidence - rough.evidence))
        tails = heavy_tail(parameters[self._new] / self.layout.prior.sd[self._new]).sum()
        self.score = self._level + both + tails + self.hypothesis.log_prior
        self.hope = self.score + 1.3 * promise

    def settle(self) -> None:
        for _ in range(4):
            if not self.done:
                self.step()

    def restart(self, course: Course, bar: float) -> None:
        """Fit along a course that is known to be good. Shooting fails where a rough start drifts far off, as an
        oscillator's phase does."""
        study, layout, parameters = self.study, self.layout, self._starts[0]
        priors, level = self._priors, -np.inf
        for _ in range(6):
            along = layout.dynamics.along(layout.values(parameters), course.trajectory.states)
            linearised = along.linearised()
            drift = study.system.grid.with_samples(linearised.respond(along.defect() - course.grid_error))
            misfit = study.misfit(layout.dynamics.along(along.values, along.states - drift).prediction)
            design = layout.design(linearised)
            try:
                here = study.noise.fit(misfit)
                solutions = [
                    solve(design, misfit + design @ parameters, prior, study.noise, here, 4) for prior in priors
                ]
            except np.linalg.LinAlgError:
                return
            aim, priors = max(solutions, key=lambda each: each.evidence), [each.prior for each in solutions]
            move = aim.mean.clip(*layout.bounds) - parameters
            length = np.abs(move[~layout.additive]).max(initial=1e-9)
            parameters = np.where(aim.prior.spread > 0, parameters + move * min(1.0, 1 / length), 0.0)
            gain, level = aim.evidence - level, aim.evidence
            if length < 0.05 or not level + self.hypothesis.log_prior + 3 * abs(gain) > bar - MARGIN:
                break
        if level + self.hypothesis.log_prior > bar - MARGIN and (simulated := self._simulate(parameters)):
            self._priors, self.steps = priors, 0
            self._stand(parameters, *simulated, spent=aim.spent)

    def step(self) -> None:
        self.steps += 1
        for solution in (self.posterior,) if self.posterior is self.own else (self.posterior, self.own):
            if solution.evidence > self._level + SETTLED and self._advance(solution):
                return
        self.done, self.posterior = True, self.own

    def _advance(self, aim: Laplace) -> bool:
        """Move toward a linear solution, damped until a real simulation confirms a gain."""
        start = np.where(aim.prior.spread > 0, self.parameters, 0.0)
        move = aim.mean.clip(*self.layout.bounds) - start
        length = np.abs(move[~self.layout.additive]).max(initial=1e-9)
        share = min(1.0, self._reach / length)
        for attempt in range(4):
            trial = start + share * move
            simulated = self._simulate(trial)
            if simulated:
                gain = aim.score(self.study.noise.fit(simulated[1], aim.spent), trial) - self._level
                if gain > 0:
                    self._reach = min(LONGEST_STEP, max(self._reach, 0.1) * 2 if attempt == 0 else share * length * 1.5)
                    self._stand(trial, *simulated, spent=aim.spent)
                    self.done |= gain < SETTLED / 2
                    return True
            share *= 0.3
        return False


def race(fits: Sequence[Fit], most: int) -> int:
    """Step the most hopeful fit, until none has hope of mattering or `most` steps are taken. Returns their number."""
    steps = 0
    best = max(fit.score for fit in fits)
    queue = [(-fit.hope, place) for place, fit in enumerate(fits) if not fit.done]
    heapq.heapify(queue)
    while queue and -queue[0][0] > best - MARGIN and steps < most:
        steps += 1
        fit = fits[place := heapq.heappop(queue)[1]]
        fit.step()
        best = max(best, fit.score)
        if not fit.done:
            heapq.heappush(queue, (-fit.hope, place))
    return steps
