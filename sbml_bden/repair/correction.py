"""A fitted hypothesis as a corrected model: its edits, and only those of the model's constants that are off."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from ..findings import Estimate
from ..model.formula import interpolation, substitute
from ..model.model import Model
from ..simulation.equations import RUNNING
from .refit import Fit

NEEDED = 0.4  # a constant within this many squared sds of its old value keeps it
AFFORDABLE = 2.5  # while that costs less chi-square than this in all
BY_CHANCE = 0.01  # a model with no edit keeps all its constants if chance would cost as much this often
DIGITS = 6


@dataclass(frozen=True)
class Correction:
    model: Model
    parameters: Mapping[str, float]
    estimates: tuple[Estimate, ...]
    edits: tuple[str, ...]
    misfit: np.ndarray


def _sparing(fit: Fit, optional: np.ndarray, wholly: bool) -> np.ndarray:
    """The parameters with as many of the `optional` ones back at 0 as the others can make up for, or all."""
    mean, covariance, cost = fit.parameters.copy(), fit.own.covariance, 0.0
    left = optional & (mean != 0) & (covariance.diagonal() > 0)
    while left.any():
        costs = np.where(left, mean**2 / np.maximum(covariance.diagonal(), 1e-300), np.inf)
        place = int(costs.round(9).argmin())
        cost += costs[place]
        if not wholly and (costs[place] > NEEDED or cost > AFFORDABLE):
            break
        pull = covariance[place] / max(covariance[place, place], 1e-300)
        mean, covariance = mean - pull * mean[place], covariance - np.outer(pull, covariance[place])
        left[place] = False
    return np.where(optional & ~left, 0.0, mean).clip(*fit.layout.bounds)


def _exported(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """The parameters, and their misfit. Sparing constants rests on a linearisation, so a simulation must confirm it."""
    layout, own = fit.layout, {each.name for each in fit.hypothesis.unknowns} | set(fit.study.problem.parameters)
    optional = np.array([each.name not in own for each in layout.unknowns], bool)[layout.owner]
    chance = 3 * AFFORDABLE if fit.hypothesis.edits else chdtri(max(fit.own.spent, 1.0), BY_CHANCE)
    for wholly, allowed in ((True, chance), (False, 3 * AFFORDABLE)) if fit.parameters[optional].any() else ():
        misfit = layout.misfit(spared := _sparing(fit, optional, wholly))
        if (misfit**2 - fit.misfit**2) @ fit.noise.weights < allowed:
            return spared, misfit
    return fit.parameters, fit.misfit


def shown_values(model: Model, values: Mapping[str, float]) -> dict[str, float]:
    """A law shows a species by its name, whatever its initial value; `<id>` stands for any id's value."""
    constants = {
        name: value for name, value in values.items() if name not in model.species and name not in model.states
    }
    return constants | {f"<{name}>": value for name, value in values.items()}


def correct(fit: Fit) -> Correction:
    layout, hypothesis, problem = fit.layout, fit.hypothesis, fit.study.problem
    parameters, misfit = _exported(fit)
    reach = 1.96 * np.sqrt(fit.own.covariance.diagonal())
    values, *ends = (layout.values(parameters + side * reach)[:, 0] for side in (0, -1, 1))
    fitted = {each.name: float(f"{value:.{DIGITS}g}") for each, value in zip(layout.unknowns, values, strict=True)}
    own, given = {each.name for each in hypothesis.unknowns}, fit.study.system.equations.values
    increments = {each.name for edit in hypothesis.edits if edit.profile for each in edit.unknowns}
    estimates = tuple(
        Estimate(name, given.get(name), fitted[name], float(min(low, high)), float(max(low, high)))
        for (name, *_), moved, low, high in zip(layout.unknowns, parameters[layout.index[:, 0]], *ends, strict=True)
        if name not in increments and (moved or name in own)
    )
    changed = {each.id: each.value for each in estimates}
    model = hypothesis.model
    shapes = {
        edit.profile.symbol: interpolation(
            fit.study.system.knots.tolist(), np.cumsum([fitted[each.name] for each in edit.unknowns]).tolist()
        )
        for edit in hypothesis.edits
        if edit.profile
    }
    rules = {name: substitute(rule, {**shapes, RUNNING: 1.0}) for name, rule in model.rules.items()}
    initial = {name: changed.get(name, value) for name, value in model.initial.items() if name not in increments}
    edits = tuple(
        edit.words(model, shown_values(model, {name: fitted[name] for name in own})) for edit in hypothesis.edits
    )
    refitted = [
        f"refitted {each.id} from {each.before:.6g} to {each.value:.6g}"
        for each in estimates
        if each.id in model.initial and each.id not in own
    ]
    changes = (*hypothesis.original.changes, *(f"corrected: {words}" for words in edits), *refitted)
    model = replace(model, rules=rules, initial=initial, changes=changes) if edits or refitted else hypothesis.original
    if any(each.per_condition for each in hypothesis.unknowns):  # one file cannot hold an input for each condition
        model, estimates, misfit = hypothesis.original, (), layout.misfit(0 * parameters)
        changed = {}
    return Correction(
        model,
        {name: changed.get(name, value) for name, value in problem.parameters.items()},
        estimates,
        edits,
        misfit,
    )
