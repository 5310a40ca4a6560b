"""Where the error lies, whatever its form: the evidence for a smooth hidden input along each direction."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from .reconstruct import smooth_shapes
from .screen import Screen

MOST_PAIRED = 30  # the states among which transfers are tried
SIZES = np.array([0.03, 0.2, 1.0, 5.0, 30.0])  # of the input, against its natural size


class Located(NamedTuple):
    """Best first. `rates` is each one's most likely course."""

    directions: np.ndarray  # (direction, state)
    shared: np.ndarray  # whether the input is the same in all conditions
    scores: np.ndarray
    log_priors: np.ndarray
    natural: np.ndarray
    suspects: list[int]  # the states, most suspect first
    coefficients: list[np.ndarray]  # of `smooth_shapes`: (condition or 1, shape)


def natural_size(directions: np.ndarray, natural: np.ndarray) -> np.ndarray:
    """The geometric mean of the natural rates of the states that each direction uses up, or else of those it makes."""
    moved = np.where((directions < 0).any(axis=-1, keepdims=True), directions < 0, directions != 0)
    return np.exp(moved @ np.log(natural) / np.maximum(moved.sum(axis=-1), 1))


def locate(screen: Screen, natural: np.ndarray) -> Located:
    """Directions are single states, the reactions' columns, and transfers between two states."""
    system, count = screen.study.system, len(screen.study.problem.model.states)
    effects = screen.columns(screen.kernels, smooth_shapes(screen.study)).swapaxes(0, 1)  # (state, shape, measurement)
    singles = np.eye(len(natural))[:count]
    columns = np.unique(_upright(system.effects(system.fluxes)), axis=0)
    columns = columns[np.count_nonzero(columns, axis=1) > 1]
    order = np.argsort(-_judge(screen, effects, singles, natural, True)[2], kind="stable")[:MOST_PAIRED]
    transfers = np.array([singles[b] - singles[a] for a, b in combinations(sorted(order), 2)]).reshape(-1, len(natural))
    transfers = transfers[~(transfers[:, None] == columns).all(axis=2).any(axis=1)]
    families = [(singles, 0.6, count), (columns, 0.25, len(columns)), (transfers, 0.15, count * (count - 1) / 2)]
    directions = np.vstack([each for each, _, _ in families])
    priors = np.concatenate([np.full(len(each), np.log(share / max(size, 1))) for each, share, size in families])
    modes = [True, False] if 1 < len(screen.kernels) <= 6 else [True]
    judged = [_judge(screen, effects, directions, natural, shared) for shared in modes]
    priors = np.tile(priors, len(modes)) - np.log(len(modes))
    scores = np.concatenate([score for score, _, _ in judged]) + priors
    coefficients = [each for _, fitted, _ in judged for each in fitted]
    order = np.argsort(-scores.round(6), kind="stable")
    chosen = directions[order % len(directions)]
    shared = order < len(directions)
    # Rough constants can explain nearly anything, and so blur the location: every second suspect does without them.
    if_exact = np.argsort(-(np.concatenate([each for _, _, each in judged]) + priors).round(6), kind="stable")
    turns = np.column_stack([order, if_exact]).ravel() % len(directions)
    suspects = list(dict.fromkeys(np.nonzero(directions[turns, :count])[1].tolist()))
    sizes = natural_size(np.abs(chosen), natural)
    return Located(chosen, shared, scores[order], priors[order], sizes, suspects, [coefficients[i] for i in order])


def _upright(directions: np.ndarray) -> np.ndarray:
    """With the first state that each moves going down, since an input may have either sign."""
    first = np.take_along_axis(directions, (directions != 0).argmax(axis=1)[:, None], axis=1)
    return -directions * np.sign(first) + 0.0


def _judge(
    screen: Screen, effects: np.ndarray, directions: np.ndarray, natural: np.ndarray, shared: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each direction's score, its coefficients, and its score were the constants exact."""
    sizes = natural_size(np.abs(directions), natural)
    columns = np.tensordot(directions * sizes[:, None], effects, 1)
    if not shared:
        condition = np.repeat(np.arange(len(screen.kernels)), [each.shape[2] for each in screen.kernels])
        columns = np.concatenate([columns * (condition == number) for number in range(len(screen.kernels))], axis=1)
    grams, overlaps = screen.grams(columns)
    powers, axes = np.linalg.eigh(np.nan_to_num(grams))
    powers, seen = powers.clip(0), np.einsum("ldij,ldi->ldj", axes, overlaps)
    shrunk = seen[:, :, None] / (powers[:, :, None] + SIZES[:, None] ** -2)  # (level, direction, size, axis)
    gains = (shrunk * seen[:, :, None]).sum(axis=3)
    occam = -0.5 * np.log1p(powers[:, :, None] * SIZES[:, None] ** 2).sum(axis=3) - np.log(SIZES) ** 2 / 8 - 1
    scores, levels = (
        each.reshape(len(directions), -1) for each in screen.score(gains.reshape(2, -1), occam.reshape(2, -1))
    )
    each, size = np.arange(len(directions)), scores.argmax(axis=1)
    level = levels[each, size]
    fitted = np.einsum("dij,dj->di", axes[level, each], shrunk[level, each, size]) * sizes[:, None]
    return (
        scores[each, size],
        fitted.reshape(len(directions), -1, effects.shape[1]),
        (gains[0] / 2 + occam[0]).max(axis=1),
    )
