"""A file or a DataFrame as rows of cells, before anything is known of their meaning."""

import csv
import hashlib
import io
import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from . import delimited
from .errors import TableError
from .text import decode

Cell: TypeAlias = str | float  # "" where blank
Source: TypeAlias = str | os.PathLike | pd.DataFrame

MAX_BYTES = 200_000_000
MAX_CELLS = 10_000_000


class Percent(float):
    """A workbook's 0.05 that is shown as 5%."""


class Grid(NamedTuple):
    name: str
    rows: list[list[Cell]]  # without their trailing blanks, so an empty row is []
    checksum: str
    separator: str = ""


def from_frame(frame: pd.DataFrame) -> Grid:
    """The header, then the rows. An index becomes the first columns, unless it only counts the rows."""
    if frame.columns.nlevels > 1:
        raise TableError("DataFrame: the columns have several levels; give each column one name")
    if frame.index.nlevels > 1 and not any(frame.index.names):
        raise TableError("DataFrame: the index has several levels with no names; name them, as condition or time")
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index([name for name in frame.index.names if name not in frame.columns])
    elif not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.rename_axis("").reset_index()
    header: list[Cell] = [str(name).strip() for name in frame.columns]
    body = np.where(frame.isna(), "", frame.to_numpy(dtype=object)).tolist()
    rows = [header, *_tidy(([_cell(value) for value in row] for row in body), "DataFrame")]
    return Grid("DataFrame", rows, hashlib.sha256(repr(rows).encode()).hexdigest())


def from_file(source: str | os.PathLike) -> Grid:
    """`book.xlsx#name` picks a worksheet."""
    path, worksheet = Path(source), None
    if match := re.fullmatch(r"(.+\.xls[xm])#(.+)", str(source), re.IGNORECASE):
        path, worksheet = Path(match[1]), match[2]
    content = read_bytes(path)
    checksum = hashlib.sha256(content).hexdigest()
    if content.startswith(b"PK\x03\x04"):
        return Grid(path.name, _worksheet(content, worksheet, path.name), checksum)
    lines = io.StringIO(to_text(content, path.name)).readlines()
    try:
        separator = delimited.separator_of(lines)
        return Grid(path.name, _tidy(delimited.records(lines, separator), path.name), checksum, separator)
    except csv.Error as error:
        raise TableError(f"{path.name}: {error}; look for a quote that is never closed") from None


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TableError(f"cannot read {str(path)[:200]}: {error.strerror}") from None
    _check_size(len(content), path.name)
    return content


def to_text(content: bytes, name: str) -> str:
    """With one kind of line end."""
    text = decode(content)
    if "\0\0\0" in text:
        raise TableError(f"{name} is not a table that can be read; save it as CSV (UTF-8), TSV or .xlsx")
    return io.StringIO(text, newline=None).read()


def _worksheet(content: bytes, wanted: str | None, name: str) -> list[list[Cell]]:
    import openpyxl

    try:
        _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()), name)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        tables = {}
        for page in book.worksheets:
            if page.title == wanted or (wanted is None and page.sheet_state == "visible"):
                page.reset_dimensions()  # some programs state them wrongly
                tables[page.title] = _tidy(([_shown(cell) for cell in row] for row in page.rows), name)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError):
        raise TableError(f"{name} is not an Excel workbook that can be read; save it as .xlsx or CSV") from None
    if not tables:
        raise TableError(f"{name} has no worksheet {wanted!r}; it has {', '.join(book.sheetnames)}")
    numeric = [title for title, rows in tables.items() if any(isinstance(cell, float) for row in rows for cell in row)]
    if len(numeric) > 1:
        raise TableError(f"{name} has numbers on the worksheets {', '.join(numeric)}; pick one: '{name}#{numeric[0]}'")
    return tables[numeric[0]] if numeric else max(tables.values(), key=len)


def _shown(cell: Any) -> Cell:
    value = _cell(cell.value)
    return Percent(value) if isinstance(value, float) and re.search(r"[0#] ?%", cell.number_format) else value


def _cell(value: object) -> Cell:
    if isinstance(value, float):
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip()


def _tidy(records: Iterable[Sequence[Cell]], name: str) -> list[list[Cell]]:
    rows, cells = [], 0
    for row in map(list, records):
        while row and row[-1] == "":
            row.pop()
        rows.append(row)
        cells += len(row) + 1
        if cells > MAX_CELLS:
            raise TableError(f"{name} has more than {MAX_CELLS:,} cells, the limit for a table")
    return rows


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise TableError(f"{name} holds more than {MAX_BYTES // 10**6} MB, the limit for a table")
