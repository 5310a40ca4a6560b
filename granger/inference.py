"""The one entry point."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from granger.methods import METHODS
from granger.network import Network
from granger.reading import as_series
from granger.series import check_fdr


def infer(
    series: Any,
    method: str = "bayesian",
    *,
    max_lag: int | None = None,
    regulators: Iterable[Any] | None = None,
    driven: Any = None,
    samples: Any = None,
    fdr: float = 0.1,
    perturbations: bool = True,
    scale: str | None = None,
    seed: int = 0,
) -> Network:
    """Infer who regulates whom.

    series: a path, a DataFrame indexed by time, an AnnData, or a list of them, one for each experiment.
    method: "bayesian"; "glg", the Graphical Lasso Granger paper's; or its comparators "group" and "truncating".
    max_lag: the longest lag to try, in time steps. The default method chooses among 1 to 5; the others use 3.
    regulators: the genes that may regulate others, such as the transcription factors.
    driven: for each experiment, the genes known to be knocked down or over-expressed, which are no one's target there.
        Or a table with the columns experiment and gene, or a dict of the same.
    samples: for a table of genes by samples, a sheet that gives each sample's time and group.

    For the default method only:
    fdr: the expected share of false edges in the edge list.
    perturbations: whether each experiment may have pushed unknown genes, from its start until an unknown time.
    scale: "counts", "levels", "log2", "ln" or "log10". By default it is worked out from the values.
    """
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}; choose from {', '.join(METHODS)}.")
    data = as_series(series, driven, samples)
    if method == "bayesian":
        from granger.bayesian import bayesian_network

        return bayesian_network(data, max_lag, regulators, fdr, perturbations, seed, scale)

    from granger.estimators import LASSO_METHODS

    check_fdr(fdr)
    lags = 3 if max_lag is None else max_lag
    return LASSO_METHODS[method](max_lag=lags, regulators=regulators).fit(data).network_
