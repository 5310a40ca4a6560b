"""Each plot of the report, as a function from a result to a matplotlib figure.

`condition` is a condition's name; the default is the first.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from ..errors import InputError
from ..findings import Findings
from . import tables, words
from .canvas import BAND, CORRECTED, GREY, INK, NOMINAL, SUSPECTED, Plot, label, legend, panels, place, style
from .diagram import network

__all__ = ["correlations", "drivers", "fit", "hidden_inputs", "misfit", "network", "residuals", "species", "states"]

MODELS = {"nominal": ("your model", NOMINAL, "--"), "corrected": ("corrected", CORRECTED, "-")}
DECADES = 100.0  # the ratio of measurements from which their axis is logarithmic
ROOM = 0.7  # of the measurements' range, which a panel may add on either side for the curves


@style
def fit(result: Findings, condition: str | None = None, observables: Sequence[str] | None = None) -> Figure:
    """The measurements (± 1 sd) against both models. By default, up to 24 observables that fit worst."""
    condition = _condition(result, condition)
    points, courses = _rows(result.fit, condition), _rows(result.observables, condition)
    names = _known(observables, points["observable"]) or tables.worst(points, "observable", 24)
    figure, grid = panels([label(result, name, 21) for name in names])
    for axes, name in zip(grid, names, strict=True):
        course, measured = courses[courses["name"] == name], points[points["observable"] == name]
        _course(axes, course)
        measured = on_one_scale(measured, course, "corrected")
        draw_measurements(axes, measured, course["time"].to_numpy(float), MODELS)
    legend(figure)
    return figure


@style
def residuals(result: Findings, condition: str | None = None, observables: Sequence[str] | None = None) -> Figure:
    """Both models' residuals in sds; time runs from left to right within each observable."""
    points = _rows(result.fit, _condition(result, condition))
    names = _known(observables, points["observable"]) or tables.worst(points, "observable", 24)
    points = points[points["observable"].isin(names)]
    by_name = points.groupby("observable", sort=False)["time"]
    within = (by_name.rank(method="dense") - 0.5) / by_name.transform("nunique")
    position = pd.Index(names).get_indexer(points["observable"]) + 0.08 + 0.84 * within.to_numpy()
    width, slanted = min(9.2, max(5.8, 1.6 * len(names))), len(names) > 6
    below = 1.0 if slanted else 0.3
    figure = Plot(figsize=(width + 0.8, below + 1.7))
    axes = place(figure, 0.7, below, width, 1.4)
    axes.axhspan(-np.arcsinh(2), np.arcsinh(2), color=GREY, alpha=0.15, linewidth=0, label="± 2 sd")
    axes.vlines(range(1, len(names)), 0, 1, transform=axes.get_xaxis_transform(), color=GREY, linewidth=0.4)
    heights = {model: np.arcsinh(points[f"{model}_residual"].to_numpy(float)) for model in MODELS}
    for (model, (title, colour, _)), marker in zip(MODELS.items(), "x.", strict=True):
        axes.plot(position, heights[model], marker, color=colour, markersize=5, label=title)
    reach = 1.1 * max(np.abs(each[np.isfinite(each)]).max(initial=2.0) for each in heights.values())
    steps = [step for step in 10.0 ** np.arange(1, 13) if np.arcsinh(step) < reach]
    steps = steps[:: 1 + len(steps) // 4] + ([2.0] if len(steps) < 3 else [])
    ticks = [0.0, *steps, *(-step for step in steps)]
    axes.set_yticks(np.arcsinh(ticks), [f"{tick:g}" for tick in ticks])
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(np.arange(len(names)) + 0.5, [label(result, name, 17) for name in names], **slant)
    axes.set(xlim=(0, len(names)), ylim=(-reach, reach), ylabel="residual / sd")
    legend(figure)
    return figure


@style
def misfit(result: Findings) -> Figure:
    """Root mean square residual of each observable in each condition, for up to 40 and 24 that fit worst."""
    conditions, names = tables.worst(result.fit, "condition", 40), tables.worst(result.fit, "observable", 24)
    width, height = min(3.6, 0.5 * len(names)), max(0.8, 0.17 * len(conditions))
    figure = Plot(figsize=(2 * width + 3.1, height + 1.7))
    for index, (model, (title, _, _)) in enumerate(MODELS.items()):
        squares = (result.fit[f"{model}_residual"] ** 2).groupby([result.fit["condition"], result.fit["observable"]])
        size = np.sqrt(squares.mean()).unstack().reindex(index=conditions, columns=names).to_numpy(float)
        axes = place(figure, 2.0 + index * (width + 0.2), 1.4, width, height)
        mesh = axes.pcolormesh(np.log10(size.clip(0.5, 20)), cmap="YlOrRd", vmin=np.log10(0.5), vmax=np.log10(20))
        axes.set_xticks(np.arange(len(names)) + 0.5, [label(result, name, 17) for name in names], rotation=90)
        shown = [] if index else conditions
        axes.set_yticks(np.arange(len(shown)) + 0.5, [label(result, name) for name in shown])
        axes.set(title=title, ylim=(len(conditions), 0))
    bar = figure.colorbar(mesh, place(figure, 2 * width + 2.35, 1.4 + max(0, height - 1.6), 0.12, min(height, 1.6)))
    bar.set_ticks(np.log10([1, 3, 10]).tolist(), labels=["1 sd", "3 sd", "10 sd"])
    return figure


@style
def hidden_inputs(result: Findings, condition: str | None = None, states: Sequence[str] | None = None) -> Figure:
    """What must be added to each equation to fit. By default, the eight likeliest inputs that are not zero."""
    bands = _rows(result.hidden_inputs, _condition(result, condition))
    pushed, ranked = set(tables.not_zero(bands)["name"]), words.ranked_states(result)
    names = _known(states, result.species) or [name for name in ranked if name in pushed][:8] or ranked[:1]
    figure, grid = panels([f"{label(result, name, 15)} ({words.chance(result.species[name])})" for name in names])
    for axes, name in zip(grid, names, strict=True):
        band = bands[bands["name"] == name]
        axes.axhline(0, color=GREY, linewidth=0.6)
        _band(axes, band)
        axes.plot(band["time"].to_numpy(), band["mean"].to_numpy(), color=CORRECTED, label="hidden input, per time")
        if "edit" in band and band["edit"].any():  # results of the published methods have none
            axes.plot(
                band["time"].to_numpy(),
                band["edit"].to_numpy(),
                "--",
                color=INK,
                linewidth=1.0,
                label="the top explanation",
            )
    legend(figure)
    return figure


def driven(result: Findings) -> list[tuple[str, str]]:
    """Up to four pairs: a state that the top explanation's one edit pushes, and a state that its rate reads."""
    top, shown = result.explanations[0], set(result.states["name"])
    pushed = set(tables.not_zero(result.hidden_inputs)["name"])
    targets = [name for name in words.ranked_states(result) if name in top.targets and name in pushed]
    sources = [name for name in top.sources if name in shown and len(top.kinds) == 1]
    return [(target, source) for target in targets[:2] for source in sources[:2]]


@style
def drivers(result: Findings) -> Figure:
    """Hidden inputs against the states that drive them, in all conditions. Where they form one curve, it is the law."""
    pairs = driven(result)
    figure, grid = panels([f"hidden input on {label(result, target, 14)}" for target, _ in pairs])
    for axes, (target, source) in zip(grid, pairs, strict=True):
        levels = result.states.loc[result.states["name"] == source, ["condition", "time", "mean"]]
        band = result.hidden_inputs[result.hidden_inputs["name"] == target]
        points = band.merge(
            levels.drop_duplicates(["condition", "time"]), on=["condition", "time"], suffixes=("", "_x")
        )
        points = points[points["time"].isin(result.fit["time"])] if points["time"].nunique() > 40 else points
        axes.vlines(points["mean_x"], points["lower"], points["upper"], color=BAND, alpha=0.6, label="95 % band")
        axes.plot(points["mean_x"], points["mean"], ".", color=CORRECTED, markersize=4, label="hidden input, per time")
        if "edit" in points:
            axes.plot(points["mean_x"], points["edit"], "_", color=INK, markersize=4, label="the top explanation")
        axes.set_xlabel(label(result, source))
    legend(figure)
    return figure


@style
def states(result: Findings, condition: str | None = None, states: Sequence[str] | None = None) -> Figure:
    """The time courses of states, measured or not. By default, the eight likeliest to be wrong."""
    courses = _rows(result.states, _condition(result, condition))
    names = _known(states, result.species) or words.ranked_states(result)[:8]
    figure, grid = panels([label(result, name, 21) for name in names])
    for axes, name in zip(grid, names, strict=True):
        _course(axes, courses[courses["name"] == name])
    legend(figure)
    return figure


@style
def species(result: Findings) -> Figure:
    """The probability that each state's equation is wrong, for the 5 to 15 likeliest."""
    names = words.ranked_states(result)[: min(15, max(5, len(words.ranked_states(result, 0.01))))]
    chances = [result.species[name] for name in names]
    height = 0.2 * len(names) + 0.1
    figure = Plot(figsize=(6.6, height + 0.55))
    axes = place(figure, 2.0, 0.45, 4.0, height)
    bars = axes.barh(
        range(len(names)), chances, color=[SUSPECTED if each >= words.SUSPECT else GREY for each in chances]
    )
    axes.bar_label(bars, [words.chance(each) for each in chances], padding=3)
    axes.set_yticks(range(len(names)), [label(result, name) for name in names])
    axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(names) - 0.4, -0.6), xlabel="probability of being wrong")
    return figure


@style
def correlations(result: Findings, states: Sequence[str] | None = None) -> Figure:
    """Hidden inputs against the ten states and other hidden inputs that follow each most closely."""
    table = result.correlations
    present = set(table["input"])
    names = _known(states, present) or [name for name in words.ranked_states(result) if name in present][:2]
    height, rows = 2.3, max(1, (len(names) + 1) // 2)
    figure = Plot(figsize=(10, rows * (height + 0.6) + 0.3))
    for index, name in enumerate(names):
        pairs = table[table["input"] == name]
        pairs = pairs.iloc[np.argsort(-pairs["cross_correlation"].abs().to_numpy(float), kind="stable")[:10]]
        axes = place(figure, 2.3 + 5 * (index % 2), (rows - 1 - index // 2) * (height + 0.6) + 0.3, 2.5, height)
        at = np.arange(len(pairs))
        axes.barh(at - 0.2, pairs["correlation"], 0.4, color=BAND, label="correlation")
        axes.barh(at + 0.2, pairs["cross_correlation"], 0.4, color=CORRECTED, label="cross-correlation at the best lag")
        partners = [
            f"{'input on ' if kind == 'input' else ''}{label(result, partner, 16)}, lag {words.number(lag)}"
            for partner, kind, lag in zip(pairs["partner"], pairs["partner_kind"], pairs["lag"], strict=True)
        ]
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set_yticks(at, partners)
        axes.set(xlim=(-1, 1), xticks=[-1, 0, 1], ylim=(len(pairs) - 0.4, -0.6))
        axes.set_title(f"hidden input on {label(result, name, 18)}")
    legend(figure)
    return figure


def _condition(result: Findings, name: str | None) -> str:
    known = [each.name for each in result.problem.conditions]
    return known[0] if name is None else _known([name], known)[0]


def _known(wanted: Sequence[str] | None, known: Iterable[str]) -> list[str]:
    names, choices = [wanted] if isinstance(wanted, str) else list(wanted or ()), dict.fromkeys(known)
    if unknown := [name for name in names if name not in choices]:
        raise InputError(f"Cannot plot {words.listing(map(repr, unknown))}: choose from {words.listing(choices, 20)}.")
    return names


def _rows(table: pd.DataFrame, condition: str) -> pd.DataFrame:
    return table[table["condition"] == condition]


def _band(axes: Axes, course: pd.DataFrame) -> None:
    time, lower, upper = (course[name].to_numpy(float) for name in ("time", "lower", "upper"))
    axes.fill_between(time, lower, upper, color=BAND, alpha=0.35, linewidth=0, label="95 % band")


def _course(axes: Axes, course: pd.DataFrame) -> None:
    _band(axes, course)
    for model, (title, colour, line) in reversed(MODELS.items()):
        axes.plot(course["time"].to_numpy(), course[model].to_numpy(), line, color=colour, linewidth=1.3, label=title)


def on_one_scale(points: pd.DataFrame, course: pd.DataFrame, model: str) -> pd.DataFrame:
    """One observable's points from several batches, each brought to the scale of the `model`'s drawn course."""
    if "batch" not in points or points["batch"].nunique() < 2 or len(course) < 2:
        return points
    drawn = pd.Series(np.interp(points["time"], course["time"], course[model]), points.index)
    spans = [
        each.groupby(points["batch"]).transform(lambda own: np.ptp(own) or own.mean())
        for each in (drawn, points[model])
    ]
    factor = (spans[0] / spans[1]).replace(np.inf, np.nan).fillna(1.0)
    value, sd = drawn + factor * (points["value"] - points[model]), points["sd"]
    return points.assign(value=value, sd=sd.mask(points["scale"] == "lin", factor * sd))


def draw_measurements(axes: Axes, points: pd.DataFrame, course_times: np.ndarray, models: Mapping[str, tuple]) -> None:
    """With the predictions of `models`, laid out as `MODELS`, where no curve shows them."""
    time, value, sd = (points[name].to_numpy(float) for name in ("time", "value", "sd"))
    steady = np.isinf(time)
    everything = np.concatenate([time, course_times])
    end = everything[np.isfinite(everything)].max(initial=0.0)
    time = np.where(steady, 1.25 * end or 1.0, time)
    if steady.any():
        axes.set_xticks([0, end / 2, time.max()], ["0", f"{end / 2:g}", "steady"])
        axes.margins(x=0.12)
    alone = steady | (len(np.unique(course_times)) < 2)  # no curve passes these points
    if alone.any():
        for model, (title, colour, _) in models.items():
            axes.plot(time[alone], points[model].to_numpy()[alone], "_", color=colour, markersize=14, label=title)
    scale = points["scale"].to_numpy()
    with np.errstate(over="ignore", invalid="ignore"):
        factor = np.exp(np.where(scale == "log10", np.log(10), 1.0) * sd)
        low, high = np.where(scale == "lin", [value - sd, value + sd], [value / factor, value * factor])
    sign = points["censored"].to_numpy() if "censored" in points else np.full(len(time), "")
    axes.vlines(time[sign == ""], low[sign == ""], high[sign == ""], color=INK, linewidth=0.6)
    axes.plot(time[sign == ""], value[sign == ""], "o", color=INK, markersize=2.8, label="measured")
    for each, marker, title in (("<", "v", "below this limit"), (">", "^", "above this limit")):
        if (rows := sign == each).any():
            axes.plot(time[rows], value[rows], marker, color=INK, fillstyle="none", markersize=4, label=title)
    _scale_to(axes, value, low, high)


@np.errstate(invalid="ignore", divide="ignore")
def _scale_to(axes: Axes, value: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """The measurements fill the panel, and a curve may leave it. Those that span decades, each well above its own
    noise, get a logarithmic axis."""
    is_log = bool(value.min() > 0 and (low > 0).all() and value.max() > DECADES * value.min())
    ends, drawn = np.concatenate([low, value, high]), np.concatenate([each.get_ydata() for each in axes.lines])
    ends, drawn = (np.log10(ends), np.log10(drawn)) if is_log else (ends, drawn)
    least, most = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
    span = (most - least) or abs(most) or 1.0
    near = np.append(drawn[(drawn > least - ROOM * span) & (drawn < most + ROOM * span)], [least, most])
    limits = np.array([near.min() - 0.05 * span, near.max() + 0.05 * span])
    if is_log:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:.6g}"))
        axes.yaxis.set_minor_locator(NullLocator())
    axes.set_ylim(*(10**limits if is_log else limits))
