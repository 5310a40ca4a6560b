"""From rows of cells to a `Sheet`: the header, its units, the comments and the body."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import pandas as pd

from . import grid, header, numbers
from .errors import TableError
from .grid import Cell, Grid, Source
from .roles import Role, names_a_group, role_of
from .sheet import Sheet
from .units import conflict, is_units, split_unit


@dataclass
class _Body:
    """The rows of data, with the fields of a `Sheet` that describe them."""

    units: dict[str, str]
    cells: list[list[Cell]] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)
    comments: dict[int, list[str]] = field(default_factory=dict)
    headed: set[int] = field(default_factory=set)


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
    body = _body(table, top, header.expected_at(table.rows[top], expected), first_row=-1 if is_frame else 1)
    if not body.cells:
        raise TableError(f"{table.name} has no rows below its header")
    if len(body.cells) * len(columns) > grid.MAX_CELLS:
        raise TableError(f"{table.name} has more than {grid.MAX_CELLS:,} cells, the limit for a table")
    _check_header(table, columns, body)
    cells = {
        str(column): values
        for place, (column, *values) in enumerate(zip_longest(columns, *body.cells, fillvalue=""))
        if column or (place == 0 and any(cell != "" for cell in values))
    }
    blocks, headed = np.array(body.blocks), frozenset(body.headed)
    return Sheet(
        table.name, cells, body.units, body.rows, blocks, table.checksum, table.separator, body.comments, headed
    )


def _body(table: Grid, top: int, at: int | None, first_row: int) -> _Body:
    """`at` is the place of an expected name in the header."""
    head, columns = table.rows[top], header.names(table.rows[top])
    body = _Body({column: split_unit(column)[1] for column in columns})
    body.comments[0] = [_line(row) for row in table.rows[:top] if row]
    above = table.rows[top - 1] if top else []
    if above[:1] == [""] and len(groups := sorted({*filter(names_a_group, header.names(above))})) > 1:
        raise TableError(
            f"{table.name}, row {top} sets the columns apart as {' and '.join(groups)}; "
            "put the groups one below the other, with a column called condition"
        )
    block = 0
    for number, row in enumerate(table.rows[top + 1 :], top + 1 + first_row):
        where, like_header = f"{table.name}, row {number}", at is not None and row[at : at + 1] == head[at : at + 1]
        if not row or row == head:
            block = body.blocks[-1] + 1 if body.blocks else 0
            if row:
                body.headed.add(len(body.cells))
        elif number == top + 1 + first_row and len(row) > 1 and is_units(row):
            for column, unit in zip(columns, (str(cell).strip("()[]") for cell in row), strict=False):
                if conflict(body.units[column], unit):
                    raise TableError(f"{where}: the column {column} is also said to be in {unit}; give one unit")
                body.units[column] = body.units[column] if unit in ("", "-", "text") else unit
        elif like_header and len(row) > 1 and (not header.is_comment(row) or len({*row} & {*head}) > 1):
            raise TableError(f"{where} starts a table with other columns; put all the rows under one header")
        elif header.is_comment(row):
            body.comments.setdefault(len(body.cells), []).append(_line(row))
        else:
            body.cells.append(row)
            body.rows.append(number)
            body.blocks.append(block)
    return body


def _line(row: list[Cell]) -> str:
    return " ".join(filter(None, header.names(row)))


def _check_header(table: Grid, columns: list[str], body: _Body) -> None:
    name = table.name
    problems = [
        f"{name}: the column {column} is there {count} times; give each column its own name"
        for column, count in Counter(columns).items()
        if column and count > 1
    ]
    if name != "DataFrame" and all(numbers.is_number(column) for column in columns):
        problems = [f"{name} starts with numbers; put a row of column names above them, one for each column"]
    nameless = [place for place, column in enumerate(columns) if place and not column]
    needed = len(columns) - (role_of(columns[-1]) is Role.NOTE)
    for number, row in zip(body.rows, body.cells, strict=True):
        stray = [row[place] for place in nameless if place < len(row)] + row[len(columns) :]
        if stray := [cell for cell in stray if cell != ""]:
            problems.append(
                f"{name}, row {number}: {str(stray[0])[:40]!r} is under no column name; "
                "name the column, or look for a separator inside a cell"
            )
        elif table.separator == " " and 1 < len(row) < needed:  # blanks cannot show which cell is empty
            problems.append(
                f"{name}, row {number} has {len(row)} cells under {len(columns)} names; "
                "write NA in each gap, and no blanks inside a name"
            )
    if problems:
        raise TableError(*problems)
