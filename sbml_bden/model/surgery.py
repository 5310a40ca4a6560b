"""The ways to take one piece out of a rate law."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .formula import Call, Formula, divide, is_call, minus, plus, symbols, times

Put = Callable[[Formula], Formula]


def _rebuilt(op: str, arguments: tuple[Formula, ...]) -> Formula:
    builders: dict[str, Callable[..., Formula]] = {"plus": plus, "minus": minus, "times": times, "divide": divide}
    return builders[op](*arguments) if op in builders else Call(op, arguments)


def simplified(formula: Formula) -> Formula:
    """Without factors of 1 and terms of 0."""
    return _rebuilt(formula.op, tuple(map(simplified, formula.args))) if isinstance(formula, Call) else formula


def parts(formula: Formula, put: Put = lambda part: part) -> Iterator[tuple[Formula, Put]]:
    """Each arithmetic part, outermost first, with the function that puts something else in its place."""
    yield formula, put
    if isinstance(formula, Call) and formula.op in ("plus", "minus", "times", "divide", "power"):
        op, arguments = formula
        for place, argument in enumerate(arguments[:1] if op == "power" else arguments):

            def inner(part: Formula, place: int = place) -> Formula:
                return put(_rebuilt(op, (*arguments[:place], part, *arguments[place + 1 :])))

            yield from parts(argument, inner)


def factors(formula: Formula) -> tuple[list[Formula], list[Formula]]:
    """Those above and those below the fraction bar."""
    if not isinstance(formula, Call) or formula.op not in ("times", "divide"):
        return [formula], []
    above: list[Formula] = []
    below: list[Formula] = []
    for place, argument in enumerate(formula.args):
        top, bottom = factors(argument)[:: -1 if formula.op == "divide" and place else 1]
        above, below = above + top, below + bottom
    return above, below


class Cut(NamedTuple):
    rate: Formula
    removed: Formula
    is_factor: bool


def cuts(rate: Formula, varying: set[str]) -> Iterator[Cut]:
    """Without one term of a sum, or without all the factors that hold one of the `varying` ids."""
    products: set[int] = set()
    for part, put in parts(rate):
        if isinstance(part, Call) and part.op in ("plus", "minus"):
            for place, term in enumerate(part.args):
                yield Cut(put(_rebuilt(part.op, (*part.args[:place], 0.0, *part.args[place + 1 :]))), term, False)
        elif isinstance(part, Call) and is_call(part, "times", "divide"):
            is_outermost = id(part) not in products
            products.update(map(id, part.args))
            for name in [each for each in symbols(part) if each in varying] if is_outermost else []:
                gone, kept = (
                    divide(
                        *(times(*(each for each in side if (name in symbols(each)) == holds)) for side in factors(part))
                    )
                    for holds in (True, False)
                )
                if part is rate or varying.intersection(symbols(kept)):  # or it is really the term that goes
                    yield Cut(put(kept), gone, True)
