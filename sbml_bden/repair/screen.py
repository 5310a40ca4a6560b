"""The first-order evidence for any push at all, from one response kernel."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..inference.laplace import CONSTANTS_ARE_EXACT, inverse_root
from .hypothesis import Hypothesis
from .layout import Layout
from .reconstruct import along
from .refit import Course, Values
from .study import Study


class Match(NamedTuple):
    """Each (level, candidate): a candidate's effect on the data, times itself and times the misfit."""

    power: np.ndarray
    overlap: np.ndarray


def joined(matches: Sequence[Match]) -> Match:
    return Match(*(np.concatenate(parts, axis=1) for parts in zip(*matches, strict=True)))


class Screen:
    """The `base` hypothesis, linearised along a `course` of the states that fits the data better than its own.

    `target` is the misfit that the base would have, to first order. A level says whether the constants are exact or
    rough; what they could explain is projected out. Measurements are in the order of their conditions.
    """

    def __init__(self, study: Study, base: Hypothesis, values: Values, course: Course) -> None:
        self.study, self.base, self.grid, self.layout = study, base, study.system.grid, Layout(study, base)
        self.parameters = self.layout.parameters(values)
        values_now, states = self.layout.values(self.parameters), course.trajectory.states
        self.trajectory = trajectory = self.layout.dynamics.along(values_now, states)
        defect, root = trajectory.defect() - course.grid_error, np.sqrt(course.weights)
        linearised = (course.trajectory if course.responds else trajectory).linearised()
        self.kernels = linearised.kernels(study.slope(trajectory.prediction) * root)
        order = np.concatenate([each.rows for each in self.grid.courses])
        self.design = (self.layout.design(linearised, complete=True) * root[:, None])[order]
        undone = [
            np.tensordot(defect[:, c.nodes].T, k, 2) for c, k in zip(self.grid.courses, self.kernels, strict=True)
        ]
        misfit = np.nan_to_num(study.misfit(trajectory.prediction) * root)
        target = misfit[order] + np.concatenate(undone) + self.design @ self.parameters
        self.projectors, targets, priors = [], [], []
        for exact in (True, False):
            spread = replace(self.layout.prior, exact=exact).spread
            nuisance = (self.design * spread)[:, spread > 0]
            factor = inverse_root(nuisance.T @ nuisance)
            self.projectors.append(factor @ nuisance.T)
            targets.append(target - (self.projectors[-1] @ target) @ self.projectors[-1])
            chance = CONSTANTS_ARE_EXACT if exact else 1 - CONSTANTS_ARE_EXACT
            priors.append(math.log(chance) + np.log(factor.diagonal()).sum() + base.log_prior)
        self.targets, self._priors = np.array(targets), np.array(priors)[:, None]
        self._chi2 = (self.targets @ target)[:, None]
        self.baseline = float(self.score(np.zeros((2, 1)), 0.0)[0].max())

    def score(self, gain: np.ndarray, occam: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's best log evidence, and its level, for a fall in chi-square (level, candidate)."""
        count = self.targets.shape[1]
        chi2 = np.maximum(self._chi2 - gain, 1e-9 * self._chi2 + 1e-9)
        widened = -0.5 * count - (0.5 * count + 1) * np.log(chi2 / count)
        stated = self.study.noise.is_stated
        fit = np.maximum(-0.5 * chi2, np.where(chi2 > count, widened - 3, -np.inf)) if stated else widened
        scores = np.nan_to_num(fit + occam + self._priors, nan=-np.inf, neginf=-np.inf)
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
        return grams, (self.targets @ flat.T).reshape(2, *columns.shape[:2])
