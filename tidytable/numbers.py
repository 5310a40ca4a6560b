"""Numbers as people type them."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .grid import Cell, Percent
from .units import UNIT

GAPS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}

_PLAIN = re.compile(r"[+-]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?|inf(?:inity)?)")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECORATED = re.compile(
    rf"[<>≤≥~=\s]*[-+−]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?\s*(?:{UNIT}(?:/{UNIT})*|(?:±|\+/?-).+|\*+)?"
)


class Marks(NamedTuple):
    """What a table's points and commas mean; "" where it does not show."""

    decimal: str
    thousands: str


def is_number(word: str) -> bool:
    return bool(_PLAIN.fullmatch(word.lower()))


def is_quantity(cell: Cell) -> bool:
    """A number, or something like `11%`, `<0.05`, `4 nM` or `4.6 ± 0.2`; not a date such as 3.5.2024."""
    return isinstance(cell, float) or bool(_DECORATED.fullmatch(cell) and not re.fullmatch(r"(\d\d?\.){2}\d+", cell))


def is_percent(cell: Cell) -> bool:
    return isinstance(cell, Percent) or (isinstance(cell, str) and cell.endswith("%"))


def marks_of(columns: Collection[Sequence[Cell]], separator: str) -> Marks:
    """As a table's unambiguous numbers use them."""
    decimal, thousands, unclear = set(), set(), False
    for word in (cell for cells in columns for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell)):
        if _EITHER_WAY.fullmatch(word):
            unclear = True
        elif is_number(word):
            decimal.add("," if "," in word else ".")
        elif grouped := _GROUPED.fullmatch(word):
            thousands.add(grouped[2])
            decimal.update((grouped[3] or "")[:1])
    if thousands & decimal:
        return Marks("", "")
    if shown := sorted(thousands & {",", "."}):
        return Marks("." if shown == [","] else "," if shown == ["."] else "", shown[0] if len(shown) == 1 else "")
    if decimal:
        return Marks("," if "," in decimal else ".", "")
    # Spreadsheets write semicolons where the comma is taken, and there 1.234 may well be a thousand and more.
    if separator == ";" and unclear:
        return Marks(",", "")
    return Marks("" if unclear and any(map(_looks_grouped, columns)) else ".", "")


def _looks_grouped(cells: Sequence[Cell]) -> bool:
    """A format that pads 1.2 to 1.200 would not leave 850 bare."""
    words = [cell for cell in cells if isinstance(cell, str)]
    padded = any(word.endswith("0") and _EITHER_WAY.fullmatch(word) for word in words)
    return padded and any(len(word) == 3 and word.isdigit() for word in words)


def parse(cell: Cell, marks: Marks, *, percent: bool = False) -> float:
    """NaN for a gap; with `percent`, 0.05 for 5%. The ValueError's message completes a sentence about the cell."""
    if isinstance(cell, float):
        return cell
    word = cell.lower()
    if not word.isascii():
        # Only digits and blanks are folded: a superscript is an exponent, not one more digit.
        word = "".join(c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in word)
        word = word.replace("\N{MINUS SIGN}", "-").replace("\N{INFINITY}", "inf")
    if word in GAPS:
        return math.nan
    if word.endswith("%") and is_number(word[:-1].strip()):
        number = parse(word[:-1].strip(), marks)
        if percent:
            return number / 100
        raise ValueError(f"could be {number:g} or {number / 100:g}; write the one that is meant, with no percent sign")
    if _EITHER_WAY.fullmatch(word) and word[-4] != marks.decimal:
        whole = word.replace(word[-4], "")
        if word[-4] == marks.thousands:
            return float(whole)
        raise ValueError(
            f"could be {word.replace(',', '.')} or {whole}; write it with no grouping, or a fourth decimal"
        )
    if _PLAIN.fullmatch(word):
        return float(word.replace(",", "."))
    if grouped := _GROUPED.fullmatch(word):
        return float(grouped[1].replace(grouped[2], "") + (grouped[3] or "").replace(",", "."))
    if re.match(r"[<>≤≥]|(bl?o?q|bdl|alq|lod|[lu]?loq)$", word):
        raise ValueError("is censored, which a value in this column cannot be; give a number, or leave it blank")
    raise ValueError("is not a number; correct it, or leave it blank")
