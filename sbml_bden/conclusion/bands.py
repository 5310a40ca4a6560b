"""The posterior's marginals over time: means and 95 % bands of hidden inputs, states and observables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..fitting.local import Fit
from ..hidden.draws import DRAWS
from ..simulation.dynamics import Trajectory
from ..simulation.equations import FIRST_STATE
from ..simulation.setup import Setup
from ..simulation.system import System
from .draws import InputDraws


class Component(NamedTuple):
    """One hypothesis of the mixture."""

    fit: Fit
    weight: float
    draws: InputDraws


def shown_nodes(system: Setup) -> np.ndarray:
    """The steps' ends up to the last finite measurement, condition by condition."""
    grid = system.grid
    nodes = np.concatenate([np.arange(grid.size)[course.main][::2] for course in grid.courses])
    return nodes[grid.time[nodes] - system.start <= 1.000001 * (system.horizon or np.inf)]


def table(system: System, names: Sequence[str], **columns: np.ndarray) -> pd.DataFrame:
    """Tidy, from arrays (name, shown node)."""
    nodes = shown_nodes(system)
    condition = np.tile(system.grid.condition[nodes], len(names))
    order = np.argsort(condition, kind="stable")
    keys = {
        "condition": np.array([each.name for each in system.problem.conditions], object)[condition],
        "name": np.repeat(np.array(names, object), len(nodes)),
        "time": np.tile(system.grid.time[nodes], len(names)),
    }
    values = {name: each.ravel() for name, each in columns.items()}
    return pd.DataFrame({name: each[order] for name, each in (keys | values).items()})


def volumes(trajectory: Trajectory, names: Sequence[str]) -> np.ndarray:
    system = trajectory.dynamics.system
    return trajectory.evaluate([system.problem.model.volume(name) for name in names])[:, shown_nodes(system)]


def hidden_input_bands(mixture: Sequence[Component], names: Sequence[str], edit: np.ndarray) -> pd.DataFrame:
    """Beside the top explanation's own push, the `edit` (state, node)."""
    system = mixture[0].fit.variant.objective.system
    nodes, rows = shown_nodes(system), [system.equations.index[name] for name in names]
    ends = np.round(np.cumsum([0.0] + [each.weight for each in mixture]) * DRAWS).astype(int)
    drawn: dict[int, np.ndarray] = {}
    for component, first, last in zip(mixture, ends, ends[1:], strict=False):
        for state, pushes in component.draws.pushes.items():
            drawn.setdefault(state, np.zeros((DRAWS, len(nodes))))[first:last] = pushes[: last - first, nodes]
    mean, lower, upper = np.zeros((3, len(edit), len(nodes)))
    for state, pushes in drawn.items():
        low, high, lower[state], upper[state] = np.quantile(pushes, [0.2, 0.8, 0.025, 0.975], axis=0)
        mean[state] = pushes.clip(low, high).mean(axis=0)  # or an improbable rival's spike would set it
    columns, litres = (
        {"mean": mean, "lower": lower, "upper": upper, "edit": edit[:, nodes]},
        volumes(mixture[0].fit.trajectory, names),
    )
    return table(
        system,
        names,
        **{key: np.nan_to_num(each[rows] / litres, posinf=0.0, neginf=0.0) for key, each in columns.items()},
    )


def courses(trajectory: Trajectory, names: Sequence[str]) -> np.ndarray:
    """(the named states and then the observables, shown node)"""
    system = trajectory.dynamics.system
    formulas = [*names, *(each.formula for each in system.problem.observables)]
    return trajectory.evaluate(formulas)[:, shown_nodes(system)]


def _moments(component: Component, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of `courses`, to first order."""
    fit, draws, variant = component.fit, component.draws.positions, component.fit.variant
    system, trajectory, width = variant.objective.system, fit.trajectory, len(variant.parameters)
    count, nodes = len(trajectory.states), shown_nodes(system)
    linearised, rows = trajectory.linearised(), [system.equations.index[name] for name in names]
    seen, slopes = system.observable_partials, linearised.values[len(linearised.entries) :]
    columns = np.append(FIRST_STATE + np.arange(count), variant.dynamics.rows[variant.rows])
    column_of = dict(zip(columns.tolist(), range(len(columns)), strict=True))
    centre = draws.mean(axis=0)
    spread = np.linalg.qr(draws - centre, mode="r") / np.sqrt(len(draws))
    summary = np.vstack([centre - fit.position, spread])
    litres, moved = volumes(trajectory, names), []
    for number, course in enumerate(system.grid.courses):
        here = system.grid.condition[nodes] == number
        by_values = (
            summary @ variant.by_position(np.eye(width), trajectory.values[variant.rows], np.full(width, number)).T
        )
        response = linearised.only(variant.rows).state_response(course)
        states = response[nodes[here] - course.nodes.start] @ by_values.T
        observed = np.zeros((len(system.problem.observables), here.sum(), len(summary)))
        for (observable, row, _), slope in zip(seen, slopes[:, nodes[here], None], strict=True):
            if (column := column_of.get(row)) is not None:
                observed[observable] += slope * (states[:, column] if column < count else by_values[:, column - count])
        both = np.vstack([states[:, rows].swapaxes(0, 1) / litres[:, here, None], observed])
        moved.append((both[:, :, 0], (both[:, :, 1:] ** 2).sum(axis=2)))
    shift, variance = (np.hstack(each) for each in zip(*moved, strict=True))
    return courses(trajectory, names) + shift, variance


def course_bands(mixture: Sequence[Component], names: Sequence[str]) -> dict[str, np.ndarray]:
    """Of the states and the observables, laid out as `courses`."""
    weights = np.array([each.weight for each in mixture])
    means, variances = (np.array(each) for each in zip(*(_moments(each, names) for each in mixture), strict=True))
    mean = np.tensordot(weights, means, 1)
    reach = 1.96 * np.sqrt(np.tensordot(weights, variances + (means - mean) ** 2, 1))
    floor = np.where(
        courses(mixture[0].fit.trajectory, names).min(axis=1, keepdims=True) >= -1e-6 * mean.max(axis=1, keepdims=True),
        np.minimum(mean, 0),
        -np.inf,
    )
    columns = {"mean": mean, "lower": np.maximum(mean - reach, floor), "upper": mean + reach}
    return {key: np.nan_to_num(each, posinf=0.0, neginf=0.0) for key, each in columns.items()}


def course_tables(system: System, names: Sequence[str], **columns: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """From arrays laid out as `courses`. Each condition shows only the observables that were measured in it."""
    problem = system.problem
    states = table(system, names, **{key: each[: len(names)] for key, each in columns.items()})
    labels = [each.name for each in problem.observables]
    measured = {
        (condition, labels[observable]): observable
        for condition, observable in zip(problem.measurements.condition, problem.measurements.observable, strict=True)
    }
    shown = np.zeros((len(labels), len(problem.conditions)), bool)
    shown[list(measured.values()), [condition for condition, _ in measured]] = True
    parts = {key: each[len(names) :] for key, each in columns.items()}
    observables = table(system, labels, **parts, shown=shown[:, system.grid.condition[shown_nodes(system)]])
    return states, observables[observables.pop("shown")].reset_index(drop=True)
