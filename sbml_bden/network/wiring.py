"""Each gene's regulators in a draft: the network's edges, and those of its open candidates that the equations need.

A gene is fitted on its own, to its regulators' measured courses.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from .circuit import DECAY, LEVEL, PROTEIN, TURNOVER, Circuit
from .courses import BACKGROUND, Courses
from .tuning import GENE_PRIOR, LINK_PRIOR, Tuned, scatter, tune

MOST_REGULATORS = 4  # candidates join no gene that has so many


@dataclass(frozen=True)
class Wiring:
    """A fit of one gene, which is the first of its circuit. `genes` are the circuit's, by their places among all."""

    genes: list[int]
    tuned: Tuned

    @property
    def regulators(self) -> list[int]:
        return [self.genes[source] for source in self.tuned.circuit.sources]

    @property
    def misfit(self) -> float:
        return float(scatter(self.tuned.residuals)[0])


def wire(target: int, courses: Courses, edges: Mapping[int, int], candidates: Mapping[int, float]) -> Wiring:
    """`edges` give the signs of the regulators that stay. `candidates` the probabilities of those that may join."""
    best = _unregulated(target, courses)
    for source, sign in edges.items():
        best = _with(best, source, sign, courses)
    while len(best.regulators) < MOST_REGULATORS:
        open_ones = [source for source in candidates if source not in best.regulators]
        trials = [_with(best, source, sign, courses) for source in open_ones for sign in (1, -1)]
        gains = [_log_odds(trial, best, candidates[trial.regulators[-1]]) for trial in trials]
        if max(gains, default=0) <= 0:
            break
        best = trials[int(np.argmax(gains))]
    for source in [each for each in best.regulators[:-1] if each not in edges]:  # a later one may have replaced it
        without = _without(best, source, courses)
        best = without if _log_odds(best, without, candidates[source]) < 0 else best
    return best


def _log_odds(larger: Wiring, smaller: Wiring, probability: float) -> float:
    """For one more edge, by Schwarz's criterion. Misfits that run alike from point to point count as one."""
    residuals = larger.tuned.residuals[:, 0]
    residuals = residuals[np.isfinite(residuals)]
    memory = np.clip(residuals[1:] @ residuals[:-1] / max(residuals @ residuals, 1e-12), 0, 0.5)
    count = max(len(residuals) * (1 - memory) / (1 + memory), 2)
    gain = count * np.log(smaller.misfit / larger.misfit) + smaller.tuned.penalty - larger.tuned.penalty
    return float(gain - len(LINK_PRIOR) / 2 * np.log(count) + np.log(probability / (1 - probability)))


def _tuned(genes: list[int], circuit: Circuit, courses: Courses, sd: float) -> Wiring:
    own, sds = courses.only(genes), np.append(sd, np.full(len(genes) - 1, np.nan))
    first = tune(circuit, own, sds, 1.0, 15)
    sds[0] = scatter(first.residuals)[0]
    return Wiring(genes, tune(first.circuit, own, sds, 1.0, 15))


def _unregulated(target: int, courses: Courses) -> Wiring:
    constants, none = GENE_PRIOR[None, :, 0].copy(), np.zeros(0, int)
    constants[0, LEVEL] = np.log(courses.levels[:, target].mean() + BACKGROUND)
    return _tuned([target], Circuit(constants, np.zeros((0, 3)), none, none), courses, 0.3)


def _with(wiring: Wiring, source: int, sign: int, courses: Courses) -> Wiring:
    circuit, genes = wiring.tuned.circuit, list(dict.fromkeys([*wiring.genes, source]))
    constants = np.vstack([circuit.genes, GENE_PRIOR[:, 0]])[: len(genes)]
    if not wiring.regulators:  # alone, a gene fits best by standing still, whatever its decay
        constants[0, DECAY] = GENE_PRIOR[DECAY, 0]
    middle = courses.levels[:, source].mean() + BACKGROUND
    circuit = replace(circuit, genes=constants).with_edge(genes.index(source), 0, sign, middle)
    return _tuned(genes, circuit, courses, wiring.misfit / 2)


def _without(wiring: Wiring, source: int, courses: Courses) -> Wiring:
    circuit = wiring.tuned.circuit.without_edge(wiring.regulators.index(source))
    return _tuned(wiring.genes, circuit, courses, wiring.misfit)


def joined(wirings: list[Wiring]) -> Circuit:
    """One circuit of all genes. A protein's constants are the mean of those that its targets found."""
    parts = [each.tuned.circuit for each in wirings]
    sources = np.array([source for each in wirings for source in each.regulators], int)
    targets = np.repeat(np.arange(len(parts)), [len(each.links) for each in parts])
    genes = np.array([each.genes[0] for each in parts])
    proteins = np.vstack([each.genes[each.sources] for each in parts])
    for source in np.unique(sources):
        genes[source, [TURNOVER, PROTEIN]] = proteins[sources == source].mean(axis=0)[[TURNOVER, PROTEIN]]
    return Circuit(genes, np.vstack([each.links for each in parts]), sources, targets)
