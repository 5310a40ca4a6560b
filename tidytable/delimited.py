"""Lines of text as rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from statistics import median_high

SEPARATORS = "\t;,"
SAMPLED = 60

# The last cuts at blanks, but keeps `time (min)` together.
_CUTS = [re.compile(each) for each in (r"\t", r";", r",", r"\s+", r"\s+(?![\s(]|\[(?:s|min|h|d|[pnuµm]M)\])")]


def separator_of(lines: list[str]) -> str:
    """The one that cuts most lines into equally many cells. Blanks count only if nothing else cuts."""
    sample = _sample(lines)

    def agreement(separator: str) -> int:
        try:
            widths = Counter(map(len, _cut(sample, separator)))
        except csv.Error:  # a long line that it does not cut
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(SEPARATORS, key=agreement)
    return " " if agreement(best) < min(2, len(sample)) and 2 * agreement(" ") > len(sample) else best


def records(lines: list[str], separator: str) -> Iterator[list[str]]:
    """A comment is cut to the width of the data if it can be: numpy writes a header as one, with any separator."""
    widths = [len(row) for row in _cut(_sample(lines), separator)] or [1]
    width = median_high(widths[len(widths) // 2 :])
    for row in _cut(lines, separator):
        if row and row[0].startswith("#") and (separator == " " or not 1 < len(row) <= max(widths)):
            text = separator.join(row).lstrip("#").strip()
            if cells := _recut(text, width):
                row = [f"# {cells[0]}", *cells[1:]]
            elif separator == " " and row[0].strip("#") == "":
                row = [f"# {' '.join(row[1:2])}", *row[2:]]
        elif separator == " " and len(row) > width and any(cell.startswith("(") for cell in row):
            row = _recut(" ".join(row), width) or row
        yield [] if len(row) == 1 and row[0].startswith("```") else row  # a fence, from a table that was pasted


def _sample(lines: list[str]) -> list[str]:
    """Comments are prose, so they say nothing of the separator, unless there is nothing else."""
    data = list(islice((line for line in lines if line.strip() and not line.startswith("#")), SAMPLED))
    numbered = list(islice((line for line in lines if re.match(r"#\d", line)), SAMPLED))
    return data + numbered or list(islice(filter(str.strip, lines), SAMPLED))


def _cut(lines: list[str], separator: str) -> Iterator[list[str]]:
    stripped = map(str.strip, lines) if separator == " " else lines
    for row in csv.reader(stripped, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def _recut(text: str, width: int) -> list[str] | None:
    options = ([cell.strip() for cell in cut.split(text)] for cut in _CUTS)
    return next((cells for cells in options if len(cells) == width), None)
