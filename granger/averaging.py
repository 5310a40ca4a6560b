"""The default method: Granger regressions averaged over all sparse sets of regulators, with a prior that is learnt."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from granger.priors import Prior
from granger.sampler import BURN_IN, sample_models
from granger.target import NOISE_FLOOR, TEMPER, Regression, Target
from granger.terms import Steps, shapes_up_to, standardised

LONGEST_LAG = 5
REGULATOR_RIDGE = 1.5
PERTURBATION_RIDGE = 0.25
EXCLUDED = -1e4  # log odds
BATCH = 64


@dataclass(frozen=True)
class Posterior:
    """Matrices of (regulators, targets). An effect is the mean standardised slope, summed over shapes."""

    probabilities: np.ndarray
    effects: np.ndarray
    lags: np.ndarray


def average_models(steps: Steps, allowed: np.ndarray, max_lag: int | None, perturbations: bool, seed: int) -> Posterior:
    """Alternate between sampling each target's regulators and learning the prior from all targets."""
    search = _Search(steps, allowed, max_lag, perturbations, np.random.default_rng(seed))
    # Small networks can afford more rounds and longer chains.
    learning, averaged = (6, 10) if len(allowed) <= 300 else (2, 2)
    sweeps = int(np.clip(600 / len(allowed), 6, 20))
    for weight in [1] * learning + [1 / count for count in range(1, averaged + 1)]:
        search.run_round(sweeps, weight)
    return Posterior(search.probabilities.T, search.effects.T, search.lags.T)


class _Search:
    """The state between rounds. Terms are numbered gene by gene and shape by shape, then the perturbations."""

    def __init__(
        self, steps: Steps, allowed: np.ndarray, max_lag: int | None, perturbations: bool, rng: np.random.Generator
    ) -> None:
        self.steps, self.allowed, self.rng = steps, allowed, rng
        rows, genes = steps.after.shape
        lengths = np.bincount(steps.experiment)
        self.shapes, self.experiments = shapes_up_to(min(max_lag or LONGEST_LAG, int(lengths.max()))), len(lengths)
        pushes, owner, self.end = (part if perturbations else part[:0] for part in steps.perturbation_terms())
        self.true_levels, self.rounds = steps.levels.copy(), 0
        terms, self.slopes = steps.regulator_terms(self.shapes, self.true_levels)
        self.terms = np.concatenate([terms, pushes])
        lags = np.array([shape.lag for shape in self.shapes])
        self.lag_of_shape = (lags[:, None] == np.arange(1, lags.max() + 1)).astype(np.float32)
        self.group = np.concatenate([np.repeat(np.arange(genes), len(self.shapes)), genes + owner])
        self.ridge = np.where(self.group < genes, REGULATOR_RIDGE, PERTURBATION_RIDGE).astype(np.float32)
        self.prior = Prior.initial(allowed, len(self.shapes), self.end.max(initial=0) + 1)
        self.targets = {gene: target for gene in range(genes) if (target := Target.of(steps, gene))}
        self.models = np.full((genes, min(max(rows // 3, 2), 16 + perturbations * self.experiments)), -1)
        self.shortlist = int(np.clip(30_000 / genes, 80, 400))
        # For the screen: each target's last level, and its response and residual, pulled back.
        self.own, self.responses, self.residuals, self.surprises = np.zeros((4, genes, rows), np.float32)
        self.variances = np.ones((genes, 2))
        for gene, target in self.targets.items():
            self.own[gene, target.rows] = standardised(target.before) / len(target.rows) ** 0.5
            regression = target.regression(self.terms[:0])
            self._remember(gene, regression, regression.columns[-1])
        self.probabilities, self.effects = np.zeros((2, genes, genes), np.float32)  # (targets, regulators)
        self.lags = np.zeros((genes, genes), np.int16)

    def run_round(self, sweeps: int, weight: float) -> None:
        """Sample every target once. The results enter the running means with this `weight`."""
        genes, shapes = len(self.allowed), len(self.shapes)
        if self.rounds > 1:
            self.terms[: genes * shapes], self.slopes = self.steps.regulator_terms(self.shapes, self.true_levels)
        shared_odds = np.log(np.concatenate([np.tile(self.prior.shapes, genes), self.prior.ends[self.end]]))
        counts, own_counts = np.zeros(len(self.terms)), np.zeros(shapes)
        for gene, spread, alone, beyond in self._products():
            own = slice(gene * shapes, (gene + 1) * shapes)
            log_odds, entry = shared_odds.copy(), np.zeros(genes + self.experiments)
            entry[:genes] = np.where(self.allowed, self.prior.entry_log_odds(self.probabilities[gene]), EXCLUDED)
            log_odds[own], entry[gene] = np.log(self.prior.own_shapes), 0
            # Roughly each term's log odds as the only one, and as an addition to the last fit.
            base = (log_odds + entry[self.group]).astype(np.float32) + np.log(self.ridge / spread) / 2
            rival = base + TEMPER / 2 * alone**2 / spread / float(self.variances[gene, 0])
            addition = base + TEMPER / 2 * beyond**2 / spread / float(self.variances[gene, 1])
            chosen = self._screen(self.models[gene], rival, addition)
            # The terms left out keep their rough odds, so that even unlikely edges are ranked.
            share = np.exp(np.minimum(addition, -5))
            mean = share * beyond / spread
            share[chosen], mean[chosen] = self._sample(gene, chosen, log_odds, entry, sweeps)
            own_counts += share[own]
            share[own] = mean[own] = 0
            counts += share
            self._record(gene, weight, *(part[: genes * shapes].reshape(genes, shapes) for part in (share, mean)))
        self.rounds += 1
        out_degrees = self.probabilities.sum(axis=0, dtype=float)
        self.prior = Prior.learnt(
            self.allowed,
            out_degrees,
            1 + self._shared_noise() * np.maximum(out_degrees - 1, 0),
            counts[: genes * shapes].reshape(genes, shapes).sum(axis=0),
            own_counts,
            np.bincount(self.end, counts[genes * shapes :], len(self.prior.ends)),
            self.experiments,
        )

    def _shared_noise(self) -> float:
        """The mean squared correlation between targets' residuals, beyond chance."""
        unit = self.surprises[list(self.targets)]
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        count, rows = unit.shape
        squares = np.square(unit @ unit.T if count < rows else unit.T @ unit).sum()
        return max(float(squares - count) / max(count * (count - 1), 1) - 1 / rows, 0.0)

    def _products(self) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """For each target, all terms' sums of squares beyond its own level, and products with response and residual."""
        squares, order = np.einsum("tr,tr->t", self.terms, self.terms), list(self.targets)
        for batch in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
            own, alone, beyond = (part[batch] @ self.terms.T for part in (self.own, self.responses, self.residuals))
            yield from zip(batch, np.maximum(squares - own**2, 0) + self.ridge, alone, beyond, strict=True)

    def _screen(self, model: np.ndarray, rival: np.ndarray, addition: np.ndarray) -> np.ndarray:
        """The terms worth sampling: the last model, its best rivals and the best additions to it."""
        half = self.shortlist // 2
        best = [np.argpartition(odds, -min(half, len(odds)))[-half:] for odds in (rival, addition)]
        return np.unique(np.concatenate([*best, model[model >= 0]]))

    def _sample(
        self, gene: int, chosen: np.ndarray, log_odds: np.ndarray, entry: np.ndarray, sweeps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        target, model = self.targets[gene], self.models[gene]
        if self.rounds:
            present = model[model >= 0]
            target.draw_kinetics(self.terms[present], self.ridge[present], sweeps, self.rng)
        regression = target.regression(self.terms[chosen])
        slots = np.where(model >= 0, np.searchsorted(chosen, model), -1)
        share, mean = sample_models(
            regression.columns,
            np.append(self.ridge[chosen].astype(float), target.floor),
            target.freedom,
            log_odds[chosen],
            self.group[chosen],
            entry,
            slots,
            self.rng.random((BURN_IN + sweeps, len(slots))),
        )
        self.models[gene] = np.where(slots >= 0, chosen[slots], -1)
        difference = np.append(-mean, 1)
        surprises = difference @ regression.columns
        self._remember(gene, regression, surprises)
        target.draw_unrest(regression, difference @ regression.raw, self.variances[gene, 1], self.rng)
        points = self.steps.ends[target.rows]  # half-way, so that no one draw of the kinetics decides
        self.true_levels[points, gene] = (
            self.true_levels[points, gene] + target.true_levels(regression, surprises)
        ) / 2
        return share, mean

    def _remember(self, gene: int, regression: Regression, surprises: np.ndarray) -> None:
        target, response = self.targets[gene], regression.columns[-1]
        self.responses[gene, target.rows] = target.pulled_back(regression, response)
        self.residuals[gene, target.rows] = target.pulled_back(regression, surprises)
        self.surprises[gene, target.rows] = surprises
        self.variances[gene] = np.array([response @ response, surprises @ surprises]) / len(response) + NOISE_FLOOR

    def _record(self, gene: int, weight: float, share: np.ndarray, mean: np.ndarray) -> None:
        """Sum one target's terms (regulators, shapes) over the shapes."""
        by_lag, probabilities = (mean * self.slopes) @ self.lag_of_shape, np.einsum("rs->r", share)
        self.probabilities[gene] += weight * (np.minimum(probabilities, 1) - self.probabilities[gene])
        self.effects[gene] += weight * (np.einsum("rl->r", by_lag) - self.effects[gene])
        telling = probabilities >= self.probabilities[gene] / 2  # a round that hardly drew an edge knows no lag for it
        self.lags[gene] = np.where(telling, np.abs(by_lag).argmax(axis=1) + 1, self.lags[gene])
