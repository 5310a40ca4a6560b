"""Where the error lies, whatever its form: the evidence for a smooth hidden input along each direction."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..model.formula import Formula
from .reconstruct import smooth_shapes
from .screen import Screen

MOST_PAIRED = 30  # the states among which transfers and rates are tried
MOST_SEPARATE = 6  # conditions that may each have an input of their own
SIZES = np.array([0.03, 0.2, 1.0, 5.0, 30.0])  # of the input, against its natural size
STATES, REACTIONS, TRANSFERS, RATES = 0.42, 0.13, 0.15, 0.3  # prior shares
RELATIVE_ERROR = 0.7  # the natural size of a factor on a rate


class Located(NamedTuple):
    """Best first. An input is added along its direction, or is first multiplied by a rate that carries it."""

    directions: np.ndarray  # (input, state)
    carriers: list["Formula | None"]
    shared: np.ndarray  # whether the input is the same in all conditions
    scores: np.ndarray
    log_priors: np.ndarray
    natural: np.ndarray
    coefficients: list[np.ndarray]  # of `smooth_shapes`: (condition or 1, shape)
    suspects: list[int]  # the states, most suspect first


class _Judged(NamedTuple):
    scores: np.ndarray
    if_exact: np.ndarray  # the scores, were the constants exact
    coefficients: np.ndarray


def natural_size(directions: np.ndarray, natural: np.ndarray) -> np.ndarray:
    """The geometric mean of the natural rates of the states that each direction uses up, or else of those it makes."""
    moved = np.where((directions < 0).any(axis=-1, keepdims=True), directions < 0, directions != 0)
    return np.exp(moved @ np.log(natural) / np.maximum(moved.sum(axis=-1), 1))


def locate(screen: Screen, natural: np.ndarray) -> Located:
    """Inputs act on single states, along the reactions' columns, between two states, or in proportion to a rate."""
    system, count = screen.study.system, len(screen.study.problem.model.states)
    shapes, singles = smooth_shapes(screen.study), np.eye(len(natural))[:count]
    effects = screen.columns(screen.kernels, shapes).swapaxes(0, 1)  # (state, shape, measurement)
    alone = _judge(screen, effects[:count] * natural[:count, None, None], True).if_exact
    near = np.sort(np.argsort(-alone, kind="stable")[:MOST_PAIRED])
    columns = np.unique(_upright(system.effects(system.fluxes)), axis=0)
    columns = columns[np.count_nonzero(columns, axis=1) > 1]
    transfers = np.array([singles[b] - singles[a] for a, b in combinations(near, 2)]).reshape(-1, len(natural))
    transfers = transfers[~(transfers[:, None] == columns).all(axis=2).any(axis=1)]
    added = np.vstack([singles, columns, transfers])
    sizes = natural_size(np.abs(added), natural)
    fluxes = [each for each in system.fluxes if system.effects([each])[0, near].any()]
    carried, rates = system.effects(fluxes), screen.trajectory.evaluate([each.rate for each in fluxes])
    relative = [
        screen.columns(screen.along(direction), RELATIVE_ERROR * shapes * rate)[None]
        for direction, rate in zip(carried, rates, strict=True)
    ]
    inputs = np.vstack([np.tensordot(added * sizes[:, None], effects, 1), *relative])
    directions, sizes = np.vstack([added, carried]), np.append(sizes, np.full(len(fluxes), RELATIVE_ERROR))
    carriers = [None] * len(added) + [each.rate for each in fluxes]
    choices = np.maximum([count, len(columns), count * (count - 1) / 2, len(system.fluxes)], 1)
    shares = np.log([STATES, REACTIONS, TRANSFERS, RATES] / choices)
    modes = [True, False] if 1 < len(screen.kernels) <= MOST_SEPARATE else [True]
    priors = np.tile(shares.repeat([count, len(columns), len(transfers), len(fluxes)]), len(modes)) - np.log(len(modes))
    judged = [_judge(screen, inputs, shared) for shared in modes]
    scores = np.concatenate([each.scores for each in judged]) + priors
    coefficients = [fitted * size for each in judged for fitted, size in zip(each.coefficients, sizes, strict=True)]
    order = np.argsort(-scores.round(6), kind="stable")
    # Rough constants can explain nearly anything, and so blur the location: every second suspect does without them.
    if_exact = np.argsort(-(np.concatenate([each.if_exact for each in judged]) + priors).round(6), kind="stable")
    turns, which = np.column_stack([order, if_exact]).ravel() % len(directions), order % len(directions)
    return Located(
        directions[which],
        [carriers[each] for each in which],
        order < len(directions),
        scores[order],
        priors[order],
        sizes[which],
        [coefficients[each] for each in order],
        list(dict.fromkeys(np.nonzero(directions[turns, :count])[1].tolist())),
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
    scores, levels = (each.reshape(count, -1) for each in screen.score(gains.reshape(2, -1), occam.reshape(2, -1)))
    each, size = np.arange(count), scores.argmax(axis=1)
    level = levels[each, size]
    fitted = np.einsum("dij,dj->di", axes[level, each], shrunk[level, each, size])
    return _Judged(scores[each, size], (gains[0] / 2 + occam[0]).max(axis=1), fitted.reshape(count, -1, shapes))
