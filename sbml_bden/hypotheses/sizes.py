"""The natural sizes that new constants are expected about. They make the result independent of units."""

from collections.abc import Mapping

import numpy as np

from ..hidden.shapes import natural_rates, natural_size
from ..model.formula import Formula, substitute
from ..simulation.dynamics import Trajectory

TRACE = 1e-3  # of its usual level: every state is taken to be present, or a law that reads it would have no size


class Sizes:
    """Taken from one `course` of the model as given, found before any edit is tried."""

    def __init__(self, course: Trajectory) -> None:
        system = course.dynamics.system
        self.model, self.horizon, self._system = system.problem.model, system.horizon, system
        self.start = system.start
        self._natural = natural_rates(course)
        levels = np.abs(course.states).mean(axis=1, keepdims=True)
        levels = np.where(levels > 1e-12 * system.scale[:, None], TRACE * levels, system.scale[:, None])
        is_own = np.arange(len(levels))[:, None] < len(self.model.states)
        self._course = course.dynamics.along(course.values, course.states + is_own * levels)
        self._means: dict[Formula, float] = {}

    def mean(self, formula: Formula) -> float:
        """Its mean size over time and conditions."""
        if formula not in self._means:
            course = self._course.evaluate([formula])[0]
            self._means[formula] = float(np.abs(course) @ self._system.grid.duration) or 1.0
        return self._means[formula]

    def push(self, direction: Mapping[str, float]) -> float:
        """The amount per time that one would expect of a fault in this direction."""
        vector = np.zeros(len(self._natural))
        for name, count in direction.items():
            vector[self._system.equations.index[name]] = count
        return float(natural_size(vector, self._natural))

    def rate_constant(self, name: str) -> float | None:
        """For a constant that is 0: the value at which it would matter. None unless it is a factor in some rate."""
        zeros = {
            each: 1.0 for each, value in self.model.initial.items() if value == 0 and each not in self.model.species
        }
        for flux in self._system.fluxes:
            if name in self.model.depends_on(flux.rate):
                law = substitute(flux.rate, self.model.rules)
                none, one, two = self._course.evaluate([substitute(law, zeros | {name: k}) for k in (0.0, 1.0, 2.0)])
                if (one != none).any() and np.allclose(two - none, 2 * (one - none), atol=0.0):
                    return self.push(dict(flux.effect)) / float(np.abs(one - none) @ self._system.grid.duration)
        return None
