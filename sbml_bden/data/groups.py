"""The columns of the measurements that say whose a value is, and on which gel or plate it was measured."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from tidytable import Sheet, extras
from tidytable.roles import group_words, words_of

_NUMBERED = "(?:id|name|no|nr|number|#)?"
BATCH = re.compile(f"(?:gel|blot|membrane|plate|batch){_NUMBERED}")
SUBJECT = re.compile(f"(?:subject|patient|participant|volunteer|donor|individual|animal|mouse|rat|cell){_NUMBERED}")


def group_columns(sheet: Sheet, kind: re.Pattern[str], ids: Collection[str], condition: list[str]) -> list[str]:
    """Labels such as WT and KO within one `condition` (rows,) mark no chance variation, so their column is none."""
    found = []
    for column in sheet.columns:
        if column not in ids and kind.fullmatch("".join(words_of(column))):
            treatments = extras.cells_of(sheet, column).map(group_words)
            found += [column] * bool((treatments.groupby(np.array(condition)).nunique() <= 1).all())
    return found


def group_labels(
    sheet: Sheet, columns: list[str], row: np.ndarray, within: np.ndarray | None, problems: list[str]
) -> list[str]:
    """(measurement,) from its `row`. A column may be blank throughout, or in all rows that share a number `within`."""
    parts = []
    for column in columns:
        cells = pd.Series(extras.cells_of(sheet, column).to_numpy()[row], dtype=object)
        is_needed = (cells != "").groupby(np.zeros(len(row)) if within is None else within).transform("any")
        for place in np.unique(row[is_needed & (cells == "")]).tolist():
            problems.append(f"{sheet.where(place, column)}: the name is missing; give it on every row")
        spellings: dict[str, str] = {}
        for first, label in cells.drop_duplicates().items():
            other = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
            if other != label:
                where = sheet.where(int(row[first]), column)
                problems.append(f"{where}: {label!r} looks like {other!r}; spell them alike, or clearly apart")
        parts.append(cells.tolist())
    return [" ".join(filter(None, each)) for each in zip(*parts, strict=True)] if parts else [""] * len(row)
