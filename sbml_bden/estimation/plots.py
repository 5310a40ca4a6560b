"""The plots of a fit, as functions from its result to a matplotlib figure."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from ..calibration.profiles import Profile
from ..report.canvas import BAND, CORRECTED, GREY, INK, NOMINAL, Plot, label, legend, panels, place, style
from ..report.plots import draw_measurements, on_one_scale
from .estimates import Estimates
from .words import SAME_OPTIMUM

FITTED = {"fitted": ("fitted", CORRECTED, "-")}


@style
def fit(result: Estimates, condition: str, observables: Sequence[str]) -> Figure:
    """The measurements (± 1 sd) against the fitted file."""
    points, courses = (each[each["condition"] == condition] for each in (result.fit, result.export.courses))
    figure, grid = panels([label(result, name, 21) for name in observables])
    for axes, name in zip(grid, observables, strict=True):
        own = courses[courses["name"] == name]
        time, course = own[["time", "fitted"]].to_numpy(float).T
        axes.plot(time, course, color=CORRECTED, linewidth=1.3, label="fitted")
        draw_measurements(axes, on_one_scale(points[points["observable"] == name], own, "fitted"), time, FITTED)
    legend(figure)
    return figure


@style
def starts(result: Estimates) -> Figure:
    """How far each start ended below the best. A level run at the left shows that the best was found repeatedly."""
    gaps = result.starts[0] - result.starts
    ranks, failed, best = np.arange(1, len(gaps) + 1), ~np.isfinite(gaps), gaps < SAME_OPTIMUM
    top = 2 * max(gaps[~failed].max(), 5.0)
    figure = Plot(figsize=(6.6, 2.9))
    axes = place(figure, 0.9, 0.45, 5.5, 2.1)
    for chosen, marker, colour, title in (
        (best, "o", CORRECTED, "reached the best fit"),
        (~best & ~failed, "o", GREY, "ended elsewhere"),
        (failed, "x", NOMINAL, "could not be simulated"),
    ):
        if chosen.any():
            axes.plot(ranks[chosen], np.fmin(gaps, top)[chosen], marker, color=colour, markersize=4, label=title)
    axes.set_yscale("symlog", linthresh=1.0)
    axes.set(ylim=(-0.2, 1.3 * top), xlabel="starts, best first", ylabel="log-likelihood below the best")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_label_coords(-0.12, 0.5)
    legend(figure)
    return figure


@style
def profiles(result: Estimates, names: Sequence[str]) -> Figure:
    """What the log-likelihood loses with each constant held away from its best, and the others refitted."""
    figure, grid = panels([label(result, name, 21) for name in names], "loss")
    rows = result.constants.set_index("id")
    for axes, name in zip(grid, names, strict=True):
        profile, row = result.profiles[name], rows.loc[name]
        low, high = profile.values[[0, -1]]
        axes.axvspan(max(row.lower, low), min(row.upper, high), color=BAND, alpha=0.2, lw=0, label="95 % interval")
        axes.axhline(profile.limit, color=GREY, linewidth=0.6, linestyle="--")
        axes.plot(*_curve(profile), color=CORRECTED, linewidth=1.0)
        axes.plot(profile.values, profile.losses, ".", color=CORRECTED, label="profile")
        axes.axvline(row.value, color=INK, linewidth=0.8, label="fitted")
        if low > 0 and high > 5 * low:
            axes.set_xscale("log")
            even = np.geomspace(low, high, 7)[1::2]
            ticks = 10 ** np.log10(even).round() if high > 1e3 * low else [float(f"{each:.1g}") for each in even]
            axes.set_xticks(ticks)
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:.6g}"))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]))
        axes.set(ylim=(min(profile.losses.min(), 0.0) - 0.15, 1.6 * profile.limit), xlabel="")
    legend(figure)
    return figure


def _curve(profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    """Through the points, with the root of the loss straight between them: three points then draw a parabola."""
    spaced = np.geomspace if profile.values[0] > 0 else np.linspace
    floor = profile.losses.min()
    roots = np.sqrt(profile.losses - floor)
    return spaced(profile.values[:-1], profile.values[1:], 9).T.ravel(), floor + np.linspace(
        roots[:-1], roots[1:], 9
    ).T.ravel() ** 2
