"""Finding the row that names the columns, and reading its names."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from statistics import median_high

from .grid import Cell

SEARCHED = 100  # rows above the header, at most

_UNIT = (
    r"(?:[fpnuµμmk]?(?:M|mol|g|l|L|s)|(?i:sec(?:ond)?s?|min(?:ute)?s?|h|hrs?|hours?|d|days?|weeks?|a\.? ?u\.?|"
    r"molecules|cells?|counts?|units?|text)|[%-])"
)
_UNITS = re.compile(rf"[(\[].*[)\]]|{_UNIT}(?: ?/ ?{_UNIT})*")
_WITH_UNIT = re.compile(rf"(.+?)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|(?:/|,| in )\s*({_UNIT}(?:/{_UNIT})*))")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]+")


def as_text(cell: Cell) -> str:
    """One spelling for cells that look the same."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return unicodedata.normalize("NFC", _CONTROL.sub(" ", cell)).strip()


def key(name: str) -> str:
    """A name without its letter case, blanks and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def split_unit(header: str) -> tuple[str, str]:
    """`time (min)`, `time [min]` and `time / min` give ("time", "min"); `[A]` has no unit."""
    match = _WITH_UNIT.fullmatch(header)
    return (match[1], (match[2] or match[3] or match[4] or "").strip()) if match else (header, "")


def names(row: Sequence[Cell]) -> list[str]:
    """COPASI and numpy write the header as a comment."""
    return [as_text(cell).lstrip("# ") if place == 0 else as_text(cell) for place, cell in enumerate(row)]


def header_row(rows: Sequence[Sequence[Cell]], expected: Collection[str]) -> int:
    """The first row that has an expected name and is as full as the data; failing that, one or the other."""
    filled = [place for place, row in enumerate(rows[: 3 * SEARCHED]) if row]
    wanted = {key(name) for name in expected}

    def width(place: int) -> int:
        return len(rows[place]) - rows[place][1:].count("")  # the first column may have no name

    usual = median_high(map(width, filled[len(filled) // 2 :]))
    named = []
    for place in filled[:SEARCHED]:
        words = (cell for cell in rows[place] if isinstance(cell, str) and not cell[:1].isdigit())
        if any(key(split_unit(word.lstrip("# "))[0]) in wanted for word in words):
            if width(place) >= usual:
                return place
            named += [place] * (width(place) > 1)
    return named[0] if named else next(place for place in filled if width(place) >= usual)


def is_units(row: Sequence[Cell]) -> bool:
    """Whether a row below the header holds only units."""
    return all(isinstance(cell, str) and (not cell or _UNITS.fullmatch(cell)) for cell in row)
