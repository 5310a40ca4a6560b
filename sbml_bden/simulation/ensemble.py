"""One model, compiled once and run with many values of a few constants."""

from collections.abc import Sequence

import numpy as np

from ..data.problem import Condition, Measurements, Observable, Problem
from ..model.model import Model
from .system import System

SECANT = 0.2


class Ensemble:
    """Reports the model's states at fixed `times`. `free` names the constants that differ between runs."""

    def __init__(self, model: Model, times: np.ndarray, free: Sequence[str] = ()) -> None:
        self._size = len(model.states)
        which = np.tile(np.arange(self._size), len(times))
        blank = np.full(len(which), np.nan)
        measurements = Measurements(np.zeros_like(which), which, times.repeat(self._size), blank, blank)
        observables = tuple(Observable(name, name) for name in model.states)
        self._system = System(Problem(model, observables, (Condition("default", {}),), measurements), free)

    def run(self, values: np.ndarray) -> np.ndarray:
        """(time, state), for `values` (free,). Raises `SimulationError` if the integrator gives up."""
        return self._system.nominal.simulate(values[:, None]).prediction.reshape(-1, self._size)

    def slopes(self, values: np.ndarray, count: int) -> np.ndarray:
        """(count, state, state): how each state's rate (row) moves with each state (column), at times across a run.

        States are in units of their peaks. Secants, unlike derivatives, also see thresholds in rate laws.
        """
        system, dynamics = self._system, self._system.nominal
        states = dynamics.simulate(values[:, None]).states
        nodes = np.searchsorted(system.grid.time[: system.grid.size], np.linspace(0, system.horizon, count + 2)[1:-1])
        slopes = np.zeros((count, self._size, self._size))
        rates, effects = [flux.rate for flux in system.fluxes], system.effects(system.fluxes).T
        for column in range(self._size):
            low, high = states.copy(), states.copy()
            low[column] *= 1 - SECANT
            high[column] = states[column] * (1 + SECANT) + 1e-6 * system.scale[column]
            before, after = (dynamics.along(values[:, None], each).evaluate(rates)[:, nodes] for each in (low, high))
            change = effects @ (after - before)
            change[np.abs(change) <= 1e-11 * (np.abs(effects) @ (np.abs(after) * (after != before)))] = 0  # rounding
            slopes[:, :, column] = (change / (high - low)[column, nodes])[: self._size].T
        scale = system.scale[: self._size]
        return np.nan_to_num(slopes * scale / scale[:, None], posinf=0, neginf=0)
