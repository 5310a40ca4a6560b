"""Our own implementation of dynGENIE3's method (Huynh-Thu and Geurts 2018, Scientific Reports 8:3384).

A random forest predicts each gene's synthesis from all genes' last levels, and its importances rank the regulators.
This is not the authors' program, and it grows 100 trees where they grow 1,000.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import granger


def decay_rates(series):
    """As if each gene decayed exponentially between its highest and its lowest level, in the fastest experiment."""
    rates = []
    for each in series.experiments:
        levels = np.maximum(each.values, 1e-6 * np.abs(each.values).max(axis=0) + 1e-300)
        gaps = np.abs(each.times[levels.argmax(axis=0)] - each.times[levels.argmin(axis=0)])
        rates.append(np.log(levels.max(axis=0) / levels.min(axis=0)) / np.maximum(gaps, 1e-300))
    return np.max(rates, axis=0)


def importances(source, driven=None, trees=100):
    """Regulators by targets. As in our other methods, a gene is no target where it was driven."""
    series = granger.as_series(source, driven)
    before = np.vstack([each.values[:-1] for each in series.experiments])
    slopes = np.vstack([np.diff(each.values, axis=0) / np.diff(each.times)[:, None] for each in series.experiments])
    free = np.vstack([np.tile(~each.driven, (len(each.times) - 1, 1)) for each in series.experiments])
    synthesis, scores = slopes + decay_rates(series) * before, np.zeros((len(series.genes),) * 2)
    before = before / (before.std(axis=0) + 1e-300)  # scikit-learn's trees do not split on very small numbers
    for target, rows in enumerate(free.T):
        if rows.any() and (spread := synthesis[rows, target].std()):
            forest = RandomForestRegressor(trees, max_features="sqrt", random_state=0)
            scores[:, target] = forest.fit(before[rows], synthesis[rows, target] / spread).feature_importances_
    np.fill_diagonal(scores, 0)
    return pd.DataFrame(scores / np.maximum(scores.sum(axis=0), 1e-300), series.genes, series.genes)
