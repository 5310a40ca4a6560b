"""Finding the row that names the columns, and reading its names."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from statistics import median_high

from .grid import Cell
from .numbers import is_number
from .units import is_units, split_unit

SEARCHED = 100  # rows above the header, at most

_CONTROL = re.compile(r"[\x00-\x1f\x7f]+")


def as_text(cell: Cell) -> str:
    """One spelling for cells that look the same."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return unicodedata.normalize("NFC", _CONTROL.sub(" ", cell)).strip()


def key(name: str) -> str:
    """A name without its letter case, blanks and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def names(row: Sequence[Cell]) -> list[str]:
    """COPASI and numpy write the header as a comment."""
    return [as_text(cell).lstrip("# ") if place == 0 else as_text(cell) for place, cell in enumerate(row)]


def is_comment(row: Sequence[Cell]) -> bool:
    """Among numbers, `#3` or `#N/A` may be the first cell of a row of data."""
    first = str(row[0])
    return first.startswith("#") and (bool(re.match(r"#+\s+\D", first)) or not _has_number(row))


def header_row(rows: Sequence[Sequence[Cell]], expected: Collection[str]) -> int:
    """The first row that has an expected name and is as full as the data; failing that, one or the other."""
    filled = [place for place, row in enumerate(rows[: 3 * SEARCHED]) if row]
    plain = [place for place in filled if not is_comment(rows[place])] or filled

    def width(place: int) -> int:
        return len(rows[place]) - rows[place][1:].count("")  # the first column may have no name

    usual = median_high(map(width, plain[len(plain) // 2 :]))
    named = {place: at for place in filled[:SEARCHED] if (at := expected_at(rows[place], expected)) is not None}
    narrow = []
    for place, at in named.items():
        below = next((each for each in plain if each > place), place)
        if place not in plain:
            # A comment is the header only if it is the last that could be, and data follow it.
            rivals = (each for each in named if place < each <= below and width(each) >= usual)
            if any(rivals) or not (_has_number(rows[below]) or is_units(rows[below])):
                continue
        # A narrow table above a wider one must not pass for its title.
        starts_table = width(place) == width(below) > 1 and _has_number(rows[below][at : at + 1])
        if width(place) >= usual or starts_table:
            return place
        narrow += [place] * (width(place) > 1)
    if narrow:
        return narrow[0]
    first = next(place for place in plain if width(place) >= usual)
    is_data = all(_has_number([cell]) for cell in rows[first] if cell != "")
    return max((place for place in filled if place < first and is_data and width(place) >= usual), default=first)


def expected_at(row: Sequence[Cell], expected: Collection[str]) -> int | None:
    """The place of the first cell that holds an expected name."""
    wanted = {key(name) for name in expected}
    words = ((at, cell) for at, cell in enumerate(row) if isinstance(cell, str) and not cell[:1].isdigit())
    return next((at for at, word in words if key(split_unit(word.lstrip("# "))[0]) in wanted), None)


def _has_number(row: Sequence[Cell]) -> bool:
    return any(isinstance(cell, float) or is_number(cell) for cell in row)
