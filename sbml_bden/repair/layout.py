"""The vector of parameters that a hypothesis is fitted by, and the constants' values that it stands for."""

from collections.abc import Mapping

import numpy as np

from ..inference.laplace import ROUGHNESS, Prior
from ..simulation.dynamics import Dynamics, Linearisation
from ..simulation.runner import SimulationError
from .hypothesis import Hypothesis
from .study import Study, Unknown

MOST_INPUTS = 3


class Layout:
    """An edit's unknown takes the place of the model's constant of that name, or else follows the model's."""

    def __init__(self, study: Study, hypothesis: Hypothesis) -> None:
        self.study = study
        by_name = {each.name: each for each in (*study.constants, *hypothesis.unknowns)}
        self.unknowns = list(by_name.values())
        self.dynamics = Dynamics(study.system, hypothesis.fluxes, list(by_name)[len(study.constants) :])
        conditions = len(study.problem.conditions)
        _, centre, sd, additive, group, per_condition, lower, upper = map(
            np.array, zip(*self.unknowns or [_NONE], strict=True)
        )
        copies = np.where(per_condition, conditions, 1)[: len(self.unknowns)]
        self.fitted = np.flatnonzero(sd[: len(copies)])
        self.owner = np.repeat(np.arange(len(copies)), copies)
        self.index = (np.cumsum(copies) - copies)[:, None] + np.arange(conditions) % copies[:, None]
        self.centre, self.additive = centre[self.owner] * 1.0, additive[self.owner]
        self.prior = Prior(sd[self.owner] * 1.0, group[self.owner], np.array([ROUGHNESS] + [1.0] * MOST_INPUTS))
        with np.errstate(all="ignore"):
            ends = self._parameters(np.stack([lower[self.owner], upper[self.owner]]))
        self.bounds = np.sort(np.nan_to_num(ends, nan=-np.inf, posinf=np.inf, neginf=-np.inf), axis=0)

    def _parameters(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.additive, values - self.centre, np.log(values / self.centre))

    def parameters(self, values: Mapping[str, float | np.ndarray]) -> np.ndarray:
        """For any `values` by name, each one number or one a condition; the others sit at their centres."""
        flat = self.centre.copy()
        for place, unknown in enumerate(self.unknowns):
            if unknown.name in values:
                flat[self.index[place]] = values[unknown.name]
        with np.errstate(all="ignore"):
            parameters = self._parameters(flat)
        return np.where(np.isfinite(parameters) & (self.prior.sd > 0), parameters, 0.0).clip(*self.bounds)

    def flat_values(self, parameters: np.ndarray) -> np.ndarray:
        factors = np.exp(np.where(self.additive, 0.0, parameters.clip(-50, 50)))
        return self.centre * factors + parameters * self.additive

    def values(self, parameters: np.ndarray) -> np.ndarray:
        """(constant, condition)"""
        return self.flat_values(parameters)[self.index]

    def misfit(self, parameters: np.ndarray) -> np.ndarray:
        """The residuals of a real simulation, in sds; infinite if it fails."""
        try:
            return self.study.misfit(self.dynamics.simulate(self.values(parameters)).prediction)
        except SimulationError:
            return np.full(len(self.study.sd), np.inf)

    def by_parameters(self, by_values: np.ndarray, values: np.ndarray, condition: np.ndarray) -> np.ndarray:
        """Derivatives (row, constant), each row of one `condition`, as (row, parameter)."""
        scaled = by_values * np.where(self.additive[self.index], 1.0, values).T[condition]
        if len(self.owner) == len(self.unknowns):
            return scaled
        spread = np.zeros((len(scaled), len(self.owner)))
        np.put_along_axis(spread, self.index.T[condition], scaled, axis=1)
        return spread

    def design(self, linearisation: Linearisation, complete: bool = False) -> np.ndarray:
        """(measurement, parameter): the predictions' derivatives, in sds; 0 for what is held, unless `complete`."""
        trajectory, condition = linearisation.trajectory, self.study.problem.measurements.condition
        own = np.arange(len(self.unknowns))
        if trajectory.dynamics is not self.dynamics:  # a variant with more edits than this one
            own = np.array([trajectory.dynamics.names.index(name) for name in self.dynamics.names], int)
        wanted = slice(None) if complete else self.fitted
        by_values = np.zeros((len(condition), len(own)))
        by_values[:, wanted] = linearisation.only(own[wanted]).sensitivities()
        by_values *= self.study.slope(trajectory.prediction)[:, None]
        design = self.by_parameters(by_values, trajectory.values[own], condition)
        return design.clip(-1e30, 1e30, out=design)


_NONE = Unknown("", 0.0, 0.0)  # gives the arrays their types where nothing is free
