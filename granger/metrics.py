"""How close an inferred network is to a known one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from granger.network import Network


def as_adjacency(edges: Any, genes: Sequence[Any]) -> np.ndarray:
    """A matrix (regulators, targets), from one, or from rows of source, target and optionally a sign or weight."""
    if isinstance(edges, np.ndarray) and edges.shape == (len(genes), len(genes)):
        return edges.astype(float)
    table, index = pd.DataFrame(edges), pd.Index(genes)
    if set(table.index) == set(table.columns) == set(genes):
        return table.loc[index, index].to_numpy(float)
    matrix = np.zeros((len(genes), len(genes)))
    if table.empty:
        return matrix
    if table.shape[1] < 2:
        raise ValueError("The known network must be a matrix of the same genes, or rows of source and target.")
    if unknown := sorted(map(str, set(table.iloc[:, :2].to_numpy().ravel()) - set(genes))):
        raise ValueError(f"The known network has genes that the series lack: {', '.join(unknown[:10])}")
    weighted = table.shape[1] > 2 and pd.api.types.is_numeric_dtype(table.iloc[:, 2])
    matrix[index.get_indexer(table.iloc[:, 0]), index.get_indexer(table.iloc[:, 1])] = (
        table.iloc[:, 2] if weighted else 1
    )
    return matrix


def evaluate(
    estimate: Network | pd.DataFrame, truth: Any, self_edges: bool = False, genes: Sequence[Any] | None = None
) -> dict[str, float]:
    """Precision, recall, F1 and Fs (the share of pairs that are wrong) of the edges; AUPR and AUROC of the scores.

    estimate: a network, or a matrix of regulators by targets, such as an estimator's `adjacency_`.
    self_edges: count all p² pairs, as the Graphical Lasso Granger paper does.
    genes: judge only the pairs among these, where the truth is known for a part of the network.
    AUPR is average precision. A measure that the networks leave undefined is NaN.
    """
    from sklearn.metrics import average_precision_score, roc_auc_score

    scores = estimate.scores if isinstance(estimate, Network) else estimate.astype(float).abs()
    edges = estimate.edges[["source", "target"]] if isinstance(estimate, Network) else scores
    genes = list(scores.index if genes is None else genes)
    block = np.ix_(*[scores.index.get_indexer(genes)] * 2)
    pairs = ~np.eye(len(genes), dtype=bool) | self_edges
    found, true = as_adjacency(edges, scores.index)[block][pairs] != 0, as_adjacency(truth, genes)[pairs] != 0
    ranks = scores.to_numpy()[block][pairs]
    hits = (found & true).sum()
    with np.errstate(invalid="ignore"):
        measures = {
            "precision": hits / found.sum(),
            "recall": hits / true.sum(),
            "f1": 2 * hits / (found.sum() + true.sum()),
            "fs": (found != true).mean(),
            "aupr": average_precision_score(true, ranks) if true.any() else np.nan,
            "auroc": roc_auc_score(true, ranks) if true.any() and not true.all() else np.nan,
        }
    return {name: float(value) for name, value in measures.items()}
