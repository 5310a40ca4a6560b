"""Between libsbml's syntax trees and our formulas.

Once tellurium is imported, libsbml hands back nodes wrapped as libsedml's, whose methods answer wrongly. So every
method here is called through the class: `Node.getType(node)`, never `node.getType()`.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations, islice
from typing import Any

import libsbml
from libsbml import ASTNode as Node

from ..errors import InputError
from ..model.formula import TIME, Call, Formula, divide, is_call, minus, plus, power, substitute, times, walk
from ..model.model import Model

MAX_DEPTH = 200
MAX_TERMS = 100_000  # of one function call once expanded: nested definitions can grow exponentially
MAX_TEXT = 10_000
DERIVATIVE = "wikipedia.org/wiki/Derivative"  # marks the function that COPASI writes for rateOf in older levels

_UNARY = ("exp", "ln", "abs", "floor", "ceiling", "factorial", "sin", "cos", "tan", "tanh")
_RELATIONS = ("eq", "neq", "lt", "leq", "gt", "geq")
_TESTS = ("and", "or", "not", *_RELATIONS)
_TYPES = {
    **{op: getattr(libsbml, f"AST_{op.upper()}") for op in ("plus", "minus", "times", "divide")},
    **{op: getattr(libsbml, f"AST_LOGICAL_{op.upper()}") for op in ("and", "or", "not")},
    **{op: getattr(libsbml, f"AST_RELATIONAL_{op.upper()}") for op in _RELATIONS},
    **{op: getattr(libsbml, f"AST_FUNCTION_{op.upper()}") for op in (*_UNARY, "arcsin", "arccos", "arctan")},
    "power": libsbml.AST_FUNCTION_POWER,
    "piecewise": libsbml.AST_FUNCTION_PIECEWISE,
    "time": libsbml.AST_NAME_TIME,
}
_CONSTANTS: dict[int, Formula] = {
    libsbml.AST_NAME_TIME: TIME,
    libsbml.AST_NAME_AVOGADRO: 6.02214179e23,  # the value that SBML level 3 fixes
    libsbml.AST_CONSTANT_E: math.e,
    libsbml.AST_CONSTANT_PI: math.pi,
    libsbml.AST_CONSTANT_TRUE: 1.0,
    libsbml.AST_CONSTANT_FALSE: 0.0,
}
_NUMBERS = (libsbml.AST_INTEGER, libsbml.AST_REAL, libsbml.AST_REAL_E, libsbml.AST_RATIONAL)


def _call(op: str, *args: Formula) -> Call:
    return Call(op, args)


def _one(op: str) -> Callable[[Formula], Formula]:
    return lambda x: _call(op, x)


def _all(op: str, neutral: float, tests: Sequence[Formula]) -> Formula:
    return Call(op, tuple(tests)) if len(tests) > 1 else tests[0] if tests else neutral


def _relation(op: str) -> Callable[..., Formula]:
    def compare(first: Formula, *rest: Formula) -> Formula:
        pairs = combinations((first, *rest), 2) if op == "neq" else zip((first, *rest), rest, strict=False)
        return _all("and", 1.0, [Call(op, pair) for pair in pairs])

    return compare


def _negative(x: Formula) -> Formula:
    return -x if isinstance(x, float) else times(-1.0, x)


def _quotient(top: Formula, bottom: Formula) -> Formula:
    ratio = divide(top, bottom)
    return _call("piecewise", _call("ceiling", ratio), _call("lt", ratio, 0.0), _call("floor", ratio))


def _hyperbolic(x: Formula, join: Callable[[Formula, Formula], Formula]) -> Formula:
    return divide(join(_call("exp", x), _call("exp", _negative(x))), 2.0)


def _area(x: Formula, shift: float) -> Formula:
    return _call("ln", plus(x, power(plus(power(x, 2.0), shift), 0.5)))


def _xor(a: Formula, b: Formula) -> Formula:
    return _call("or", _call("and", a, _call("not", b)), _call("and", _call("not", a), b))


def _piecewise(*parts: Formula) -> Formula:
    return _all("piecewise", math.nan, parts if len(parts) % 2 else (*parts, 0.0))


def _reductions() -> dict[int, Callable[..., Formula]]:
    """How each of libsbml's operators is said with ours."""
    functions: dict[str, Callable[..., Formula]] = {
        **{op: _one(op) for op in (*_UNARY, "arcsin", "arccos", "arctan")},
        "power": power,
        "piecewise": _piecewise,
        "root": lambda a, b=None: power(a, 0.5) if b is None else power(b, 0.5 if a == 2 else divide(1.0, a)),
        "log": lambda base, x: divide(_call("ln", x), _call("ln", base)),
        "min": lambda *args: reduce(lambda a, b: _call("min", a, b), args),
        "max": lambda *args: reduce(lambda a, b: _call("max", a, b), args),
        "quotient": _quotient,
        "rem": lambda a, b: minus(a, times(b, _quotient(a, b))),
        "sinh": lambda x: _hyperbolic(x, minus),
        "cosh": lambda x: _hyperbolic(x, plus),
        "arcsinh": lambda x: _area(x, 1.0),
        "arccosh": lambda x: _area(x, -1.0),
        "arctanh": lambda x: divide(_call("ln", divide(plus(1.0, x), minus(1.0, x))), 2.0),
        "rate_of": _one("rateOf"),  # the reader replaces it once it has the whole model
    }
    reciprocals = {"sec": "cos", "csc": "sin", "cot": "tan", "sech": "cosh", "csch": "sinh", "coth": "tanh"}
    for op, other in reciprocals.items():
        functions[op] = lambda x, other=other: divide(1.0, functions[other](x))
        functions[f"arc{op}"] = lambda x, other=other: functions[f"arc{other}"](divide(1.0, x))
    return {
        **{getattr(libsbml, f"AST_FUNCTION_{op.upper()}"): build for op, build in functions.items()},
        **{_TYPES[op]: _relation(op) for op in _RELATIONS},
        libsbml.AST_PLUS: plus,
        libsbml.AST_TIMES: times,
        libsbml.AST_MINUS: lambda a, b=None: _negative(a) if b is None else minus(a, b),
        libsbml.AST_DIVIDE: divide,
        libsbml.AST_POWER: power,
        libsbml.AST_LOGICAL_AND: lambda *args: _all("and", 1.0, args),
        libsbml.AST_LOGICAL_OR: lambda *args: _all("or", 0.0, args),
        libsbml.AST_LOGICAL_NOT: _one("not"),
        libsbml.AST_LOGICAL_XOR: lambda *args: reduce(_xor, args) if args else 0.0,
        libsbml.AST_LOGICAL_IMPLIES: lambda a, b: _call("or", _call("not", a), b),
    }


_REDUCTIONS = _reductions()


def applied(function: str, *arguments: Formula) -> Formula:
    """One of MathML's functions, such as `arcsinh` or `max`, said with our operators."""
    return _REDUCTIONS[getattr(libsbml, f"AST_FUNCTION_{function.upper()}")](*arguments)


def children(node: Any) -> list[Any]:
    return [Node.getChild(node, index) for index in range(Node.getNumChildren(node))]


def from_ast(
    node: Any, functions: Mapping[str, Any] | None = None, renamed: Mapping[str, Formula] | None = None
) -> Formula:
    """`functions` are the lambda trees of the model's function definitions; `renamed` is for local parameters."""
    bodies: dict[str, tuple[list[str], Formula]] = {}

    def expand(name: str, arguments: list[Formula], depth: int) -> Formula:
        if name not in bodies:
            if not functions or functions.get(name) is None:
                raise InputError(f"calls {name}(), which is not defined")
            *variables, body = children(functions[name])
            bodies[name] = [Node.getName(each) for each in variables], convert(body, {}, depth + 1)
        names, formula = bodies[name]
        if len(names) != len(arguments):
            raise InputError(f"calls {name}() with {len(arguments)} arguments, but it takes {len(names)}")
        return substitute(formula, dict(zip(names, arguments, strict=True)))

    def convert(node: Any, scope: Mapping[str, Formula], depth: int) -> Formula:
        kind = Node.getType(node)
        if kind == libsbml.AST_NAME:
            name = Node.getName(node)
            return scope.get(name, name)
        if kind in _NUMBERS:
            value = float(Node.getValue(node))
            return math.nan if math.isnan(value) else value  # one NaN object, so that equal models compare equal
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        if depth > MAX_DEPTH:
            raise InputError(f"is nested more than {MAX_DEPTH} deep, or calls a function that calls itself")
        parts = children(node)
        if kind in (libsbml.AST_PLUS, libsbml.AST_TIMES):
            while parts and Node.getType(parts[0]) == kind:  # libsbml reads a long sum as a deep tree
                parts[:1] = children(parts[0])
        arguments = [convert(part, scope, depth + 1) for part in parts]
        if kind == libsbml.AST_FUNCTION:
            formula = expand(Node.getName(node), arguments, depth)
        elif kind == libsbml.AST_FUNCTION_DELAY:
            raise InputError("uses delay(), which is not supported; replace it by a chain of intermediate species")
        elif kind not in _REDUCTIONS:
            raise InputError(f"uses {Node.getName(node)}(), which is not supported")
        else:
            try:
                formula = _REDUCTIONS[kind](*arguments)
            except TypeError:
                operator = Node.getName(node) or Node.getOperatorName(node)
                raise InputError(f"gives {operator} the wrong number of arguments ({len(arguments)})") from None
        if kind not in _TYPES.values() and next(islice(walk(formula), MAX_TERMS, None), None) is not None:
            raise InputError(f"has more than {MAX_TERMS:,} terms once its functions are expanded")
        return formula

    return convert(node, renamed or {}, 0)


def to_ast(formula: Formula, known: Mapping[Formula, Any] | None = None, as_test: bool = False) -> Any:
    """A tree that levels 2 and 3 accept. Parts found in `known` are copies of the trees given there."""
    if as_test and isinstance(formula, float):  # before level 3 version 2, a number cannot stand for true or false
        return Node(libsbml.AST_CONSTANT_TRUE if formula else libsbml.AST_CONSTANT_FALSE)
    if known and formula in known and (not as_test or is_call(formula, *_TESTS)):
        return Node.deepCopy(known[formula])
    if as_test and not is_call(formula, *_TESTS):
        formula = _call("neq", formula, 0.0)
    if isinstance(formula, str):
        node = Node(libsbml.AST_NAME)
        Node.setName(node, formula)
        return node
    if not isinstance(formula, Call):
        node = Node(libsbml.AST_REAL)
        Node.setValue(node, float(formula))
        return node
    op, args = formula.op, _regrouped(formula, known or {})
    if op in ("min", "max"):  # only level 3 version 2 has them
        return to_ast(_call("piecewise", args[0], Call("leq" if op == "min" else "geq", args), args[1]), known)
    if op == "times" and args[0] == -1:
        op, args = "minus", (times(*args[1:]),)
    node = Node(_TYPES[op])
    if op == "time":
        Node.setName(node, "time")
    for place, argument in enumerate(args):
        is_test = op in ("and", "or", "not") or (op == "piecewise" and place % 2 == 1)
        Node.addChild(node, to_ast(argument, known, is_test))
    return node


def _regrouped(formula: Call, known: Collection[Formula]) -> tuple[Formula, ...]:
    """The arguments, with a known sum or product that was merged into this one standing on its own again."""
    args = formula.args
    for part in known if formula.op in ("plus", "times") else ():
        if isinstance(part, Call) and part.op == formula.op:
            size = len(part.args)
            start = next((at for at in range(len(args) - size + 1) if args[at : at + size] == part.args), None)
            if start is not None:
                args = (*args[:start], part, *args[start + size :])
    return args


def _nodes(node: Any) -> Iterator[Any]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(children(node))


def mentioned_ids(node: Any) -> list[str]:
    return list(dict.fromkeys(Node.getName(each) for each in _nodes(node) if Node.getType(each) == libsbml.AST_NAME))


def reusable_parts(node: Any, functions: Mapping[str, Any], renamed: Mapping[str, Formula]) -> dict[Formula, Any]:
    """The tree and the parts of it that `to_ast` would say differently, such as function calls, by their formulas."""
    parts = [node, *(each for each in _nodes(node) if Node.getType(each) not in _TYPES.values())]
    found = ((from_ast(part, functions, renamed), part) for part in parts)
    return {formula: part for formula, part in found if isinstance(formula, Call)}


def function_definitions(sbml_model: Any) -> dict[str, Any]:
    definitions = (sbml_model.getFunctionDefinition(index) for index in range(sbml_model.getNumFunctionDefinitions()))
    return {
        each.getId(): libsbml.parseL3Formula("lambda(x, rateOf(x))")
        if each.getNumArguments() == 1 and DERIVATIVE in each.getAnnotationString()
        else each.getMath()
        for each in definitions
    }


def parse_formula(text: str, model: Model, new_ids: Collection[str] = ()) -> Formula:
    """A formula as Antimony writes it. The model's ids, and `new_ids`, win over `time`, `pi` and the like.

    Whether the formula's other ids exist is for the caller to check.
    """
    if len(text) > MAX_TEXT:
        raise InputError(f"The formula '{text[:40]}...' is longer than {MAX_TEXT:,} characters.")
    hidden: dict[str, Formula] = {}

    def hide(match: re.Match[str]) -> str:
        name = match[0]
        if not model.defines(name) and name not in new_ids:
            return name
        hidden[f"_{name}_"] = name
        return f"_{name}_"

    masked = re.sub(r"(?<![\w.])[A-Za-z_]\w*\b(?!\s*\()", hide, text.replace("**", "^"))
    settings = libsbml.L3ParserSettings()
    settings.setParseLog(libsbml.L3P_PARSE_LOG_AS_ERROR)
    settings.setParseUnits(False)
    node = libsbml.parseL3FormulaWithSettings(masked, settings)
    if node is None:
        ambiguous = "log(x)" in libsbml.getLastParseL3Error()
        advice = "log is ambiguous, so write ln or log10" if ambiguous else "write it like 'k * A^2 / (K + A)'"
        raise InputError(f"Cannot read the formula '{text}': {advice}.")
    calls_own = any(f'"{name}"' in model.sbml for name in re.findall(r"(\w+)\s*\(", text))
    document = libsbml.readSBMLFromString(model.sbml) if calls_own else None
    try:
        formula = from_ast(node, document and function_definitions(document.getModel()), hidden)
    except InputError as error:
        raise InputError(f"The formula '{text}' {error}.") from None
    if any(is_call(part, "rateOf") for part in walk(formula)):
        raise InputError(f"The formula '{text}' uses rateOf(); write the rate out instead.")
    return formula
