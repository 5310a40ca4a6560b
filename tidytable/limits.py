"""Censored values: cells such as `<0.05` or `BLQ`, and the columns that flag them or give their limits."""

import re
from typing import NamedTuple

import numpy as np

from .numbers import GAPS
from .sheet import Sheet
from .units import split_unit

_LOWER = "l?loq|l?lod|(?:lower )?(?:(?:detection|quantification) limit|limit(?: of (?:detection|quantification))?)"
_UPPER = "uloq|upper limit(?: of quantification)?|saturation limit"
_BELOW, _ABOVE = "bl?l?oq|blq|bql|bdl|bl?od|below (?:l?loq|l?lod|limit)", "alq|aql|above (?:u?loq|limit)|saturated"
_KINDS = {"lower": _LOWER, "upper": _UPPER, "below": _BELOW, "above": _ABOVE, "flag": "cens(?:ored|oring)?|qualifier"}
_KIND = "|".join(f"(?P<{kind}>{words})" for kind, words in _KINDS.items()).replace(" ", r"[\s_.]*")
_BARE, _AFTER, _BEFORE = (
    re.compile(each, re.I) for each in (_KIND, rf"(?P<of>.+?)[\s_.]+(?:{_KIND})", rf"(?:{_KIND})[\s_.]+(?P<of>.+)")
)
_WORDS = {
    -1: re.compile(rf"(?:[<≤]=?\s*)?(?:{_LOWER}|{_BELOW})", re.I),
    1: re.compile(rf"(?:[>≥]=?\s*)?(?:{_UPPER}|{_ABOVE})|[>≥]=?\s*(?:loq|limit)", re.I),
}
_SIGNS = {"<": -1, "≤": -1, "＜": -1, ">": 1, "≥": 1, "＞": 1}
_UNFLAGGED, _FLAGGED = {*GAPS, "0", "no", "n", "false", "f", "ok", "="}, {"1", "yes", "y", "true", "t", "x"}
UNCLEAR = 2  # the side of a value that is flagged as censored, but not which way


class LimitColumn(NamedTuple):
    column: str
    kind: str  # lower or upper for limits; below, above or flag for flags
    of: str  # what the header names beside that; "" if nothing

    @property
    def is_flag(self) -> bool:
        return self.kind not in ("lower", "upper")


def limit_column(column: str) -> LimitColumn | None:
    """What a header such as `LLOQ`, `A_LOD`, `BLQ` or `censored` says."""
    name = split_unit(column)[0].strip()
    if match := _BARE.fullmatch(name) or _AFTER.fullmatch(name) or _BEFORE.fullmatch(name):
        return LimitColumn(column, next(each for each in _KINDS if match[each]), match.groupdict().get("of", ""))
    return None


def censored_numbers(sheet: Sheet, column: str, problems: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each (rows,): the numbers, with NaN for a word such as `BLQ`; and -1 for below, 1 for above, or else 0."""
    cells, sides = list(sheet.cells[column]), np.zeros(len(sheet), np.int8)
    for place, cell in enumerate(cells):
        if not isinstance(cell, str) or not cell or cell[0].isdigit():
            continue
        if side := _named_side(cell):
            cells[place], sides[place] = "", side
        elif cell[0] in _SIGNS and (rest := cell[1:].lstrip("= ")).lower() not in GAPS:
            cells[place], sides[place] = rest, _SIGNS[cell[0]]
    bare = sheet.with_cells(column, cells) if sides.any() else sheet
    return bare.numbers(column, problems=problems), sides


def flags(sheet: Sheet, flagging: LimitColumn, problems: list[str]) -> np.ndarray:
    """(rows,) each one's side. As in Monolix, -1 in a column `cens` means above."""
    sides = np.zeros(len(sheet), np.int8)
    known = _SIGNS | {"<=": -1, ">=": 1, "left": -1, "below": -1, "right": 1, "above": 1}
    for place, cell in enumerate(each.lower() for each in sheet.text(flagging.column)):
        if cell in _FLAGGED:
            sides[place] = {"below": -1, "above": 1}.get(flagging.kind, UNCLEAR)
        elif side := known.get(cell) or _named_side(cell) or int(cell == "-1" and flagging.kind == "flag"):
            sides[place] = side
        elif cell not in _UNFLAGGED:
            where = sheet.where(place, flagging.column)
            problems.append(f"{where}: {cell[:40]!r} is no flag; write <, > or leave it blank")
    return sides


def _named_side(cell: str) -> int:
    return next((side for side, words in _WORDS.items() if words.fullmatch(cell)), 0)
