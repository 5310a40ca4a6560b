"""An inferred network, and the files that it is saved as."""

from __future__ import annotations

import io
import os
import re
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from granger.series import Series
from tidytable import csv_text, inert

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

SHOWN_EDGES = 20
SHOWN_TIES = 10
TIE_COLUMNS = ["tie", "source", "target", "sign", "probability", "knock_down"]


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Matrices have regulators as rows and targets as columns. A gene's effect on itself is not reported.

    scores: higher for likelier edges. signs: +1 activates, -1 represses. lags: the strongest, in steps of `time_step`.
    probabilities: from the default method only. edges: those that pass the method's cut-off, best first.
    constant: genes that never change, and so have no edges.
    ties: edges among which the data cannot choose, numbered by group, with the gene whose knock-down would decide.
    scale: what the default method took the values for. driven: the genes that each experiment set from outside.
    """

    scores: pd.DataFrame
    signs: pd.DataFrame
    lags: pd.DataFrame
    probabilities: pd.DataFrame | None
    edges: pd.DataFrame
    constant: tuple[Any, ...]
    time_step: float
    method: str
    _: KW_ONLY
    ties: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=TIE_COLUMNS))
    scale: str | None = None
    driven: list[list[Any]] | None = None

    @classmethod
    def from_arrays(
        cls,
        series: Series,
        method: str,
        scores: np.ndarray,
        signs: np.ndarray,
        lags: np.ndarray,
        selected: np.ndarray,
        probabilities: np.ndarray | None = None,
    ) -> Network:
        """Takes the arrays over without a copy: for 10,000 genes they fill gigabytes."""
        for matrix in (scores, signs, selected):
            np.fill_diagonal(matrix, 0)
        lags[signs == 0] = 0
        genes, where = pd.Index(series.genes), np.nonzero(selected)
        edges = pd.DataFrame({"source": genes[where[0]], "target": genes[where[1]]}).assign(
            sign=signs[where].astype(int), score=scores[where].astype(float), lag=lags[where].astype(int)
        )
        if probabilities is not None:
            edges["probability"] = probabilities[where].astype(float)

        def labelled(matrix: np.ndarray) -> pd.DataFrame:
            return pd.DataFrame(matrix, genes, genes, copy=False)

        return Network(
            labelled(scores),
            labelled(signs),
            labelled(lags),
            None if probabilities is None else labelled(probabilities),
            edges.sort_values("score", ascending=False, kind="stable", ignore_index=True),
            tuple(genes[series.constant]),
            series.step,
            method,
            driven=[list(genes[each.driven]) for each in series.experiments] if series.driven.any() else None,
        )

    @property
    def genes(self) -> list[Any]:
        return list(self.scores.index)

    @property
    def max_lag(self) -> int:
        """The longest lag that an edge needs."""
        return int(self.edges["lag"].to_numpy().max(initial=1))

    def __repr__(self) -> str:
        count = len(self.edges)
        lines = [f"{count} edge{'s' * (count != 1)} among {len(self.scores)} genes (method {self.method})."]
        if self.scale:
            lines.append(f"The values are taken as {self.scale}; if they are not, set the scale.")
        if driven := list(dict.fromkeys(str(gene) for genes in self.driven or () for gene in genes)):
            lines.append(
                f"Set from outside in some experiment: {', '.join(driven[:SHOWN_EDGES])}"
                + ", ..." * (len(driven) > SHOWN_EDGES)
            )
        if self.constant:
            lines.append(f"Constant, so without edges: {', '.join(map(str, self.constant))}")
        if count:
            lines.append(self.edges.head(SHOWN_EDGES).to_string(index=False, float_format="{:.3f}".format))
        else:
            lines.append("No edge passes the cut-off; the scores still rank the candidates.")
        return "\n".join(lines + [f"and {count - SHOWN_EDGES} more"] * (count > SHOWN_EDGES) + self._tie_lines())

    def _tie_lines(self) -> list[str]:
        count = self.ties["tie"].nunique()
        lines = ["The data cannot choose between these edges, or an unmeasured cause:"] * (count > 0)
        for _, tie in self.ties[self.ties["tie"] <= SHOWN_TIES].groupby("tie"):
            lines.append(f"  {' or '.join(map(arrow, tie['source'], tie['sign'], tie['target']))}")
            lines[-1] += f"; knock down {tie['knock_down'].iloc[0]} to decide"
        return lines + [f"  and {count - SHOWN_TIES} more"] * (count > SHOWN_TIES)

    def to_networkx(self) -> nx.DiGraph:
        """All genes as nodes, and the edge table's other columns as edge attributes."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.genes)
        graph.add_edges_from((edge.pop("source"), edge.pop("target"), edge) for edge in self.edges.to_dict("records"))
        return graph

    def save(self, path: str | os.PathLike) -> None:
        """Write the edges as .csv, .tsv, .graphml or .sif, by the path's ending."""
        Path(path).write_bytes(self.export(Path(path).suffix.lower().removeprefix(".")))

    def export(self, format: str) -> bytes:
        """The content of a "csv", "tsv", "graphml" or "sif" file."""
        match format:
            case "csv" | "tsv":
                return spreadsheet_text(self.edges, "," if format == "csv" else "\t").encode()
            case "graphml":
                import networkx as nx

                nx.write_graphml(self.to_networkx(), buffer := io.BytesIO())
                return buffer.getvalue()
            case "sif":
                return self._sif().encode()
        raise ValueError(f"A network is saved as csv, tsv, graphml or sif, not as {format!r}.")

    def _sif(self) -> str:
        edges = self.edges
        rows = [
            *zip(edges["source"], np.where(edges["sign"] > 0, "activates", "represses"), edges["target"], strict=True)
        ]
        linked = {*edges["source"], *edges["target"]}
        lines = ["\t".join(map(_sif_word, row)) for row in rows]
        lines += [_sif_word(gene) for gene in self.genes if gene not in linked]
        # Cytoscape splits names at their blanks until it has seen a tab.
        return "".join(line + "\t" * (" " in line and not rows) + "\n" for line in lines)

    def plot_graph(self, ax: Axes | None = None) -> Axes:
        from granger.plots import plot_graph

        return plot_graph(self.edges, self.genes, ax)

    def plot_matrix(self, ax: Axes | None = None) -> Axes:
        from granger.plots import plot_matrix

        return plot_matrix(self.scores * self.signs, self.edges, ax)


def arrow(source: Any, sign: int, target: Any) -> str:
    return f"{source} {'->' if sign > 0 else '-|'} {target}"


def _sif_word(name: Any) -> str:
    """SIF has no quotes, so a tab or a line break is spelt out, as in `\\t`, which keeps different names apart."""
    word = re.sub(r"[^\S ]|[\x00-\x1f]", lambda match: match[0].encode("unicode_escape").decode(), str(name))
    bare = word.lstrip(' "')
    return word if inert(bare) == bare else f"'{word}"


def spreadsheet_text(table: pd.DataFrame, separator: str = ",") -> str:
    """A table of a network, to the six digits that its scores have."""
    return csv_text(table, separator, "%.6g")
