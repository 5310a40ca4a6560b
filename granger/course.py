"""One experiment as a table gives it, before it is aligned with the others."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from tidytable import key


@dataclass(frozen=True)
class Course:
    """table: a column for each gene. The index is the time, and is named by its unit.

    labels: what tells the experiment from others, such as its strain. replicate: the same for its replicates.
    driven: the names that the table gives as knocked down. cells: whether the rows are single cells.
    """

    table: pd.DataFrame
    labels: tuple[str, ...] = ()
    replicate: tuple[str, ...] = ()
    driven: tuple[str, ...] = ()
    cells: bool = False

    def is_called(self, name: str) -> bool:
        """By one label, or by a run of them, as `KO`, `KO_dex` and `KO_dex_rep1` all mean the last."""
        words = _words(" ".join(self.labels + self.replicate))
        return any(_words(label) == _words(name) for label in self.labels) or (
            bool(self.labels or not name.isdigit()) and words.startswith(_words(name))
        )


def _words(label: str) -> str:
    return "".join(f"{key(word)} " for word in re.split(r"[\s_]+", label.strip()))


def names_in(cells: Iterable[str]) -> tuple[str, ...]:
    """One cell may list several genes."""
    names = (name.strip() for cell in dict.fromkeys(cells) for name in re.split(r"[,;+|]", cell))
    return tuple(dict.fromkeys(filter(None, names)))
