"""An inferred network beside the model's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from granger import Network, evaluate
from granger.network import arrow

SHOWN = 20
_HEADINGS = {
    "data only": "In the data, but not in the model",
    "opposite sign": "In both, with opposite signs (the data's is shown)",
    "model only": "In the model, but not found in the data (which may be too few to show them)",
}


@dataclass(frozen=True, eq=False, repr=False)
class ModelNetwork(Network):
    """A `granger.Network` whose genes go by their SBML ids.

    picked: why each gene was taken. Measured genes that are no state of the model are left out of it, and of
    model_graph: +1, -1 or 0 for regulators by targets, collapsed over the species that were not picked.
    series: the experiments, simulated or measured.
    """

    picked: Mapping[str, str]
    model_graph: pd.DataFrame
    series: list[pd.DataFrame]

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Each edge of either network, with the status "both", "opposite sign", "data only" or "model only"."""
        genes, graph = self.model_graph.index, self.model_graph.to_numpy()
        edges = self.edges[self.edges["source"].isin(genes) & self.edges["target"].isin(genes)]
        found = np.zeros(graph.shape, bool)
        found[genes.get_indexer(edges["source"]), genes.get_indexer(edges["target"])] = True
        where = np.nonzero(found | (graph != 0))
        in_model, in_data = graph[where], (self.signs.loc[genes, genes].to_numpy() * found)[where]
        cases = {"model only": ~found[where], "data only": in_model == 0, "opposite sign": in_model != in_data}
        table = {
            "source": genes[where[0]],
            "target": genes[where[1]],
            "status": np.select(list(cases.values()), list(cases), "both"),
            "model_sign": in_model,
            "data_sign": in_data,
            "score": self.scores.loc[genes, genes].to_numpy(float)[where],
        }
        return pd.DataFrame(table).sort_values("score", ascending=False, kind="stable", ignore_index=True)

    @property
    def missing_from_model(self) -> pd.DataFrame:
        """The edges that the data support and the model lacks."""
        return self.comparison[self.comparison["status"] == "data only"].reset_index(drop=True)

    @property
    def missing_from_data(self) -> pd.DataFrame:
        """The model's edges that the data do not show."""
        return self.comparison[self.comparison["status"] == "model only"].reset_index(drop=True)

    @property
    def accuracy(self) -> dict[str, float]:
        """`granger.evaluate` against the model's graph, and the share of shared edges with the model's sign."""
        status = self.comparison["status"]
        shared = status[status.isin(["both", "opposite sign"])]
        return evaluate(self, self.model_graph, genes=list(self.picked)) | {
            "right_sign": float((shared == "both").mean())
        }

    def __repr__(self) -> str:
        lines = [
            f"Genes ({why}): {', '.join(gene for gene in self.picked if self.picked[gene] == why)}"
            for why in dict.fromkeys(self.picked.values())
        ]
        if others := [str(gene) for gene in self.genes if gene not in self.picked]:
            more = f" and {len(others) - SHOWN} more" * (len(others) > SHOWN)
            lines.append(f"Not states of the model, so not compared: {', '.join(others[:SHOWN])}{more}")
        table, total = self.comparison, np.count_nonzero(self.model_graph)
        lines += [
            super().__repr__(),
            "",
            f"{(table['status'] == 'both').sum()} of the model's {total} edges are found.",
        ]
        for status, heading in _HEADINGS.items():
            edges = [
                arrow(edge.source, edge.data_sign or edge.model_sign, edge.target)
                for edge in table[table["status"] == status].itertuples()
            ]
            if edges:
                lines.append(f"{heading}: {', '.join(edges[:SHOWN])}" + ", ..." * (len(edges) > SHOWN))
        return "\n".join(lines)
