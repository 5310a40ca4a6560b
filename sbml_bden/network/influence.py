"""The model's own gene network, and how fast it acts, from the slopes of its rates."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import shortest_path


@dataclass(frozen=True)
class Influence:
    """`slopes` (sample, state, state) as `Ensemble.slopes` gives them, and the `genes`' places among the states."""

    slopes: np.ndarray
    genes: np.ndarray

    @property
    def hidden(self) -> np.ndarray:
        return np.setdiff1d(np.arange(self.slopes.shape[1]), self.genes)

    @property
    def turnover(self) -> np.ndarray:
        """(gene,): the rate at which each gene's level decays by itself."""
        return np.median(np.maximum(-self.slopes[:, self.genes, self.genes], 0), axis=0)

    def links(self) -> np.ndarray:
        """(regulator, target): whether a chain of influences joins two genes without passing a third."""
        direct, genes, hidden = np.abs(self.slopes).max(axis=0).T > 0, self.genes, self.hidden
        onward = direct.astype(float, order="C")
        onward[genes] = 0
        reached = shortest_path(onward, unweighted=True)[np.ix_(hidden, genes)] < np.inf
        links = direct[np.ix_(genes, genes)] | direct[np.ix_(genes, hidden)] @ reached
        return links & ~np.eye(len(genes), dtype=bool)

    def _transfer(self, rate: complex) -> np.ndarray:
        """(sample, regulator, target): a target's rate when a regulator varies as exp(rate t), and no other gene."""
        to_genes, to_hidden = self.slopes[:, self.genes], self.slopes[:, self.hidden]
        inner = rate * np.eye(len(self.hidden)) - to_hidden[:, :, self.hidden]
        passed = to_genes[:, :, self.hidden] @ np.linalg.solve(inner, to_hidden[:, :, self.genes])
        return (to_genes[:, :, self.genes] + passed).swapaxes(1, 2)

    def signs(self, duration: float) -> np.ndarray:
        """(regulator, target): 0 without a link. Where chains disagree, their net effect over `duration` decides."""
        effects = self._transfer(1 / duration)
        vote = (np.sign(effects) * np.sqrt(np.abs(effects))).sum(axis=0)
        return np.where(vote < 0, -1, 1) * self.links()

    def response_time(self, guess: float) -> float:
        """How long a target typically takes to follow a regulator: one over the frequency that halves its response."""
        turnover, links = self.turnover, self.links()
        own = 1 / np.median(turnover[turnover > 0]) if turnover.any() else guess
        if not links.any():
            return float(own)
        times = own * np.geomspace(30, 0.1, 26)
        gains = np.array(
            [np.abs(self._transfer(1j / time) / (1j / time + turnover)).mean(axis=0)[links] for time in times]
        )
        halved = times[len(times) - 1 - np.argmax(gains[::-1] >= gains.max(axis=0) / 2, axis=0)]
        return float(np.exp(np.average(np.log(halved), weights=np.minimum(gains.max(axis=0), 1) + 1e-12)))
