"""A table with named columns that remembers where each cell came from."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from . import grid, header, numbers
from .errors import TableError
from .grid import Cell, Source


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

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        return [column for column in self.cells if column]

    def find(self, *names: str) -> str | None:
        """The column for the first of `names` that has one, whatever its letter case and unit."""
        for name in names:
            found = self._by_key.get(header.key(name), [])
            exact = [column for column in found if header.split_unit(column)[0] == name]
            if len(exact or found) > 1:
                raise TableError(f"{self.name}: the columns {' and '.join(found)} both mean {name}; keep one")
            if found:
                return (exact or found)[0]
        return None

    def text(self, column: str) -> list[str]:
        spelling = {cell: header.as_text(cell) for cell in set(self.cells[column])}
        return [spelling[cell] for cell in self.cells[column]]

    def numbers(self, column: str, *, infinite: bool = False, problems: list[str] | None = None) -> np.ndarray:
        """(rows,), NaN for a gap. Cells that are not numbers raise one error, or are added to `problems`."""
        found: list[str] = []
        values = self._parse(column, found)
        for place in () if infinite else np.flatnonzero(np.isinf(values)).tolist():
            found.append(f"{self.where(place, column)}: the value is infinite; correct it, or leave it blank")
        if problems is not None:
            problems += found
        elif found:
            raise TableError(*found)
        return values

    def matrix(self, columns: Sequence[str]) -> np.ndarray:
        """(rows, columns), as `numbers` reads them, with one error for all."""
        problems: list[str] = []
        values = [self.numbers(column, problems=problems) for column in columns]
        if problems:
            raise TableError(*problems)
        return np.array(values, dtype=float).reshape(len(columns), len(self)).T

    def where(self, place: int, column: str | None = None) -> str:
        """How a message names the `place`th row, or its cell in a column."""
        return f"{self.name}, row {self.rows[place]}" + (f", column {column}" if column else "")

    def _parse(self, column: str, problems: list[str]) -> np.ndarray:
        if self._decimal == ".":
            with suppress(ValueError):
                return np.array([cell if cell != "" else np.nan for cell in self.cells[column]], dtype=float)
        values = np.full(len(self), np.nan)
        for place, cell in enumerate(self.cells[column]):
            try:
                values[place] = numbers.parse(cell, self._decimal)
            except ValueError as error:
                problems.append(f"{self.where(place, column)}: {str(cell)[:40]!r} {error}")
        return values

    @cached_property
    def _decimal(self) -> str:
        return numbers.decimal_mark(chain.from_iterable(self.cells.values()), self.separator)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for column in self.columns:
            columns.setdefault(header.key(header.split_unit(column)[0]), []).append(column)
        return columns


def read(source: Source, expected: Collection[str] = ("time", "t")) -> Sheet:
    """Read a table. `expected` column names, none of them required, tell the header from a title above it."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise TableError(f"a table must be a path or a DataFrame, not a {type(source).__name__}")
    is_frame = isinstance(source, pd.DataFrame)
    table = grid.from_frame(source) if is_frame else grid.from_file(source)
    if not any(table.rows[: header.SEARCHED]):
        raise TableError(f"{table.name} is empty")
    top = 0 if is_frame else header.header_row(table.rows, expected)
    columns = header.names(table.rows[top])
    units = {column: header.split_unit(column)[1] for column in columns}

    body: list[list[Cell]] = []
    rows: list[int] = []
    blocks: list[int] = []
    block = 0
    for place, row in enumerate(table.rows[top + 1 :], top + 1):
        if not row or row == table.rows[top]:
            block = blocks[-1] + 1 if blocks else 0
        elif place == top + 1 and len(row) > 1 and header.is_units(row):
            units |= {column: str(unit).strip("()[]") for column, unit in zip(columns, row, strict=False) if unit}
        elif not (len(row) == 1 and str(row[0]).startswith("#")):
            body.append(row)
            rows.append(place - 1 if is_frame else place + 1)
            blocks.append(block)
    if not body:
        raise TableError(f"{table.name} has no rows below its header")
    if len(body) * len(columns) > grid.MAX_CELLS:
        raise TableError(f"{table.name} has more than {grid.MAX_CELLS:,} cells, the limit for a table")
    _check_header(table.name, columns, body, rows)
    cells = {
        str(column): values
        for place, (column, *values) in enumerate(zip_longest(columns, *body, fillvalue=""))
        if column or (place == 0 and any(cell != "" for cell in values))
    }
    return Sheet(table.name, cells, units, rows, np.array(blocks), table.checksum, table.separator)


def _check_header(name: str, columns: list[str], body: list[list[Cell]], rows: list[int]) -> None:
    problems = [
        f"{name}: the column {column} is there {count} times; give each column its own name"
        for column, count in Counter(columns).items()
        if column and count > 1
    ]
    if name != "DataFrame" and all(numbers.is_number(column) for column in columns):
        problems = [f"{name} starts with numbers; put a row of column names above them"]
    nameless = [place for place, column in enumerate(columns) if place and not column]
    for number, row in zip(rows, body, strict=True):
        stray = [row[place] for place in nameless if place < len(row)] + row[len(columns) :]
        if stray := [cell for cell in stray if cell != ""]:
            problems.append(
                f"{name}, row {number}: {str(stray[0])[:40]!r} is under no column name; "
                "name the column, or look for a separator inside a cell"
            )
    if problems:
        raise TableError(*problems)
