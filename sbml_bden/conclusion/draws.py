"""Draws of the hidden input that a hypothesis stands for.

Where it names a mechanism, they are the elastic net's, on the states that the mechanism changes and without it, so
that they can check it. Where it is a hidden input itself, or has more faults than the elastic net follows at once,
they are its own.
"""

from dataclasses import dataclass, field

import numpy as np

from ..fitting.local import Fit
from ..hidden.draws import DRAWS, draw
from ..hidden.shapes import natural_rates
from ..hypotheses.constants import WrongValue
from ..hypotheses.inputs import FreeInput
from ..inference.laplace import inverse_root
from ..inference.noise import DEGREES, OUTLIER_SCALE
from ..inference.sampler import Samples
from ..search.archive import Archive, Fitted
from ..search.screen import Screen, view_of
from .effects import Undone

PROBES = 16
MOST_DIRECTIONS = 3


@dataclass(frozen=True)
class InputDraws:
    positions: np.ndarray  # (draw, coordinate) of the hypothesis's own fit
    pushes: dict[int, np.ndarray]  # state: (draw, node), in amounts
    levels: dict[str, np.ndarray] = field(default_factory=dict)  # name: (chain, draw, knot), of the first condition
    samples: tuple[Samples, ...] = ()
    efficiency: float | None = None  # of the draws as an importance sample of the real model; 1 if that is linear


def input_draws(archive: Archive, fitted: Fitted, is_top: bool, random: np.random.Generator) -> InputDraws:
    fit, edits = fitted.fit, fitted.hypothesis.edits
    if fitted.hypothesis.is_free:
        return _of_free_inputs(fitted, is_top, random)
    positions = fit.position + random.standard_normal((DRAWS, len(fit.position))) @ fit.posterior.root
    if not edits or fitted.revision.inputs or len(fitted.hypothesis.faults) > MOST_DIRECTIONS:
        return InputDraws(positions, _own_pushes(fitted, positions) if edits else {})
    push = Undone(fitted, edits).push()
    return (
        InputDraws(positions, *elastic_net(archive, fitted, _directions(push), False, random))
        if push.any()
        else InputDraws(positions, {})
    )


def _directions(push: np.ndarray) -> np.ndarray:
    """(direction, state): the few that span a push (state, node), each moving some state by 1."""
    sizes = np.linalg.norm(push, axis=1)
    axes, strengths, _ = np.linalg.svd(push / np.where(sizes > 0, sizes, 1.0)[:, None], full_matrices=False)
    directions = (axes[:, strengths > 0.05 * strengths[0]].T * sizes)[:MOST_DIRECTIONS]
    first = directions[np.arange(len(directions)), np.abs(directions).argmax(axis=1)]
    return (directions / first[:, None]).round(9)


def _noise_scales(fit: Fit) -> np.ndarray:
    return fit.noise.scales * np.where(fit.noise.outliers, OUTLIER_SCALE, 1.0)


def elastic_net(
    archive: Archive, fitted: Fitted, directions: np.ndarray, shared: bool, random: np.random.Generator
) -> tuple[dict[int, np.ndarray], dict[str, np.ndarray], tuple[Samples, ...]]:
    """Pushes, levels and samples of inputs along these `directions`, with the unedited model linearised along the fit.

    Unless the inputs are `shared`, each condition is drawn on its own, with the constants as the others leave them.
    """
    fit, system = fitted.fit, archive.objective.system
    grid, knots, scales = system.grid, system.knots, _noise_scales(fit)
    gone = [edit for edit in fitted.hypothesis.edits if not (isinstance(edit, WrongValue) and edit.is_initial)]
    base = fitted.hypothesis.without(gone)
    screen = Screen(archive, base, fitted.start, view_of(fit)._replace(weights=scales**-2))
    ramps = np.array([np.interp(grid.time[: grid.size], knots, np.arange(len(knots)) >= n) for n in range(len(knots))])
    ramps *= grid.running
    effects = np.vstack([screen.columns(screen.along(each), ramps) for each in directions]).T
    natural = natural_rates(screen.course)
    sizes = np.array([np.exp(np.log(natural[each != 0] / np.abs(each[each != 0])).mean()) for each in directions])
    sds = np.outer(sizes, np.append(2.0, np.ones(len(knots) - 1))).ravel() / np.sqrt(len(knots))
    constants = screen.design * screen.spreads[screen.levels.index(base.precision)]
    constants, own_fit = (
        constants[:, constants.any(axis=0)],
        fit.misfit[screen.order] / scales[screen.order] + screen.design @ screen.position,
    )
    inputs = np.append(np.arange(len(directions)).repeat(len(knots)), np.full(constants.shape[1], -1))
    watched = np.zeros((len(inputs), len(sds)))
    watched[: len(sds)] = np.kron(np.eye(len(directions)), np.triu(np.ones((len(knots), len(knots)))))
    condition, rates = (
        system.problem.measurements.condition[screen.order],
        np.zeros((DRAWS, len(directions), grid.size)),
    )
    found = []
    for number in np.unique(condition)[: 1 if shared else None]:
        rows = np.ones(len(condition), bool) if shared else condition == number
        root = inverse_root(constants[~rows].T @ constants[~rows])
        mean = (root @ (own_fit[~rows] @ constants[~rows])) @ root
        design, data = (
            np.hstack([effects[rows], constants[rows] @ root.T]),
            screen.target[rows] - constants[rows] @ mean,
        )
        spread, outliers = np.append(sds, np.ones(len(mean))), fit.noise.outliers[screen.order][rows]
        found.append(drawn := draw(design, data, outliers, spread, inputs, np.ones(len(directions)), watched, random))
        nodes = slice(None) if shared else grid.courses[number].nodes
        rates[:, :, nodes] = drawn.positions[:, : len(sds)].reshape(DRAWS, len(directions), -1) @ ramps[:, nodes]
    pushes = {int(state): directions[:, state] @ rates for state in np.flatnonzero(directions.any(axis=0))}
    levels, names = found[0].levels.reshape(*found[0].levels.shape[:2], len(directions), -1), system.equations.states
    litres = [archive.sizes.mean(system.equations.volume(names[state])) for state in pushes]
    named = {names[state]: directions[:, state] @ levels / each for state, each in zip(pushes, litres, strict=True)}
    return (
        pushes,
        {name: each for name, each in named.items() if name in system.problem.model.states},
        tuple(each.samples for each in found),
    )


def _own_pushes(fitted: Fitted, positions: np.ndarray) -> dict[int, np.ndarray]:
    """To first order in the edits' own constants."""
    fit, undone = fitted.fit, Undone(fitted, fitted.hypothesis.edits)
    variant, values, push = fit.variant, fit.trajectory.values, undone.push()
    moved = np.flatnonzero(push.any(axis=1))
    slopes = np.zeros((len(moved), push.shape[1], len(variant.parameters)))
    for place, (parameter, row) in enumerate(zip(variant.parameters, variant.rows, strict=True)):
        if parameter.name in fitted.revision.ids.values():
            nudged = values.copy()
            nudged[row] += (step := 1e-4 * (parameter.sd if parameter.additive else values[row, 0]))
            slopes[:, :, place] = (undone.push(nudged) - push)[moved] / step
    condition = variant.objective.system.grid.condition[: push.shape[1]]
    return {
        int(state): push[state]
        + (positions - fit.position) @ variant.by_position(each, values[variant.rows], condition).T
        for state, each in zip(moved, slopes, strict=True)
    }


def _of_free_inputs(fitted: Fitted, checked: bool, random: np.random.Generator) -> InputDraws:
    """If `checked`, real simulations test the linearisation, and the draws are weighted by them."""
    fit, variant, prior = fitted.fit, fitted.fit.variant, fitted.fit.posterior.prior
    scales, places = _noise_scales(fit), {each.name: place for place, each in enumerate(variant.parameters)}
    design = fit.design / scales[:, None]
    data, inputs, watched, groups = fit.misfit / scales + design @ fit.position, np.full(len(fit.position), -1), {}, []
    for number, edit in enumerate(each for each in fitted.hypothesis.ordered if isinstance(each, FreeInput)):
        coordinates = variant.index[[places[fitted.revision.ids[edit, wish]] for wish in edit.increments]]
        inputs[coordinates] = number
        groups.append(prior.groups[coordinates[0, 0]])
        watched[" ".join(edit.touches(fitted.revision.given))] = np.cumsum(
            np.eye(len(inputs))[:, coordinates[:, 0]], axis=1
        )
    spread = np.where(inputs >= 0, prior.sd, fit.posterior.spread)
    drawn = draw(
        design, data, fit.noise.outliers, spread, inputs, prior.scales[groups], np.hstack([*watched.values()]), random
    )
    positions, degrees = drawn.positions, np.where(fit.noise.outliers, 1.0, DEGREES)

    def weights(positions: np.ndarray) -> np.ndarray:
        """Real over linearised likelihood, truncated as by Ionides (2008)."""
        real = np.array([variant.misfit(each) for each in positions]) / scales
        ratio = np.log1p((data - positions @ design.T) ** 2 / degrees) - np.log1p(real**2 / degrees)
        ratio = np.nan_to_num(ratio @ (degrees + 1) / 2, nan=-1e300).clip(-1e300)
        ratio = np.exp(ratio - ratio.max())
        ratio = np.minimum(ratio, ratio.mean() * np.sqrt(len(ratio)))
        return ratio / ratio.sum()

    efficiency = float(1 / (weights(positions[:PROBES]) ** 2).sum() / PROBES) if checked else None
    if efficiency and 0.25 < efficiency < 0.8:  # above, weights would change nothing; below, they would leave too few
        positions = positions[random.choice(len(positions), DRAWS, p=weights(positions))]
    levels = dict(zip(watched, np.split(drawn.levels, len(watched), axis=2), strict=True))
    return InputDraws(positions, _own_pushes(fitted, positions), levels, (drawn.samples,), efficiency)
