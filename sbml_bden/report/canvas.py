"""What all plots share: colours, a cheap grid of panels, and SVG that is the same on every run."""

import io
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from ..data.problem import Problem
from .names import name_of, printable

# Okabe and Ito's colours, which stay apart in colour-blind eyes.
NOMINAL, CORRECTED, BAND, ADDED, SUSPECTED = "#d55e00", "#0072b2", "#56b4e9", "#009e73", "#f0c842"
INK, GREY = "#1f2933", "#7b8794"

# Names come from users' files, so a dollar sign is not the start of a formula.
SETTINGS = {
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 8,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sbml-bden",
    "text.parse_math": False,
    "text.usetex": False,
}
_DRAWING = threading.RLock()


@contextmanager
def _own_settings() -> Iterator[None]:
    """Matplotlib has one set of settings for all threads, and the user's must not change a report."""
    with _DRAWING, matplotlib.style.context(["default", SETTINGS]):
        yield


style = _own_settings()  # a decorator for whatever draws


class Plot(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_svg_(self) -> str:
        return svg(self)


class _OfProblem(Protocol):
    @property
    def problem(self) -> Problem: ...


def label(findings: _OfProblem, name: str, longest: int = 25) -> str:
    """Printable, and shortened in the middle, because long ids tend to differ at their ends."""
    shown = printable(name_of(findings.problem.model, name)).removeprefix("observable_")  # as PEtab's often begin
    half = (longest - 1) // 2
    return shown if len(shown) <= longest else f"{shown[:half]}…{shown[-half:]}"


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a position in inches. Automatic layout would take longer than the diagnosis."""
    wide, high = figure.get_size_inches()
    axes = figure.add_axes((left / wide, bottom / high, width / wide, height / high))
    axes.xaxis.set_label_coords(0.5, -0.27 / height)
    axes.yaxis.set_label_coords(-0.48 / width, 0.5)
    return axes


def panels(titles: Sequence[str], y_label: str = "") -> tuple[Figure, list[Axes]]:
    """A grid of time courses, with room for a legend above it."""
    count = len(titles)
    columns = max(1, count if count <= 4 else 3 if count in (5, 6, 9) else 4)
    rows = max(1, math.ceil(count / columns))
    width, height = (3.3, 2.3) if count <= 3 or columns == 3 else (2.5, 1.9)
    figure = Plot(figsize=(max(6.6, columns * width), rows * height + 0.45))
    grid = []
    for index, title in enumerate(titles):
        row, column = divmod(index, columns)
        axes = place(figure, column * width + 0.7, (rows - 1 - row) * height + 0.45, width - 0.8, height - 0.62)
        axes.set_title(title)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
            axis.set_major_formatter(StrMethodFormatter("{x:.6g}"))
        if index + columns >= count:
            axes.set_xlabel("time")
        if y_label and column == 0:
            axes.yaxis.set_label_coords(-0.56 / (width - 0.8), 0.5)
            axes.set_ylabel(y_label)
        grid.append(axes)
    return figure, grid


def legend(figure: Figure) -> None:
    """One line above the figure, with each label once."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        figure.legend(entries.values(), list(entries), loc="upper left", ncols=len(entries), borderaxespad=0.1)


@style
def svg(figure: Figure) -> str:
    text = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the text stays text, and the reader's own fonts draw it
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
