"""How a trajectory answers a small push: the variational equation, by two-stage Radau IIA collocation.

The scheme is third order and stiffly accurate, so fast species sit in their quasi-steady state at any step size.
Step k has two nodes: 2k at a third of the step and 2k + 1 at its end. A step of no length is a jump (a start or an
event), whose nodes hold the state before and after it.

Derivatives come as sparse entries (jump, row, column) with one value a node. `jump` is -1 for the differential
equation. Columns count the states first, then the constants.
"""

import numpy as np

from granger.compiled import compiled

# The inverse of the Radau matrix: it takes the stages, less the step's start, to the step's length times the slopes.
SLOPES = np.array([[1.5, 0.5], [-4.5, 2.5]])


def elimination_order(pattern: np.ndarray) -> np.ndarray:
    """Each state's place, by Markowitz's rule, which keeps the collocation equations sparse."""
    pattern, order = pattern | np.eye(len(pattern), dtype=bool), np.full(len(pattern), -1)
    for place in range(len(pattern)):
        fill = (np.count_nonzero(pattern, axis=0) - 1) * (np.count_nonzero(pattern, axis=1) - 1)
        state = np.where(order < 0, fill, pattern.size).argmin()
        pattern[pattern[:, state]] |= pattern[state]
        pattern[state], pattern[:, state], order[state] = False, False, place
    return order


@compiled(nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _solve_step(
    matrix: np.ndarray,
    right: np.ndarray,
    length: float,
    node: int,
    entries: np.ndarray,
    values: np.ndarray,
    order: np.ndarray,
    transpose: bool,
) -> None:
    """Solve one step's collocation equations in place; unknown 2 * order[state] + stage."""
    size, width = right.shape
    matrix.fill(0.0)
    for state in range(size // 2):
        for i in range(2):
            for j in range(2):
                matrix[2 * state + i, 2 * state + j] = (SLOPES[j, i] if transpose else SLOPES[i, j]) / length
    for entry in range(len(entries)):
        if entries[entry, 0] < 0 and entries[entry, 2] < size // 2:
            row, column = 2 * order[entries[entry, 1]], 2 * order[entries[entry, 2]]
            if transpose:
                row, column = column, row
            for stage in range(2):
                matrix[row + stage, column + stage] -= values[entry, node + stage]
    # Without pivoting, elimination does not care about the states' units, and keeps a network's zeros.
    for pivot in range(size):
        inverse = 1.0 / matrix[pivot, pivot]
        upper, known = matrix[pivot, pivot + 1 :], right[pivot]
        for row in range(pivot + 1, size):
            if matrix[row, pivot] != 0.0:
                factor = matrix[row, pivot] * inverse
                lower, unknown = matrix[row, pivot + 1 :], right[row]
                for k in range(len(upper)):
                    lower[k] -= factor * upper[k]
                for k in range(width):
                    unknown[k] -= factor * known[k]
    for row in range(size - 1, -1, -1):
        unknown = right[row]
        for column in range(row + 1, size):
            factor = matrix[row, column]
            if factor != 0.0:
                known = right[column]
                for k in range(width):
                    unknown[k] -= factor * known[k]
        inverse = 1.0 / matrix[row, row]
        for k in range(width):
            unknown[k] *= inverse


@compiled(nogil=True, error_model="numpy")
def forward(
    lengths: np.ndarray, jumps: np.ndarray, entries: np.ndarray, values: np.ndarray, order: np.ndarray, push: np.ndarray
) -> None:
    """Replace `push` (node, state, column), plus the constants' own entries, by the states' response to it.

    A push is a rate, but at a jump's second node it is a change of the state itself.
    """
    _, count, width = push.shape
    matrix, right = np.empty((2 * count, 2 * count)), np.empty((2 * count, width))
    for step in range(len(lengths)):
        node, jump = 2 * step, jumps[step]
        for entry in range(len(entries)):
            column = entries[entry, 2] - count
            if entries[entry, 0] == jump and 0 <= column < width:
                push[node, entries[entry, 1], column] += values[entry, node]
                push[node + 1, entries[entry, 1], column] += values[entry, node + (jump < 0)]
        if jump >= 0:
            for state in range(count):
                for k in range(width):
                    push[node, state, k] = push[node - 1, state, k] if step else 0.0
            for entry in range(len(entries)):
                if entries[entry, 0] == jump and entries[entry, 2] < count:
                    for k in range(width):
                        push[node + 1, entries[entry, 1], k] += values[entry, node] * push[node, entries[entry, 2], k]
            continue
        pull = 2.0 / lengths[step]
        for state in range(count):
            first, second, start = right[2 * order[state]], right[2 * order[state] + 1], push[node - 1, state]
            for k in range(width):
                first[k] = push[node, state, k] + pull * start[k]
                second[k] = push[node + 1, state, k] - pull * start[k]
        _solve_step(matrix, right, lengths[step], node, entries, values, order, False)
        for state in range(count):
            for stage in range(2):
                for k in range(width):
                    push[node + stage, state, k] = right[2 * order[state] + stage, k]


@compiled(nogil=True, error_model="numpy")
def backward(
    lengths: np.ndarray, jumps: np.ndarray, entries: np.ndarray, values: np.ndarray, order: np.ndarray, seen: np.ndarray
) -> None:
    """Replace `seen`, each measurement's derivative by the state at its node (node, state, measurement), by the
    response kernel: each measurement's derivative by a push at every node."""
    _, count, width = seen.shape
    matrix, right = np.empty((2 * count, 2 * count)), np.empty((2 * count, width))
    for step in range(len(lengths) - 1, 0, -1):
        node, jump = 2 * step, jumps[step]
        if jump >= 0:
            for entry in range(len(entries)):
                if entries[entry, 0] == jump and entries[entry, 2] < count:
                    for k in range(width):
                        seen[node - 1, entries[entry, 2], k] += (
                            values[entry, node] * seen[node + 1, entries[entry, 1], k]
                        )
            continue
        for state in range(count):
            for stage in range(2):
                for k in range(width):
                    right[2 * order[state] + stage, k] = seen[node + stage, state, k]
        _solve_step(matrix, right, lengths[step], node, entries, values, order, True)
        pull = 2.0 / lengths[step]
        for state in range(count):
            first, second = right[2 * order[state]], right[2 * order[state] + 1]
            for k in range(width):
                seen[node, state, k], seen[node + 1, state, k] = first[k], second[k]
                seen[node - 1, state, k] += pull * (first[k] - second[k])


@compiled(nogil=True)
def read_off(response: np.ndarray, reads: np.ndarray, slopes: np.ndarray, result: np.ndarray) -> None:
    """Add the measurements' response to `result` (measurement, constant); `reads` is (measurement, node, column)."""
    _, count, width = response.shape
    for read in range(len(reads)):
        measurement, node, column = reads[read, 0], reads[read, 1], reads[read, 2]
        if column < count:
            for k in range(width):
                result[measurement, k] += slopes[read] * response[node, column, k]
        elif column - count < width:
            result[measurement, column - count] += slopes[read]
