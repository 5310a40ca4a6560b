"""The noise formulas of a problem, along any of its trajectories."""

from dataclasses import replace

import numpy as np

from .dynamics import Linearisation, Trajectory
from .system import System


class Deviations:
    def __init__(self, system: System) -> None:
        equations = system.equations
        nodes = [equations.node(np.nan if each.noise is None else each.noise) for each in system.problem.observables]
        self._program, self._partials = equations.tape.program(nodes), equations.partials(nodes)
        self._slopes = equations.tape.program(self._partials[:, 2])

    def __call__(self, trajectory: Trajectory) -> np.ndarray:
        """(measurement,) NaN where there is no formula, or it gives no sd above 0."""
        sd = trajectory.at_measurements(self._program)
        return np.where(sd > 0, sd, np.nan)

    def linearised(self, linearisation: Linearisation) -> Linearisation:
        """Its sensitivities are those of the sds, in the place of the predictions'."""
        reads = linearisation.trajectory.dynamics.reads(self._partials)
        slopes = linearisation.trajectory.run(self._slopes)[reads[:, 3], reads[:, 1]]
        return replace(linearisation, reads=reads, slopes=slopes)
