"""Formulas and their exact derivatives as one shared graph, to evaluate along simulated trajectories."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ..model.formula import Call, Formula
from . import machine
from .machine import CODE

ZERO, ONE = 0, 1
SWITCHES = (machine.LT, machine.LEQ, machine.FLOOR, machine.CEILING)


@dataclass(frozen=True)
class Program:
    code: np.ndarray
    rows: np.ndarray
    numbers: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(output, point) from (input, point)."""
        return machine.run(self.code, self.rows, self.numbers, inputs)

    def finite(self, inputs: np.ndarray) -> np.ndarray:
        """With 0 where an output has no value."""
        values = self(inputs)
        values[~np.isfinite(values)] = 0.0
        return values

    @cached_property
    def reads(self) -> set[int]:
        """The inputs that it needs."""
        return set(self.code[self.code[:, 0] == machine.INPUT, 1].tolist())


class Tape:
    """Nodes are integers. Equal parts are stored once, so many variants of a model cost little more than one."""

    def __init__(self, base: Callable[[Formula, Formula], Formula] = lambda base, _: base) -> None:
        """`base` may rewrite the base of each power, given its exponent."""
        self._base = base
        self.lock = threading.RLock()  # for whoever adds nodes
        self._rows: list[tuple[int, int, int, int]] = []
        self._nodes: dict[tuple[int, int, int, int], int] = {}
        self._numbers: dict[float, int] = {}
        self._gradients: dict[int, dict[int, int]] = {}
        self._array = np.zeros((0, 4), np.int64)
        self.number(0.0)
        self.number(1.0)

    def _node(self, operation: int, a: int, b: int = 0, c: int = 0) -> int:
        row = (operation, a, b, c)
        node = self._nodes.setdefault(row, len(self._rows))
        if node == len(self._rows):
            self._rows.append(row)
        return node

    def number(self, value: float) -> int:
        return self._node(machine.NUMBER, self._numbers.setdefault(float(value), len(self._numbers)))

    def input(self, index: int, differentiate: bool = True) -> int:
        node = self._node(machine.INPUT, index)
        self._gradients[node] = {index: ONE} if differentiate else {}
        return node

    def apply(self, op: str, a: int, b: int = ZERO, c: int = ZERO) -> int:
        if op in ("times", "chain"):
            if a <= ONE or b <= ONE:
                return ZERO if ZERO in (a, b) else max(a, b)
        elif op == "plus":
            if ZERO in (a, b):
                return max(a, b)
        elif (op == "minus" and b == ZERO) or (op in ("divide", "power") and b == ONE) or (op, a) == ("divide", ZERO):
            return a
        elif op == "select" and b == c:
            return b
        return self._node(CODE[op], a, b, c)

    def formula(self, formula: Formula, symbol: Callable[[str], int], time: int) -> int:
        if isinstance(formula, str):
            return symbol(formula)
        if not isinstance(formula, Call):
            return self.number(formula)
        op, arguments = formula
        if op == "power":
            arguments = (self._base(*arguments), arguments[1])
        nodes = [self.formula(argument, symbol, time) for argument in arguments]
        if op in ("plus", "times"):
            return reduce(lambda a, b: self.apply(op, a, b), nodes, ZERO if op == "plus" else ONE)
        if op in CODE:
            return self.apply(op, *nodes)
        if op in ("gt", "geq"):
            return self.apply("lt" if op == "gt" else "leq", nodes[1], nodes[0])
        if op in ("not", "neq"):
            return self.apply("eq", nodes[0] if op == "not" else self.apply("eq", *nodes), ZERO)
        if op == "and":
            return reduce(lambda rest, test: self.apply("select", test, rest, ZERO), nodes, ONE)
        if op == "or":
            return reduce(lambda rest, test: self.apply("select", test, ONE, rest), nodes, ZERO)
        if op == "piecewise":
            pieces = list(zip(nodes[1::2], nodes[::2], strict=False))
            return reduce(
                lambda rest, piece: self.apply("select", piece[0], piece[1], rest), reversed(pieces), nodes[-1]
            )
        return time

    def gradient(self, node: int) -> dict[int, int]:
        """The derivatives that are not plainly zero, input: node."""
        waiting = [node]
        while waiting:  # not recursive: a measured input is a chain of thousands of pieces
            top = waiting[-1]
            operation, *operands = self._rows[top]
            if top in self._gradients or operation == machine.NUMBER:
                self._gradients.setdefault(waiting.pop(), {})
            elif unknown := [each for each in operands if each not in self._gradients]:
                waiting += unknown
            else:
                self._gradients[top] = self._chain_rule(top)
        return self._gradients[node]

    def _chain_rule(self, node: int) -> dict[int, int]:
        operation, *operands = self._rows[node]
        parts = [self._gradients[each] for each in operands]
        if operation == machine.SELECT:  # not by products, or the branch not taken could spread its NaN
            yes, no = parts[1:]
            return {key: self.apply("select", operands[0], yes.get(key, ZERO), no.get(key, ZERO)) for key in yes | no}
        total: dict[int, int] = {}
        for side, part in enumerate(parts[:2]):
            if part and (slope := self._slope(node, side)) != ZERO:
                for key, inner in part.items():
                    total[key] = self.apply("plus", total.get(key, ZERO), self.apply("chain", slope, inner))
        return total

    def _slope(self, node: int, side: int) -> int:
        """The derivative of one operation by its first or second operand."""
        operation, a, b, _ = self._rows[node]
        do, negative = self.apply, self.number(-1.0)
        match machine.OPERATIONS[operation]:
            case "plus":
                return ONE
            case "minus":
                return negative if side else ONE
            case "times":
                return a if side else b
            case "divide":
                return do("divide", do("times", negative, node) if side else ONE, b)
            case "power" if side:
                return do("select", do("lt", ZERO, a), do("times", node, do("ln", a)), ZERO)
            case "power":
                return do("times", b, do("power", a, do("minus", b, ONE)))
            case "min" | "max":
                return do("eq", do("eq", node, a), ZERO) if side else do("eq", node, a)
            case "exp":
                return node
            case "ln":
                return do("divide", ONE, a)
            case "abs":
                return do("select", do("lt", a, ZERO), negative, ONE)
            case "sin":
                return do("cos", a)
            case "cos":
                return do("times", negative, do("sin", a))
            case "tan" | "tanh" as name:
                return do("plus" if name == "tan" else "minus", ONE, do("times", node, node))
            case "arcsin" | "arccos" as name:
                root = do("power", do("minus", ONE, do("times", a, a)), self.number(0.5))
                return do("divide", ONE if name == "arcsin" else negative, root)
            case "arctan":
                return do("divide", ONE, do("plus", ONE, do("times", a, a)))
        return ZERO

    def parts(self, node: int) -> set[int]:
        """The node and all that it is computed from."""
        found, waiting = {node}, [node]
        while waiting:
            operation, *operands = self._rows[waiting.pop()]
            if operation > machine.INPUT:
                waiting += (new := set(operands) - found)
                found |= new
        return found

    def switches(self, node: int) -> list[int]:
        """The comparisons, floors and ceilings among a node's parts."""
        return sorted(part for part in self.parts(node) if self._rows[part][0] in SWITCHES)

    def is_rounding(self, switch: int) -> bool:
        return self._rows[switch][0] in (machine.FLOOR, machine.CEILING)

    def gap(self, switch: int) -> int:
        """What passes 0 as a comparison flips, or a whole number as a floor or ceiling does."""
        return self.apply("minus", *self._rows[switch][1:3])

    def holding(self, outputs: Sequence[int], held: Sequence[int], first_input: int) -> Program:
        """A program in which the `held` nodes are not computed, but are further inputs."""
        program = self.program([*outputs, *held])
        for place, row in enumerate(program.rows[len(outputs) :]):
            program.code[row, :2] = machine.INPUT, first_input + place
        return Program(program.code, program.rows[: len(outputs)], program.numbers)

    def program(self, outputs: Sequence[int] | np.ndarray) -> Program:
        with self.lock:
            if len(self._array) < len(self._rows):
                self._array = np.concatenate([self._array, np.array(self._rows[len(self._array) :], np.int64)])
            code, rows = machine.extract(self._array, np.array(outputs, np.int64))
            return Program(code, rows, np.fromiter(self._numbers, float))
