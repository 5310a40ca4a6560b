"""The equations of a drafted gene model, and a quick integrator for fitting them.

    mRNA'    = decay * (level * product of the regulators' factors - mRNA)
    protein' = turnover * (mRNA - protein)
    factor   = (1 + fold * x) / (1 + x),  x = (protein / threshold) ^ hill

A search tries hundreds of wirings, which would each cost a compilation as SBML.
"""

from dataclasses import dataclass

import numpy as np

from granger.compiled import compiled

# The columns of the constants, which are all logarithms.
LEVEL, DECAY, START, TURNOVER, PROTEIN = range(5)
FOLD, THRESHOLD, HILL = range(3)


@dataclass(frozen=True)
class Circuit:
    """genes (genes, 5), links (edges, 3): the constants. sources, targets (edges,): places among the genes.

    START and PROTEIN are factors on the first measurements. The units are each gene's peak, and the time step.
    """

    genes: np.ndarray
    links: np.ndarray
    sources: np.ndarray
    targets: np.ndarray

    @property
    def constants(self) -> np.ndarray:
        return np.concatenate([self.genes.ravel(), self.links.ravel()])

    def at(self, constants: np.ndarray) -> "Circuit":
        genes, links = np.split(constants, [self.genes.size])
        return Circuit(genes.reshape(self.genes.shape), links.reshape(self.links.shape), self.sources, self.targets)

    def with_edge(self, source: int, target: int, sign: int, threshold: float) -> "Circuit":
        """A twelvefold, mildly cooperative factor, which at its threshold leaves the target's level as it was."""
        genes, link = self.genes.copy(), np.log([12.0**sign, threshold, 2])
        genes[target, LEVEL] -= np.log((1 + 12.0**sign) / 2)
        return Circuit(
            genes, np.vstack([self.links, link]), np.append(self.sources, source), np.append(self.targets, target)
        )

    def without_edge(self, edge: int) -> "Circuit":
        genes, kept = self.genes.copy(), np.arange(len(self.links)) != edge
        genes[self.targets[edge], LEVEL] += np.log((1 + np.exp(self.links[edge, FOLD])) / 2)
        return Circuit(genes, self.links[kept], self.sources[kept], self.targets[kept])


@compiled(fastmath=True, error_model="numpy")
def _relaxed(state: float, first: float, last: float, span: float, kept: float) -> float:
    """Exactly, towards a goal that moves in a straight line. `span` is the rate times the time, `kept` exp(-span)."""
    return last + (state - first) * kept - (last - first) * (1 - kept) / span


@compiled(fastmath=True, error_model="numpy")
def integrate(
    constants: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    steps: np.ndarray,
    courses: np.ndarray,
    trust: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
) -> np.ndarray:
    """The mRNAs (sets, nodes, genes) for each set of `constants` (sets, constants), to second order in the step.

    steps (grid,): the time since the node before; 0 starts an experiment, from its `starts` (experiments, 2, genes) of
    mRNA and protein. courses (grid, genes): the measurements. trust (experiments, genes): the share of a protein's
    template that is the measured mRNA, not the simulated one.
    """
    size = courses.shape[1]
    results = np.empty((len(constants), len(nodes), size))
    mrna, protein, template, goal, coming, ahead = np.zeros((6, size))
    spans, kept = np.ones((2, size)), np.ones((2, size))  # of mRNA and protein
    for each in range(len(constants)):
        genes, links = np.exp(constants[each, : 5 * size]).reshape(size, 5), constants[each, 5 * size :].reshape(-1, 3)
        fold, hill = np.exp(links[:, FOLD]), np.exp(links[:, HILL])
        experiment, reported = -1, 0
        for node in range(len(steps)):
            step = steps[node]
            experiment += step == 0
            for gene in range(size):
                coming[gene] = genes[gene, LEVEL]
                if step == 0:
                    mrna[gene] = starts[experiment, 0, gene] * genes[gene, START]
                    protein[gene] = ahead[gene] = starts[experiment, 1, gene] * genes[gene, PROTEIN]
                    continue
                if step != steps[node - 1]:
                    spans[0, gene], spans[1, gene] = step * genes[gene, DECAY], step * genes[gene, TURNOVER]
                    kept[0, gene], kept[1, gene] = np.exp(-spans[0, gene]), np.exp(-spans[1, gene])
                guess = goal[gene] + (mrna[gene] - goal[gene]) * kept[0, gene]
                guess += trust[experiment, gene] * (courses[node, gene] - guess)
                ahead[gene] = _relaxed(protein[gene], template[gene], guess, spans[1, gene], kept[1, gene])
            for edge in range(len(sources)):
                excess = hill[edge] * (np.log(max(ahead[sources[edge]], 1e-12)) - links[edge, THRESHOLD])
                bound = np.exp(min(excess, 100.0))
                coming[targets[edge]] *= (1 + fold[edge] * bound) / (1 + bound)
            for gene in range(size):
                if step > 0:
                    mrna[gene] = _relaxed(mrna[gene], goal[gene], coming[gene], spans[0, gene], kept[0, gene])
                last = mrna[gene] + trust[experiment, gene] * (courses[node, gene] - mrna[gene])
                if step > 0:
                    protein[gene] = _relaxed(protein[gene], template[gene], last, spans[1, gene], kept[1, gene])
                template[gene], goal[gene] = last, coming[gene]
            if reported < len(nodes) and nodes[reported] == node:
                for gene in range(size):
                    results[each, reported, gene] = mrna[gene]
                reported += 1
    return results
