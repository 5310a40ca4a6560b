"""The faults of the table that one fit suggests, each with what it would gain."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..data.problem import Measurements, is_linear
from ..errors import InputError
from ..fitting.local import Fit
from ..fitting.objective import Objective
from ..hypotheses import beliefs
from ..hypotheses.table import (
    TIME_UNITS,
    AroundDose,
    Cells,
    Factors,
    Floor,
    Labels,
    Repeats,
    TableFault,
    TimeUnit,
    names,
)
from ..inference.laplace import inverse_root
from ..simulation.dynamics import Trajectory
from ..simulation.system import System

GROSS = 8.0  # of its observable's usual residuals: from here on a value may be mistyped
MOST_DIGITS = 8
CREEP = 1e-4  # of a plateau's level
LONGER = 100.0  # times a course that shows no oscillation: an oscillator would take very long over more


class Amendment(NamedTuple):
    fault: TableFault
    gain: float  # in the log density of the table as it was given


def amendments(fit: Fit) -> list[Amendment]:
    return [*factors(fit), *labels(fit), *cells(fit), *repeats(fit), *floors(fit), *around_doses(fit)]


def _gain(fit: Fit, misfit: np.ndarray, kept: np.ndarray | slice = slice(None)) -> float:
    """Of these residuals over the fit's own, if only the `kept` rows remain."""
    objective = fit.variant.objective
    noise = objective.noise.only(kept).fit(misfit[kept], fit.posterior.determined)
    return noise.score - fit.noise.score + float(objective.log_sd.sum() - objective.log_sd[kept].sum())


def _gain_of(fit: Fit, prediction: np.ndarray) -> float:
    misfit = fit.variant.objective.misfit(prediction)
    return _gain(fit, misfit) if np.isfinite(misfit).all() else -np.inf


def _log_choices(among: int, chosen: int) -> float:
    return float(gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1))


def factors(fit: Fit) -> Iterator[Amendment]:
    """For one observable or all of them, with one factor or one for each curve."""
    problem, shares = fit.variant.objective.problem, beliefs.FACTOR_SHARES
    _, column = np.unique(names(problem), return_inverse=True)
    condition, count = problem.measurements.condition, column.max() + 1
    curve = column * len(problem.conditions) + condition
    ways = [(shares["one observable"] / count, np.where(column == each, 0, -1)) for each in range(count)]
    ways += [(shares["its curves"] / count, np.where(column == each, curve, -1)) for each in range(count)]
    ways += [(shares["all alike"], 0 * column), (shares["each observable"], column)]
    ways += [(shares["each condition"], condition), (shares["each curve"], curve)]
    groupings: dict[tuple, float] = {}
    for share, group in ways:
        groups = tuple(tuple(np.flatnonzero(group == each).tolist()) for each in np.unique(group[group >= 0]))
        groupings[groups] = groupings.get(groups, 0.0) + share
    samples = list(zip(curve.tolist(), problem.measurements.time.tolist(), strict=True))
    for groups, share in groupings.items():
        if all(len({samples[row] for row in rows}) > 1 for rows in groups):  # a factor would fit any one sample
            yield from fitted_factors(fit, Factors(0.0, groups, (1.0,) * len(groups), share))


def fitted_factors(fit: Fit, known: Factors) -> Iterator[Amendment]:
    """With the constants refitted alongside, to first order. The `known` factors are out of the fit's table."""
    objective, prediction = fit.variant.objective, fit.trajectory.prediction
    value, linear, count = objective.problem.measurements.value, is_linear(objective.problem), len(prediction)
    member = np.zeros((count, len(known.groups)))
    for place, rows in enumerate(known.groups):
        member[list(rows), place] = 1.0
    logs = np.nan_to_num(np.log((np.abs(value) @ member) / (np.abs(prediction) @ member)), posinf=0.0, neginf=0.0)
    spread, variance = fit.posterior.spread, beliefs.FACTOR_SD**2

    def rescaled(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The misfit, and its design by the constants and the logarithms, were the predictions that much larger."""
        scaled = prediction * np.exp(member @ logs)
        design = fit.design * np.where(linear, np.exp(member @ logs), 1.0)[:, None] * spread
        return objective.misfit(scaled), np.hstack([design, member * (objective.slope(scaled) * scaled)[:, None]])

    def solved(logs: np.ndarray, free: float) -> tuple[np.ndarray, np.ndarray, float]:
        """The factors' logarithms, their covariance and the gain. `free` is their prior sd."""
        misfit, design = rescaled(logs)
        design[:, len(spread) :] *= free
        start = np.append(fit.position / spread, np.zeros(len(logs)))
        weighted = design * np.sqrt(weights := objective.noise.fit(misfit, fit.posterior.determined).weights)[:, None]
        root = inverse_root(weighted.T @ weighted)
        move = (root @ ((misfit * weights) @ design - start)) @ root
        penalty = fit.posterior.prior.penalty
        cost = penalty(fit.position + move[: len(spread)] * spread) - penalty(fit.position)
        own = free * root[:, len(spread) :]
        return (
            logs + free * move[len(spread) :].clip(-1 / (free or 1), 1 / (free or 1)),
            own.T @ own,
            _gain(fit, misfit - design @ move) - cost,
        )

    try:
        logs, covariance, gain = solved(solved(logs, beliefs.FACTOR_SD)[0], beliefs.FACTOR_SD)
        total = logs + np.log(known.factors)
        # Several factors are most often alike, whatever their common size.
        prior = variance * (np.eye(len(logs)) + 3.0) / 4
        occam = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(prior)[1] - total @ np.linalg.solve(prior, total)
        log_prior = math.log(known.share * (1 - beliefs.OTHER_UNIT * (len(logs) == 1))) + min(occam / 2, 0.0)
        yield Amendment(Factors(log_prior, known.groups, tuple(np.exp(total).tolist()), known.share), gain)
        if len(logs) == 1 and (power := round(total[0] / math.log(10))):
            share = beliefs.OTHER_UNIT * beliefs.POWERS_OF_TEN.get(abs(power), beliefs.ODD_POWER) / 2
            gain = solved(logs - total + power * math.log(10), 0.0)[2]
            yield Amendment(
                Factors(math.log(known.share * share), known.groups, (10.0**power,), known.share, True), gain
            )
    except np.linalg.LinAlgError:
        return


def labels(fit: Fit) -> Iterator[Amendment]:
    system, problem = fit.variant.objective.system, fit.variant.objective.problem
    observed = system.observe(np.ascontiguousarray(fit.trajectory.inputs[:, system.grid.size :]))
    observed, every = observed[:, system.grid.sample_of - system.grid.size], [e.name for e in problem.observables]
    measured = [each for each in np.unique(problem.measurements.observable).tolist() if every.count(every[each]) == 1]
    pairs = max(len(measured) * (len(measured) - 1), 1)
    faults = [Labels(math.log(2 * beliefs.SWAPPED / pairs), *each, True) for each in combinations(measured, 2)]
    faults += [Labels(math.log((1 - beliefs.SWAPPED) / pairs), *each, False) for each in permutations(measured, 2)]
    rows, before = np.arange(len(fit.misfit)), np.log1p(fit.misfit**2).sum()
    for fault in faults:
        if problem.observables[fault.given].scale == problem.observables[fault.meant].scale:
            prediction = observed[fault.amend(problem).observable, rows]
            if (
                np.log1p(fit.variant.objective.misfit(prediction) ** 2).sum() < before
            ):  # spares most pairs the noise's fit
                yield Amendment(fault, _gain_of(fit, prediction))


def cells(fit: Fit) -> Iterator[Amendment]:
    """The worst value, the worst two, and so on, of those that lie far beyond their observable's other residuals."""
    objective, prediction, size = fit.variant.objective, fit.trajectory.prediction, np.abs(fit.misfit)
    problem, value = objective.problem, objective.problem.measurements.value
    usual, labelled = np.zeros(len(size)), names(problem)
    for name in set(labelled):
        usual[labelled == name] = 1.5 * np.median(size[labelled == name])
    usual = np.maximum(usual, objective.noise.groups < 0) + 1e-300
    powers = np.round(np.log10(value / prediction))
    shifted = (
        objective.residuals.transformed(value / 10**powers) - objective.residuals.transformed(prediction)
    ) / objective.sd
    is_shift = (
        (powers != 0)
        & (np.abs(shifted) < GROSS / 2 * usual)
        & (objective.slope(prediction) * np.abs(prediction) > 2 * usual)
    )
    misfit, kept, log_prior = fit.misfit.copy(), np.ones(len(size), bool), 0.0
    worst = [
        row
        for row in np.argsort(-size / usual, kind="stable")[: max(3, len(size) // 20)].tolist()
        if size[row] > GROSS * usual[row] and problem.measurements.is_measured[row]
    ]
    for count, row in enumerate(worst, 1):
        misfit[row], kept[row] = shifted[row], is_shift[row]
        log_prior += math.log(beliefs.DECIMAL_SLIP if is_shift[row] else beliefs.WILD_VALUE) + math.log(
            beliefs.ANOTHER_CELL
        )
        mends = tuple(10.0 ** powers[each].item() if is_shift[each] else None for each in worst[:count])
        fault = Cells(log_prior - _log_choices(len(size), count), tuple(worst[:count]), mends)
        if kept.sum() > len(kept) / 2:
            yield Amendment(fault, _gain(fit, misfit, kept) + fault.log_jacobian(problem))


def repeats(fit: Fit) -> Iterator[Amendment]:
    """A value that stands at other times too is a floor, a zero or a reference, and no copy."""
    objective = fit.variant.objective
    given, count = objective.problem.measurements, len(fit.misfit)
    keys = np.column_stack([given.observable, given.value, given.time, given.condition])
    _, first = np.unique(keys, axis=0, return_index=True)
    if len(first) == count:
        return
    _, same = np.unique(keys[:, :2], axis=0, return_inverse=True)
    is_copy = ~np.isin(np.arange(count), first) & (np.bincount(same[first])[same] == 1) & (given.value != 0)
    if (is_copy := is_copy & (given.time > 0) & given.is_measured).any():
        resolution = np.log(_resolutions(objective, is_copy)).sum()
        log_prior = -math.log(len(first)) - _log_choices(len(first), min(is_copy.sum(), len(first)))
        fault = Repeats(log_prior, tuple(np.flatnonzero(is_copy).tolist()), float(resolution))
        yield Amendment(fault, _gain(fit, fit.misfit, ~is_copy) - float(resolution))


def floors(fit: Fit) -> Iterator[Amendment]:
    """An observable's least or greatest value, written several times. The limit is that number, or, if it stands for
    half the limit or is 0, lies between it and the next value."""
    objective, prediction = fit.variant.objective, fit.trajectory.prediction
    problem, given = objective.problem, objective.problem.measurements
    for side, rows, nearest in _extreme_ties(given):
        written, ways = float(given.value[rows[0]]), {}
        if side > 0 or written > 0:
            ways["ceiling" if side > 0 else "limit"] = written
        if side < 0 and 0 < 2 * written <= nearest:
            ways["half"] = 2 * written
        if side < 0 and written == 0:
            ways["zero"] = nearest
        # A true 0 is as likely as any other value that the model predicts, so its ties count for nothing.
        widths = math.sqrt(2 * math.pi) * objective.sd[rows] * fit.noise.scales[rows]
        resolution = np.log(np.minimum(_resolutions(objective, rows), widths) if written else widths)
        for way, limit in ways.items():
            fault = Floor(math.log(beliefs.FLOORS[way]), tuple(rows.tolist()), limit, side, float(resolution.sum()))
            other = objective.reweighed(replace(problem, measurements=fault.amend(problem)))
            gain = other.noise.fit(other.misfit(prediction), fit.posterior.determined).score - fit.noise.score
            gain += objective.log_sd.sum() - other.log_sd.sum()
            if gain - np.log(widths).sum() > beliefs.VISIBLE**2 / 2:  # else the model itself levels off there
                yield Amendment(fault, float(gain - resolution.sum()))


def _extreme_ties(given: Measurements) -> Iterator[tuple[int, np.ndarray, float]]:
    """The side, the rows, and the nearest other value. Observables with the same extreme share an assay."""
    used = given.is_measured & (given.time > 0)
    for side in (-1, 1):
        extremes = np.full(given.observable.max() + 1, -np.inf)
        np.maximum.at(extremes, given.observable[used], side * given.value[used])
        is_extreme = used & (side * given.value == extremes[given.observable])
        values, counts = np.unique(given.value[is_extreme], return_counts=True)
        for value in values[counts > 1]:
            rows = is_extreme & (given.value == value)
            others = given.value[used & ~rows & np.isin(given.observable, given.observable[rows])]
            nearest = side * (side * others).max() if len(others) else value
            # A course without noise creeps up to its plateau; and copies of one sample are no ties.
            if abs(nearest - value) > CREEP * abs(value) and len(np.unique(given.time[rows])) > 1:
                yield side, np.flatnonzero(rows), float(nearest)


def _resolutions(objective: Objective, rows: np.ndarray) -> np.ndarray:
    """The steps of these values' last written digits, on the scale of their noise."""
    value = objective.problem.measurements.value
    digits = np.median([len(f"{each:.{MOST_DIGITS - 1}e}".split("e")[0].strip("-0")) - 1 for each in value[value != 0]])
    return 10 ** (np.floor(np.log10(np.abs(value[rows]))) + 1 - digits) * objective.residuals.slope(value)[rows]


def around_doses(fit: Fit) -> Iterator[Amendment]:
    system, given = fit.variant.objective.system, fit.variant.objective.problem.measurements
    grid = system.grid
    nodes = 2 * np.flatnonzero(
        (grid.jumps > 0) & grid.running[::2]
    )  # each just before an event, and the next just after
    at = np.isclose(given.time[:, None], grid.time[nodes], 1e-7, 0.0) & (
        given.condition[:, None] == grid.condition[nodes]
    )
    if len(rows := np.flatnonzero(at.any(axis=1) & (given.time > 0))):
        observed, prediction = fit.trajectory.run(system.observe), fit.trajectory.prediction.copy()
        first, last = nodes[at[rows].argmax(axis=1)], nodes[::-1][at[rows, ::-1].argmax(axis=1)] + 1
        for before, node in ((True, first), (False, last)):
            prediction[rows] = observed[given.observable[rows], node]
            yield Amendment(AroundDose(math.log(0.5), tuple(rows.tolist()), before), _gain_of(fit, prediction))


def _is_slow(trajectory: Trajectory) -> bool:
    """Whether no state goes through its range more than thrice."""
    paths = (trajectory.states[:, course.main] for course in trajectory.dynamics.system.grid.courses)
    return all((np.abs(np.diff(each)).sum(axis=1) <= 3 * np.abs(each).max(axis=1)).all() for each in paths)


def time_units(fit: Fit) -> Iterator[Amendment]:
    """For a fit of the model as given."""
    objective, runner = fit.variant.objective, None
    problem, values = objective.problem, {name: float(each[0]) for name, each in fit.values.items()}
    longest = LONGER * _is_slow(fit.trajectory)
    for unit, factor in (*((each, 1 / each) for each in TIME_UNITS), *zip(TIME_UNITS, TIME_UNITS, strict=True)):
        if factor < 1 and unit > longest:
            continue
        fault = TimeUnit(math.log(beliefs.TIME_UNITS[round(unit)] / 2), factor)
        try:
            amended = replace(problem, measurements=fault.amend(problem))
            system = System(amended, list(objective.constants), runner=runner, checked=False, at=values)
        except InputError:
            longest = 0.0
            continue
        runner, prediction = system.nominal.runner, system.trajectory.prediction
        longest = LONGER * unit if _is_slow(system.trajectory) else longest
        yield Amendment(fault, _gain_of(fit, prediction))
