"""From a network and its series to an SBML gene model with fitted constants."""

from dataclasses import replace
from typing import Any

import numpy as np

import granger
from granger.scale import guess_scale
from granger.series import Series, mark

from ..errors import InputError
from ..sbml.write import write_sbml
from .circuit import Circuit
from .courses import Courses
from .equations import as_model
from .tuning import scatter, tune
from .wiring import Wiring, joined, wire

MOST_GENES = 500
SMALL = 12  # genes; more are fitted one by one only, and get no candidates
CANDIDATES = 5  # of each gene, at most
WORTH_TRYING = 0.05  # the least probability that a candidate starts from
SELF_REGULATION = 0.2  # its probability, which a network does not give
NODES_A_STEP = (4, 24)  # to search, and then to leave no error of the integrator in the constants
TRUSTS = (1.0, 0.5, 0.2, 0.0)


def draft_model(network: granger.Network, series: Any, *, candidates: bool = True) -> str:
    """The network as SBML text, with constants fitted to the series that it came from, ready for `diagnose`.

    Each gene is a species of its own name, made at a rate that its regulators' proteins set through Hill functions.
    candidates: in a network of up to 12 genes, also try ties, other likely edges and self-regulation, and keep those
        that the fit needs. The file's notes say which these are.
    """
    if not isinstance(network, granger.Network):
        raise InputError(
            f"The network must come from granger.infer or infer_network, not be a {type(network).__name__}."
        )
    if len(network.genes) > MOST_GENES:
        raise InputError(
            f"A draft has at most {MOST_GENES} genes, not {len(network.genes):,}; infer a smaller network."
        )
    try:
        data = _series_of(network, series)
        courses, fine = (Courses.of(data, network.scale or guess_scale(data), nodes) for nodes in NODES_A_STEP)
    except ValueError as error:
        raise InputError(str(error)) from None
    small = len(network.genes) <= SMALL
    wirings = [_wiring(network, target, courses, candidates and small) for target in range(len(network.genes))]
    circuit = _closed(wirings, courses, fine) if small else joined(wirings)
    return write_sbml(as_model(circuit, courses, network))


def _series_of(network: granger.Network, source: Any) -> Series:
    """In the network's order of genes, and with the knock-downs that it was told of."""
    series = granger.as_series(source)
    mark(series.genes, network.genes, "network's genes")
    series = series.only(network.genes)
    if network.driven is None or series.driven.any():
        return series
    if len(network.driven) != len(series.experiments):
        raise ValueError(
            f"The network knows the driven genes of {len(network.driven)} experiments, but the series have "
            f"{len(series.experiments)}. Give the same series, or granger.as_series(series, driven)."
        )
    pairs = zip(series.experiments, network.driven, strict=True)
    return replace(
        series, experiments=tuple(replace(each, driven=mark(series.genes, genes, "")) for each, genes in pairs)
    )


def _wiring(network: granger.Network, target: int, courses: Courses, search: bool) -> Wiring:
    genes, edges = network.scores.index, network.edges[network.edges["target"] == network.genes[target]]
    signs = dict(zip(genes.get_indexer(edges["source"]).tolist(), edges["sign"], strict=True))
    candidates = {}
    if search and network.genes[target] not in network.constant:
        candidates = {target: SELF_REGULATION}
        if network.probabilities is not None:
            chances = network.probabilities.iloc[:, target].to_numpy(float)
            best = np.argsort(-chances)[:CANDIDATES].tolist()
            candidates |= {source: max(chances[source], WORTH_TRYING) for source in best if chances[source] > 0}
    return wire(target, courses, signs, candidates)


def _closed(wirings: list[Wiring], courses: Courses, fine: Courses) -> Circuit:
    """Fit all genes together. Proteins follow the measurements less and less, so that an oscillator keeps its phase."""
    circuit, sds = joined(wirings), np.array([each.misfit for each in wirings])
    for grid, trusts in ((courses, TRUSTS), (fine, TRUSTS[-2:])):
        for trust in trusts:
            tuned = tune(circuit, grid, sds, trust)
            circuit, sds = tuned.circuit, scatter(tuned.residuals)
    return circuit
