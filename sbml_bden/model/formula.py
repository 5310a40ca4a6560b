"""Formulas as immutable trees: a number, an id, or an operator applied to formulas."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

Formula: TypeAlias = "float | str | Call"


class Call(NamedTuple):
    """An operator under its MathML name. Reading reduces all of MathML to these:

    any number of arguments: plus, times, and, or, piecewise (value, test, value, test, ..., otherwise)
    two: minus, divide, power, min, max, eq, neq, lt, leq, gt, geq
    one: exp, ln, abs, floor, ceiling, factorial, sin, cos, tan, tanh, arcsin, arccos, arctan, not
    none: time
    """

    op: str
    args: tuple[Formula, ...] = ()


TIME = Call("time")


def _chain(op: str, neutral: float, parts: Sequence[Formula]) -> Formula:
    flat = [each for part in parts for each in (part.args if is_call(part, op) else (part,))]  # type: ignore[union-attr]
    kept = tuple(part for part in flat if part != neutral)
    return Call(op, kept) if len(kept) > 1 else kept[0] if kept else neutral


def is_call(formula: Formula, *ops: str) -> bool:
    return isinstance(formula, Call) and formula.op in ops


def plus(*terms: Formula) -> Formula:
    return _chain("plus", 0.0, terms)


def times(*factors: Formula) -> Formula:
    return _chain("times", 1.0, factors)


def minus(left: Formula, right: Formula) -> Formula:
    return left if right == 0 else times(-1.0, right) if left == 0 else Call("minus", (left, right))


def divide(top: Formula, bottom: Formula) -> Formula:
    return top if bottom == 1 else Call("divide", (top, bottom))


def power(base: Formula, exponent: Formula) -> Formula:
    return base if exponent == 1 else Call("power", (base, exponent))


def terms(formula: Formula) -> list[Formula]:
    """The parts of a sum or difference, with their signs."""
    if not isinstance(formula, Call) or formula.op not in ("plus", "minus"):
        return [formula]
    first, *rest = (terms(argument) for argument in formula.args)
    return first + [times(-1.0, term) if formula.op == "minus" else term for part in rest for term in part]


def interpolation(knots: Sequence[float], values: Sequence[float]) -> Formula:
    """Straight lines between the points, level before the first and after the last."""
    if len(knots) > 32:  # halved again and again: roadrunner takes minutes to compile one flat list of pieces
        half = len(knots) // 2
        early, late = interpolation(knots[: half + 1], values[: half + 1]), interpolation(knots[half:], values[half:])
        return Call("piecewise", (early, Call("lt", (TIME, float(knots[half]))), late))
    pieces: list[Formula] = [float(values[0]), Call("lt", (TIME, float(knots[0])))]
    for start, end, first, last in zip(knots, knots[1:], values, values[1:], strict=False):
        if end > start:
            line = times(float((last - first) / (end - start)), minus(TIME, float(start)))
            pieces += [plus(float(first), line), Call("lt", (TIME, float(end)))]
    return Call("piecewise", (*pieces, float(values[-1])))


def walk(formula: Formula) -> Iterator[Formula]:
    """The formula and all of its parts, outermost first."""
    yield formula
    if isinstance(formula, Call):
        for argument in formula.args:
            yield from walk(argument)


def symbols(formula: Formula) -> list[str]:
    """The ids that a formula mentions, each once, in order."""
    return list(_symbols(formula)) if isinstance(formula, Call) else [formula] if isinstance(formula, str) else []


@lru_cache(maxsize=20_000)  # the search asks about the same parts over and over
def _symbols(formula: Call) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for argument in formula.args for name in symbols(argument)))


def substitute(formula: Formula, replacements: Mapping[str, Formula]) -> Formula:
    if isinstance(formula, Call):
        return Call(formula.op, tuple(substitute(argument, replacements) for argument in formula.args))
    return replacements.get(formula, formula) if isinstance(formula, str) else formula


def replace_time(formula: Formula, time: Formula) -> Formula:
    if not isinstance(formula, Call):
        return formula
    return time if formula == TIME else Call(formula.op, tuple(replace_time(each, time) for each in formula.args))


_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "plus": operator.add,
    "minus": operator.sub,
    "times": operator.mul,
    "divide": operator.truediv,
    "power": math.pow,
}


def folded(formula: Formula) -> Formula:
    """The formula's value if it is arithmetic on numbers, else the formula."""
    if isinstance(formula, Call) and formula.op in _ARITHMETIC:
        values = [each for each in map(folded, formula.args) if isinstance(each, float)]
        if len(values) == len(formula.args):
            try:
                return reduce(_ARITHMETIC[formula.op], values)
            except (ArithmeticError, ValueError):
                return math.nan
    return formula


_INFIX = {"plus": (" + ", 1), "minus": (" - ", 1), "times": (" * ", 2), "divide": (" / ", 2), "power": ("^", 3)}


def text(formula: Formula, values: Mapping[str, float] | None = None, _outer: float = 0) -> str:
    """The formula for a reader, to three digits, with `values` in the place of their ids."""
    if isinstance(formula, str):
        return text(values[formula], None, _outer) if values and formula in values else formula
    if not isinstance(formula, Call):
        return f"({formula:.3g})" if formula < 0 and _outer > 2 else f"{formula:.3g}"
    if formula.op not in _INFIX:
        return f"{formula.op}({', '.join(text(each, values) for each in formula.args)})" if formula.args else formula.op
    sign, rank = _INFIX[formula.op]
    first = rank + 0.5 * (formula.op == "power")
    later = rank + 0.5 * (formula.op not in ("plus", "times"))
    joined = sign.join(text(each, values, later if place else first) for place, each in enumerate(formula.args))
    return f"({joined})" if rank < _outer else joined
