"""The likelihood that a calibration maximises: the stated distributions, with no room for outliers."""

from collections.abc import Collection
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from ..data.problem import Problem
from ..fitting.local import Fit
from ..fitting.objective import Derivatives, Objective
from ..fitting.sds import Sds, plain_sigmas, stated_likelihood
from ..inference.laplace import Widening
from ..inference.likelihood import Likelihood
from ..simulation.deviations import Deviations
from ..simulation.dynamics import Linearisation, Trajectory


class StatedObjective(Objective):
    """An sd that is left out, or is a multiple of one parameter, has its closed form at every trial. Any other noise
    formula follows the trajectory, and its parameters are constants like the model's."""

    solves_scales = True

    def __init__(self, problem: Problem) -> None:
        self.given_problem, self.sigmas = problem, plain_sigmas(problem)
        super().__init__(problem)

    def _weigh(self) -> None:
        super()._weigh()
        problem = self.problem
        # What turns a density of residuals in sds into one of the measured values.
        self.log_units = float(np.log(self.slope(problem.measurements.value)) @ problem.measurements.is_measured)
        likelihood = stated_likelihood(problem, Sds(self.sd, self.noise.groups), self.sigmas)
        given = np.where(np.isnan(self.residuals.sd), 1.0, self.residuals.sd / self.sd)
        self.likelihood = replace(likelihood, scales=np.where(likelihood.groups < 0, given, likelihood.scales))
        has_formula = np.array([each.noise is not None for each in problem.observables])
        self._follows = has_formula[problem.measurements.observable] & (likelihood.groups < 0)
        self._follows &= np.isnan(problem.measurements.sd)
        self._deviations = Deviations(self.system) if self._follows.any() else None

    def _solved_apart(self, problem: Problem) -> Collection[str]:
        return self.sigmas

    def noise_along(self, trajectory: Trajectory) -> Likelihood:
        if self._deviations is None:
            return self.likelihood
        sd = self._deviations(trajectory)  # a formula such as 0.1 * A gives none while A is 0
        scales = np.where(self._follows & ~np.isnan(sd), sd / self.sd, self.likelihood.scales)
        return replace(self.likelihood, scales=scales)

    def widening(self, derivatives: Derivatives, linearisation: Linearisation) -> Widening | None:
        if self._deviations is None:
            return None
        noise, misfit = self.noise_along(linearisation.trajectory), self.misfit(linearisation.trajectory.prediction)
        slope, information = noise.by_log_scale(misfit, noise.fit(misfit))
        factors = np.sqrt(information) / (noise.scales * self.sd)
        design = derivatives(self._deviations.linearised(linearisation), factors)
        return Widening(design[self._follows], (slope / np.sqrt(information))[self._follows])

    def moved(self, values: np.ndarray, checked: bool) -> Self:
        """As `System.moved`."""
        other = copy(self)
        other.system = self.system.moved(values, checked)
        return other


def _stated(fit: Fit) -> StatedObjective:
    assert isinstance(fit.variant.objective, StatedObjective)
    return fit.variant.objective


def log_likelihood(fit: Fit) -> float:
    """Of a calibration's fit, as a density of the measured values and without priors."""
    return fit.noise.score + _stated(fit).log_units


def fitted_sigmas(fit: Fit) -> dict[str, float]:
    """The noise parameters that have a closed form, and so are not among a calibrated fit's values."""
    objective = _stated(fit)
    sd = objective.sd * fit.noise.scales
    return {name: float(sd[each > 0][0] / each[each > 0][0]) for name, each in objective.sigmas.items()}
