"""Simulated experiments in which genes are over-expressed and knocked down at random, independently of one another.

Left alone, a model's species move together, and no method could tell which drives which.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from ..errors import InputError
from ..model.formula import TIME, Call, Formula, minus, plus, times
from ..model.model import Model, Reaction
from ..simulation.ensemble import Ensemble
from ..simulation.runner import SimulationError
from .influence import Influence

SHORTEST_PERIOD = 6  # of a push, in time steps; the longest is five times that
PUSHED_SHARE = 0.75
DEPTH = 2.5  # a knock-down speeds decay by up to exp(2 DEPTH), enough to free a saturated promoter
HIGH = 1.5  # over-expression draws a gene to this multiple of its own peak
SETTINGS = ("strength", "frequency1", "phase1", "frequency2", "phase2")


class Laboratory:
    """A model with a push on each gene, and a time step that suits how fast the genes follow one another."""

    def __init__(self, model: Model, genes: Sequence[str], points: int, time_step: float | None = None) -> None:
        self.genes = list(genes)
        self._places = np.array([model.states.index(gene) for gene in genes])
        step = time_step or 0.01
        for _ in range(1 if time_step else 3):  # the slopes depend on the states reached, and those on the time step
            pilot, _ = _compiled(model, (), step, points, shorten=not time_step)
            influence = Influence(pilot.slopes(np.zeros(0), 12), self._places)
            step = time_step or float(f"{influence.response_time(step):.2g}")
        peaks = np.abs(pilot.run(np.zeros(0))[:, self._places]).max(axis=0)
        peaks = np.where(peaks > 0, peaks, np.median(peaks[peaks > 0]) if peaks.any() else 1.0)
        free = [f"<{gene} {setting}>" for gene in genes for setting in SETTINGS]  # no SBML id can clash with these
        model = replace(model, initial={**model.initial, **dict.fromkeys(free, 0.0)})
        for gene, peak, turnover in zip(genes, peaks, influence.turnover, strict=True):
            model = _pushed(model, gene, HIGH * float(peak), max(float(turnover), 0.5 / step))
        self._ensemble, self.step = _compiled(model, free, step, points, shorten=not time_step)
        self._times = self.step * np.arange(points)

    def _pick(self, rng: np.random.Generator) -> np.ndarray:
        count = len(self.genes)
        return rng.permutation(count) < min(round(PUSHED_SHARE * count), count - 1)

    def _settings(self, pushed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count = len(self.genes)
        frequencies = 2 * np.pi / self.step / (SHORTEST_PERIOD * 5 ** rng.random((2, count)))
        phases = rng.uniform(0, 2 * np.pi, (2, count))
        return np.column_stack([pushed, frequencies[0], phases[0], frequencies[1], phases[1]]).ravel()

    def measure(
        self, experiments: int, noise: float, rng: np.random.Generator
    ) -> tuple[list[pd.DataFrame], list[list[str]]]:
        """Time courses of the genes, with relative `noise`, and which genes each one pushed.

        Pushes that the integrator cannot follow are drawn again.
        """
        series: list[pd.DataFrame] = []
        driven: list[list[str]] = []
        for _ in range(3 * experiments):
            with suppress(SimulationError):
                pushed = self._pick(rng)
                levels = self._ensemble.run(self._settings(pushed, rng))[:, self._places]
                levels[(levels < 0) & (levels > -1e-3 * levels.max(axis=0))] = 0  # the integrator's undershoot
                levels *= np.exp(noise * rng.standard_normal(levels.shape))
                series.append(pd.DataFrame(levels, pd.Index(self._times, name="time"), self.genes))
                driven.append(list(compress(self.genes, pushed)))
            if len(series) == experiments:
                return series, driven
        raise InputError(
            "The model cannot be simulated with its genes perturbed. Try other genes or a shorter time step."
        )

    @cached_property
    def graph(self) -> pd.DataFrame:
        """The model's signed influences (regulators by targets), over the states that perturbed runs reach."""
        rng = np.random.default_rng(0)  # the graph is the model's, whatever the experiments' seed
        slopes = [self._ensemble.slopes(np.zeros(len(self.genes) * len(SETTINGS)), 12)]
        for _ in range(6):
            with suppress(SimulationError):
                slopes.append(self._ensemble.slopes(self._settings(self._pick(rng), rng), 12))
        signs = Influence(np.concatenate(slopes), self._places).signs(self.step)
        return pd.DataFrame(signs, self.genes, self.genes)


def _compiled(model: Model, free: Sequence[str], step: float, points: int, shorten: bool) -> tuple[Ensemble, float]:
    """Some models run away in the long run, so a time step of our own choosing gives way until they do not."""
    for _ in range(4 * shorten):
        with suppress(InputError):
            return Ensemble(model, step * np.arange(points), free), step
        step /= 4
    return Ensemble(model, step * np.arange(points), free), step


def _pushed(model: Model, gene: str, high: float, rate: float) -> Model:
    """While a wave is positive the gene is drawn to `high`; while it is negative the gene is degraded, up to fully."""
    strength, *waves = (f"<{gene} {setting}>" for setting in SETTINGS)
    wave = times(strength, plus(*(Call("sin", (plus(times(waves[at], TIME), waves[at + 1]),)) for at in (0, 2))))
    up = times(Call("max", (wave, 0.0)), minus(high, gene))
    down = times(minus(Call("exp", (times(-DEPTH, Call("min", (wave, 0.0))),)), 1.0), gene)
    push: Formula = times(rate, minus(up, down))
    if gene in model.rate_rules:
        return replace(model, rate_rules={**model.rate_rules, gene: plus(model.rate_rules[gene], push)})
    reaction = Reaction({}, {gene: 1.0}, model.flux(gene, push))
    return replace(model, reactions={**model.reactions, f"<{gene} push>": reaction})
