"""Whether a model accounts for the data, judged so that an estimated sd cannot hide a misfit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit, logsumexp

from ..inference.trends import SdPrior, curve_patterns, joined, log_evidences, spanned
from .local import Fit
from .objective import Objective

MISFIT_ODDS = 0.005  # beforehand, that something is left unexplained; so also the most false alarms to expect
UNDERSTATED = 2.25  # the most by which all stated sds may be too small, unless replicates show it
FINEST, COARSEST = 0.002, 0.15  # the range of an unstated sd, over its observable's largest value
NEGLIGIBLE = 0.01  # of that value: a misfit that no model is rejected for, even on data without noise
NOISIER = 3.0  # the most by which that share usually exceeds the other observables'
OUTLIER_ODDS = 0.02
LOG_SIZE = 4.0  # stands for the largest value on a logarithmic scale
BEYOND_BELIEF = 0.9  # the doubt in a scatter that shows no pattern, but is too wide
MOSTLY_NOISE = 0.25  # the sd, over the largest value, at which data no longer show a course
WELL_WITHIN = 2.5  # sds from a censored value's limit
FEWEST_MEASURED = 3


@dataclass(frozen=True)
class Adequacy:
    doubt: float  # the probability that the residuals hold more than noise
    misfits: np.ndarray  # (measurement,) whether it is among those that the model misses

    @property
    def passed(self) -> bool:
        return self.doubt < 0.5


def judge(
    objective: Objective,
    prediction: np.ndarray,
    outliers: np.ndarray,
    pushes: np.ndarray | None = None,
    lenient: bool = True,
) -> Adequacy:
    """`pushes` (state, shape, measurement) are the effects of smooth hidden inputs on the predictions, in sds."""
    measurements, misfit = objective.problem.measurements, objective.misfit(prediction)
    if not np.isfinite(misfit**2).all():
        return Adequacy(1.0, ~np.isfinite(misfit**2))
    names = np.array([each.name for each in objective.problem.observables])[measurements.observable]
    misfit, is_telling = _completed(objective, misfit, names)
    groups = [np.flatnonzero(is_telling & (names == name)) for name in dict.fromkeys(names[is_telling])]
    curves = [_Curves(objective, rows, prediction, misfit[rows], outliers[rows]) for rows in groups]
    odds, weights = np.zeros(len(curves)), np.zeros(len(misfit))
    for number, each in enumerate(curves):
        odds[number], weights[each.rows] = each.pattern_odds(_sd_prior(each, curves, lenient), lenient)
    # One observable may misfit, or many of them.
    factors = [logsumexp(odds) - np.log(len(odds)), (np.logaddexp(odds, 0.0) - np.log(2)).sum()]
    if pushes is not None:
        factors.append(_input_odds(misfit * weights, pushes * weights, measurements.condition))
    doubt = float(expit(logsumexp(factors) - np.log(len(factors)) + np.log(MISFIT_ODDS)))
    stated = np.concatenate([each.rows[~each.excused & each.is_stated] for each in curves])
    is_mostly_noise = all(not each.is_stated and each.scatter > MOSTLY_NOISE * each.largest for each in curves)
    if is_mostly_noise or _exceeds_stated_sd(objective, misfit, stated):
        doubt = max(doubt, BEYOND_BELIEF)
    misfits = np.zeros(len(misfit), bool)
    for each, own in zip(curves, odds, strict=True):
        if own >= min(odds.max(), -np.log(MISFIT_ODDS)):
            misfits[each.rows] = np.abs(each.misfit) >= 0.999 * each.scatter
    return Adequacy(doubt, misfits)


def is_adequate(fit: Fit) -> bool:
    return judge(fit.variant.objective, fit.trajectory.prediction, fit.noise.outliers).passed


def _completed(objective: Objective, misfit: np.ndarray, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The misfit with draws for the censored values, and the rows to judge. A prediction well within its limit says
    nothing, and its draw would only drown a pattern; so would any in an observable that was hardly ever measured."""
    limits, measured = objective.noise.limits, objective.problem.measurements.is_measured
    if not limits:
        return misfit, measured
    sds, is_telling = objective.noise.fit(misfit).scales, measured.copy()
    _, column = np.unique(names, return_inverse=True)
    is_seen = (np.bincount(column, measured) >= FEWEST_MEASURED)[column]
    is_telling[~measured] = limits.depths(misfit, sds) < np.where(is_seen, WELL_WITHIN, -WELL_WITHIN)[~measured]
    return np.where(is_seen, limits.drawn(misfit, sds), misfit), is_telling


class _Curves:
    """The measurements of one observable. Sizes are in its stated sds, or in the first guess at them."""

    def __init__(
        self, objective: Objective, rows: np.ndarray, prediction: np.ndarray, misfit: np.ndarray, outliers: np.ndarray
    ) -> None:
        measurements, measured = objective.problem.measurements, objective.residuals.measured[rows]
        self.rows, self.sd, self.is_stated = rows, objective.sd[rows], (objective.noise.groups[rows] < 0).all()
        self.condition, self.time = measurements.condition[rows], measurements.time[rows]
        self.is_linear = objective.problem.observables[measurements.observable[rows[0]]].scale == "lin"
        self.predicted = objective.residuals.transformed(prediction)[rows]
        self.misfit = misfit
        self.excused = _excused(outliers, measured, self.predicted)
        self.scatter = float(np.sqrt(np.mean(self.misfit[~self.excused] ** 2)))
        peak = (size := np.abs(measured) * ~self.excused).argmax()
        self.largest = ((size[peak] if self.is_linear else LOG_SIZE) / self.sd[peak]) or 1.0

    def pattern_odds(self, prior: SdPrior, lenient: bool) -> tuple[float, np.ndarray]:
        """The log Bayes factor for a pattern, and the weights (row,) that make the likeliest noise standard."""
        shapes, level = [(np.ones(len(self.rows)), 0.0)], np.abs(self.predicted)
        if not self.is_stated and self.is_linear and level.any():  # the noise may grow with the value
            shapes += [((1 + floor) / (level / level.max() + floor), 0.0) for floor in (0.2, 0.02)]
        if self.excused.any():
            tamed = np.where(self.excused, max(self.scatter, prior.low) / np.abs(self.misfit), 1.0)
            shapes += [(shape * tamed, self.excused.sum() * np.log(OUTLIER_ODDS)) for shape, _ in shapes]
        evidences = []
        for shape, log_prior in shapes:
            patterns = curve_patterns(self.misfit * shape, shape / self.sd, self.condition, self.time, self.predicted)
            both = log_evidences(self.misfit * shape, patterns, prior, lenient)
            evidences.append(np.add(both, np.log(shape).sum() + log_prior))
        noise, pattern = np.transpose(evidences)
        shape = shapes[noise.argmax()][0]
        scatter = np.sqrt(np.mean((self.misfit * shape) ** 2))
        return logsumexp(pattern) - logsumexp(noise), shape / max(scatter, prior.low)


def _sd_prior(own: _Curves, curves: list[_Curves], lenient: bool) -> SdPrior:
    """What the table and the other observables lead one to expect of an observable's sd."""
    others = [each for each in curves if each.is_stated == own.is_stated and each is not own]
    if own.is_stated:
        widest = 1.2 * float(np.clip(np.median([each.scatter for each in others or [own]]), 1.0, UNDERSTATED))
        return SdPrior(1.0, np.inf, widest)
    usual = NOISIER * np.median([each.scatter / each.largest for each in others]) if others else np.inf
    return SdPrior(*(share * own.largest for share in (NEGLIGIBLE if lenient else FINEST, float(usual), COARSEST)))


def _excused(outliers: np.ndarray, measured: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """An outlier is the measurement's fault only if the prediction lies among the observable's other values."""
    if outliers.all():
        return ~outliers
    low, high = measured[~outliers].min(), measured[~outliers].max()
    return outliers & (predicted >= 2 * low - high) & (predicted <= 2 * high - low)


def _exceeds_stated_sd(objective: Objective, misfit: np.ndarray, rows: np.ndarray) -> bool:
    """Whether these rows scatter by more than understated sds, or their own replicates, account for."""
    measurements, misfit = objective.problem.measurements, misfit[rows]
    keys = np.column_stack([measurements.condition, measurements.observable, measurements.time])[rows]
    _, sample, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    within = misfit - (np.bincount(sample, misfit) / counts)[sample]
    variance = max(UNDERSTATED**2, within @ within / max(len(misfit) - len(counts), 1))
    return bool(chdtrc(len(misfit), misfit @ misfit / variance) < MISFIT_ODDS)


def _input_odds(residuals: np.ndarray, pushes: np.ndarray, condition: np.ndarray) -> float:
    """The log Bayes factor for a free hidden input on one of the states, with a course of its own in each condition."""
    conditions = [condition == each for each in np.unique(condition)]
    patterns = [joined(spanned(push[:, rows].T, residuals[rows]) for rows in conditions) for push in pushes]
    noise, pattern = log_evidences(residuals, patterns, SdPrior(1.0, np.inf, 1.0), lenient=True)
    return pattern - noise
