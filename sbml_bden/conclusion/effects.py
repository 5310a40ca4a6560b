"""What a fitted hypothesis's edits do to the states' equations, and to the predictions."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from ..hypotheses.constants import WrongValue
from ..hypotheses.revision import Edit, Revision
from ..hypotheses.wiring import HeldSpecies
from ..search.archive import Fitted
from ..simulation.dynamics import Dynamics, Trajectory
from ..simulation.runner import SimulationError


class Undone:
    """A fit's course, as the model without some of its edits sees it."""

    def __init__(self, fitted: Fitted, edits: Collection[Edit]) -> None:
        self._fit, self._edits, self._objective = fitted.fit, edits, fitted.fit.variant.objective
        self._system, self._model = self._objective.system, fitted.revision.model
        whole = fitted.revision
        rest = Revision(whole.given, fitted.hypothesis.without(edits).ordered, whole.ids, whole.has_subjects)
        own = self._fit.variant.dynamics.names[len(self._objective.constants) :]
        self._dynamics = Dynamics(self._system, rest.fluxes, own)

    def _before(self, values: np.ndarray) -> Trajectory:
        """With the typos back in, and released species at rest."""
        values, states, system = values.copy(), self._fit.trajectory.states.copy(), self._system
        for edit in self._edits:
            if isinstance(edit, WrongValue):
                values[self._dynamics.names.index(edit.name)] = edit.given
            elif isinstance(edit, HeldSpecies):
                states[system.equations.index[edit.species]] = system.trajectory.states[
                    system.equations.index[edit.species]
                ]
        return self._dynamics.along(values, states)

    def push(self, values: np.ndarray | None = None) -> np.ndarray:
        """(state, node): the hidden input that the edits amount to, at the fitted `values` or at others."""
        values = self._fit.trajectory.values if values is None else values
        after, before = self._fit.variant.dynamics.along(values, self._fit.trajectory), self._before(values)
        ours, theirs = Counter(after.dynamics.fluxes), Counter(before.dynamics.fluxes)
        fluxes = list(ours | theirs)
        rates = [each.rate for each in fluxes]
        # Flux by flux, so that what has not changed cancels exactly.
        change = after.evaluate(rates) * np.c_[[ours[each] for each in fluxes]]
        change -= before.evaluate(rates) * np.c_[[theirs[each] for each in fluxes]]
        effects = self._system.effects(fluxes)
        push = effects.T @ change
        return np.where(np.abs(push) > 1e-12 * (np.abs(effects.T) @ np.abs(change)), push, 0.0)

    def targets(self) -> dict[str, int]:
        """The states whose equations change. The sign is the push of what is missing, or wrongly there."""
        system, grid, trajectory = self._system, self._system.grid, self._fit.trajectory
        push, verdict = self.push() * (grid.duration + 1e-30), next(iter(self._edits)).verdict
        if verdict == "parameter":
            starts, start = 2 * np.flatnonzero(grid.jumps == 0), system.jump_programs[0]
            moved = (trajectory.run(start) - self._before(trajectory.values).run(start))[:, starts]
            push[:, starts] += moved * ~push.any(axis=1, keepdims=True)
        first, overall = push[:, grid.courses[0].nodes].sum(axis=1), push.sum(axis=1)
        signs = np.where(np.where(np.abs(first) > 1e-9 * np.abs(overall), first, overall) >= 0, 1, -1)
        signs *= -1 if verdict == "wrong" else 1
        changed = zip(system.equations.states, signs, push.any(axis=1), strict=True)
        return {name: int(sign) for name, sign, is_changed in changed if is_changed and name in self._model.states}

    def size(self) -> float:
        """How far the predictions move without the edits, in sds; infinite if the model then cannot be simulated."""
        fit, runner = self._fit, self._fit.variant.dynamics.runner
        if not runner.fluxes.keys() >= set(self._dynamics.fluxes):  # the other edits build on these
            return np.inf
        try:
            prediction = self._dynamics.on(runner).simulate(self._before(fit.trajectory.values).values).prediction
        except SimulationError:
            return np.inf
        shift = (self._objective.misfit(prediction) - fit.misfit) / fit.noise.scales
        return float(np.nan_to_num(np.linalg.norm(shift), nan=np.inf))
