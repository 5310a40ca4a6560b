"""A Kalman filter for one gene, which turns its regression into one with independent errors.

Over a step, the gene's true level keeps a share of itself, its memory, and gains its input: the regression's terms, a
hidden input that drifts slowly, and molecular noise. Each measurement adds noise of its own, which is not passed on.
Without that distinction, any gene that resembles the target would help to predict it, as a second measurement.

kinetics (3,): the log odds of the memory, and the log variances of molecular noise and of the hidden input, in units
of the measurement's. A row is one step. `fresh` (rows,) marks those that start an experiment.
"""

import numpy as np

from granger.compiled import compiled

USUAL = np.array([0.0, 0.0, -5.0])  # the prior's mean: half is kept, both noises are alike, and little is hidden
SPREAD = np.array([1.0, 1.0, 1.5])  # its sd
STRIDE = np.array([0.6, 1.0, 1.5])  # of a proposal
PERSISTENCE = 0.85  # of the hidden input over one step: it lasts about as long as the longest lag

# The rows of a filter (6, rows). NOISE is the share of a surprise that is put down to the measurement.
KEPT, GAIN, LASTING, NOISE, HIDDEN, WEIGHT = range(6)


@compiled(fastmath=True)
def filter_of(kinetics: np.ndarray, elapsed: np.ndarray, fresh: np.ndarray, unrest: np.ndarray) -> np.ndarray:
    """`unrest` (rows,) multiplies the hidden input's variance."""
    memory, molecular, drift = 1 / (1 + np.exp(-kinetics[0])), np.exp(kinetics[1]), np.exp(kinetics[2])
    steps = np.empty((6, len(elapsed)))
    level = both = hidden = kept = gain = lasting = added = 0.0  # the first three are the states' covariance
    for row in range(len(elapsed)):
        if row == 0 or elapsed[row] != elapsed[row - 1]:
            kept, lasting = memory ** elapsed[row], PERSISTENCE ** elapsed[row]
            gain, added = (1 - kept) / (1 - memory), molecular * (1 - kept**2) / (1 - memory**2)
        if fresh[row]:
            level, both, hidden = 1.0, 0.0, drift * unrest[row]
        level = kept**2 * level + 2 * kept * gain * both + gain**2 * hidden + added
        both = lasting * (kept * both + gain * hidden)
        hidden = lasting**2 * hidden + (1 - lasting**2) * drift * unrest[row]
        noise = 1 / (level + 1)
        steps[KEPT, row], steps[GAIN, row], steps[LASTING, row] = kept, gain, lasting
        steps[NOISE, row], steps[HIDDEN, row], steps[WEIGHT, row] = noise, both * noise, np.sqrt(noise)
        level, both, hidden = level * noise, both * noise, hidden - both**2 * noise
    return steps


@compiled(fastmath=True)
def whiten(columns: np.ndarray, steps: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """The surprises in `columns` (columns, rows), each of which is a part of `after - kept * before`."""
    surprises = np.empty(columns.shape)
    noise, hidden = np.zeros(len(columns)), np.zeros(len(columns))
    for row in range(len(fresh)):
        carried = 0.0 if fresh[row] else 1.0
        kept, gain, lasting = carried * steps[KEPT, row], carried * steps[GAIN, row], carried * steps[LASTING, row]
        for column in range(len(columns)):
            surprise = columns[column, row] + kept * noise[column] - gain * hidden[column]
            noise[column] = steps[NOISE, row] * surprise
            hidden[column] = lasting * hidden[column] + steps[HIDDEN, row] * surprise
            surprises[column, row] = steps[WEIGHT, row] * surprise
    return surprises


@compiled(fastmath=True)
def pull_back(surprises: np.ndarray, steps: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """The transpose of `whiten`, for one column (rows,): products with it spare whitening every term."""
    column = np.empty(len(fresh))
    noise = hidden = 0.0
    for row in range(len(fresh) - 1, -1, -1):
        column[row] = steps[WEIGHT, row] * surprises[row] + steps[NOISE, row] * noise + steps[HIDDEN, row] * hidden
        carried = 0.0 if fresh[row] else 1.0
        noise = carried * steps[KEPT, row] * column[row]
        hidden = carried * (steps[LASTING, row] * hidden - steps[GAIN, row] * column[row])
    return column


@compiled(fastmath=True)
def even_out(steps: np.ndarray) -> None:
    """Give the filter a determinant of one, so that the regression's variance stays that of a typical surprise."""
    total = 0.0
    for weight in steps[WEIGHT]:
        total += np.log(weight)
    factor = np.exp(-total / steps.shape[1])
    for row in range(steps.shape[1]):
        steps[WEIGHT, row] *= factor


@compiled(fastmath=True)
def log_evidence(columns: np.ndarray, ridge: np.ndarray, freedom: float) -> float:
    """Of the regression of the last of `columns` on the others, as in `sampler`, but for a constant."""
    size, total = len(columns), 0.0
    factor = np.zeros((size, size))  # Cholesky's
    for first in range(size):
        for second in range(first + 1):
            rest = np.dot(columns[first], columns[second])
            for inner in range(second):
                rest -= factor[first, inner] * factor[second, inner]
            if second < first:
                factor[first, second] = rest / factor[second, second]
            else:
                factor[first, first] = np.sqrt(max(rest, 0.0) + ridge[first])
        total -= np.log(factor[first, first]) * (freedom if first == size - 1 else 1.0)
    return total


@compiled(fastmath=True)
def walk(
    kinetics: np.ndarray,
    terms: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    ridge: np.ndarray,
    freedom: float,
    elapsed: np.ndarray,
    fresh: np.ndarray,
    unrest: np.ndarray,
    normals: np.ndarray,
    uniforms: np.ndarray,
) -> None:
    """Move `kinetics` by a Metropolis step for each pair of random numbers, given a model's `terms` (terms, rows)."""
    columns, present = np.empty((len(terms) + 1, len(fresh))), 0.0
    for move in range(-1, len(normals)):
        which = move % len(kinetics)
        old = kinetics[which]
        kinetics[which] += STRIDE[which] * normals[move] if move >= 0 else 0.0
        steps = filter_of(kinetics, elapsed, fresh, unrest)
        even_out(steps)
        for row in range(len(fresh)):
            for term in range(len(terms)):
                columns[term, row] = steps[GAIN, row] * terms[term, row]
            columns[-1, row] = after[row] - steps[KEPT, row] * before[row]
        proposed = log_evidence(whiten(columns, steps, fresh), ridge, freedom)
        for each in range(len(kinetics)):
            proposed -= ((kinetics[each] - USUAL[each]) / SPREAD[each]) ** 2 / 2
        if move < 0 or np.log(uniforms[move]) < proposed - present:
            present = proposed
        else:
            kinetics[which] = old
