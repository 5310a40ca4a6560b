"""Tables as people save them: CSV, TSV, Excel or a DataFrame in, named columns and clear errors out.

sheet = tidytable.read("series.csv")
time = sheet.find("time", "t")                              # the column's header, or None
values = sheet.matrix([c for c in sheet.columns if c != time])  # (rows, columns), NaN where blank
sheet.blocks                                                # which run between empty rows each row is in

`extras` and `titles` say whether the columns and titles that a reader has no use for can be left out.
"""

from .errors import TableError
from .grid import Source
from .header import key
from .reading import read
from .sheet import Sheet
from .text import csv_text, decode, inert
from .units import split_unit

__all__ = ["Sheet", "Source", "TableError", "csv_text", "decode", "inert", "key", "read", "split_unit"]
