"""Pictures of a network. Activation is blue and repression red."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

MOST_EDGES = 200
MOST_GENES = 100
STYLES = {1: ("activates", "#2166ac", "-|>"), -1: ("represses", "#b2182b", "-[")}


def plot_graph(found: pd.DataFrame, genes: list[Any], ax: Axes | None = None) -> Axes:
    """The best edges, thicker for higher scores. In a large network, genes without any are left out."""
    ax = ax or plt.subplots(figsize=(7, 7), layout="constrained")[1]
    edges = found.head(MOST_EDGES)
    graph = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph)
    small = len(genes) <= 20
    if small:
        graph.add_nodes_from(genes)
    places = nx.circular_layout(genes) if small else nx.spring_layout(graph.to_undirected(), k=0.25, seed=0)
    size = 1300 if small else 200
    nx.draw_networkx_nodes(graph, places, ax=ax, node_size=size, node_color="#e8e8e8")
    for gene, (x, y) in places.items():
        ax.text(x, y, str(gene), ha="center", va="center", size=9 if small else 6, parse_math=False)
    for sign, (_, colour, head) in STYLES.items():
        part = edges[edges["sign"] == sign]
        nx.draw_networkx_edges(
            graph,
            places,
            list(zip(part["source"], part["target"], strict=True)),
            ax=ax,
            width=list(0.5 + 1.5 * part["score"] / edges["score"].max()),
            edge_color=colour,
            arrowstyle=head if sign > 0 else f"{head},widthB=0.5,lengthB=0",
            arrowsize=14 if small else 8,
            node_size=1.3 * size,
            connectionstyle="arc3,rad=0.1",
        )
    keys = [Line2D([], [], color=colour, label=label) for label, colour, _ in STYLES.values()]
    ax.legend(handles=keys, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, 0))
    ax.set_title(f"The best {MOST_EDGES} of {len(found)} edges" if len(found) > MOST_EDGES else "")
    ax.set_axis_off()
    return ax


def plot_matrix(signed: pd.DataFrame, edges: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Signed scores, with a dot on each edge that passes the cut-off. A large network shows its best-linked genes."""
    ax = ax or plt.subplots(figsize=(7.5, 6.5), layout="constrained")[1]
    scores = np.abs(signed.to_numpy())
    shown = np.sort(np.argsort(-(scores.sum(axis=0) + scores.sum(axis=1)))[:MOST_GENES])
    genes, block = signed.index[shown], np.ix_(shown, shown)
    limit = scores.max() or 1
    image = ax.imshow(signed.to_numpy()[block], cmap="RdBu", vmin=-limit, vmax=limit)
    rows, columns = (genes.get_indexer(edges[end]) for end in ("source", "target"))
    inside = (rows >= 0) & (columns >= 0)
    ax.scatter(columns[inside], rows[inside], s=min(20, 200 / len(genes)), color="white", linewidths=0)
    style: dict[str, Any] = {"size": min(10, 380 / len(genes)), "parse_math": False}
    ax.set_xticks(range(len(genes)), map(str, genes), rotation=90, **style)
    ax.set_yticks(range(len(genes)), map(str, genes), **style)
    title = f"The {MOST_GENES} best-linked of {len(scores)} genes" if len(scores) > MOST_GENES else ""
    ax.set(xlabel="target", ylabel="regulator", title=title)
    ax.figure.colorbar(image, ax=ax, label="score (negative: represses)", shrink=0.7)
    return ax
