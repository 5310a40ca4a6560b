"""Where the error lies, whatever its form: the evidence for a smooth hidden input along each direction."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..hidden.shapes import natural_size, smooth_shapes
from ..hypotheses.beliefs import MOST_SEPARATE, RELATIVE_ERROR
from ..model.formula import Formula
from .screen import Screen

MOST_PAIRED = 30  # the states among which transfers and rates are tried
SIZES = np.array([0.03, 0.2, 1.0, 5.0, 30.0])  # of the input, against its natural size


class Located(NamedTuple):
    """Best first. An input is added along its direction, or is first multiplied by a rate that carries it."""

    directions: np.ndarray  # (input, state)
    carriers: list["Formula | None"]
    shared: np.ndarray  # whether the input is the same in all conditions
    scores: np.ndarray
    levels: np.ndarray
    log_priors: np.ndarray
    coefficients: list[np.ndarray]  # of `smooth_shapes`: (condition or 1, shape)
    suspects: list[int]  # the states, most suspect first


class _Judged(NamedTuple):
    scores: np.ndarray
    levels: np.ndarray
    coefficients: np.ndarray


def locate(screen: Screen, natural: np.ndarray) -> Located:
    """Inputs act on single states, along the reactions' columns, between two states, or in proportion to a rate."""
    system, count = screen.objective.system, len(screen.objective.problem.model.states)
    shapes, singles = smooth_shapes(system), np.eye(len(natural))[:count]
    effects = screen.columns(screen.kernels, shapes).swapaxes(0, 1)  # (state, shape, measurement)
    alone = _judge(screen, effects[:count] * natural[:count, None, None], True).scores
    near = np.sort(np.argsort(-alone.round(6), kind="stable")[:MOST_PAIRED])
    columns = np.unique(_upright(system.effects(system.fluxes)), axis=0)
    columns = columns[np.count_nonzero(columns, axis=1) > 1]
    transfers = np.array([singles[b] - singles[a] for a, b in combinations(near, 2)]).reshape(-1, len(natural))
    transfers = transfers[~(transfers[:, None] == columns).all(axis=2).any(axis=1)]
    added = np.vstack([singles, columns, transfers])
    sizes = natural_size(np.abs(added), natural)
    fluxes = [each for each in system.fluxes if system.effects([each])[0, near].any()]
    carried, rates = system.effects(fluxes), screen.course.evaluate([each.rate for each in fluxes])
    relative = [
        screen.columns(screen.along(direction), RELATIVE_ERROR * shapes * rate)[None]
        for direction, rate in zip(carried, rates, strict=True)
    ]
    inputs = np.vstack([np.tensordot(added * sizes[:, None], effects, 1), *relative])
    directions, sizes = np.vstack([added, carried]), np.append(sizes, np.full(len(fluxes), RELATIVE_ERROR))
    carriers = [None] * len(added) + [each.rate for each in fluxes]
    sorts = {"state": count, "reaction": len(columns), "transfer": len(transfers), "rate": len(fluxes)}
    shares = np.log([screen.archive.priors.of_direction(sort) for sort in sorts]).repeat(list(sorts.values()))
    modes = [True, False] if 1 < len(screen.kernels) <= MOST_SEPARATE else [True]
    judged = [_judge(screen, inputs, shared) for shared in modes]
    scores, priors = np.concatenate([each.scores for each in judged]), np.tile(shares, len(modes))
    coefficients = [fitted * size for each in judged for fitted, size in zip(each.coefficients, sizes, strict=True)]
    order = np.argsort(-(scores + priors).round(6), kind="stable")
    which = order % len(directions)
    return Located(
        directions[which],
        [carriers[each] for each in which],
        order < len(directions),
        scores[order],
        np.concatenate([each.levels for each in judged])[order],
        priors[order],
        [coefficients[each] for each in order],
        list(dict.fromkeys(np.nonzero(directions[which, :count])[1].tolist())),
    )


def _upright(directions: np.ndarray) -> np.ndarray:
    """With the first state that each moves going down, since an input may have either sign."""
    first = np.take_along_axis(directions, (directions != 0).argmax(axis=1)[:, None], axis=1)
    return -directions * np.sign(first) + 0.0


def _judge(screen: Screen, inputs: np.ndarray, shared: bool) -> _Judged:
    """Of effects (input, shape, measurement), each at its natural size."""
    count, shapes = inputs.shape[:2]
    if not shared:
        condition = np.repeat(np.arange(len(screen.kernels)), [each.shape[2] for each in screen.kernels])
        inputs = np.concatenate([inputs * (condition == number) for number in range(len(screen.kernels))], axis=1)
    grams, overlaps = screen.grams(inputs)
    powers, axes = np.linalg.eigh(np.nan_to_num(grams, posinf=0.0, neginf=0.0))
    powers, seen = powers.clip(0), np.einsum("ldij,ldi->ldj", axes, overlaps)
    shrunk = seen[:, :, None] / (powers[:, :, None] + SIZES[:, None] ** -2)  # (level, input, size, axis)
    gains = (shrunk * seen[:, :, None]).sum(axis=3)
    occam = -0.5 * np.log1p(powers[:, :, None] * SIZES[:, None] ** 2).sum(axis=3) - np.log(SIZES) ** 2 / 8 - 1
    scores, levels = (
        each.reshape(count, -1) for each in screen.score(gains.reshape(len(gains), -1), occam.reshape(len(gains), -1))
    )
    each, size = np.arange(count), scores.argmax(axis=1)
    level = levels[each, size]
    fitted = np.einsum("dij,dj->di", axes[level, each], shrunk[level, each, size])
    return _Judged(scores[each, size], level, fitted.reshape(count, -1, shapes))
