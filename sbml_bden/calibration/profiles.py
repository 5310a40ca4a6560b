"""Profile likelihoods (Raue et al. 2009): one constant is walked away from its best value, and the others refitted."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ..data.problem import subjects_factors
from ..fitting.cores import each
from ..fitting.local import SETTLED, Fit, begin, step
from ..fitting.sds import plain_sigmas
from .climb import height
from .likelihood import fitted_sigmas
from .limits import KNOWN_SD, loss_limits, sd_interval
from .vague import natural_units, with_vague_prior

NEAR = 0.15  # a point whose root is this close to the limit's is enough to interpolate from
FLAT = 100.0  # the sd of a prior that only keeps the steps defined
FARTHEST = np.log(1e6)  # an interval that has not ended this far from the best value is open; twice that with a bound
FIRST_STRIDE = 0.7
MOST_POINTS, MOST_STEPS = 20, 15  # on one side, and of the fit at one point
MOST_FAILURES = 4  # of the simulation, on one side; they exclude no value, so that side is then open


@dataclass(frozen=True)
class Profile:
    """An interval that is open on one side ends at the constant's bound, or else at 0 or infinity."""

    name: str
    values: np.ndarray  # (point,) rising
    losses: np.ndarray  # (point,) in log-likelihood, against the best fit; below 0 where a better one was found
    limit: float  # the loss at which the 95 % interval ends
    lower: float
    upper: float
    closed: tuple[bool, bool]  # whether the data set the lower end, and the upper


class _Point(NamedTuple):
    distance: float  # of the held coordinate from its best
    loss: float
    fit: Fit

    @property
    def root(self) -> float:
        """Close to linear in the distance, which makes it the thing to interpolate."""
        return float(np.sqrt(2 * max(self.loss, 0.0)))


def profiles(fit: Fit, report: Callable[[str], None]) -> list[Profile]:
    """One for each fitted constant. Only an sd that the user stated for a constant counts as a prior."""
    peak, variant = with_vague_prior(fit, FLAT), fit.variant
    limits, own = loss_limits(peak), subjects_factors(variant.objective.problem)
    places = [place for place, parameter in enumerate(variant.parameters) if parameter.name not in own]

    def profile(place: int) -> Profile:
        name = variant.parameters[place].name
        report(f"profile {places.index(place) + 1} of {len(places)}")

        def value(coordinate: float) -> float:
            centre = variant.centre[place]
            return float(centre + coordinate if variant.additive[place] else centre * np.exp(coordinate))

        ends, curve = [], {value(peak.position[place]): 0.0}
        for side, bound in zip((-1, 1), variant.bounds[:, place], strict=True):
            points, distance = _Walk(peak, place, side, limits[place]).run()
            curve |= {value(point.fit.position[place]): point.loss for point in points}
            ends.append((value(bound if distance is None else peak.position[place] + side * distance), bool(distance)))
        (lower, has_lower), (upper, has_upper) = ends[:: 1 if variant.additive[place] or value(0) > 0 else -1]
        values, losses = np.array(sorted(curve.items())).T
        return Profile(name, values, losses, float(limits[place]), lower, upper, (has_lower, has_upper))

    return [*each(profile, places), *_of_sigmas(peak)]


def _of_sigmas(peak: Fit) -> list[Profile]:
    """PEtab's plain noise parameters need no walk: their intervals have a closed form, and they get no curve."""
    problem, found = peak.variant.objective.problem, []
    multiples = plain_sigmas(problem)
    for name, value in fitted_sigmas(peak).items():
        known, ends = problem.uncertainty[name], value * sd_interval(peak, multiples[name] > 0)
        closed = (bool(ends[0] > known.lower), bool(ends[1] < known.upper))
        lower, upper = ends.clip(known.lower, known.upper).tolist()
        found.append(Profile(name, np.zeros(0), np.zeros(0), KNOWN_SD, lower, upper, closed))
    return found


class _Walk:
    """Along one coordinate, to one `side` (-1 or 1) of the peak."""

    def __init__(self, peak: Fit, place: int, side: int, limit: float) -> None:
        self.peak, self.place, self.side, self.units = peak, place, side, natural_units(peak)
        self.top, self.goal = height(peak), np.sqrt(2 * limit)

    def run(self) -> tuple[list[_Point], float | None]:
        """The points of the profile, and the distance at which the interval ends; None if it is open."""
        peak, unit = self.peak, self.units[self.place]
        room = abs(peak.variant.bounds[int(self.side > 0), self.place] - peak.position[self.place])
        farthest = min(room, FARTHEST * unit * (1 + np.isfinite(room)))
        stride = min(self.goal * np.linalg.norm(peak.posterior.root[:, self.place]), FIRST_STRIDE * unit)
        inside: list[_Point] = [_Point(0.0, 0.0, peak)]
        outside: _Point | None = None
        failures = 0
        for _ in range(MOST_POINTS):
            last = inside[-1]
            if last.distance >= farthest or failures > MOST_FAILURES:
                return inside, None
            point = self._point(min(last.distance + stride, farthest), inside)
            if point is None:
                stride, failures = stride / 4, failures + 1
                continue
            stride = point.distance - last.distance
            ahead = stride * (self.goal - last.root) / (point.root - last.root) if point.root > last.root else np.inf
            is_at_limit = (
                abs(point.root - self.goal) < NEAR and ahead < 1.2 * stride and last.distance + ahead < farthest
            )
            if is_at_limit or (point.root > self.goal and stride < 0.02 * last.distance):
                return [*inside, point], last.distance + ahead
            if point.root > self.goal:
                # A long stride can lose the valley, so this point is no wall: the walk goes on from the last good one.
                outside, stride = point, max(ahead, 0.2 * stride)
            else:
                inside.append(point)
                stride = min(1.05 * (ahead - stride), 2.5 * stride)
        is_bracketed = outside is not None and outside.distance > inside[-1].distance
        return ([*inside, outside], outside.distance) if outside and is_bracketed else (inside, None)

    def _point(self, distance: float, inside: list[_Point]) -> _Point | None:
        """The best fit with the coordinate held there; None if the model cannot be simulated."""
        held = copy(self.peak.variant)
        held.bounds = held.bounds.copy()
        held.bounds[:, self.place] = self.peak.position[self.place] + self.side * distance
        starts = [start.clip(*held.bounds) for start in self._starts(distance, inside)]
        fit = begin(held, starts, self.peak.posterior.prior)
        if fit is None:
            return None
        for _ in range(MOST_STEPS):
            if self._promise(fit) < SETTLED / 2:
                break
            before, fit = fit, step(fit)
            if height(fit) - height(before) < SETTLED / 4:
                break
        return _Point(distance, self.top - height(fit), fit)

    def _starts(self, distance: float, inside: list[_Point]) -> list[np.ndarray]:
        """The others stay, or follow the valley as it lies at the last point, or as the last two trace it."""
        last = inside[-1]
        stride = distance - last.distance
        moves = [self.side * stride * self._following(last.fit)]
        if len(inside) > 1:
            before = inside[-2]
            moves.append((last.fit.position - before.fit.position) * stride / (last.distance - before.distance))
        # A constant that hardly matters could take any move, and would then be lost at a value that stalls the solver.
        longest = max(3 * stride / self.units[self.place], 1.0) * self.units
        return [last.fit.position, *(last.fit.position + move.clip(-longest, longest) for move in moves)]

    def _following(self, fit: Fit) -> np.ndarray:
        """(coordinate,) how each best follows a unit move of the held one, were the model linear."""
        column = fit.posterior.root[:, self.place] @ fit.posterior.root
        return column / column[self.place]

    def _promise(self, fit: Fit) -> float:
        """What refitting the others could still gain, were the model linear."""
        move = fit.posterior.mean - fit.position
        move = move - move[self.place] * self._following(fit)
        return 0.5 * float((solve_triangular(fit.posterior.root.T, move, check_finite=False) ** 2).sum())
