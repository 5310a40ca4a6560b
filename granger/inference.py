"""The one entry point."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from granger import METHODS
from granger.network import Network
from granger.series import as_series, check_lag


def infer(
    series: Any,
    method: str = "bayesian",
    *,
    max_lag: int | None = None,
    regulators: Iterable[Any] | None = None,
    driven: Sequence[Iterable[Any]] | None = None,
    fdr: float = 0.1,
    perturbations: bool = True,
    seed: int = 0,
) -> Network:
    """Infer who regulates whom.

    series: a path, a DataFrame indexed by time, or a list of them, one for each experiment.
    method: "bayesian"; "glg", the Graphical Lasso Granger paper's; or its comparators "group" and "truncating".
    max_lag: the longest lag to try, in time steps. The default method chooses among 1 to 5; the others use 3.
    regulators: the genes that may regulate others, such as the transcription factors.
    driven: for each experiment, the genes known to be knocked down or over-expressed, which are no one's target there.

    For the default method only:
    fdr: the expected share of false edges in the edge list.
    perturbations: whether each experiment may have pushed unknown genes, from its start until an unknown time.
    """
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}; choose from {', '.join(METHODS)}.")
    if not 0 < fdr < 1:
        raise ValueError(f"fdr must lie between 0 and 1, not {fdr}.")
    if max_lag is not None:
        check_lag(max_lag)
    data = as_series(series, driven)
    if method != "bayesian":
        from granger.estimators import LASSO_METHODS

        return LASSO_METHODS[method](max_lag=max_lag or 3, regulators=regulators).fit(data).network_

    from granger.averaging import average_models

    posterior = average_models(data, data.allowed(regulators), max_lag, perturbations, seed)
    # Probabilities saturate at 1, where the size of the effect still tells edges apart.
    scores = np.abs(posterior.effects)
    scores **= 0.25
    scores *= posterior.probabilities
    signs = np.sign(posterior.effects).astype(np.int8)
    selected = discoveries(posterior.probabilities, fdr)
    return Network.from_arrays(data, method, scores, signs, posterior.lags, selected, posterior.probabilities)


def discoveries(probabilities: np.ndarray, fdr: float) -> np.ndarray:
    """The most edges, each likelier than not, whose expected share of false ones is at most `fdr`."""
    likely = np.sort(probabilities[probabilities > 0.5])[::-1]
    kept = likely[np.cumsum(1 - likely) <= fdr * np.arange(1, len(likely) + 1)]
    return probabilities >= kept.min(initial=2)
