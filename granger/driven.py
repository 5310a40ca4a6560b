"""Which genes each experiment knocked down or over-expressed, however the user says so."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import pandas as pd

import tidytable
from granger import columns
from granger.course import Course, names_in
from tidytable import TableError, key
from tidytable.roles import Role, role_of

_CONSTRUCT = re.compile(r"^(si|sh|sg|Δ)[-_ ]?|[-_ ]?(kd|ko|oe|rnai|sirna|shrna)$", re.I)
_NO_GENE = re.compile(r"|-|0|na|n/a|nan|no|none|wt|wildtype|control|ctrl|mock", re.I)


def driven_genes(
    courses: Sequence[Course], genes: Sequence[Any], driven: Any, identity: Callable[[Any], Any]
) -> list[list[Any]]:
    """For each course, those that its own table names, and those of `driven`: lists, a dict, or a table."""
    known = {key(str(gene)): gene for gene in genes} | {str(gene): gene for gene in genes}

    @cache
    def meant(name: Any) -> Any:
        spellings = (str(name), key(str(name)), key(_CONSTRUCT.sub("", str(name))))
        found = chain(
            (known[each] for each in spellings if each in known),
            (gene for gene in genes if identity(gene) == identity(name)),
        )
        return next(found, name)

    # A table's own column may also hold `scrambled` or `yes`, which only tell its experiments apart.
    found = [[gene for gene in map(meant, course.driven) if str(gene) in known] for course in courses]
    for place, names in _declared(courses, driven):
        names = [names] if isinstance(names, str) else names
        found[place] += [meant(name) for name in names if name in genes or not _NO_GENE.fullmatch(key(str(name)))]
    return found


def _declared(courses: Sequence[Course], driven: Any) -> list[tuple[int, Iterable[Any]]]:
    if driven is None:
        return []
    if isinstance(driven, str | os.PathLike | pd.DataFrame):
        return _from_table(courses, driven)
    if isinstance(driven, Mapping):
        return [(place, names) for name, names in driven.items() for place in _places(courses, str(name), "driven")]
    if len(driven) != len(courses):
        raise ValueError(f"driven has {len(driven)} lists of genes, but the series have {len(courses)} experiments.")
    return list(enumerate(driven))


def _from_table(courses: Sequence[Course], source: tidytable.Source) -> list[tuple[int, Iterable[Any]]]:
    sheet = tidytable.read(source, (*columns.EXPERIMENT, *columns.GENE, *columns.DRIVEN))
    gene = sheet.find(*columns.GENE, "genes", *columns.DRIVEN)
    names = [column for column in sheet.columns if column != gene and role_of(column) is not Role.NOTE]
    if gene is None or len(names) != 1:
        raise TableError(
            f"{sheet.name} has the columns {', '.join(sheet.columns)}; driven genes need two, experiment and gene"
        )
    rows = enumerate(zip(columns.filled(sheet, names[0]), sheet.text(gene), strict=True))
    return [
        (place, names_in([cell])) for row, (name, cell) in rows for place in _places(courses, name, sheet.where(row))
    ]


def _places(courses: Sequence[Course], name: str, where: str) -> list[int]:
    """The experiments with this label, or else the one with this number."""
    if places := [place for place, course in enumerate(courses) if course.is_called(name)]:
        return places
    if name.isdecimal() and 1 <= int(name) <= len(courses):
        return [int(name) - 1]
    labels = list(dict.fromkeys("_".join(course.labels) for course in courses if course.labels))
    choices = f"one of {', '.join(labels[:10])}, or " * bool(labels)
    raise TableError(f"{where}: no experiment is called {name!r}; give {choices}a number from 1 to {len(courses)}")
