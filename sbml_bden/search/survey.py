"""What the families of edits look at on one screen, and what they hand back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_banded

from ..hidden.shapes import natural_rates
from ..hypotheses.beliefs import NEW_CONSTANT_SD, RESCALING_SD
from ..hypotheses.network import effect
from ..hypotheses.reactions import AddedReaction
from ..hypotheses.revision import Edit, Site
from ..inference.laplace import TAIL
from ..model.formula import Formula
from ..model.model import Reaction
from .directions import locate
from .screen import Match, Screen

MOST_SUSPECTS = 13

# From a candidate's number and its best amplitude: the edit, and where its constants start.
Build = Callable[[int, float], tuple[Edit, Mapping[str, float | np.ndarray]]]


@dataclass(frozen=True)
class Proposals:
    """Candidates of one kind, as arrays. Only those that are asked for are built."""

    kind: str
    scores: np.ndarray
    levels: np.ndarray
    amplitudes: np.ndarray
    build: Build
    log_priors: np.ndarray | None = None  # within the kind; None if they are all about alike


class Step(NamedTuple):
    """A reaction or a term of a rate rule, as the base hypothesis has it."""

    site: Site
    reaction: Reaction
    direction: np.ndarray  # (state,)
    rate: np.ndarray  # (node,)

    @property
    def is_added(self) -> bool:
        return isinstance(self.site, Edit)


class Survey:
    """Suspects are the states where a hidden input helps most; only they get new reactions and rewritten laws."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self.priors, self.system = screen, screen.archive.priors, screen.objective.system
        self.network, self.model, self.grid = self.priors.network, self.priors.network.model, screen.grid
        self.natural = natural_rates(screen.course)
        self.located = locate(screen, self.natural)
        self.states, self.drivers = self.system.equations.states, self.network.drivers
        self.suspects = np.sort(self.located.suspects[:MOST_SUSPECTS])
        self.suspect_kernels = [np.ascontiguousarray(kernel[:, self.suspects]) for kernel in screen.kernels]
        self.levels = self.evaluate(self.drivers)  # (driver, node)
        self.typical = np.maximum(self.mean(self.levels), 1e-100)

    def evaluate(self, formulas: Iterable[Formula]) -> np.ndarray:
        return self.screen.course.evaluate(list(formulas))

    def mean(self, courses: np.ndarray) -> np.ndarray:
        """The mean size over time and conditions."""
        return np.abs(courses) @ self.grid.duration

    def litres(self, state: str) -> float:
        """The amount that one of a state's own units stands for."""
        return self.screen.archive.sizes.mean(self.model.volume(state))

    def delayed(self, rates: np.ndarray, delay: float) -> np.ndarray:
        """Rates (rate, node) as they leave an intermediate with this mean life."""
        steps = np.diff(self.grid.time[: self.grid.size], prepend=0.0)
        kept = np.exp(-steps.clip(0) / delay)
        mean_kept = np.where(steps > 0, (1 - kept) * delay / np.where(steps > 0, steps, 1.0), 1.0)
        inflow = (1 - mean_kept) * rates + (mean_kept - kept) * np.roll(rates, 1, axis=1)
        kept[[course.nodes.start for course in self.grid.courses]] = 0.0
        bands = np.stack([np.ones(len(kept)), -np.roll(kept, -1)])
        return solve_banded((1, 0), bands, np.nan_to_num(inflow.T), check_finite=False).T

    def direction(self, moved: Mapping[str, float]) -> np.ndarray:
        vector = np.zeros(len(self.states))
        vector[[self.system.equations.index[name] for name in moved]] = list(moved.values())
        return vector

    @cached_property
    def all_steps(self) -> list[Step]:
        revision = self.screen.revision
        moved = {site: effect(revision.draft, site, step) for site, step in revision.steps.items()}
        sites = [
            site for site in moved if moved[site] and (site in self.network.steps or isinstance(site, AddedReaction))
        ]
        rates = self.evaluate(revision.steps[site].rate for site in sites)
        return [
            Step(site, revision.steps[site], self.direction(moved[site]), r)
            for site, r in zip(sites, rates, strict=True)
        ]

    @cached_property
    def steps(self) -> list[tuple[Step, list[np.ndarray]]]:
        """Those that act on a suspect, each with its kernels."""
        return [
            (each, self.screen.along(each.direction)) for each in self.all_steps if each.direction[self.suspects].any()
        ]

    @property
    def unedited_steps(self) -> list[tuple[Step, list[np.ndarray]]]:
        """Those of them whose law may be rewritten."""
        return [each for each in self.steps if each[0].reaction == self.network.steps.get(each[0].site)]

    def about_one(self, kind: str, match: Match, build: Build, sd: float = 0.2) -> Proposals:
        """For candidates whose size is known, but for the error of the linearisation."""
        power, overlap = match
        excess = (overlap - power) / (power + sd**-2)
        gain = 2 * overlap - power + excess * (overlap - power)
        scores, levels = self.screen.score(gain, -0.5 * np.log1p(power * sd**2))
        return Proposals(kind, scores, levels, 1 + excess[levels, np.arange(len(levels))], build)

    def unscreened(self, kind: str, count: int, build: Build) -> Proposals:
        """For candidates that no first order can judge: each is taken to do as well as any hidden input, with the
        freer constants."""
        scores = np.full(count, max(self.located.scores.max(), self.screen.baseline))
        return Proposals(kind, scores, np.full(count, len(self.screen.levels) - 1), scores, build)

    def rewritten(
        self, kind: str, laws: Iterable[tuple[Step, list[np.ndarray], np.ndarray]], build: Build
    ) -> Proposals:
        """For new laws (law, node) in the place of steps' rates, each times a factor that is expected about 1."""
        screen, parts = self.screen, []
        for step, kernels, rates in laws:
            new, old = screen.columns(kernels, rates), screen.columns(kernels, step.rate[None])
            (power, overlap), (own, lost), (apart, _) = screen.match(new), screen.match(old), screen.match(new - old)
            overlap = overlap + (power + own - apart) / 2  # with the misfit that the step's removal leaves
            factors = np.where(overlap > 0, overlap / power, np.nan)
            occam = -surprise(factors) - 0.5 * np.log1p(factors * overlap * RESCALING_SD**2)
            parts.append((factors * overlap - own - 2 * lost, occam, factors))
        gain, occam, factors = map(np.hstack, zip(*parts, strict=True))
        scores, levels = screen.score(gain, occam)
        return Proposals(kind, scores, levels, factors[levels, np.arange(len(levels))], build)

    def any_size(self, kind: str, match: Match, centres: np.ndarray | float, build: Build) -> Proposals:
        """For candidates with a positive factor, which is expected about its centre."""
        power, overlap = match
        amplitudes = np.where(overlap > 0, overlap / power, np.nan)
        gain = amplitudes * overlap
        occam = -surprise(amplitudes / centres) - 0.5 * np.log1p(gain * NEW_CONSTANT_SD**2)
        scores, levels = self.screen.score(gain, occam)
        return Proposals(kind, scores, levels, amplitudes[levels, np.arange(len(levels))], build)


def surprise(ratios: np.ndarray) -> np.ndarray:
    """What it costs in log prior if new constants are this many times their natural size."""
    return 0.5 * TAIL * np.log1p((np.log(ratios) / NEW_CONSTANT_SD) ** 2 / TAIL)
