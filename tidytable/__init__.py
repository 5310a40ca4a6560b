"""Tables as people save them: CSV, TSV, Excel or a DataFrame in, named columns and clear errors out.

sheet = tidytable.read("series.csv")
time = sheet.find("time", "t")                              # the column's header, or None
values = sheet.matrix([c for c in sheet.columns if c != time])  # (rows, columns), NaN where blank
sheet.blocks                                                # which run between empty rows each row is in
"""

from .errors import TableError
from .grid import Source
from .header import key, split_unit
from .sheet import Sheet, read
from .text import csv_text, decode

__all__ = ["Sheet", "Source", "TableError", "csv_text", "decode", "key", "read", "split_unit"]
