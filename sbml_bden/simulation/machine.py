"""Compiled evaluation of a tape's operations, for many time points at once."""

import math

import numpy as np

from granger.compiled import compiled

OPERATIONS = [
    "number",
    "input",
    "plus",
    "minus",
    "times",
    "divide",
    "power",
    "select",
    "lt",
    "leq",
    "eq",
    "min",
    "max",
    "exp",
    "ln",
    "abs",
    "floor",
    "ceiling",
    "factorial",
    "sin",
    "cos",
    "tan",
    "tanh",
    "arcsin",
    "arccos",
    "arctan",
    "chain",  # the chain rule's product, where 0 outweighs infinity, as on the flat of a steep sigmoid
]
CODE = {name: code for code, name in enumerate(OPERATIONS)}
NUMBER, INPUT, PLUS, MINUS, TIMES, DIVIDE, POWER, SELECT, LT, LEQ, EQ, MIN, MAX = range(13)
EXP, LN, ABS, FLOOR, CEILING, FACTORIAL, SIN, COS, TAN, TANH, ARCSIN, ARCCOS, ARCTAN, CHAIN = range(13, 27)


@compiled(nogil=True)
def extract(code: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `code` (operation, three operands) that `outputs` need, renumbered, and the outputs' new rows."""
    needed = np.zeros(len(code), np.bool_)
    for node in outputs:
        needed[node] = True
    count = 0
    for node in range(len(code) - 1, -1, -1):
        count += needed[node]
        if needed[node] and code[node, 0] > INPUT:
            for operand in range(1, 4):
                needed[code[node, operand]] = True
    place = np.zeros(len(code), np.int64)
    program = np.empty((count + 1, 4), np.int64)
    count = 0
    for node in range(len(code)):
        if needed[node]:
            place[node] = count
            for column in range(4):
                is_node = column > 0 and code[node, 0] > INPUT
                program[count, column] = place[code[node, column]] if is_node else code[node, column]
            count += 1
    rows = np.empty(len(outputs), np.int64)
    for index in range(len(outputs)):
        rows[index] = place[outputs[index]]
    return program[:count], rows


@compiled(nogil=True, error_model="numpy")
def _rare(operation: int, a: float, b: float) -> float:
    if operation == POWER:
        if b == 2.0:
            return a * a
        # An integrator may undershoot zero, where a fractional power has no value.
        return (max(a, 0.0) if b != np.floor(b) else a) ** b
    if operation == LT:
        return 1.0 if a < b else 0.0
    if operation == LEQ:
        return 1.0 if a <= b else 0.0
    if operation == EQ:
        return 1.0 if a == b else 0.0
    if operation == MIN:
        return min(a, b)
    if operation == MAX:
        return max(a, b)
    if operation == EXP:
        return np.exp(a)
    if operation == LN:
        return np.log(a)
    if operation == ABS:
        return abs(a)
    if operation == FLOOR:
        return np.floor(a)
    if operation == CEILING:
        return np.ceil(a)
    if operation == FACTORIAL:
        return math.gamma(a + 1)
    if operation == SIN:
        return np.sin(a)
    if operation == COS:
        return np.cos(a)
    if operation == TAN:
        return np.tan(a)
    if operation == TANH:
        return np.tanh(a)
    if operation == ARCSIN:
        return np.arcsin(a)
    return np.arccos(a) if operation == ARCCOS else np.arctan(a)


@compiled(nogil=True, error_model="numpy")
def run(program: np.ndarray, rows: np.ndarray, numbers: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """(output, point) values from (input, point) values."""
    points = inputs.shape[1]
    result = np.empty((len(rows), points))
    width = min(points, 64)  # keeps the work in the cache
    work = np.empty((len(program), width))
    for start in range(0, points, 64):
        count = min(width, points - start)
        for node in range(len(program)):
            operation, a, b, c = program[node, 0], program[node, 1], program[node, 2], program[node, 3]
            if operation == NUMBER:
                for i in range(count):
                    work[node, i] = numbers[a]
            elif operation == INPUT:
                for i in range(count):
                    work[node, i] = inputs[a, start + i]
            elif operation == PLUS:
                for i in range(count):
                    work[node, i] = work[a, i] + work[b, i]
            elif operation == MINUS:
                for i in range(count):
                    work[node, i] = work[a, i] - work[b, i]
            elif operation == TIMES:
                for i in range(count):
                    work[node, i] = work[a, i] * work[b, i]
            elif operation == CHAIN:
                for i in range(count):
                    work[node, i] = work[a, i] * work[b, i] if (work[a, i] != 0) & (work[b, i] != 0) else 0.0
            elif operation == DIVIDE:
                for i in range(count):
                    work[node, i] = work[a, i] / work[b, i]
            elif operation == SELECT:
                for i in range(count):
                    work[node, i] = work[b, i] if work[a, i] != 0 else work[c, i]
            else:
                for i in range(count):
                    work[node, i] = _rare(operation, work[a, i], work[b, i])
        for index in range(len(rows)):
            for i in range(count):
                result[index, start + i] = work[rows[index], i]
    return result
