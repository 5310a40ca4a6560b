"""A variant of the model with the values that a fit may move, and the vector that they are moved by."""

from collections.abc import Sequence

import numpy as np

from ..inference.laplace import Prior
from ..simulation.dynamics import Dynamics, Linearisation, Trajectory
from ..simulation.fluxes import Flux
from ..simulation.runner import SimulationError
from .objective import Objective
from .parameters import Parameter, Values


class Variant:
    """Fluxes, and `parameters` that take the place of the model's constants of that name or else are the fluxes' own.

    A position (coordinate,) has one coordinate for each parameter, or one for each of its conditions.
    """

    def __init__(self, objective: Objective, fluxes: Sequence[Flux], parameters: Sequence[Parameter]) -> None:
        self.objective, self.parameters = objective, list({each.name: each for each in parameters}.values())
        own = [each.name for each in self.parameters if each.name not in objective.constants]
        self.dynamics = Dynamics(objective.system, fluxes, own)
        conditions, places = len(objective.problem.conditions), {name: n for n, name in enumerate(self.dynamics.names)}
        self._held = np.append(objective.given, np.zeros(len(own)))[:, None].repeat(conditions, axis=1)
        self.rows = np.array([places[each.name] for each in self.parameters], int)  # among the dynamics' constants
        copies = np.array([conditions if each.per_condition else 1 for each in self.parameters], int)
        self.owner = np.repeat(np.arange(len(copies)), copies)  # (coordinate,) its parameter
        self.index = (np.cumsum(copies) - copies)[:, None] + np.arange(conditions) % copies[:, None]
        owners = [self.parameters[each] for each in self.owner]
        self.centre, sd, lower, upper = (
            np.array([getattr(each, part) for each in owners], float) for part in ("centre", "sd", "lower", "upper")
        )
        self.additive, heavy = (np.array([getattr(e, part) for e in owners], bool) for part in ("additive", "heavy"))
        self.scales = list(dict.fromkeys(each.scale for each in owners if each.scale))
        groups = np.array([self.scales.index(each.scale) if each.scale else -1 for each in owners], int)
        centres, widths = np.array([each[1:] for each in self.scales]).reshape(-1, 2).T
        mean = self._position(np.array([each.centre if each.mean is None else each.mean for each in owners], float))
        laplace = np.array([each.laplace for each in owners], bool)
        self.prior = Prior(
            sd, heavy, groups, centres, widths, centres, np.nan_to_num(mean), laplace if laplace.any() else None
        )
        ends = np.nan_to_num(self._position(np.stack([lower, upper])), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        self.bounds = np.sort(ends, axis=0)

    def _position(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.where(self.additive, values - self.centre, np.log(values / self.centre))

    def position(self, values: Values) -> np.ndarray:
        """For any `values` by name; the other parameters sit at their centres."""
        flat = self.centre.copy()
        for place, parameter in enumerate(self.parameters):
            if parameter.name in values:
                flat[self.index[place]] = values[parameter.name]
        position = self._position(flat)
        return np.where(np.isfinite(position), position, 0.0).clip(*self.bounds)

    def values(self, position: np.ndarray) -> np.ndarray:
        """(constant, condition), of all the dynamics' constants."""
        factors = np.exp(np.where(self.additive, 0.0, position.clip(-50, 50)))
        values = self._held.copy()
        values[self.rows] = (self.centre * factors + position * self.additive)[self.index]
        return values

    def named(self, position: np.ndarray) -> dict[str, np.ndarray]:
        """Each parameter's value in every condition."""
        return {each.name: row for each, row in zip(self.parameters, self.values(position)[self.rows], strict=True)}

    def simulate(self, position: np.ndarray) -> tuple[Trajectory, np.ndarray] | None:
        """The trajectory and its residuals in sds, or None if there is none."""
        try:
            trajectory = self.dynamics.simulate(self.values(position))
        except SimulationError:
            return None
        misfit = self.objective.misfit(trajectory.prediction)
        return (trajectory, misfit) if np.isfinite(misfit).all() else None

    def misfit(self, position: np.ndarray) -> np.ndarray:
        """Infinite if the simulation fails."""
        simulated = self.simulate(position)
        return simulated[1] if simulated else np.full(len(self.objective.sd), np.inf)

    def by_position(self, by_values: np.ndarray, values: np.ndarray, condition: np.ndarray) -> np.ndarray:
        """Derivatives (row, parameter) at `values` (parameter, condition), as (row, coordinate).

        Each row belongs to one `condition`.
        """
        scaled = by_values * np.where(self.additive[self.index], 1.0, values).T[condition]
        if len(self.owner) == len(self.parameters):
            return scaled
        spread = np.zeros((len(scaled), len(self.owner)))
        np.put_along_axis(spread, self.index.T[condition], scaled, axis=1)
        return spread

    def design(self, linearisation: Linearisation) -> np.ndarray:
        """(measurement, coordinate): the predictions' derivatives, in sds."""
        return self.derivatives(linearisation, self.objective.slope(linearisation.trajectory.prediction))

    def derivatives(self, linearisation: Linearisation, factors: np.ndarray) -> np.ndarray:
        """(measurement, coordinate): the linearisation's sensitivities, times these `factors` (measurement,)."""
        trajectory, condition = linearisation.trajectory, self.objective.problem.measurements.condition
        if not len(self.rows):
            return np.zeros((len(condition), 0))
        by_values = linearisation.only(self.rows).sensitivities() * factors[:, None]
        design = self.by_position(by_values, trajectory.values[self.rows], condition)
        return design.clip(-1e30, 1e30, out=design)
