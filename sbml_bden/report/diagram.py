"""Drawing the reaction network. All lengths are in inches, so that labels can be kept apart without measuring them."""

import networkx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ..findings import Findings
from .canvas import ADDED, CORRECTED, GREY, INK, NOMINAL, SUSPECTED, Plot, label, legend, place, style
from .graph import Mark, neighbourhood

MOST_SPECIES = 30
COLOURS = {"kept": GREY, "added": ADDED, "removed": NOMINAL, "changed": CORRECTED}
SUSPICION = LinearSegmentedColormap.from_list("suspicion", ["white", SUSPECTED])


@style
def network(result: Findings, most: int = MOST_SPECIES) -> Figure:
    """Up to `most` species around the error, shaded by the probability that their equation is wrong."""
    names, processes = neighbourhood(result, most)
    labels = [label(result, name, 18) for name in names]
    links: list[tuple[int, int, str, Mark]] = [
        (names.index(name), len(names) + index, part, mark)
        for index, process in enumerate(processes)
        for (name, part), mark in process.links.items()
    ]
    half = np.array([(0.036 * len(each) + 0.07, 0.11) for each in labels] + [(0.04, 0.04)] * len(processes))
    position = _layout([link[:2] for link in links], half)
    low, high = (position - half).min(axis=0) - 0.15, (position + half).max(axis=0) + 0.15
    width, height = high - low
    figure = Plot(figsize=(max(width, 6.6), height + 0.3))
    axes = place(figure, max(0, 6.6 - width) / 2, 0, width, height)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    _arrows(axes, links, position, half)
    for mark, colour in COLOURS.items():
        if chosen := [len(names) + index for index, each in enumerate(processes) if each.mark == mark]:
            title, size = ("reaction", 4) if mark == "kept" else (f"{mark} by the repair", 7)
            axes.plot(*position[chosen].T, "s", color=colour, markersize=size, label=title)
    if any(part == "modifier" for _, _, part, _ in links):
        axes.plot([], [], ":", color=GREY, label="modifier")
    axes.plot([], [], "s", color=SUSPICION(1.0), markersize=9, label="suspected state")
    for name, text, (x, y) in zip(names, labels, position, strict=False):
        shade = SUSPICION(float(result.species.get(name, 0.0)))
        box = {"boxstyle": "round,pad=0.35", "facecolor": shade, "edgecolor": GREY, "linewidth": 0.7}
        axes.text(x, y, text, ha="center", va="center", color=INK, bbox=box)
    legend(figure)
    return figure


def _layout(edges: list[tuple[int, int]], half: np.ndarray) -> np.ndarray:
    """Centres (node, 2) of boxes with these half sizes, near their neighbours and not overlapping."""
    count = len(half)
    graph = networkx.empty_graph(count)
    graph.add_edges_from(edges)
    steps = networkx.floyd_warshall_numpy(graph)
    steps = np.minimum(steps, max(2.0, 0.75 * steps[np.isfinite(steps)].max()), where=np.isinf(steps), out=steps)
    distances = {node: dict(enumerate(row)) for node, row in enumerate(steps.tolist())}
    position = np.array(list(networkx.kamada_kawai_layout(graph, distances).values()))
    position -= position.mean(axis=0)
    position = position @ np.linalg.eigh(position.T @ position)[1][:, ::-1]  # the long side lies flat
    size = np.minimum([9.0, 6.5], np.sqrt(count) * np.array([1.35, 0.75]))
    position *= size / np.maximum(np.ptp(position, axis=0), 1.0)
    room = half[:, None] + half[None] + 0.13
    order = np.sign(np.subtract.outer(np.arange(count), np.arange(count)))[..., None]
    for _ in range(200):
        apart = position[:, None] - position[None] + 1e-9 * order
        overlap = (room - np.abs(apart)).clip(0) * np.abs(order)
        if overlap.min(axis=2).max() < 0.005:
            break
        shortest = overlap == overlap.min(axis=2, keepdims=True)
        position += 0.4 * (np.sign(apart) * overlap * shortest).sum(axis=1)
    return position


def _arrows(axes: Axes, links: list[tuple[int, int, str, Mark]], position: np.ndarray, half: np.ndarray) -> None:
    heads, head_colours = [], []
    producing = {process for _, process, part, _ in links if part == "product"}
    for species, process, part, mark in links:
        if part == "product" or (part == "reactant" and process not in producing):
            start, end = (process, species) if part == "product" else (species, process)
            way = position[end] - position[start]
            way /= np.linalg.norm(way)
            tip = position[end] - way * (half[end] / np.abs(way).clip(1e-9)).min()
            across = 0.04 * np.array([-way[1], way[0]])
            heads.append([tip, tip - 0.1 * way + across, tip - 0.1 * way - across])
            head_colours.append(COLOURS[mark])
    lines = LineCollection(
        [position[[species, process]] for species, process, _, _ in links],
        colors=[COLOURS[mark] for *_, mark in links],
        linewidths=[0.7 if mark == "kept" else 1.8 for *_, mark in links],
        linestyles=[":" if part == "modifier" else "-" for _, _, part, _ in links] or "-",
    )
    axes.add_collection(lines)
    axes.add_collection(PolyCollection(heads, facecolors=head_colours, zorder=2.5))
