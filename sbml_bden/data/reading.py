"""Gathers what is wrong with all the inputs, so that the user hears of it at once."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

import tidytable
from tidytable import Sheet, Source, TableError

from ..errors import InputError


class Reading:
    """The problems found so far, and the checksums of what was read."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.checksums: dict[str, str] = {}

    def table(self, role: str, source: Source, expected: Collection[str]) -> Sheet:
        sheet = tidytable.read(source, expected)
        self.checksums[role] = sheet.checksum
        return replace(sheet, name=f"{role} DataFrame") if isinstance(source, pd.DataFrame) else sheet

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except TableError as error:
            self.problems += error.problems


def refuse(problems: list[str]) -> None:
    """One error for all the problems, if there are any."""
    if problems:
        raise InputError(str(TableError(*problems)))
