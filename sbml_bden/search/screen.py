"""The first-order evidence for any push at all, from one response kernel."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..fitting.local import Fit
from ..hidden.shapes import along
from ..hypotheses.beliefs import EXACT, ROUGH
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.revision import Ids
from ..inference.laplace import inverse_root
from ..simulation.dynamics import Trajectory
from .archive import Archive
from .start import Start

UNDERSTATED = 3.0  # what it costs in log evidence to take the stated sds as too small


class View(NamedTuple):
    """A course of the states that fits the data, to linearise hypotheses along."""

    course: Trajectory
    grid_error: np.ndarray | float  # a simulated trajectory's own defect
    weights: np.ndarray  # of the measurements
    # Whether to take the response of the model that made it. That is the better guide to a candidate much like that
    # model's own edit, such as another law for a missing decay.
    responds: bool = False
    whiteners: Sequence[np.ndarray] = ()  # for each condition, if hidden inputs are to stand for the other faults


def view_of(fit: Fit) -> View:
    """A stated sd counts as stated here, because the next edit may do away with the need to widen it."""
    noise, is_stated = fit.noise, fit.variant.objective.noise.is_stated
    weights = np.where(noise.outliers, noise.weights, noise.scales**-2) * noise.factor ** (2 * is_stated)
    return View(fit.trajectory, fit.trajectory.defect(), weights)


class Match(NamedTuple):
    """Each (level, candidate): a candidate's effect on the data, times itself and times the misfit."""

    power: np.ndarray
    overlap: np.ndarray


def joined(matches: Sequence[Match]) -> Match:
    return Match(*(np.concatenate(parts, axis=1) for parts in zip(*matches, strict=True)))


class Screen:
    """The `base` hypothesis at these values, linearised along a view. Its constants take the `ids` of the view's own.

    `target` is the misfit that the base would have, to first order. Exact and rough constants are near enough to
    share a screen, as two `levels`; what the constants could explain is projected out. Measurements are in the
    `order` of their conditions.
    """

    def __init__(self, archive: Archive, base: Hypothesis, start: Start, view: View, ids: Ids | None = None) -> None:
        objective, self.base, self.start = archive.objective, base, start
        self.archive, self.objective, self.grid = archive, objective, objective.system.grid
        self.levels = (EXACT, ROUGH) if not base.precision.is_loose else (base.precision,)
        self.revision = archive.revision(base, ids)
        variant = self.variant = archive.variant(base.at(self.levels[-1]), self.revision)
        self.position = start.position(base.edits, self.revision, variant)
        course = self.course = variant.dynamics.along(variant.values(self.position), view.course)
        root, linearised = np.sqrt(view.weights), (view.course if view.responds else course).linearised()
        slope = objective.slope(course.prediction) * root
        self.kernels, self.order = linearised.kernels(slope), np.concatenate([each.rows for each in self.grid.courses])
        names = {name: place for place, name in enumerate(linearised.trajectory.dynamics.names)}
        self.sensitivities = (linearised.sensitivities() * slope[:, None])[self.order].clip(-1e30, 1e30)
        misfit = np.nan_to_num(objective.misfit(course.prediction) * root)[self.order]
        for number, (whitener, own_course) in enumerate(zip(view.whiteners, self.grid.courses, strict=False)):
            rows = np.isin(self.order, own_course.rows)
            self.kernels[number] = self.kernels[number] @ whitener.T
            self.sensitivities[rows], misfit[rows] = whitener @ self.sensitivities[rows], whitener @ misfit[rows]
        own, condition = [names[each.name] for each in variant.parameters], objective.problem.measurements.condition
        self.design = variant.by_position(
            self.sensitivities[:, own], course.values[variant.rows], condition[self.order]
        )
        defect = course.defect() - view.grid_error
        undone = [
            np.tensordot(defect[:, c.nodes].T, k, 2) for c, k in zip(self.grid.courses, self.kernels, strict=True)
        ]
        self.target = misfit + np.concatenate(undone) + self.design @ self.position
        spread = variant.prior.spread(self.position)
        rough = [doubt.scale for doubt in (ROUGH.kinetic, ROUGH.initial) if doubt]
        is_rough = np.array([variant.parameters[each].scale in rough for each in variant.owner])
        self.spreads = [np.where(is_rough, 0.0, spread) if level is EXACT else spread for level in self.levels]
        self.projectors, targets, occams = [], [], []
        for level, spread in zip(self.levels, self.spreads, strict=True):
            nuisance = (self.design * spread)[:, spread > 0]
            factor = inverse_root(nuisance.T @ nuisance)
            self.projectors.append(factor @ nuisance.T)
            targets.append(self.target - (self.projectors[-1] @ self.target) @ self.projectors[-1])
            occams.append(np.log(factor.diagonal()).sum() + archive.log_prior(replace(base, precision=level)))
        self.targets, self._occams = np.array(targets), np.array(occams)[:, None]
        self._chi2 = (self.targets @ self.target)[:, None]
        self.baseline = float(self.score(np.zeros((len(self.levels), 1)), 0.0)[0][0])

    def score(self, gain: np.ndarray, occam: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's best log evidence, with the base's prior, and its level; for a fall in chi-square
        (level, candidate)."""
        count = self.targets.shape[1]
        chi2 = np.maximum(self._chi2 - gain, 1e-9 * self._chi2 + 1e-9)
        fit = -0.5 * count - (0.5 * count + 1) * np.log(chi2 / count)  # with an inferred factor on the sds
        if self.objective.noise.is_stated:
            fit = np.maximum(-0.5 * chi2, np.where(chi2 > count, fit - UNDERSTATED, -np.inf))
        scores = np.nan_to_num(fit + occam + self._occams, nan=-np.inf, neginf=-np.inf)
        return scores.max(axis=0), scores.argmax(axis=0)

    def along(self, direction: np.ndarray) -> list[np.ndarray]:
        """For each condition, (node, measurement): the kernel of one direction."""
        return [along(kernel, direction) for kernel in self.kernels]

    def columns(self, kernels: Sequence[np.ndarray], rates: np.ndarray) -> np.ndarray:
        """(rate, ..., measurement): the effect of each rate (rate, node) through kernels (node, ..., measurement)."""
        rates = rates * self.grid.flowing
        parts = [
            (rates[:, course.nodes] @ kernel.reshape(len(kernel), -1)).reshape(len(rates), *kernel.shape[1:])
            for course, kernel in zip(self.grid.courses, kernels, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def match(self, columns: np.ndarray) -> Match:
        """Of effects (candidate, measurement)."""
        power = np.einsum("ij,ij->i", columns, columns)
        absorbed = [np.einsum("ij,ij->i", part := columns @ each.T, part) for each in self.projectors]
        return Match(np.maximum(power - absorbed, 1e-10 * power), self.targets @ columns.T)

    def match_rates(self, direction: np.ndarray, rates: np.ndarray) -> Match:
        return self.match(self.columns(self.along(direction), rates))

    def grams(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of sets of effects (set, effect, measurement): (level, set, effect, effect) and (level, set, effect)."""
        gram, flat = columns @ columns.swapaxes(1, 2), columns.reshape(-1, columns.shape[2])
        parts = [(flat @ each.T).reshape(*columns.shape[:2], len(each)) for each in self.projectors]
        grams = np.array([gram - part @ part.swapaxes(1, 2) for part in parts])
        return grams, (self.targets @ flat.T).reshape(len(parts), *columns.shape[:2])
