"""Where a calibration starts next: afresh, or a hop away from one of the best summits so far."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from .climb import SAME, Landscape, Start, Summit

NEAR, FAR = 2.0, 4.0  # sds of a fresh start's logarithms: about tenfold and a hundredfold off
NUDGE = 1.0  # and of a hop's
REDRAWN = 3  # constants in one hop, on average
BEST_SHARE = 0.3  # of the hops leave from the best summit, as much of the rest from the second, and so on
CROSSING = 0.6  # the share of the way between two summits that a third is moved by (Storn and Price 1997)
FRESH, HOPS = 3, 4  # kinds of each


class Proposals:
    def __init__(self, landscape: Landscape, random: np.random.Generator) -> None:
        self._landscape, self._random, self._variant = landscape, random, landscape.variant
        self._fresh, self._hops = count(), count()

    def fresh(self) -> Start:
        """The first two are at the given values."""
        number, given = next(self._fresh), np.zeros(len(self._variant.centre))
        if number < 2:
            return self._start(given, led=bool(number))
        if number % FRESH == 0:
            return self._start(self._noise(NEAR))._replace(tether=given)
        # A model in another unit of time has all of its rates off by one factor.
        common = NEAR * self._random.standard_normal() * self._landscape.vague
        return self._start(self._noise(FAR if number % FRESH == 1 else NEAR) + common, led=number % FRESH == 2)

    def hop(self, summits: Sequence[Summit]) -> Start:
        leaders: list[Summit] = []
        for each in sorted(summits, key=lambda each: -each.height):
            if not leaders or each.height < leaders[-1].height - SAME:
                leaders.append(each)
        own, one, other = (leaders[min(rank, len(leaders)) - 1] for rank in self._random.geometric(BEST_SHARE, 3))
        match next(self._hops) % HOPS:
            case 0:
                return self._start(own.position + self._noise(NUDGE), led=True)
            case 1:  # a constant without effect has no slope that could bring it back
                return self._start(np.where(own.idle, self._noise(FAR), own.position))
            case 2:
                crossed = own.position + CROSSING * (one.position - other.position)
                return self._start(crossed + self._noise(NUDGE / 3))._replace(tether=None)
        searched = self._landscape.searched
        redrawn = searched & (self._random.random(len(searched)) * searched.sum() < REDRAWN)
        return self._start(np.where(redrawn, self._noise(FAR), own.position))._replace(tether=None)

    def _start(self, position: np.ndarray, led: bool = False) -> Start:
        position = position.clip(*self._variant.bounds)
        return Start(position, position, led)

    def _noise(self, width: float) -> np.ndarray:
        """(coordinate,) no wider than the prior, and 0 for scales and offsets."""
        cores = self._variant.prior.cores
        sd = np.where(self._variant.additive, cores * width / FAR, np.minimum(cores, width))
        return sd * self._random.standard_normal(len(sd)) * self._landscape.searched
