"""One start of a calibration, taken to its summit by the local fitter."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..fitting.local import Fit, begin, step
from ..fitting.parameters import Parameter
from ..fitting.variant import Variant
from ..hidden.reconstruction import LETTING_GO
from ..inference.laplace import Prior
from .likelihood import StatedObjective
from .starts import led_in
from .unknowns import WIDE

STRETCH = 6  # steps between two looks at the progress
MOST_STRETCHES = 40
HOPELESS = 15  # a start ends if it would need more stretches than this, at its present pace, to draw level
LEVEL = 0.05  # a gain in a stretch that counts as none
SAME = 0.5  # summits that differ by less in height count as one
TETHER = 3.0  # the sd that first holds a constant's logarithm, so that it does not run off to where it has no effect
FAR = 1.0  # the move of a constant's logarithm after which the time grid is laid out again


class Start(NamedTuple):
    position: np.ndarray
    tether: np.ndarray | None = None  # the position that it is first held near
    led: bool = False  # whether hidden inputs lead it in


class Summit(NamedTuple):
    position: np.ndarray
    height: float  # the log-likelihood of the residuals, less the prior's penalty
    score: float  # without that penalty
    steps: int
    idle: np.ndarray  # (coordinate,) whether a factor of e on it moves the predictions by less than one sd


def height(fit: Fit) -> float:
    return fit.noise.score - fit.posterior.prior.penalty(fit.position)


class Landscape:
    """A problem with the `parameters` that are fitted. A climb depends on nothing but its arguments."""

    def __init__(self, objective: StatedObjective, parameters: Sequence[Parameter]) -> None:
        self.objective, self.parameters = objective, parameters
        self.variant = self._variant(objective)
        self.searched = self.variant.dynamics.moves_states[self.variant.rows]  # the scales follow from these
        self.vague = self.searched & (self.variant.prior.sd == WIDE) & ~self.variant.additive

    def _variant(self, objective: StatedObjective) -> Variant:
        variant = Variant(objective, objective.system.fluxes, self.parameters)
        variant.dynamics.on(objective.system.nominal.runner)
        return variant

    def stand(self, position: np.ndarray, prior: Prior | None = None, checked: bool = False) -> Fit | None:
        """A fit here, with a time grid and a tolerance of its own; None if the model cannot be simulated."""
        try:
            variant = self._variant(self.objective.moved(self.variant.values(position), checked))
        except RuntimeError:
            return None
        return begin(variant, [position], prior or variant.prior)

    def climb(self, start: Start, rival: float) -> Summit:
        """It gives up early if it will not reach the `rival` height."""
        position, steps, wide = start.position, 0, self.variant.prior
        if start.tether is not None:
            sd, mean = np.where(self.vague, TETHER, wide.sd), np.where(self.vague, start.tether, wide.mean)
            tethered = replace(wide, sd=sd, mean=mean)
            fit = self.stand(position, tethered)
            if fit and start.led:
                held = copy(fit.variant)
                held.prior = tethered
                led = led_in(held, fit.position)
                fit, steps = led and self.stand(led.position, tethered), len(LETTING_GO)
            if fit:
                fit = self.ascend(fit, rival, 10 * LEVEL)
                position, steps = fit.position, steps + fit.steps
        if (fit := self.stand(position)) is None:
            return Summit(position, -np.inf, -np.inf, steps + 1, self.searched)
        fit = self.ascend(fit, rival, LEVEL)
        idle = self.searched & (fit.noise.weights @ fit.design**2 < 1)
        return Summit(fit.position, height(fit), fit.noise.score, steps + fit.steps + 1, idle)

    def polished(self, position: np.ndarray) -> Fit | None:
        """The nearest summit, with the accuracy of its simulations checked."""
        fit = self.stand(position, checked=True)
        return fit and self.ascend(fit, -np.inf, LEVEL / 10, checked=True)

    def ascend(self, fit: Fit, rival: float, level: float, checked: bool = False) -> Fit:
        """In stretches, as a long flat valley gains too little in one step for the fitter to go on by itself."""
        laid_out = fit.position
        for _ in range(MOST_STRETCHES):
            before, is_stuck = height(fit), False
            for _ in range(STRETCH):
                last, fit = fit, step(fit)
                if is_stuck := height(fit) - height(last) < level / (4 * STRETCH):
                    break
            if height(fit) - before < max(level, (rival - fit.noise.score) / HOPELESS):
                break
            if np.abs(fit.position - laid_out)[self.searched].max(initial=0.0) > FAR:
                laid_out = fit.position
                if anew := self.stand(fit.position, fit.posterior.prior, checked):
                    fit = replace(anew, steps=fit.steps + 1, reach=anew.reach if is_stuck else fit.reach)
                else:
                    fit.variant.objective.system.resume()
            elif is_stuck:
                break
        return fit
