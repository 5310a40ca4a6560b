"""Time series of the same genes in one or more experiments."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from granger.columns import check_count
from granger.tables import check_time_units, read_experiments

FEWEST_STEPS = 5


@dataclass(frozen=True)
class Experiment:
    """Increasing `times` (points,) and `values` (points, genes), NaN where a value is missing.

    `driven` (genes,) marks the genes that the experimenter manipulated. They regulate here, but are no one's target.
    """

    times: np.ndarray
    values: np.ndarray
    driven: np.ndarray

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, driven: np.ndarray) -> Experiment:
        """Sort by time, and average the measurements of one time."""
        means = frame.dropna(how="all").groupby(level=0).mean()
        return cls(means.index.to_numpy(float), means.to_numpy(float), driven)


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

    def allowed(self, regulators: Iterable[Any] | None) -> np.ndarray:
        """Which genes may regulate others: (genes,)."""
        if regulators is None:
            return ~self.constant
        marked = _mark(self.genes, regulators, "regulators")
        if not marked.any():
            raise ValueError("The list of regulators is empty. Name at least one, or leave it out to allow every gene.")
        return marked & ~self.constant


def _mark(genes: Sequence[Any], names: Iterable[Any], role: str) -> np.ndarray:
    wanted = {names} if isinstance(names, str) else set(names)
    if unknown := sorted(map(str, wanted - set(genes))):
        known = [str(gene) for gene in genes]
        hints = [
            name + "".join(f" (did you mean {near}?)" for near in get_close_matches(name, known, 1))
            for name in unknown[:10]
        ]
        raise ValueError(f"The series lack {len(unknown)} of the {role}: {', '.join(hints)}")
    return np.array([gene in wanted for gene in genes])


def as_series(source: Any, driven: Sequence[Iterable[Any]] | None = None) -> Series:
    """Take a path, a DataFrame, an array (points, genes), or a list or dict of them, one for each experiment.

    driven: for each experiment, the genes that were knocked down, over-expressed or otherwise set from outside.
    """
    if isinstance(source, Series):
        if driven is not None:
            raise ValueError("These series are already read; give `driven` to `as_series` instead.")
        return source
    frames = _frames(source)
    if not frames:
        raise ValueError("The series hold no measurements.")
    genes = tuple(dict.fromkeys(gene for frame in frames for gene in frame.columns))
    check_count(len(genes))
    check_time_units(frames)
    if len(genes) < 2:
        raise ValueError(f"A network needs at least two genes; the series have {len(genes)}.")
    if driven is not None and len(driven) != len(frames):
        raise ValueError(f"driven has {len(driven)} lists of genes, but the series have {len(frames)} experiments.")
    experiments = [
        Experiment.from_frame(frame.reindex(columns=genes), _mark(genes, names, "driven genes"))
        for frame, names in zip(frames, [()] * len(frames) if driven is None else driven, strict=True)
    ]
    experiments = [experiment for experiment in experiments if len(experiment.times) > 1]
    steps = sum(len(experiment.times) - 1 for experiment in experiments)
    if steps < FEWEST_STEPS:
        raise ValueError(
            f"Too few time points: the series have {steps} steps from one time point to the next, and at least "
            f"{FEWEST_STEPS} are needed ({FEWEST_STEPS + 1} points in one experiment). Add time points or experiments."
        )
    return Series(genes, tuple(experiments))


def _frames(source: Any) -> list[pd.DataFrame]:
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return read_experiments(source)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return read_experiments(pd.DataFrame(source, columns=getattr(source, "colnames", None) or None))
    if isinstance(source, Mapping):
        source = list(source.values())
    if isinstance(source, Sequence) or (isinstance(source, np.ndarray) and source.ndim == 3):
        return [frame for part in source for frame in _frames(part)]
    raise ValueError(
        f"Expected a path, a DataFrame indexed by time, or a list of them, but got a {type(source).__name__}."
    )


def check_lag(max_lag: Any) -> None:
    if not isinstance(max_lag, int | np.integer) or max_lag < 1:
        raise ValueError(f"max_lag must be a whole number of time steps, 1 or more, not {max_lag!r}.")
