"""A fitted hypothesis as a corrected model: its edits, and only those of the model's constants that are off."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from ..data.problem import subjects_factors
from ..findings import Estimate
from ..fitting.local import Fit
from ..hypotheses.constants import WrongValue
from ..hypotheses.inputs import FreeInput
from ..model.formula import interpolation, substitute
from ..model.model import Model
from ..search.archive import Fitted
from ..simulation.equations import RUNNING

NEEDED = 0.4  # a constant within this many squared sds of its old value keeps it
AFFORDABLE = 2.5  # while that costs less chi-square than this in all
BY_CHANCE = 0.01  # a model with no edit keeps all its constants if chance would cost as much this often
UNMOVED = 0.005  # of its prior sd
DIGITS = 6


@dataclass(frozen=True)
class Correction:
    model: Model
    parameters: Mapping[str, float]
    estimates: tuple[Estimate, ...]
    values: Mapping[str, float]  # of all that was fitted
    misfit: np.ndarray


def _sparing(fit: Fit, optional: np.ndarray) -> np.ndarray:
    """The position with as many of the `optional` coordinates back at 0 as the others can make up for."""
    mean, covariance, cost, left = fit.position.copy(), fit.posterior.covariance, 0.0, optional.copy()
    while left.any():
        costs = np.where(left, mean**2 / np.maximum(covariance.diagonal(), 1e-300), np.inf)
        place = int(costs.round(9).argmin())
        cost += costs[place]
        if costs[place] > NEEDED or cost > AFFORDABLE:
            break
        pull = covariance[place] / max(covariance[place, place], 1e-300)
        mean, covariance = mean - pull * mean[place], covariance - np.outer(pull, covariance[place])
        left[place] = False
    return np.where(optional & ~left, 0.0, mean).clip(*fit.variant.bounds)


def _as_given(fit: Fit, optional: np.ndarray) -> tuple[np.ndarray, float]:
    """The position with all `optional` coordinates at 0, and the chi-square that chance could add there.

    Subjects' factors make up for any shift of the population's values, so it is the shift that must be within chance.
    """
    if not subjects_factors(fit.variant.objective.problem):
        return np.where(optional, 0.0, fit.position), chdtri(max(fit.posterior.determined, 1.0), BY_CHANCE)
    covariance = fit.posterior.covariance[optional]
    pull = np.linalg.lstsq(covariance[:, optional], fit.position[optional])[0]
    position = np.where(optional, 0.0, fit.position - pull @ covariance).clip(*fit.variant.bounds)
    determined = (1 - covariance[:, optional].diagonal() / fit.posterior.spread[optional] ** 2).sum()
    allowed = chdtri(max(determined, 1.0), BY_CHANCE)
    return position, allowed if pull @ fit.position[optional] < allowed else -np.inf


def _exported(fitted: Fitted, own: set[str]) -> tuple[np.ndarray, np.ndarray]:
    """The position, and its misfit. Sparing constants rests on a linearisation, so a simulation must confirm it."""
    fit, variant = fitted.fit, fitted.fit.variant
    given = variant.objective.constants
    optional = np.array(
        [
            each.name not in own
            and each.name in fitted.revision.given.initial
            and each.centre == given[each.name].parameter.centre
            for each in variant.parameters
        ],
        bool,
    )[variant.owner]
    # Among guesses no old value is worth keeping, and to keep one would cost accuracy beyond the data.
    unmoved = np.where(optional & (np.abs(fit.position) < UNMOVED * fit.posterior.spread), 0.0, fit.position)
    spared = unmoved if fitted.hypothesis.precision.is_loose else _sparing(fit, optional)
    trials = [(spared, 3 * AFFORDABLE)] if optional.any() else []
    if trials and not fitted.hypothesis.edits:
        trials.insert(0, _as_given(fit, optional))
    for position, allowed in trials:
        misfit = variant.misfit(position)
        if (misfit**2 - fit.misfit**2) @ fit.noise.weights < allowed:
            return position, misfit
    return fit.position, fit.misfit


def correct(fitted: Fitted) -> Correction:
    variant, revision, edits = fitted.fit.variant, fitted.revision, fitted.hypothesis.ordered
    given, problem = variant.objective.constants, variant.objective.problem
    own = {*revision.ids.values(), *(edit.name for edit in edits if isinstance(edit, WrongValue))}
    position, misfit = _exported(fitted, own)
    reach = 1.96 * np.sqrt(fitted.fit.posterior.covariance.diagonal())
    centre, *ends = (variant.named((position + side * reach).clip(*variant.bounds)) for side in (0, -1, 1))
    values = {name: float(f"{each[0]:.{DIGITS}g}") for name, each in centre.items()}
    free = [edit for edit in edits if isinstance(edit, FreeInput)]
    increments = {edit: [revision.ids[edit, wish] for wish in edit.increments] for edit in free}
    hidden = {name for names in increments.values() for name in names}
    before = {name: each.parameter.centre for name, each in given.items()}
    subjects = {name: values[name] for name in subjects_factors(problem)}
    estimates = tuple(
        Estimate(name, before.get(name), value, *sorted(float(end[name][0]) for end in ends))
        for name, value in values.items()
        if name not in hidden and name not in subjects and (name in own or centre[name][0] != before[name])
    )
    changed = {each.id: each.value for each in estimates} | subjects
    parameters = {name: changed.get(name, value) for name, value in problem.parameters.items()}
    refitted = [
        f"refitted {each.id} from {each.before:.6g} to {each.value:.6g}"
        for each in estimates
        if each.id in revision.given.initial and each.id not in own
    ]
    if not all(edit.shared for edit in free):  # one file cannot hold an input for each condition
        return Correction(revision.given, parameters, (), values, np.full(len(misfit), np.inf))
    if not edits and not refitted:
        return Correction(revision.given, parameters, estimates, values, misfit)
    model = revision.model
    inputs = [name for name in model.rules if name not in revision.given.rules]
    rules = {name: substitute(model.rules[name], {RUNNING: 1.0}) for name in inputs}
    for edit, names in increments.items():
        (name,) = (each for each in inputs if names[0] in model.depends_on(each))
        rules[name] = edit.carried(
            revision.given, interpolation(edit.knots, np.cumsum([values[each] for each in names]).tolist())
        )
    initial = {name: changed.get(name, value) for name, value in model.initial.items() if name not in hidden}
    corrected = [f"corrected: {fitted.describe(fault, values)}" for fault in fitted.hypothesis.faults]
    changes = (*revision.given.changes, *corrected, *refitted)
    model = replace(model, rules={**model.rules, **rules}, initial=initial, changes=changes)
    return Correction(model, parameters, estimates, values, misfit)
