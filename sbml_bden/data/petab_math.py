"""PEtab's formulas: from the sympy expressions that its library parses them to, and back to text."""

import math
from functools import reduce
from typing import Any

from ..model.formula import TIME, Call, Formula, divide, is_call, minus, plus, power, times
from ..model.model import Model
from ..sbml.math import applied

_CIRCULAR = [name + ending for name in ("sin", "cos", "tan", "sec", "csc", "cot") for ending in ("", "h")]
_FROM_SYMPY = {"exp": "exp", "log": "ln", "Abs": "abs", "Min": "min", "Max": "max"}
_FROM_SYMPY |= {name: name for name in _CIRCULAR} | {f"a{name}": f"arc{name}" for name in _CIRCULAR}

_INFIX = {"plus": "+", "minus": "-", "times": "*", "divide": "/", "power": "^", "and": "&&", "or": "||"}
_RELATIONS = {"eq": "==", "neq": "!=", "lt": "<", "leq": "<=", "gt": ">", "geq": ">="}
_COMPARISONS = {sign: op for op, sign in _RELATIONS.items()}
LACKING = ("floor", "ceiling", "factorial")  # our functions that PEtab does not have


def from_sympy(expression: Any, model: Model | None = None) -> Formula:
    """`time` is the time, unless the model has that id. Raises ValueError for what has no real value."""

    def number(part: Any) -> Formula:
        kind = type(part).__name__
        if part.is_Symbol:
            return TIME if part.name == "time" and not (model and model.defines("time")) else str(part.name)
        if kind in ("BooleanTrue", "BooleanFalse") or part.is_Relational or kind in ("And", "Or", "Not", "ITE", "Xor"):
            return Call("piecewise", (1.0, test(part), 0.0))
        if not part.free_symbols:
            if part.is_extended_real is False:
                raise ValueError(f"{part} is not a real number")
            return float(part)
        if kind == "Add":
            terms = part.as_ordered_terms()
            added = plus(*(number(each) for each in terms if not each.could_extract_minus_sign()))
            return reduce(minus, (number(-each) for each in terms if each.could_extract_minus_sign()), added)
        if kind in ("Mul", "Pow"):
            powers = [each.args if each.is_Pow else (each, None) for each in (part.args if part.is_Mul else [part])]
            below = [raised(base, -by) for base, by in powers if by is not None and by.is_number and by < 0]
            above = [raised(base, by) for base, by in powers if by is None or not (by.is_number and by < 0)]
            return divide(times(*above), times(*below))
        if kind == "Piecewise":
            *pieces, (last, always) = (each.args for each in part.args)
            pieces, last = (pieces, number(last)) if always == True else ([*pieces, (last, always)], math.nan)  # noqa: E712
            return Call("piecewise", (*(e for value, when in pieces for e in (number(value), test(when))), last))
        values = [number(each) for each in part.args]
        if kind == "sign":
            return Call("piecewise", (1.0, Call("gt", (*values, 0.0)), -1.0, Call("lt", (*values, 0.0)), 0.0))
        if kind in ("re", "im", "conjugate"):  # sympy brings these in where it cannot tell that a value is real
            return 0.0 if kind == "im" else values[0]
        if kind not in _FROM_SYMPY:
            raise ValueError(f"{kind}() is not supported")
        return applied(_FROM_SYMPY[kind], *values)

    def raised(base: Any, exponent: Any) -> Formula:
        return number(base) if exponent is None else power(number(base), number(exponent))

    def test(part: Any) -> Formula:
        kind = type(part).__name__
        if kind in ("BooleanTrue", "BooleanFalse"):
            return Call("eq", (float(bool(part)), 1.0))
        if part.is_Relational:
            return Call(_COMPARISONS[part.rel_op], (number(part.lhs), number(part.rhs)))
        if kind in ("And", "Or", "Not"):
            return Call(kind.lower(), tuple(map(test, part.args)))
        return test(part.to_nnf()) if kind in ("ITE", "Xor") else Call("neq", (number(part), 0.0))

    return number(expression)


def to_petab(formula: Formula, *, as_test: bool = False, inner: bool = False) -> str:
    """With all digits, in PEtab's syntax, which our own tables read too."""
    if as_test != is_call(formula, "and", "or", "not", *_RELATIONS):
        return to_petab(
            Call("neq", (formula, 0.0)) if as_test else Call("piecewise", (1.0, formula, 0.0)),
            as_test=as_test,
            inner=inner,
        )
    if not isinstance(formula, Call):
        return formula if isinstance(formula, str) else f"({formula!r})" if inner and formula < 0 else repr(formula)
    op, arguments = formula
    if op == "time":
        return op
    if op not in (*_INFIX, *_RELATIONS, "not"):
        parts = (to_petab(each, as_test=op == "piecewise" and place % 2 == 1) for place, each in enumerate(arguments))
        return f"{op}({', '.join(parts)})"
    parts = (to_petab(each, as_test=op in ("and", "or", "not"), inner=True) for each in arguments)
    joined = f"!{next(parts)}" if op == "not" else f" {(_INFIX | _RELATIONS)[op]} ".join(parts)
    return f"({joined})" if inner else joined
