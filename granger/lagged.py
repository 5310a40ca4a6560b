"""The lagged design of the Graphical Lasso Granger paper (section 2), which its comparators share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from granger.series import FEWEST_STEPS, Series, check_lag


@dataclass(frozen=True)
class LaggedDesign:
    """`past` (rows, genes, lags) and `present` (rows, genes), each gene at mean 0 and variance 1.

    Lags count time points, whatever their spacing. A gap is NaN in `present`, and the last value before it in `past`.
    """

    past: np.ndarray
    present: np.ndarray
    allowed: np.ndarray

    @classmethod
    def of(cls, series: Series, max_lag: int, allowed: np.ndarray) -> LaggedDesign:
        check_lag(max_lag)
        rows = sum(max(len(experiment.times) - max_lag, 0) for experiment in series.experiments)
        if rows < FEWEST_STEPS:
            raise ValueError(
                f"Too few time points for max_lag={max_lag}: {rows} have {max_lag} earlier ones in their experiment, "
                f"and at least {FEWEST_STEPS} are needed. Lower max_lag, or add time points."
            )
        everything, constant = pd.DataFrame(series.values), series.constant
        mean, spread = everything.mean().to_numpy(), np.where(constant, 1, everything.std(ddof=0))
        past, present = [], []
        for experiment in series.experiments:
            if len(experiment.times) > max_lag:
                values = np.where(constant, 0, (experiment.values - mean) / spread)
                filled = pd.DataFrame(values).ffill().fillna(0).to_numpy()
                past.append(np.stack([filled[max_lag - lag : -lag] for lag in range(1, max_lag + 1)], axis=2))
                present.append(np.where(experiment.driven, np.nan, values[max_lag:]))
        return cls(np.concatenate(past), np.concatenate(present), allowed)

    def regression(self, target: int) -> tuple[np.ndarray, np.ndarray]:
        """Centred X (rows, genes * lags) and Y (rows,) of equation 3. Genes that may not regulate are zero."""
        rows = ~np.isnan(self.present[:, target])
        if rows.sum() < 2:
            return np.zeros((2, self.past[0].size)), np.zeros(2)
        sources = self.allowed | (np.arange(len(self.allowed)) == target)
        past, present = (self.past[rows] * sources[:, None]).reshape(rows.sum(), -1), self.present[rows, target]
        return past - past.mean(axis=0), present - present.mean()
