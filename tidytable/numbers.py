"""Numbers as people type them."""

import math
import re
import unicodedata
from collections.abc import Iterable

from .grid import Cell

GAPS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}

_PLAIN = re.compile(r"[+-]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?|inf(?:inity)?)")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(word: str) -> bool:
    return bool(_PLAIN.fullmatch(word.lower()))


def decimal_mark(cells: Iterable[Cell], separator: str) -> str:
    """The mark that a table's unambiguous numbers use."""
    words = [cell for cell in cells if isinstance(cell, str)]
    commas = [word for word in words if "," in word and is_number(word)]
    if any(not _EITHER_WAY.fullmatch(word) for word in commas):
        return ","
    # Spreadsheets write semicolons where the comma is taken.
    points = (word for word in words if "." in word and is_number(word))
    return "," if commas and separator == ";" and all(map(_EITHER_WAY.fullmatch, points)) else "."


def parse(cell: Cell, decimal: str) -> float:
    """NaN for a gap. The ValueError's message completes a sentence about the cell."""
    if isinstance(cell, float):
        return cell
    word = cell.lower()
    if not word.isascii():
        # Only digits and blanks are folded: a superscript is an exponent, not one more digit.
        word = "".join(c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in word)
        word = word.replace("\N{MINUS SIGN}", "-").replace("\N{INFINITY}", "inf")
    if word in GAPS:
        return math.nan
    if _EITHER_WAY.fullmatch(word) and decimal not in word:
        raise ValueError(f"could be {word.replace(',', '.')} or {re.sub('[.,]', '', word)}; write it with no grouping")
    if _PLAIN.fullmatch(word):
        return float(word.replace(",", "."))
    if grouped := _GROUPED.fullmatch(word):
        return float(grouped[1].replace(grouped[2], "") + (grouped[3] or "").replace(",", "."))
    raise ValueError("is not a number; correct it, or leave it blank")
