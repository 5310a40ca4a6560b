"""Other ways to weigh a table's rows: noise that grows with the value, replicates as one, and sds smoothed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data.problem import Measurements, Problem, is_linear
from ..inference.laplace import solve
from ..inference.noise import SMALLEST_FACTOR
from ..inference.scatter import FLOORS, FORMS, growing, means, smoothed_sds, within
from .adequacy import judge
from .local import Fit
from .sds import GUESSED_NOISE, mean_sizes

MOST_WEIGHTINGS = 3  # in turn
DECISIVE = 3.0  # the gain in log evidence for which the rows are weighed anew
ANOTHER_SD = 2.0  # what it costs in log evidence to estimate one
SHARED = 2.0  # times the variance that their replicates give them: from here on, samples have an error of their own
ROUGH = 0.1  # the median distance of the sds' logarithms from their trend; it is 0.4 from three replicates
FROM_REPLICATES = 3.0  # the log odds that this is why they are rough, as few assays give each value an sd of its own
FEWEST_SDS = 4
FORM = "The noise"  # how the note on its form begins
NOISY, NOISY_SHARE = 5 * SMALLEST_FACTOR, 0.02  # of the first guess at an sd, and of the value
PROPORTIONAL = 0.01  # a floor that is not worth mentioning


@dataclass(frozen=True, eq=False)
class Weighting:
    note: str
    log_prior: float
    sd: np.ndarray  # (row,) factors on the stated sds; NaN where an sd is to be estimated instead
    shape: np.ndarray | None  # (row,) as in `Measurements`
    sample: np.ndarray | None = None  # (row,) one number for those that are averaged
    log_density: float = 0.0  # of what the new rows no longer hold, such as replicates given their means
    is_form: bool = False  # whether it takes the place of a form of the noise that was found before
    nil: np.ndarray | None = None  # (row,) whether it is to count only as lying below the last floor
    neutral: np.ndarray | None = None  # (row,) the shape that it is tried with, if not its own

    def apply(self, problem: Problem) -> Problem:
        table = replace(problem.measurements, sd=problem.measurements.sd * self.sd, shape=self.shape)
        if self.nil is not None:
            censored = np.where(self.nil, -1, 0 if table.censored is None else table.censored)
            table = replace(table, value=np.where(self.nil, _last_floors(table), table.value), censored=censored)
        if self.sample is not None:
            linear = is_linear(problem)
            average = self.of_rows(np.where(linear, table.value, np.log(np.where(linear, 1.0, table.value))))
            first = np.unique(self.sample, return_index=True)[1]
            value = np.where(linear[first], average, np.exp(np.where(linear[first], 0.0, average)))
            table = replace(table.only(first), value=value)
        notes = [each for each in problem.notes if not (self.is_form and each.startswith(FORM))]
        return replace(problem, measurements=table, notes=(*notes, *filter(None, [self.note])))

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        """From an array (row, ...) to one for the rows that `apply` leaves."""
        return values if self.sample is None else means(values, self.sample)


class Better(NamedTuple):
    weighting: Weighting
    gain: float  # in log evidence, with the weighting's prior


def better_weighting(fit: Fit, least: float = 0.0) -> Better | None:
    """The best that gains decisively more than `least`, with the constants refitted to first order.

    A misfit also grows with the value, and replicates share it. So a weighting counts only if it leaves no pattern.
    """
    objective = fit.variant.objective
    if objective.problem.petab:
        return None
    slope, prediction = objective.slope(fit.trajectory.prediction), fit.trajectory.prediction
    before = fit.posterior.log_evidence - objective.log_sd.sum()
    by_position, found = fit.design / slope[:, None], []
    for each in (*_growing(fit), *_averaged(fit), *_smoothed(fit)):
        tried = each if each.neutral is None else replace(each, shape=each.neutral)
        other, own = objective.reweighed(tried.apply(objective.problem)), each.of_rows(prediction)
        misfit, slopes, noise = other.misfit(own), each.of_rows(by_position), other.noise_along(fit.trajectory)
        design, start = slopes * other.slope(own)[:, None], noise.fit(misfit, fit.posterior.determined)
        try:
            solved = solve(design, misfit, fit.position, fit.posterior.prior, noise, start)
        except np.linalg.LinAlgError:
            continue
        gain = solved.log_evidence - other.log_sd.sum() + each.log_prior + each.log_density - before
        if gain > least + DECISIVE:
            found.append((Better(each, float(gain)), other, own + slopes @ (solved.mean - fit.position)))
    for better, other, refitted in sorted(found, key=lambda each: -each[0].gain):
        if judge(other, refitted, other.noise.fit(other.misfit(refitted)).outliers).passed:
            return better
    return None


def _columns(table: Measurements, among: np.ndarray) -> list[np.ndarray]:
    """The rows of each observable that are `among` these."""
    return [np.flatnonzero(among & (table.observable == each)) for each in np.unique(table.observable[among])]


def _last_floors(table: Measurements) -> np.ndarray:
    """(row,) of its observable."""
    peaks = np.zeros(table.observable.max() + 1)
    np.maximum.at(peaks, table.observable, np.abs(table.value))
    return FLOORS[-1] * peaks[table.observable]


def _names(problem: Problem, rows: np.ndarray) -> str:
    """Words for the observables of these rows, unless they are all."""
    names = list(dict.fromkeys(problem.observables[each].name for each in problem.measurements.observable[rows]))
    return f" of {', '.join(names)}" * (len(names) < len({each.name for each in problem.observables}))


def _is_noisy(fit: Fit, rows: np.ndarray) -> bool:
    """Whether the residuals are more than the integrator's. A steep course shows that only against its own values,
    as the fit follows its few large ones."""
    objective, table = fit.variant.objective, fit.variant.objective.problem.measurements
    rows = rows[table.is_measured[rows]]
    misfit, size = np.abs(fit.misfit[rows]), np.abs(table.value[rows])
    seen = size > FLOORS[-1] * size.max(initial=0.0)
    return bool(seen.any()) and (
        misfit.max() > NOISY or np.median((misfit * objective.sd[rows])[seen] / size[seen]) > NOISY_SHARE
    )


def _growing(fit: Fit) -> Iterator[Weighting]:
    """With one floor for all observables, and with the form that suits each. The level is the prediction, as to weigh
    by the measured values would favour those that are too low."""
    objective, level = fit.variant.objective, fit.trajectory.prediction
    problem, table = objective.problem, objective.problem.measurements
    has_form = any(note.startswith(FORM) for note in problem.notes)
    if not problem.is_noise_open or (table.shape is not None and not has_form):
        return
    columns = [
        rows for rows in _columns(table, (objective.noise.groups >= 0) & is_linear(problem)) if _is_noisy(fit, rows)
    ]
    shapes, gains = np.full((len(FLOORS), len(table)), np.nan), np.zeros((len(columns), len(FLOORS)))
    residuals, sizes, neutrals = fit.misfit * objective.sd, mean_sizes(problem), shapes.copy()
    for number, rows in enumerate(columns):
        own = np.array([growing(level[rows], floor) for floor in FLOORS])
        # A 0 was rounded or assumed, and is no sign of a precise measurement.
        own = np.where(table.value[rows] == 0, np.maximum(own, sizes[rows]), own)
        shapes[:, rows] = own / sizes[rows]  # all observables are then expected to have a like share as their sd
        # In its trial the residuals keep their size in sds, so that only the form can gain, and no better first guess.
        before, after = (((residuals[rows] / e) ** 2).mean(axis=-1) + 1e-300 for e in (objective.sd[rows], own))
        own *= np.sqrt(after / before)[:, None]
        neutrals[:, rows], gains[number] = (
            own / (GUESSED_NOISE * sizes[rows]),
            np.log(objective.sd[rows] / own) @ table.is_measured[rows],
        )
    choice = np.log(FORMS)
    is_own = gains.max(axis=1, initial=0.0) > choice
    if has_form:  # it may have been found along a wrong course
        yield Weighting("", float(choice), np.ones(len(table)), None, is_form=True)
    if not is_own.any() and gains.sum(axis=0).max() < 1:  # spares plain noise the refits
        return
    ways = [(dict.fromkeys(range(len(columns)), place), -choice) for place in range(len(FLOORS))]
    if is_own.any() and len(columns) > 1:
        places = {number: int(gains[number].argmax()) for number in np.flatnonzero(is_own).tolist()}
        ways.append((places, -len(places) * choice - len(columns) * np.log(2)))
    for places, log_prior in ways:
        (shape, neutral), nil = np.full((2, len(table)), np.nan), np.zeros(len(table), bool)
        for number, place in places.items():
            rows = columns[number]
            shape[rows], neutral[rows] = shapes[place, rows], neutrals[place, rows]
            nil[rows] = FLOORS[place] == FLOORS[-1]
        is_mixed = max(FLOORS[place] for place in places.values()) > PROPORTIONAL
        form = "constant at low values and proportional at high ones" if is_mixed else "proportional to the value"
        note = f"{FORM}{_names(problem, ~np.isnan(shape))} was found to be {form}."
        found = Weighting(note, float(log_prior), np.ones(len(table)), shape, is_form=True, neutral=neutral)
        # Far below the floor residuals are next to 0, and would reward any edit that lets the sd shrink.
        if (nil := nil & table.is_measured & (table.value > 0) & (table.value < (least := _last_floors(table)))).any():
            note += f" Values below {FLOORS[-1]:g} of their observable's largest count only as lying below that."
            found = replace(found, note=note, nil=nil, log_density=-float(np.log(least[nil]).sum()))
        yield found


def _averaged(fit: Fit) -> Iterator[Weighting]:
    """All that replicates say of the model is in their mean, however much of their error they share."""
    objective = fit.variant.objective
    problem, table = objective.problem, objective.problem.measurements
    keys = np.column_stack(
        [table.condition, table.observable, table.time, np.where(table.is_measured, np.inf, table.value)]
    )
    _, first, sample = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    if len(first) == len(table):
        return
    sample = np.argsort(np.argsort(first))[sample]  # in the table's order
    measured, counts = objective.residuals.measured, np.bincount(sample)[sample]
    sd, misfit = np.sqrt(means(objective.sd**2, sample))[sample], means(fit.misfit, sample)[sample]
    averaged, log_density, between, apart = np.zeros(len(table), bool), 0.0, 0.0, 0
    for rows in _columns(
        table, table.is_measured & np.isin(table.observable, table.observable[table.is_measured & (counts > 1)])
    ):
        scatter = within(measured[rows], sample[rows], sd[rows])
        if scatter.variance < 1e-12:  # copies are a fault of the table
            return
        averaged[rows], log_density = True, log_density + scatter.log_density
        between, apart = between + misfit[rows] @ misfit[rows] / scatter.variance, apart + len(rows) - scatter.degrees
    if between > SHARED * apart:
        averaged = np.isin(table.observable, table.observable[averaged])
        note = (
            f"The replicates{_names(problem, averaged)} agree better with each other than with any fit, as if they "
            "shared their sample's error. Each sample counts once, by its mean."
        )
        log_prior = -ANOTHER_SD * len(np.unique(table.observable[averaged]))
        shape = _shape(problem, sd, averaged & (objective.noise.groups < 0))
        yield Weighting(note, log_prior, np.where(averaged, np.nan, 1.0), shape, sample, log_density)


def _smoothed(fit: Fit) -> Iterator[Weighting]:
    """An sd from two or three replicates is often several times too small, and a fit would bend to that one value."""
    problem, table = fit.variant.objective.problem, fit.variant.objective.problem.measurements
    sd, is_rough = table.sd.copy(), np.zeros(len(table), bool)
    for rows in _columns(table, ~np.isnan(table.sd)):
        curves, given = (len(np.unique(each[rows])) for each in (table.condition, sd))
        if len(rows) >= FEWEST_SDS and given > curves:  # one sd for each curve is the experimenter's own
            smooth = smoothed_sds(sd[rows], np.where(is_linear(problem), table.value, 1.0)[rows])
            if np.median(np.abs(np.log(sd[rows] / smooth))) > ROUGH:
                sd[rows], is_rough[rows] = smooth, True
    if is_rough.any():
        note = f"The sds{_names(problem, is_rough)} vary as if each came from a few replicates, so they were smoothed"
        yield Weighting(f"{note}.", FROM_REPLICATES, sd / table.sd, table.shape)
        # Replicates may share an error, and the sd of their mean is not their own.
        is_rough = np.isin(table.observable, table.observable[is_rough])
        estimated, shape = np.where(is_rough, np.nan, 1.0), _shape(problem, sd, is_rough)
        yield Weighting(f"{note}, and their size was estimated.", FROM_REPLICATES - ANOTHER_SD, estimated, shape)


def _shape(problem: Problem, sd: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """The table's shape, but in these `rows` the one that makes `sd` the first guess."""
    known = problem.measurements.shape
    if not rows.any():
        return known
    return np.where(rows, sd / (GUESSED_NOISE * mean_sizes(problem)), np.nan if known is None else known)
