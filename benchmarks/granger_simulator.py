"""Random gene networks with known edges, simulated in the manner of the DREAM challenges (Marbach et al. 2009, 2010).

Each gene has an mRNA, which is measured, and a protein, which regulates through Hill functions and is hidden.
"""

import numpy as np
import pandas as pd

DESIGNS = ("lifted", "relaxing", "sustained")


def random_edges(genes, rng, hubs=True):
    """A (regulators, targets) matrix of -1, 0 and +1, with about two regulators a gene."""
    popularity = rng.pareto(1.2, genes) * (rng.random(genes) < 0.5) + 0.02 if hubs else np.ones(genes)
    popularity = np.minimum(popularity, 0.2 * popularity.sum())
    signs = np.zeros((genes, genes), dtype=int)
    for target in range(genes):
        weights = np.where(np.arange(genes) == target, 0, popularity)
        count = min(1 + rng.poisson(0.9 if genes > 20 else 0.5), genes - 1)
        sources = rng.choice(genes, count, replace=False, p=weights / weights.sum())
        signs[sources, target] = rng.choice([-1, 1], count)
    return signs


def simulate(genes, experiments, design, seed, hubs=True, points=21):
    """Return the series and the true signs.

    lifted: a third of the genes are pushed for the first part of each experiment, with molecular noise.
    sustained: they are pushed throughout. relaxing: the network returns from a random state, with no molecular noise.
    """
    rng = np.random.default_rng(seed)
    signs = random_edges(genes, rng, hubs)
    source, target = np.nonzero(signs)
    threshold, hill = rng.uniform(0.05, 1, len(source)), np.clip(rng.normal(2.5, 1.5, len(source)), 1, 10)
    effect = np.zeros((len(source), genes))
    effect[np.arange(len(source)), target] = signs[source, target] * rng.uniform(0.4, 1, len(source))
    effect /= np.maximum(np.abs(effect).sum(axis=0), 1) ** 0.5
    basal = np.clip(-np.minimum(effect, 0).sum(axis=0) + rng.uniform(0.02, 0.25, genes), 0, 1)
    decay = np.log(2) / np.clip(rng.normal(27.5, 7.5, (2, 1, genes)), 5, 50)

    def advance(state, push, duration, noise):
        for _ in range(duration // 2):
            bound = (state[1][:, source] / threshold) ** hill
            made = np.stack([np.clip(basal + push + bound / (1 + bound) @ effect, 0.01, 1), state[0]])
            jitter = noise * np.sqrt(2 * decay * (made + state)) * rng.standard_normal(state.shape)
            state = np.maximum(state + 2 * decay * (made - state) + jitter, 0)
        return state

    noise = 0.0 if design == "relaxing" else 0.05
    state = advance(np.full((2, experiments, genes), 0.5), 0, 1500, noise)
    push = (rng.random((experiments, genes)) < 1 / 3) * (rng.random((experiments, genes)) - basal)
    step, lifted_at = 50, rng.integers(points // 3, 2 * points // 3) if design == "lifted" else points
    if design == "relaxing":
        state, push, step = np.clip(state + rng.normal(0, 0.3, (experiments, genes)), 0, 1), 0, 10
    levels = [state[0]]
    for point in range(points - 1):
        state = advance(state, push if point < lifted_at else 0, step, noise)
        levels.append(state[0])
    clean = np.stack(levels, axis=1)
    if design == "relaxing":
        measured = np.maximum(clean + rng.normal(0, 0.05, clean.shape), 0)
    else:
        measured = clean * np.exp(np.sqrt(0.001 + 0.69 / (1 + clean / 0.01)) * rng.standard_normal(clean.shape))
    names = [f"G{gene + 1}" for gene in range(genes)]
    series = [pd.DataFrame(values, index=np.arange(points) * step, columns=names) for values in measured]
    return series, pd.DataFrame(signs, index=names, columns=names)
