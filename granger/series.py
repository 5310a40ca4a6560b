"""Time series of the same genes in one or more experiments."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from granger.pool import Pool

FEWEST_STEPS = 5


@dataclass(frozen=True)
class Experiment:
    """Increasing `times` (points,) and `values` (points, genes), NaN where a value is missing.

    `driven` (genes,) marks the genes that the experimenter manipulated. They regulate here, but are no one's target.
    `pool` holds the samples or cells, where several were averaged into one point.
    """

    times: np.ndarray
    values: np.ndarray
    driven: np.ndarray
    pool: Pool | None = None

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, driven: np.ndarray, cells: bool = False) -> Experiment:
        """Sort by time, and average the measurements of one time, or the `cells` of one stretch of pseudotime."""
        pool = Pool.of(frame.dropna(how="all"), cells)
        return cls(pool.times, pool.means(pool.values), driven, pool if len(pool.values) > len(pool.times) else None)

    @property
    def measurements(self) -> np.ndarray:
        """The values before any averaging: (samples, genes)."""
        return self.pool.values if self.pool else self.values

    def only(self, genes: list[int]) -> Experiment:
        pool = self.pool and replace(self.pool, values=self.pool.values[:, genes])
        return Experiment(self.times, self.values[:, genes], self.driven[genes], pool)

    def averaged(self, measurements: np.ndarray) -> np.ndarray:
        """`values`, had these been the `measurements`."""
        return self.pool.means(measurements) if self.pool else measurements


@dataclass(frozen=True)
class Series:
    """What every method takes. No lag reaches from one experiment into another."""

    genes: tuple[Any, ...]
    experiments: tuple[Experiment, ...]

    @property
    def values(self) -> np.ndarray:
        """All experiments, one below the other: (points, genes)."""
        return np.vstack([experiment.values for experiment in self.experiments])

    @property
    def step(self) -> float:
        """The usual time between two points, which is the unit of a lag."""
        gaps = np.concatenate([np.diff(experiment.times) for experiment in self.experiments])
        return float(f"{np.median(gaps):.12g}")

    @property
    def constant(self) -> np.ndarray:
        """Which genes never change beyond rounding, or were never measured: (genes,)."""
        lowest, highest = np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        return ~(highest - lowest > 1e-12 * np.abs(highest))

    @property
    def driven(self) -> np.ndarray:
        """Which genes some experiment set from outside: (genes,)."""
        return np.any([experiment.driven for experiment in self.experiments], axis=0)

    def frames(self) -> list[pd.DataFrame]:
        return [pd.DataFrame(each.values, pd.Index(each.times, name="time"), self.genes) for each in self.experiments]

    def only(self, genes: Sequence[Any]) -> Series:
        places = [self.genes.index(gene) for gene in genes]
        return Series(tuple(genes), tuple(each.only(places) for each in self.experiments))

    def allowed(self, regulators: Iterable[Any] | None) -> np.ndarray:
        """Which genes may regulate others: (genes,)."""
        if regulators is None:
            return ~self.constant
        marked = mark(self.genes, regulators, "regulators")
        if not marked.any():
            raise ValueError("The list of regulators is empty. Name at least one, or leave it out to allow every gene.")
        return marked & ~self.constant


def mark(genes: Sequence[Any], names: Iterable[Any], role: str) -> np.ndarray:
    wanted = {names} if isinstance(names, str) else set(names)
    if unknown := sorted(map(str, wanted - set(genes))):
        known = [str(gene) for gene in genes]
        hints = [
            name + "".join(f" (did you mean {near}?)" for near in get_close_matches(name, known, 1))
            for name in unknown[:10]
        ]
        raise ValueError(f"The series lack {len(unknown)} of the {role}: {', '.join(hints)}")
    return np.array([gene in wanted for gene in genes])


def check_lag(max_lag: Any) -> None:
    if not isinstance(max_lag, int | np.integer) or max_lag < 1:
        raise ValueError(f"max_lag must be a whole number of time steps, 1 or more, not {max_lag!r}.")


def check_fdr(fdr: float) -> None:
    if not 0 < fdr < 1:
        raise ValueError(f"fdr must lie between 0 and 1, not {fdr}.")
