"""The methods as scikit-learn estimators. `fit` takes whatever `granger.infer` does, and sets `network_`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.base import BaseEstimator

from granger.bayesian import bayesian_network
from granger.lagged import LaggedDesign
from granger.lasso import GRID, WIDE_GRID, group_lasso_by_bic, largest_penalty, lasso, quasi_optimal
from granger.metrics import as_adjacency
from granger.network import Network
from granger.reading import as_series
from granger.series import Series
from granger.thresholds import threshold, two_levels


class BayesianGranger(BaseEstimator):
    """The default method, with the settings of `granger.infer`."""

    def __init__(
        self,
        max_lag: int | None = None,
        regulators: Iterable[Any] | None = None,
        fdr: float = 0.1,
        perturbations: bool = True,
        seed: int = 0,
        scale: str | None = None,
    ) -> None:
        self.max_lag = max_lag
        self.regulators = regulators
        self.fdr = fdr
        self.perturbations = perturbations
        self.seed = seed
        self.scale = scale

    def fit(self, X: Any, y: None = None) -> Self:
        self.network_ = bayesian_network(as_series(X), **self.get_params())
        self.n_features_in_ = len(self.network_.scores)
        return self


class _LaggedEstimator(BaseEstimator):
    """Sets `coef_` (regulators, targets, lags) and `adjacency_`, which as in the paper includes self-edges."""

    method: str

    def __init__(self, max_lag: int = 3, regulators: Iterable[Any] | None = None) -> None:
        self.max_lag = max_lag
        self.regulators = regulators

    def _design(self, X: Any) -> tuple[Series, LaggedDesign]:
        series = as_series(X)
        return series, LaggedDesign.of(series, self.max_lag, series.allowed(self.regulators))

    def _set_coefficients(self, by_target: list[np.ndarray]) -> np.ndarray:
        """Returns the strengths of equation 2: (regulators, targets)."""
        self.coef_ = np.reshape(by_target, (len(by_target), len(by_target), self.max_lag)).swapaxes(0, 1)
        return np.abs(self.coef_).sum(axis=2)

    def _set_network(self, series: Series, strengths: np.ndarray, selected: np.ndarray) -> Self:
        self.n_features_in_ = len(series.genes)
        self.adjacency_ = pd.DataFrame(selected, series.genes, series.genes)
        signs, lags = np.sign(self.coef_.sum(axis=2)).astype(np.int8), np.abs(self.coef_).argmax(axis=2) + 1
        self.network_ = Network.from_arrays(series, self.method, strengths, signs, lags, selected.copy())
        return self


class GraphicalLassoGranger(_LaggedEstimator):
    """Pereverzyev and Hlaváčková-Schindler's method: Lasso Granger, quasi-optimality and 2-levels-thresholding.

    alpha: a fixed penalty, as in scikit-learn's Lasso. By default each target's is chosen, and kept in `alphas_`.
    gene_threshold, network_threshold: the paper's α and α₁. With 0 for both, this is plain Lasso Granger.
    """

    method = "glg"

    def __init__(
        self,
        max_lag: int = 3,
        regulators: Iterable[Any] | None = None,
        alpha: float | None = None,
        gene_threshold: float = 0.5,
        network_threshold: float = 0.25,
    ) -> None:
        super().__init__(max_lag, regulators)
        self.alpha = alpha
        self.gene_threshold = gene_threshold
        self.network_threshold = network_threshold

    def fit(self, X: Any, y: None = None) -> Self:
        series, design = self._design(X)
        solutions, self.alphas_ = [], np.zeros(len(series.genes))
        for target in range(len(series.genes)):
            past, present = design.regression(target)
            penalties = GRID * largest_penalty(past, present) if self.alpha is None else np.array([self.alpha])
            path = lasso(past, present, penalties)
            best = quasi_optimal(path) if self.alpha is None else 0
            solutions.append(path[best].copy())
            self.alphas_[target] = penalties[best]
        strengths = self._set_coefficients(solutions)
        selected = two_levels(strengths, self.gene_threshold, self.network_threshold) > 0
        return self._set_network(series, strengths, selected)


class OptimalLassoGranger(_LaggedEstimator):
    """The paper's optimal estimator (section 4): the best that Lasso Granger could do, given the true network as `y`.

    Each target gets the penalty and the threshold with the fewest errors. Give `gene_threshold` to fix the threshold
    by equation 6 instead, and `network_threshold` to add the second level.
    """

    method = "optimal"

    def __init__(
        self,
        max_lag: int = 3,
        regulators: Iterable[Any] | None = None,
        gene_threshold: float | None = None,
        network_threshold: float = 0.0,
    ) -> None:
        super().__init__(max_lag, regulators)
        self.gene_threshold = gene_threshold
        self.network_threshold = network_threshold

    def fit(self, X: Any, y: Any) -> Self:
        series, design = self._design(X)
        truth = as_adjacency(y, series.genes) != 0
        solutions, kept = [], []
        for target in range(len(series.genes)):
            past, present = design.regression(target)
            path = np.vstack(
                [np.zeros(past.shape[1]), lasso(past, present, WIDE_GRID * largest_penalty(past, present))]
            )
            choices = [(solution, cut) for solution in path for cut in self._cuts(solution)]
            solution, cut = choices[np.argmin([((cut > 0) != truth[:, target]).sum() for _, cut in choices])]
            solutions.append(solution)
            kept.append(cut)
        selected = threshold(np.transpose(kept), self.network_threshold) > 0
        return self._set_network(series, self._set_coefficients(solutions), selected)

    def _cuts(self, solution: np.ndarray) -> list[np.ndarray]:
        strengths = np.abs(solution).reshape(-1, self.max_lag).sum(axis=1)
        if self.gene_threshold is not None:
            return [threshold(strengths, self.gene_threshold)]
        return [strengths * (strengths >= level) for level in np.unique(strengths)[::-1]]


class GroupLassoGranger(_LaggedEstimator):
    """After Lozano et al. 2009: all lags of a regulator enter together. The penalty is chosen by BIC."""

    method = "group"

    def fit(self, X: Any, y: None = None) -> Self:
        series, design = self._design(X)
        strengths = self._set_coefficients(
            [group_lasso_by_bic(*design.regression(target), self.max_lag) for target in range(len(series.genes))]
        )
        return self._set_network(series, strengths, strengths > 0)


class TruncatingLassoGranger(_LaggedEstimator):
    """After Shojaie and Michailidis 2010: once a lag holds few edges, all longer lags are dropped.

    false_positives sets the penalty, and false_negatives how few are few. `order_` is the number of lags kept.
    """

    method = "truncating"

    def __init__(
        self,
        max_lag: int = 3,
        regulators: Iterable[Any] | None = None,
        false_positives: float = 0.1,
        false_negatives: float = 0.1,
    ) -> None:
        super().__init__(max_lag, regulators)
        self.false_positives = false_positives
        self.false_negatives = false_negatives

    def fit(self, X: Any, y: None = None) -> Self:
        series, design = self._design(X)
        genes, lags = len(series.genes), np.arange(1, self.max_lag + 1)
        quantile = norm.isf(self.false_positives / (2 * self.max_lag * genes**2))
        few = self.false_negatives * genes**2 / (self.max_lag - lags[:-1])
        self.order_ = self.max_lag
        while True:
            live = np.tile(lags <= self.order_, genes)
            strengths = self._set_coefficients(
                [
                    lasso(past * live, present, np.array([quantile / len(present) ** 0.5]))[0]
                    for past, present in map(design.regression, range(genes))
                ]
            )
            sparse = np.count_nonzero(self.coef_, axis=(0, 1))[:-1] < few
            order = int(lags[:-1][sparse].min(initial=self.order_))
            if order == self.order_:
                return self._set_network(series, strengths, strengths > 0)
            self.order_ = order


LASSO_METHODS = {"glg": GraphicalLassoGranger, "group": GroupLassoGranger, "truncating": TruncatingLassoGranger}
