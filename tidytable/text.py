"""Bytes to text, and a table to text that is safe to open in a spreadsheet."""

import pandas as pd
from bs4.dammit import UnicodeDammit

_ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # the last takes any bytes, so the library never has to guess
_FORMULA_STARTS = tuple("=+-@\t\r")


def decode(content: bytes) -> str:
    """By its byte-order mark, or as UTF-8, or as Western European. Binary content comes out with NULs in it."""
    return str(UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup) if content else ""


def inert(cell: object) -> object:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def csv_text(table: pd.DataFrame, separator: str = ",", float_format: str | None = None) -> str:
    """Without the index, and with all text inert."""
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.copy()
    safe[words] = table[words].map(inert)
    return safe.rename(columns=inert).to_csv(sep=separator, index=False, float_format=float_format, lineterminator="\n")
