"""Fitting along a course that hidden inputs hold near the data.

Each round is a Gauss-Newton step on the collocation equations, for the states, the constants and the inputs at once.
Unlike shooting, it needs no trial simulation to succeed, and an oscillator keeps its phase.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..fitting.local import Damped
from ..fitting.variant import Variant
from ..inference.laplace import Prior, inverse_root, rescaled
from ..inference.noise import GROUP_DEGREES
from ..inference.relevance import first_scales
from ..simulation.dynamics import Linearisation, Trajectory
from .shapes import SHAPES, natural_rates, smooth_shapes

MOST_INPUTS, MOST_SHAPES = 120, 30
LARGEST = 30.0  # the most that an input's scale may be, over its natural size
RELATIVE = 0.3  # the natural size of an input in proportion to a rate
NEGLIGIBLE = 0.03  # of that size
HOLDING = 0.3, 2.0  # scales that hold a course: of the inputs on states, and of those on rates
LETTING_GO = np.geomspace(1.0, 0.02, 14)  # of those, round by round
REACH = 1.0  # of a round, in a constant's logarithm
SETTLED = 0.02  # the largest relative move of a state at which a course has settled


@dataclass(frozen=True)
class Reconstruction:
    variant: Variant
    position: np.ndarray
    course: Trajectory
    prior: Prior
    weights: np.ndarray  # (measurement,) precisions, over those stated or first guessed
    scales: np.ndarray | None = None  # (input,) on each state, and then in proportion to each flux
    settled: bool = False
    log_evidence: float = -np.inf  # with the inputs and the constants integrated out
    freedom: float = 0.0  # the inputs' effective number of parameters
    effects: Sequence[np.ndarray] = ()  # for each condition (input and shape, measurement): the inputs' own, in sds

    def whiteners(self, share: float) -> list[np.ndarray]:
        """For each condition, what takes this share of the inputs for noise that is correlated, and makes it white."""
        courses = self.variant.objective.system.grid.courses
        weighted = (
            share * each * np.sqrt(self.weights[c.rows]) for each, c in zip(self.effects, courses, strict=False)
        )
        return [inverse_root(each.T @ each) for each in weighted]


def through_data(variant: Variant, nominal: Trajectory) -> Trajectory:
    """The nominal course, but with the states that were measured directly drawn through their measurements."""
    problem, system = variant.objective.problem, variant.objective.system
    grid, measurements = system.grid, problem.measurements
    nodes = nominal.states[:, : grid.size].copy()
    for number, name in enumerate(each.formula for each in problem.observables):
        if not isinstance(name, str) or name not in problem.model.states:
            continue
        state, litres = system.equations.index[name], nominal.evaluate([problem.model.volume(name)])[0]
        for course in grid.courses:
            first, rows = course.runs[-1].start, course.rows
            rows = rows[(measurements.observable[rows] == number) & (measurements.time[rows] > first)]
            times, which = np.unique(grid.time[grid.sample_of[rows]], return_inverse=True)
            if len(times) > 1:
                values = np.bincount(which, measurements.value[rows]) / np.bincount(which)
                values = np.maximum(values, 1e-3 * np.abs(values).max()) if nodes[state].min() >= 0 else values
                start = nodes[state, course.main.start] / litres[course.main.start]
                line = np.interp(grid.time[course.main], [first, *times], [start, *values])
                nodes[state, course.main] = line * litres[course.main]
    return nominal.dynamics.along(nominal.values, grid.with_samples(nodes))


def reconstruct(variant: Variant, position: np.ndarray, start: Trajectory, held: int = 0) -> Reconstruction:
    """The likeliest course, with each input's scale shrinking to nothing unless the data need it.

    For the first `held` rounds the scales are fixed, so that constants from far away come near first.
    """
    found = _begun(variant, position, start)
    for share in LETTING_GO[:held]:
        found = _held(found, share)
    for _ in range(8):
        if (found := _round(found, infer=True)).settled:
            break
    return found


def carried_over(
    like: Reconstruction, variant: Variant, position: np.ndarray, rounds: int, moving: bool
) -> Reconstruction:
    """For another variant, with the same inputs. Unless the course is `moving`, its evidence is comparable with that
    of any other variant along it."""
    count, scales = len(variant.objective.problem.model.states), like.scales
    if scales is not None:
        by_flux = dict(zip(like.variant.dynamics.fluxes, scales[count:], strict=True))
        scales = np.append(scales[:count], [by_flux.get(each, 0.0) for each in variant.dynamics.fluxes])
        scales[count:] *= scales[count:] > NEGLIGIBLE  # each input costs time
    known = dict(zip(like.variant.scales, like.prior.scales, strict=True))
    prior = replace(variant.prior, scales=np.array([known.get(each, each.centre) for each in variant.scales]))
    found = replace(_begun(variant, position, like.course), prior=prior, weights=like.weights, scales=scales)
    for _ in range(rounds):
        found = _round(found, infer=True, moving=moving)
    return found


def continuation(
    variant: Variant, position: np.ndarray, start: Trajectory, shares: np.ndarray = LETTING_GO
) -> list[np.ndarray]:
    """The last few positions, as the inputs shrink through these `shares` of the scales that hold a course."""
    found, positions = _begun(variant, position, start), []
    for share in shares:
        found = _held(found, share)
        positions.append(found.position)
    return positions[len(shares) // 2 :][::-2]


def _begun(variant: Variant, position: np.ndarray, start: Trajectory) -> Reconstruction:
    course = variant.dynamics.along(variant.values(position), start)
    return Reconstruction(variant, position, course, variant.prior, np.ones(len(variant.objective.sd)))


def _held(now: Reconstruction, share: float) -> Reconstruction:
    counts = len(now.variant.objective.problem.model.states), len(now.variant.dynamics.fluxes)
    return _round(replace(now, scales=share * np.repeat(HOLDING, counts)), infer=False)


def _round(now: Reconstruction, infer: bool, moving: bool = True) -> Reconstruction:
    variant, course, objective = now.variant, now.course, now.variant.objective
    system, grid, count = objective.system, objective.system.grid, len(objective.problem.model.states)
    fluxes, linearised, defect = variant.dynamics.fluxes, course.linearised(), course.defect()
    directions = np.vstack([np.eye(len(course.states))[:count], system.effects(fluxes)])
    rates = course.evaluate([each.rate for each in fluxes])
    carriers = np.vstack([natural_rates(course)[:count, None] * grid.running, RELATIVE * rates])
    times = max(each.samples.stop - each.samples.start for each in grid.courses)
    shapes = smooth_shapes(system, int(np.clip(0.7 * times, SHAPES, MOST_SHAPES)))
    kept = np.arange(len(directions)) if now.scales is None else np.flatnonzero(now.scales)
    root, effects, targets = np.sqrt(now.weights), [], []
    misfit, design = objective.misfit(course.prediction) * root, variant.design(linearised) * root[:, None]
    for each, kernel in zip(grid.courses, linearised.kernels(objective.slope(course.prediction) * root), strict=True):
        along = np.tensordot(directions[kept], kernel, (1, 1))  # (input, node, measurement)
        effects.append((carriers[kept][:, None, each.nodes] * shapes[:, each.nodes]) @ along)
        targets.append(misfit[each.rows] + np.tensordot(defect[:, each.nodes].T, kernel, 2))
    scales = np.zeros(len(directions))
    scales[kept] = first_scales(effects, targets, MOST_INPUTS) if now.scales is None else now.scales[kept]
    try:
        for _ in range(2 if infer else 1):
            solved = _Solved(now, design, effects, targets, scales[kept])
            if infer:
                better, prior, weights = solved.better_scales()
                scales[kept], now = (
                    np.maximum(better, 1e-3 * better.max(initial=0.0)) * (scales[kept] > 0),
                    replace(now, prior=prior),
                )
    except np.linalg.LinAlgError:
        return replace(now, settled=True, log_evidence=-np.inf)
    if moving:
        profiles = np.hstack([each @ shapes[:, c.nodes] for each, c in zip(solved.inputs, grid.courses, strict=True)])
        push = directions[kept].T @ (profiles * carriers[kept])
        moved, change = _advance(now, linearised, solved.move, push, defect)
    else:
        moved, change = variant.dynamics.along(variant.values(now.position + solved.move), course), 0.0
    if moved is None:
        return replace(now, settled=True, log_evidence=-np.inf)
    weights = weights if infer else now.weights
    found = Reconstruction(variant, now.position + solved.move, moved, now.prior, weights, scales, change < SETTLED)
    if not infer:
        return found
    own = [each / root[course.rows] for each, course in zip(solved.effects, grid.courses, strict=True)]
    return replace(found, log_evidence=solved.log_evidence, freedom=solved.freedom, effects=own)


class _Solved:
    """One round's linear problem. The inputs are integrated out first, as noise that is correlated in each condition.

    For each condition, `effects` are (input, shape, measurement), and the solved `inputs` (input, shape).
    """

    def __init__(
        self,
        now: Reconstruction,
        design: np.ndarray,
        effects: list[np.ndarray],
        targets: list[np.ndarray],
        scales: np.ndarray,
    ) -> None:
        self._now, self._scales, self._rows = (
            now,
            scales,
            [each.rows for each in now.variant.objective.system.grid.courses],
        )
        self.effects = [(each * scales[:, None, None]).reshape(-1, each.shape[2]) for each in effects]
        self._whiteners = [inverse_root(each.T @ each) for each in self.effects]
        self._design, target = np.zeros_like(design), np.zeros(len(design))
        for rows, whitener, own in zip(self._rows, self._whiteners, targets, strict=True):
            self._design[rows], target[rows] = whitener @ design[rows], whitener @ own
        self._spread = now.prior.spread(now.position)
        self.move = Damped(now.variant, now.position, self._design, self._spread).step(target, REACH)
        self._residuals, left = np.zeros(len(design)), target - self._design @ self.move
        self.log_evidence = sum(np.log(each.diagonal()).sum() for each in self._whiteners) - left @ left / 2
        self.log_evidence += np.log(now.weights).sum() / 2 - now.prior.penalty(now.position + self.move)
        for rows, whitener in zip(self._rows, self._whiteners, strict=True):
            self._residuals[rows] = left[rows] @ whitener
        self.inputs = [
            (effect @ self._residuals[rows]).reshape(each.shape[:2]) * scales[:, None]
            for effect, rows, each in zip(self.effects, self._rows, effects, strict=True)
        ]

    def better_scales(self) -> tuple[np.ndarray, Prior, np.ndarray]:
        """For the inputs, the constants and the unstated sds, by MacKay's rule. It completes the log evidence."""
        now, weighted = self._now, self._design * self._spread
        root = inverse_root(weighted.T @ weighted)
        prior, occam = rescaled(
            now.prior, (now.position + self.move) / self._spread, 1 - np.einsum("ij,ij->j", root, root)
        )
        self.log_evidence += occam + np.log(root.diagonal()).sum()
        absorbing, counts, freedom = weighted @ root.T, np.zeros(len(self._scales)), np.zeros(len(weighted))

        def unabsorbed(seen: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return (seen**2).sum(axis=1) - ((seen @ absorbing[rows]) ** 2).sum(axis=1)

        for effect, whitener, rows, inputs in zip(self.effects, self._whiteners, self._rows, self.inputs, strict=True):
            counts += unabsorbed(effect @ whitener.T, rows).reshape(inputs.shape).sum(axis=1)
            freedom[rows] = unabsorbed(whitener.T, rows)
        self.freedom = float(counts.sum())
        sizes = sum((each**2).sum(axis=1) for each in self.inputs)
        groups = now.variant.objective.noise.groups + 1
        squares, degrees = (
            np.bincount(groups, each) + GROUP_DEGREES
            for each in (
                self._residuals**2 / now.weights,
                freedom * now.variant.objective.problem.measurements.is_measured,
            )
        )
        weights = np.where(groups > 0, (degrees / squares)[groups], 1.0)
        return np.minimum(np.sqrt(sizes / np.maximum(counts, 1e-9)), LARGEST), prior, weights


def _advance(
    now: Reconstruction, linearised: Linearisation, move: np.ndarray, push: np.ndarray, defect: np.ndarray
) -> tuple[Trajectory | None, float]:
    """The course after the constants' `move`, with the `push` (state, node) in the place of its `defect`; and how far
    that is, relatively."""
    variant, course, system = now.variant, now.course, now.variant.objective.system
    if move.any():  # the constants' own push, to first order
        nudged = variant.dynamics.along(variant.values(now.position + 1e-5 * move), course)
        push = push + 1e5 * (defect - nudged.defect())
    nodes = course.states[:, : system.grid.size]
    size = np.where(nodes.any(axis=1), np.abs(nodes).max(axis=1), system.scale)[:, None]
    moved = nodes + linearised.respond(push - defect).clip(-3 * size, 3 * size)
    positive = system.trajectory.states.min(axis=1) >= -1e-4 * system.scale
    moved[positive] = np.maximum(moved[positive], 0.1 * nodes[positive].clip(0))
    proposal = variant.dynamics.along(variant.values(now.position + move), system.grid.with_samples(moved))
    is_finite = np.isfinite(moved).all() and np.isfinite(variant.objective.misfit(proposal.prediction)).all()
    return proposal if is_finite else None, float(np.abs((moved - nodes) / size).max())
