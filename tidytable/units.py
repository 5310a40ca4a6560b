"""Units as headers and cells spell them. `conversion` has the factors between them."""

import re
import unicodedata
from collections.abc import Sequence

from .grid import Cell

UNIT = (
    r"(?:[fpnuµμmk]?(?:M|mol|g|l|L|s)|(?i:sec(?:ond)?s?|min(?:ute)?s?|h|hrs?|hours?|d|days?|weeks?|a\.? ?u\.?|"
    r"molecules|cells?|counts?|units?|text)|[%-])"
)
_COMPOUND = re.compile(rf"{UNIT}(?: ?/ ?{UNIT})*")
_WITH_UNIT = re.compile(rf"(.+?)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|(?:/|,| in )\s*({UNIT}(?:/{UNIT})*))")
_WIDE_BRACKETS = str.maketrans("（）［］", "()[]")
_TIMES = {"s": "s|sec(ond)?s?", "min": "min(ute)?s?", "h": "h|hrs?|hours?", "d": "d|days?", "week": "w|wk|weeks?"}


def split_unit(header: str) -> tuple[str, str]:
    """`time (min)`, `time [min]`, `time / min` and `time_min` give ("time", "min"); `[A]` has no unit."""
    if (match := re.fullmatch(r"(?i)(time)[_ .]([a-z]+)\.?", header)) and is_time(match[2]):
        return match[1], match[2]
    match = _WITH_UNIT.fullmatch(header.translate(_WIDE_BRACKETS))
    return (match[1], (match[2] or match[3] or match[4] or "").strip()) if match else (header, "")


def is_units(row: Sequence[Cell]) -> bool:
    """Whether a row below the header holds only units."""
    return all(isinstance(cell, str) and re.fullmatch(rf"|[(\[].*[)\]]|{_COMPOUND.pattern}", cell) for cell in row)


def spelling(unit: str) -> str:
    """One for h, hr and hours, and one for µM and uM."""
    word = unicodedata.normalize("NFKC", unit).replace("μ", "u").replace(" ", "").replace(".", "")
    times = (name for name, pattern in _TIMES.items() if re.fullmatch(pattern, word, re.I))
    # Only the first letter's case tells units apart, as in mg and Mg.
    return next(times, word[:1] + word[1:].lower() if len(word) > 2 else word)


def is_unit(word: str) -> bool:
    return bool(_COMPOUND.fullmatch(word)) and word not in ("-", "text")


def is_time(unit: str) -> bool:
    return spelling(unit) in (*_TIMES, "ms")


def is_logarithm(unit: str) -> bool:
    return bool(re.search(r"(?<![a-z])(log|ln(?![a-z]))", unit, re.I))


def conflict(first: str, second: str) -> bool:
    """Whether both are known units, and differ. Brackets may hold anything else, such as n = 3."""
    return is_unit(first) and is_unit(second) and spelling(first) != spelling(second)
