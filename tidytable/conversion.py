"""Factors between units, by pint. It knows a laboratory's units alone, so that `au` is no astronomical unit."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from tokenize import TokenError
from typing import Any

from .units import is_time, spelling

_DEFINITIONS = """
atto- = 1e-18 = a-
femto- = 1e-15 = f-
pico- = 1e-12 = p-
nano- = 1e-9 = n-
micro- = 1e-6 = u- = mc-
milli- = 1e-3 = m-
centi- = 1e-2 = c-
deci- = 1e-1 = d-
kilo- = 1e3 = k-
second = [time] = s = sec
minute = 60 * second = min
hour = 60 * minute = h
day = 24 * hour = d
week = 7 * day
year = 365.25 * day = yr
month = year / 12
hertz = 1 / second = Hz
mole = [substance] = mol
item = mole / 6.02214076e23 = _ = molecule = particle
gram = [mass] = g
metre = [length] = m = meter
litre = decimetre ** 3 = l = L = liter
molar = mole / litre = M
katal = mole / second = kat
volt = [voltage] = V
ampere = [current] = A
kelvin = [temperature]
arbitrary = [arbitrary]
"""
_ARBITRARY = re.compile(
    r"%|(?<![a-z])(a[.*]? ?u|arb[a-z]*|r[fl]u|mfi|od\d*|absorbance|fluorescence|intensity|signal|fold|relative|"
    r"normali[sz]ed|percent|[cd]pm|iu|units?)(?![a-z])|(?<![a-z])(?-i:U)(?![a-z])",
    re.I,
)
_COUNTED = re.compile(r"\b(cells?|counts?|cop(y|ies)|individuals?|cfu)\b", re.I)
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_EXPRESSION = re.compile(rf"(?:(?:[A-Za-z]+|{_NUMBER}|\))(?:\^-?\d(?:\.\d+)?(?![\d^]))?|[ */(])++")
_LOCK = threading.Lock()  # the registry defines each prefixed unit as it meets it


@cache
def _registry() -> Any:
    import pint  # half a second, which tables in the model's own units never pay

    registry: Any = pint.UnitRegistry(None)
    registry.load_definitions(_DEFINITIONS.strip().splitlines())
    return registry


def expression(unit: str) -> str:
    """As pint reads it: `µM·hr⁻¹` and `uM per hour` give `uM*h^-1` and `uM/h`."""
    text = unicodedata.normalize("NFKC", re.sub(r"(⁻?[¹²³])", r"^\1", unit)).translate(str.maketrans("μΜ−", "uU-"))
    text = re.sub(r"(?i)\s*(/|\bper\b)\s*cell\b|\s+(after|post|since|from)\b.*|,.*|\.$", "", text)
    text = re.sub(r"\s*(/|\bper\b)\s*", "/", re.sub(r"[·⋅×]|(?<=[A-Za-z])\.", "*", text.replace("**", "^"))).strip()
    text = re.sub(r"(?<=[A-Za-z])(?<!\de)(-?\d)\b", r"^\1", text)
    text = re.sub(r"[A-Za-z]+", lambda word: _in_its_case(word[0]), text)
    return "1" * text.startswith("/") + text


def _in_its_case(word: str) -> str:
    """Headers are often in capitals. No laboratory means megamolar, so those can only be read one way."""
    if is_time(word):
        return spelling(word)
    if re.fullmatch("[FPNUM]M", word):
        return word[0].lower() + "M"
    return word.lower() if re.fullmatch("[FPNUMKD]?(G|L|MOL)", word) else word


def is_known(unit: str) -> bool:
    """Whether it is a unit at all. Brackets in a header may hold anything."""
    return _quantity(_COUNTED.sub("item", expression(unit))) is not None


def factor(unit: str, target: str) -> float | None:
    """What turns numbers in `unit` into numbers in `target`; None if nothing does."""
    first, second = expression(unit), expression(target)
    if first == second:
        return 1.0
    if "item" in second:  # cells are counted, but never in moles
        first = _COUNTED.sub("item", first)
    one, other = _quantity(first), _quantity(second)
    if one is None or other is None or one[1] != other[1] or "[arbitrary]" in one[1]:
        return None
    return float(f"{one[0] / other[0]:.15g}")


@lru_cache(maxsize=1000)
def _quantity(text: str) -> tuple[float, dict[str, float]] | None:
    """Its size in base units, and its dimensions."""
    text = "arbitrary" if _ARBITRARY.search(text) else text
    if len(text) > 100 or not _EXPRESSION.fullmatch(text) or not re.search("[A-Za-z]", text):
        return None
    with _LOCK:
        try:
            found = _registry().parse_expression(text).to_root_units()
        except (AttributeError, ValueError, TypeError, ArithmeticError, AssertionError, SyntaxError, TokenError):
            return None  # pint's own errors derive from these
        return (float(found.magnitude), dict(found.dimensionality)) if found.magnitude else None
