"""Whether values are counts, levels or logarithms, and the scale on which their noise is even."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from granger.series import Series

BASES = {"log2": 2.0, "ln": np.e, "log10": 10.0}
LARGEST_LOGARITHM = 30  # a billion molecules, in log2
USUAL_NOISE = 0.15  # relative, within a factor of about three
DEEPEST_FALL = 1000  # no assay tells levels apart that lie further below the peak


@dataclass(frozen=True)
class Noise:
    """How points scatter about the line through their neighbours.

    size: the median scatter of the logarithms, which is the relative noise.
    power, error: levels raised to this power would scatter evenly (0 stands for the logarithm); its standard error.
    """

    size: float
    power: float
    error: float

    @classmethod
    def of(cls, series: Series, levels: np.ndarray) -> Noise:
        logs = np.log(np.where(levels > 0, levels, np.nan))
        steps = np.diff(np.concatenate([each.times - each.times[0] for each in series.experiments]))
        inner = np.flatnonzero((steps[:-1] > 0) & (steps[1:] > 0)) + 1
        share = (steps[inner] / (steps[inner - 1] + steps[inner]))[:, None]
        line = share * logs[inner - 1] + (1 - share) * logs[inner + 1]
        scatter = np.abs(logs[inner] - line)
        usable = scatter > 1e-9
        if not usable.any():
            return cls(USUAL_NOISE, 0.0, np.inf)
        # This mean of the three points is uncorrelated with their scatter.
        height = np.where(usable, (logs[inner] + 2 * line) / 3, 0)
        height = usable * (height - height.sum(axis=0) / np.maximum(usable.sum(axis=0), 1))
        leverage = np.square(height).sum() + 1e-12
        slope = (height * np.log(np.where(usable, scatter, 1))).sum() / leverage
        spread = np.pi / 8**0.5  # of the logarithm of a normal's magnitude
        return cls(float(np.median(scatter[usable])), float(-slope), float(spread / leverage**0.5))


def guess_scale(series: Series) -> str:
    """One of `methods.SCALES`. Data cannot show the base of their logarithms, so it is the usual one, 2."""
    measured = _measured(series)
    if not measured.size:
        return "levels"
    if measured.min() >= 0 and (measured == measured.round()).all():
        return "counts"
    if np.abs(measured).max() > LARGEST_LOGARITHM:
        return "levels"
    if measured.min() < 0:
        return "log2"
    if measured.max() <= 2:  # shares of a maximum; logarithms that small would fall below zero too
        return "levels"
    # The noise of levels grows with them, at least as that of counts does. The noise of logarithms does not.
    noise, as_logarithms = Noise.of(series, series.values), Noise.of(series, levels_of(series, "log2"))
    against_levels = (max(noise.power - 0.5, 0) / noise.error) ** 2 + np.log(noise.size / USUAL_NOISE) ** 2
    against_logs = (min(noise.power - 1, 0) / noise.error) ** 2 + np.log(as_logarithms.size / USUAL_NOISE) ** 2
    return "levels" if against_levels <= against_logs else "log2"


def _measured(series: Series) -> np.ndarray:
    values = np.vstack([each.measurements for each in series.experiments])[:, ~series.constant]
    return values[~np.isnan(values)]


def levels_of(series: Series, scale: str) -> np.ndarray:
    """The series' values with any logarithm undone, before they are averaged: (points, genes)."""
    if scale not in BASES:
        return series.values
    measured, limit = _measured(series), 3 * LARGEST_LOGARITHM
    if (largest := np.abs(measured).max(initial=0)) > limit:
        raise ValueError(f"The values reach {largest:g}, so they are not {scale}; set the scale to levels.")
    added = measured.min(initial=np.inf) == 0  # log(1 + x) stops at zero
    undone = (BASES[scale] ** np.minimum(each.measurements, limit) - added for each in series.experiments)
    return np.vstack([each.averaged(levels) for each, levels in zip(series.experiments, undone, strict=True)])


def evened(series: Series, scale: str) -> np.ndarray:
    """The levels, their square roots or their logarithms, whichever scatter most evenly: (points, genes)."""
    levels = np.where(series.constant, 1.0, levels_of(series, scale))
    if np.nanmin(levels) < 0:
        return levels
    noise = Noise.of(series, levels)
    if noise.power > max(0.25, 3 * noise.error):
        return levels if noise.power > 0.75 else np.sqrt(levels)
    logs = np.log(np.maximum(levels, np.where(levels > 0, levels, np.inf).min(axis=0) / 2))  # for zeros
    lower, upper, peak = np.quantile(np.where(np.isnan(logs), np.nanmean(logs, axis=0), logs), [0.25, 0.75, 1], axis=0)
    return np.maximum(logs, np.minimum(peak - np.log(DEEPEST_FALL), lower - 3 * (upper - lower)))
