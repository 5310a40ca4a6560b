"""What a fitted edit does to the states' equations."""

from collections import Counter

import numpy as np

from ..simulation.dynamics import Trajectory
from ..simulation.fluxes import Flux, model_fluxes
from .hypothesis import Edit
from .refit import Fit


def _undone(fit: Fit, edits: tuple[Edit, ...], values: np.ndarray) -> Trajectory:
    """The fit's course, as the model without these edits sees it: its own constants, and held species at rest."""
    system, dynamics = fit.study.system, fit.layout.dynamics
    values, states = values.copy(), fit.trajectory.states.copy()
    for edit in edits:
        for unknown in edit.unknowns:
            if unknown.name in system.equations.free:
                place = dynamics.names.index(unknown.name)
                values[place] = system.values[place]
        if edit.kind == "held_species":
            place = system.equations.index[edit.touches[0]]
            states[place] = system.trajectory.states[place]
    return dynamics.along(values, states)


def total_push(fit: Fit, values: np.ndarray) -> np.ndarray:
    """(state, node): the hidden input that all the edits amount to, along the fit's course but at these values."""
    hypothesis, edited = fit.hypothesis, fit.layout.dynamics.along(values, fit.trajectory.states)
    before = _undone(fit, hypothesis.edits, values)
    return _difference(edited, hypothesis.fluxes, before, model_fluxes(hypothesis.original))


def _difference(after: Trajectory, ours: list[Flux], before: Trajectory, theirs: list[Flux]) -> np.ndarray:
    system = after.dynamics.system
    fluxes = list(dict.fromkeys([*ours, *theirs]))
    program = system.equations.tape.program([system.equations.node(flux.rate) for flux in fluxes])
    new, old = (Counter(each) for each in (ours, theirs))
    # Flux by flux, so that what has not changed cancels exactly.
    change = after.run(program) * [[new[flux]] for flux in fluxes] - before.run(program) * [
        [old[flux]] for flux in fluxes
    ]
    effects = system.effects(fluxes)
    push = effects.T @ change
    return np.where(np.abs(push) > 1e-12 * (np.abs(effects.T) @ np.abs(change)), push, 0.0)


def targets(fit: Fit, edit: Edit) -> dict[str, int]:
    """The states whose equations the edit changes. The sign is the push of what is missing, or wrongly there."""
    system, grid, trajectory = fit.study.system, fit.study.system.grid, fit.trajectory
    before = _undone(fit, (edit,), trajectory.values)
    push = _difference(trajectory, fit.hypothesis.fluxes, before, fit.hypothesis.without(edit).fluxes)
    push *= grid.duration + 1e-30
    if edit.verdict == "parameter":
        starts = 2 * np.flatnonzero(grid.jumps == 0)
        moved = (trajectory.run(system.jump_programs[0]) - before.run(system.jump_programs[0]))[:, starts]
        push[:, starts] += moved * ~push.any(axis=1, keepdims=True)
    first, overall = push[:, grid.courses[0].nodes].sum(axis=1), push.sum(axis=1)
    signs = np.where(np.where(np.abs(first) > 1e-9 * np.abs(overall), first, overall) >= 0, 1, -1)
    signs *= -1 if edit.verdict == "wrong" else 1
    model = fit.hypothesis.model
    changed = zip(system.equations.states, signs, np.count_nonzero(push, axis=1), strict=True)
    return {name: int(sign) for name, sign, is_changed in changed if is_changed and name in model.states}
