"""The correlation rule: what kind of error a hidden input stands for, from the state that it follows most closely."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..findings import Verdict
from ..inference.correlation import correlate
from ..simulation.dynamics import Trajectory

WEAK = 0.7  # a best cross-correlation under this means an outside input


class Reading(NamedTuple):
    verdict: Verdict
    sign: int
    sources: tuple[str, ...]
    description: str


def edge(trajectory: Trajectory, source: str, target: str) -> int:
    """The sign of the model's own link, on average along a trajectory; 0 if it has none."""
    system = trajectory.dynamics.system
    row, column = system.equations.index[target], system.equations.index[source]
    raised = trajectory.states.copy()
    raised[column] += 1e-3 * system.scale[column]
    before, after = (
        each.flow(system.fluxes)[row] for each in (trajectory, trajectory.dynamics.along(trajectory.values, raised))
    )
    change = np.where(np.isclose(after, before, rtol=1e-11, atol=0), 0.0, after - before)
    return int(np.sign(change @ system.grid.duration))


def classify(
    target: str, push: np.ndarray, names: Sequence[str], courses: np.ndarray, trajectory: Trajectory
) -> Reading:
    """`push` (condition, time) is the target's hidden input, and `courses` (state, condition, time) are the states'."""
    cross = correlate(push[None], courses).cross[0]
    best = int(np.abs(cross).argmax())
    # The input's own sign, not the correlation's: a steady push from a decaying source would be read backwards.
    source, sign = names[best], 1 if push[0].sum() > 0 else -1
    if abs(cross[best]) < WEAK:
        words = f"outside input on {target}, which follows no state (cross-correlation at most {abs(cross[best]):.2f})"
        return Reading("exogenous", sign, (), words)
    verdict: Verdict = "wrong" if edge(trajectory, source, target) == -sign else "missing"
    sign *= -1 if verdict == "wrong" else 1
    words = f"{verdict} {'stimulation' if sign > 0 else 'inhibition'} of {target} by {source}"
    return Reading(verdict, sign, (source,), f"{words} (cross-correlation {cross[best]:.2f})")
