"""A table with named columns that remembers where each cell came from."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from . import header, numbers
from .errors import TableError
from .grid import Cell
from .numbers import Marks
from .units import split_unit


@dataclass(frozen=True)
class Sheet:
    """Columns go by their headers as written. A first column or DataFrame index with no name is under `""`,
    in `cells` but not in `columns`."""

    name: str  # the file's, or "DataFrame"
    cells: Mapping[str, Sequence[Cell]]
    units: Mapping[str, str]  # from the header or a row below it; "" if none
    rows: Sequence[int]  # as a spreadsheet numbers them; a DataFrame's from 0
    blocks: np.ndarray  # (rows,) counts from 0, and rises at empty rows and repeated headers
    checksum: str  # SHA-256
    separator: str = ""
    comments: Mapping[int, Sequence[str]] = field(default_factory=dict)  # a row's place: the skipped lines above it
    headed: frozenset[int] = frozenset()  # the places of the rows that follow a repeated header

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        return [column for column in self.cells if column]

    def find(self, *names: str) -> str | None:
        """The column for the first of `names` that has one, whatever its letter case and unit."""
        for name in names:
            found = self._by_key.get(header.key(name), [])
            exact = [column for column in found if split_unit(column)[0] == name]
            if len(exact or found) > 1:
                raise TableError(f"{self.name}: the columns {' and '.join(found)} both mean {name}; keep one")
            if found:
                return (exact or found)[0]
        return None

    def text(self, column: str) -> list[str]:
        spelling = {cell: header.as_text(cell) for cell in set(self.cells[column])}
        return [spelling[cell] for cell in self.cells[column]]

    def numbers(
        self, column: str, *, infinite: bool = False, percent: bool = False, problems: list[str] | None = None
    ) -> np.ndarray:
        """(rows,), NaN for a gap. Cells that are not numbers raise one error, or are added to `problems`.

        `percent` reads 5% as 0.05.
        """
        found: list[str] = []
        values = self._parse(column, percent, found)
        for place in () if infinite else np.flatnonzero(np.isinf(values)).tolist():
            found.append(f"{self.where(place, column)}: the value is infinite; correct it, or leave it blank")
        if problems is not None:
            problems += found
        elif found:
            raise TableError(*found)
        return values

    def with_cells(self, column: str, cells: Sequence[Cell]) -> "Sheet":
        return replace(self, cells={**self.cells, column: cells})

    def matrix(self, columns: Sequence[str]) -> np.ndarray:
        """(rows, columns), as `numbers` reads them, with one error for all."""
        problems: list[str] = []
        values = [self.numbers(column, problems=problems) for column in columns]
        if problems:
            raise TableError(*problems)
        return np.array(values, dtype=float).reshape(len(columns), len(self)).T

    def percents(self, column: str) -> np.ndarray:
        """Which cells are written or shown with a percent sign: (rows,)."""
        return np.array([numbers.is_percent(cell) for cell in self.cells[column]])

    def is_text(self, column: str) -> bool:
        """Whether a column holds no number, not even one with a sign or a unit beside it."""
        return not any(map(numbers.is_quantity, self.cells[column]))

    def where(self, place: int, column: str | None = None) -> str:
        """How a message names the `place`th row, or its cell in a column."""
        return f"{self.name}, row {self.rows[place]}" + (f", column {column}" if column else "")

    def _parse(self, column: str, percent: bool, problems: list[str]) -> np.ndarray:
        if self._marks.decimal == ".":
            with suppress(ValueError):
                return np.array([cell if cell != "" else np.nan for cell in self.cells[column]], dtype=float)
        values = np.full(len(self), np.nan)
        for place, cell in enumerate(self.cells[column]):
            try:
                values[place] = numbers.parse(cell, self._marks, percent=percent)
            except ValueError as error:
                problems.append(f"{self.where(place, column)}: {str(cell)[:40]!r} {error}")
        return values

    @cached_property
    def _marks(self) -> Marks:
        return numbers.marks_of(self.cells.values(), self.separator)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for column in self.columns:
            columns.setdefault(header.key(split_unit(column)[0]), []).append(column)
        return columns
