"""The default method from end to end: scale, regressions, rivals, and the cut-off."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from granger.averaging import average_models
from granger.methods import SCALES
from granger.network import TIE_COLUMNS, Network
from granger.rivals import find_rivals
from granger.scale import evened, guess_scale
from granger.series import Series, check_fdr, check_lag
from granger.terms import Steps
from granger.ties import deciding_gene, find_ties

# A gene may only stand in for a regulator that was not measured. In simulations, one of the surest edges in fifty is
# false, and the doubtful ones hold less often than the regression says.
CEILING = 0.98
CAUTION = 0.7  # a factor on the odds


def bayesian_network(
    series: Series,
    max_lag: int | None,
    regulators: Iterable[Any] | None,
    fdr: float,
    perturbations: bool,
    seed: int,
    scale: str | None,
) -> Network:
    """With the settings of `granger.infer`."""
    check_fdr(fdr)
    if max_lag is not None:
        check_lag(max_lag)
    if scale is not None and scale not in SCALES:
        raise ValueError(f"Unknown scale {scale!r}; choose from {', '.join(SCALES)}.")
    scale, allowed = scale or guess_scale(series), series.allowed(regulators)
    steps = Steps(series, evened(series, scale))
    posterior = average_models(steps, allowed, max_lag, perturbations, seed)
    signs = np.sign(posterior.effects).astype(np.int8)
    rivals = find_rivals(steps, posterior.probabilities, signs, allowed)
    probabilities = CEILING * CAUTION * posterior.probabilities
    probabilities /= 1 - (1 - CAUTION) * posterior.probabilities
    for each in rivals:
        probabilities[each.genes, each.target] *= each.shares
    selected = discoveries(probabilities, fdr)
    # Probabilities saturate, where the size of the effect still tells edges apart.
    scores = np.abs(posterior.effects, out=posterior.effects)
    scores **= 0.25
    scores *= probabilities
    genes, driven = series.genes, series.driven
    ties = [
        (number, genes[edge[0]], genes[edge[1]], int(signs[edge]), float(probabilities[edge]), genes[deciding])
        for number, tie in enumerate(find_ties(rivals, posterior.probabilities, selected), 1)
        for deciding in [deciding_gene(tie, driven)]
        for edge in tie
    ]
    network = Network.from_arrays(series, "bayesian", scores, signs, posterior.lags, selected, probabilities)
    return replace(network, ties=pd.DataFrame(ties, columns=TIE_COLUMNS), scale=scale)


def discoveries(probabilities: np.ndarray, fdr: float) -> np.ndarray:
    """The most edges, each likelier than not, whose expected share of false ones is at most `fdr`."""
    likely = np.sort(probabilities[probabilities > 0.5])[::-1]
    kept = likely[np.cumsum(1 - likely) <= fdr * np.arange(1, len(likely) + 1)]
    return probabilities >= kept.min(initial=2)
