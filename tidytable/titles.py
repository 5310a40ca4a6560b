"""Titles between the rows of a time course, and the blocks that they set apart."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from .header import as_text
from .numbers import GAPS, is_number
from .roles import names_a_group
from .sheet import Sheet

_COUNT = r"\d+(st|nd|rd|th)?|[a-z]|first|second|third|fourth|fifth|last|next|one|two|three|of|no"
_REPEAT = r"(rep|replicate|repeat|run|trial|page|part|continued|biological|technical)\d*"


def without_titles(sheet: Sheet, time: str) -> Sheet:
    """Rows that end before the column of times, or hold one word in front, count among the comments."""
    columns = list(sheet.cells)
    rest = [sheet.cells[column] for column in columns[max(columns.index(time), 1) :]]

    def is_title(place: int) -> bool:
        if not rest or any(cells[place] != "" for cells in rest):
            return False
        word = as_text(sheet.cells[time][place])
        above_header = place + 1 in sheet.headed and sheet.blocks[place] > sheet.blocks[place - 1]
        return above_header or not word or not (is_number(word) or word.lower() in GAPS)

    kept: list[int] = []
    comments: dict[int, list[str]] = {}
    headed = set()
    for place in range(len(sheet)):
        lines = list(sheet.comments.get(place, ()))
        if place in sheet.headed:
            headed.add(len(kept))
        if title := is_title(place):
            lines.append(" ".join(as_text(cells[place]) for cells in sheet.cells.values()).strip())
        if lines:
            comments.setdefault(len(kept), []).extend(lines)
        kept += [place] * (not title)
    if len(kept) in (0, len(sheet)):
        return sheet
    return replace(
        sheet,
        cells={column: [cells[place] for place in kept] for column, cells in sheet.cells.items()},
        rows=[sheet.rows[place] for place in kept],
        blocks=sheet.blocks[kept],
        comments=comments,
        headed=frozenset(headed),
    )


def block_titles(sheet: Sheet, rows: pd.DataFrame) -> pd.Series:
    """Each row's title, or "" for all if no title sets rows apart. `rows` is as for `extras.check`.

    A comment is a title if a course runs on both sides of it, and there starts again or gets a header of its own.
    So is one such as `KO`, unless a column already tells the two sides apart.
    """
    starts = [place for place, lines in sheet.comments.items() if lines and 0 < place < len(sheet)]
    titles = pd.Series("", rows.index)
    if not starts:
        return titles
    courses = rows.groupby(["condition", "replicate", "observable"], sort=False)["time"]
    step, course, places = courses.diff(), courses.ngroup(), rows.index.to_series()
    previous = places.groupby(course).shift()
    last = places.groupby([rows["condition"], rows["replicate"]]).shift()  # whatever the observable
    rises, falls = ((step * sign > 0).groupby(course).transform("any") for sign in (1, -1))
    again = ((step < 0) & rises) | ~(rises | falls) | (~rises & (courses.transform("size") == 2))
    opening = list(sheet.comments.get(0, ()))
    found = {}
    for start in sorted(starts):
        across = (previous < start) & (rows.index >= start)
        named = any(map(names_a_group, sheet.comments[start])) and (last < start)[rows.index >= start].any()
        if named or (across & again).any() or (across.any() and start in sheet.headed and opening):
            found[start] = list(sheet.comments[start])
    if not found:
        return titles
    # The file's own title may stand above that of its first block.
    found = {0: opening[-min(map(len, found.values())) :], **found}
    common = set.intersection(*map(set, found.values()))
    names = np.array([" ".join(line for line in lines if line not in common) for lines in found.values()])
    return pd.Series(names[np.searchsorted(list(found), rows.index, side="right") - 1], rows.index)


def check(sheet: Sheet, rows: pd.DataFrame) -> list[str]:
    """For a reader that pools its rows: the titles that say more than `replicate 2` or `page 2`."""
    titles = block_titles(sheet, rows)
    return [
        f"{sheet.where(place)}: the title {title[:60]!r} sets these rows apart from those above; "
        "say how in a column called condition or replicate"
        for place, title in titles.drop_duplicates().iloc[1:].items()
        if not _only_counts(title)
    ]


def _only_counts(title: str) -> bool:
    words = [word for word in re.findall(r"[^\W_]+", title.lower()) if not re.fullmatch(_COUNT, word)]
    return bool(words) and all(re.fullmatch(_REPEAT, word) for word in words)
