"""Gibbs sampling of which columns belong in one linear regression.

Coefficients are Gaussian with variance sigma^2 / ridge, and they and sigma^2 are integrated out. A model is a row of
slots, each empty or holding a column. One move empties a slot and refills it from all columns at once, so the chain
passes freely between correlated regulators, where adding and removing one at a time would stick.

The state is the Gram matrix swept on the model's columns:
  solved (slots, columns + slots): each column's regression on the model, then the inverse of the model's Gram matrix
  spread (columns,): each column's sum of squares beyond the model
  overlap (columns,): its product with the response beyond the model
The response is the last column, so its `spread` is the residual sum of squares.
"""

import numpy as np

from granger.compiled import compiled

BURN_IN = 3
MOSTLY = 0.8
NEGLIGIBLE = -30.0  # log weight, relative to the best choice


@compiled(fastmath=True)
def _remove(slot: int, slots: np.ndarray, solved: np.ndarray, spread: np.ndarray, overlap: np.ndarray) -> None:
    size = len(spread)
    row, pivot = solved[slot], solved[slot, size + slot]
    slots[slot] = -1
    for column in range(size):
        spread[column] += row[column] * row[column] / pivot
        overlap[column] += row[column] * row[size - 1] / pivot
    for other in range(len(slots)):
        if slots[other] >= 0:
            factor = solved[other, size + slot] / pivot
            for column in range(len(row)):
                solved[other, column] -= factor * row[column]


@compiled(fastmath=True)
def _add(
    new: int,
    products: np.ndarray,
    slot: int,
    slots: np.ndarray,
    solved: np.ndarray,
    spread: np.ndarray,
    overlap: np.ndarray,
) -> None:
    size = len(spread)
    row = solved[slot]
    for column in range(len(row)):
        row[column] = products[column] if column < size else 0.0
    row[size + slot] = 1.0
    for other in range(len(slots)):
        if slots[other] >= 0:
            factor = products[slots[other]]
            for column in range(len(row)):
                row[column] -= factor * solved[other, column]
    pivot, coefficient = row[new], row[size - 1] / row[new]
    for column in range(size):
        spread[column] -= row[column] * row[column] / pivot
        overlap[column] -= row[column] * coefficient
    for column in range(len(row)):
        row[column] /= pivot
    for other in range(len(slots)):
        if slots[other] >= 0:
            factor = solved[other, new]
            for column in range(len(row)):
                solved[other, column] -= factor * row[column]
    slots[slot] = new


@compiled(fastmath=True)
def sample_models(
    data: np.ndarray,
    ridge: np.ndarray,
    freedom: float,
    log_odds: np.ndarray,
    group: np.ndarray,
    entry_log_odds: np.ndarray,
    slots: np.ndarray,
    uniforms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's share of its group's inclusion probability, and its mean coefficient.

    data (columns + 1, rows) and ridge (columns + 1,) end with the response, whose ridge is the prior sum of squares.
    A model's prior is the product of its columns' odds, times the entry odds of each group that it draws on.
    slots holds the starting model (-1 is empty) and is left holding the last one. uniforms is (sweeps, slots).
    """
    size, response = len(data), len(data) - 1
    solved = np.zeros((len(slots), size + len(slots)))
    spread, overlap = np.empty(size), np.dot(data, data[response])
    for column in range(size):
        spread[column] = np.dot(data[column], data[column]) + ridge[column]
    gram, known = np.empty((size, size)), np.zeros(size, np.bool_)
    members, used = np.zeros(len(entry_log_odds), np.int64), np.zeros(size, np.bool_)
    weight, coefficient = np.zeros(response), np.zeros(response)
    share, mean, drawn = np.zeros(response), np.zeros(response), np.zeros(len(members))
    start, filled, fresh, empty, total = slots.copy(), 0, False, 0.0, 0.0
    slots[:] = -1
    for sweep in range(-1, len(uniforms)):
        for slot in range(len(slots)):
            old = slots[slot]
            if old >= 0:
                members[group[old]] -= 1
                used[old], filled = False, filled - 1
            if sweep < 0:
                new = start[slot]
            else:
                if old >= 0 or not fresh:  # consecutive empty slots share their weights
                    row = solved[slot]
                    undo = 1 / row[size + slot] if old >= 0 else 0.0
                    residual = spread[response] + undo * row[response] ** 2
                    top = empty = np.log(len(slots) - filled)
                    for column in range(response):
                        squares = max(spread[column] + undo * row[column] ** 2, ridge[column])
                        product = overlap[column] + undo * row[column] * row[response]
                        coefficient[column] = product / squares
                        unexplained = max(1 - product * coefficient[column] / residual, 1e-12)
                        prior = log_odds[column] + (0.0 if members[group[column]] else entry_log_odds[group[column]])
                        evidence = 0.5 * (np.log(ridge[column] / squares) - freedom * np.log(unexplained))
                        weight[column] = -1e300 if used[column] else prior + evidence
                        top = max(top, weight[column])
                    total = empty = np.exp(empty - top)
                    for column in range(response):
                        weight[column] = np.exp(weight[column] - top) if weight[column] - top > NEGLIGIBLE else 0.0
                        total += weight[column]
                if sweep >= BURN_IN:  # averaging the odds, not the draws, resolves small probabilities
                    for column in range(response):
                        share[column] += weight[column] / total / (1 + members[group[column]])
                        mean[column] += weight[column] / total * coefficient[column]
                new, left = -1, uniforms[sweep, slot] * total - empty
                while left > 0 and new < response - 1:
                    new += 1
                    left -= weight[new]
                fresh = old < 0 and new < 0
            if old >= 0 and new != old:
                _remove(slot, slots, solved, spread, overlap)
            if new >= 0:
                members[group[new]] += 1
                used[new], filled = True, filled + 1
                if not known[new]:
                    products = np.dot(data, data[new])
                    for column in range(size):
                        gram[new, column] = products[column]
                    gram[new, new] += ridge[new]
                    known[new] = True
                if new != old:
                    _add(new, gram[new], slot, slots, solved, spread, overlap)
        if sweep >= BURN_IN:
            for each in range(len(members)):
                drawn[each] += members[each] > 0
    # Near certainty the draws vary less than the odds, which pass between a group's columns.
    sweeps, summed = len(uniforms) - BURN_IN, np.zeros(len(members))
    for column in range(response):
        summed[group[column]] += share[column]
    for column in range(response):
        if drawn[group[column]] > MOSTLY * sweeps:
            share[column] *= drawn[group[column]] / max(summed[group[column]], 1e-300)
    return share / sweeps, mean / sweeps
