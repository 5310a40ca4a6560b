"""Expression matrices: genes by samples or cells, which their names, a sample sheet or an AnnData describe."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

import tidytable
from granger import columns, sample_names, sample_sheet
from granger.course import Course
from granger.sample_names import Sample
from tidytable import Sheet, TableError, key
from tidytable.numbers import GAPS, is_number

MOST_VALUES = 200_000_000  # of an AnnData, which are made dense
_ABOUT_GENES = re.compile(r"(gene|transcript|effective)?length|start|end|chr(omosome)?|strand|entrez(gene)?(id)?", re.I)
_ABOUT_CELLS = re.compile(
    r"n(counts?|genes|features?|umis?)(rna|bycounts)?|totalcounts|(percent|pct)\W?(counts)?(mt|mito|ribo)|"
    r"(umap|tsne|pca)\d+|sizefactors?|leiden|louvain|(seurat)?clusters?|celltype|batch|plate|(s|g2m)\.?score|state"
)


def by_sample_names(sheet: Sheet) -> list[Course]:
    """Either the columns or the rows are named like `WT_2h_rep1`."""
    first = _name_column(sheet)
    rows = not columns.names_genes(first) and columns.are_samples(sheet.text(first))
    if not rows and not any(map(sample_names.has_time, _measured(sheet)[:2])):
        columns.check_clocks(sheet.name, sheet.columns)
        raise TableError(
            f"{sheet.name} has no column named time (it starts with {', '.join(sheet.columns[:4])}). Name one so, "
            "or give one row for each gene, with sample names such as WT_2h_rep1 or with a sample sheet."
        )
    matrix = _matrix(sheet, rows)
    return _courses(matrix, *sample_names.from_names(list(matrix.index), sheet.name), sheet.name)


def by_sample_sheet(sheet: Sheet, source: tidytable.Source) -> list[Course]:
    """The sheet's column of names is the one that matches the matrix, whose samples may be columns or rows."""
    described = tidytable.read(source, ("sample", "cell", "pseudotime", *columns.TIME))
    sides = {False: {*map(_loosely, sheet.columns)}, True: {*map(_loosely, sheet.text(_name_column(sheet)))}}
    listed = {column: list(map(_loosely, described.text(column))) for column in described.cells}
    rows, column = max(
        ((a, b) for a in sides for b in listed), key=lambda pair: len(sides[pair[0]] & {*listed[pair[1]]})
    )
    matrix, names, written = _matrix(sheet, rows), pd.Index(listed[column]), described.text(column)
    problems = [
        f"{described.where(row)}: {written[row]!r} is {'listed twice' if twice else f'no sample of {sheet.name}'}"
        "; correct the name, or delete the row"
        for row, twice in enumerate(names.duplicated())
        if twice or names[row] not in sides[rows]
    ]
    absent = [name for name in matrix.index if _loosely(name) not in names]
    problems += [f"{described.name} has no row for {name}; add one, or delete it from {sheet.name}" for name in absent]
    if problems:
        raise TableError(*problems)
    if len(matrix) > len(names):
        raise TableError(f"{sheet.name}: two samples have the same name; give each its own")
    return _described(matrix.set_axis(matrix.index.map(_loosely)).loc[names], described)


def by_pseudotime(sheet: Sheet) -> list[Course]:
    """One row a cell."""
    if sheet.find(*columns.GENE) and sheet.find(*columns.VALUE):
        raise TableError(f"{sheet.name}: with a pseudotime, give one row for each cell and one column for each gene")
    if "total" in (names := list(map(key, sheet.text(_name_column(sheet))))):
        raise TableError(f"{sheet.where(names.index('total'))}: a total is no cell; delete the row")
    known = {*sample_sheet.pseudotimes(sheet), *sample_sheet.lineage_columns(sheet), sheet.find(*columns.TIME)}
    rest = [column for column in sheet.columns if column not in known and not _ABOUT_CELLS.fullmatch(key(column))]
    genes = columns.genes(sheet, rest)[0]
    columns.check_count(len(genes))
    return _described(pd.DataFrame(sheet.matrix(genes), columns=genes), sheet)


def is_annotated(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source).lower().endswith(".h5ad")
    return not isinstance(source, pd.DataFrame) and all(hasattr(source, name) for name in ("X", "obs", "var_names"))


def from_annotated(source: Any) -> list[Course]:
    """An AnnData or its file. `X` holds the values, and `obs` is the sample sheet."""
    data = _opened(source) if isinstance(source, str | os.PathLike) else source
    genes = pd.Index(data.var_names)
    _check_genes(genes, "AnnData")
    if data.X is None or len(genes) * len(data.obs) > MOST_VALUES:
        raise TableError(
            f"AnnData: X must hold the values, and at most {MOST_VALUES:,}; keep the genes that change most"
        )
    values = data.X[:]
    matrix = pd.DataFrame(np.asarray(values.toarray() if hasattr(values, "toarray") else values, float), columns=genes)
    if np.isinf(matrix).any(axis=None):
        raise TableError("AnnData: X has infinite values; add 1 before taking logarithms")
    # Numbered, so that a cell of which nothing is known keeps its row.
    described = data.obs.astype(object).set_axis(pd.RangeIndex(1, len(matrix) + 1))
    return _described(matrix, tidytable.read(described), known_only=True)


def _opened(path: str | os.PathLike) -> Any:
    try:
        import anndata
    except ImportError:
        raise ValueError(f'Reading {path} needs anndata: pip install "sbml-bden[anndata]"') from None
    try:
        return anndata.read_h5ad(path)
    except (OSError, KeyError, TypeError) as error:
        raise TableError(f"{path} cannot be read as an AnnData file: {error}") from None


def _loosely(name: str) -> str:
    """R turns `0h-1` into `X0h.1` in a header, but not in a sheet."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"[\W_]+", ".", name.casefold()))


def _name_column(sheet: Sheet) -> str:
    """The one that names the rows: the first, unless that holds measurements and the genes stand further right."""
    first = next(iter(sheet.cells))
    named = (column for column in sheet.columns if columns.names_genes(column))
    return first if not first or columns.names_genes(first) or sheet.is_text(first) else next(named, first)


def _measured(sheet: Sheet) -> list[str]:
    """The columns of numbers, but for those that annotate the genes."""
    first = _name_column(sheet)
    rest = [column for column in sheet.columns if column != first and not _ABOUT_GENES.fullmatch(key(column))]
    return [each for each in rest if not _has_words(sheet.text(each)[:100])]


def _has_words(cells: list[str]) -> bool:
    """Mostly, that is: one word among numbers is a slip, which reading them reports."""
    filled = [cell for cell in cells if cell.lower() not in GAPS]
    return 2 * sum(map(is_number, filled)) < len(filled)


def _matrix(sheet: Sheet, samples_in_rows: bool) -> pd.DataFrame:
    """(samples, genes)."""
    first, measured = _name_column(sheet), _measured(sheet)
    if is_number(first) or columns.are_samples([first, first]) or "" in (names := sheet.text(first)):
        what = "sample" if samples_in_rows else "gene"
        raise TableError(f"{sheet.name}: some rows name no {what}; give each its {what} in the first column")
    genes = pd.Index(measured if samples_in_rows else names)
    _check_genes(genes, sheet.name)
    if labels := columns.label_rows(list(genes)):
        line = "column" if samples_in_rows else "row"
        raise TableError(f"{sheet.name}: the {line} {labels[0]} is no gene; move it to a sample sheet")
    table = pd.DataFrame(sheet.matrix(measured), names, measured)
    # Spreadsheets and HTSeq add up their counts in rows of their own.
    return (table if samples_in_rows else table.T).loc[:, (genes.str.lower() != "total") & ~genes.str.startswith("__")]


def _check_genes(genes: pd.Index, where: str) -> None:
    columns.check_count(len(genes))
    if not genes.is_unique:
        raise TableError(f"{where}: the gene {genes[genes.duplicated()][0]} is there several times; keep one")


def _described(matrix: pd.DataFrame, sheet: Sheet, known_only: bool = False) -> list[Course]:
    """The sheet's rows are the matrix's."""
    if not sample_sheet.pseudotimes(sheet):
        return _courses(matrix, *sample_sheet.from_samples(sheet, known_only), sheet.name)
    lineages = sample_sheet.from_cells(sheet)
    return [course for cells in lineages for course in _courses(matrix, cells, "", sheet.name, cells=True)]


def _courses(
    matrix: pd.DataFrame, samples: Sequence[Sample | None], unit: str, where: str, cells: bool = False
) -> list[Course]:
    groups: dict[tuple[str, ...], dict[int, Sample]] = {}
    for row, sample in enumerate(samples):
        if sample:
            groups.setdefault(tuple(key(word).rstrip(".") for word in sample.labels + sample.replicate), {})[row] = (
                sample
            )
    courses = []
    for group in groups.values():
        first, times = next(iter(group.values())), pd.Index([sample.time for sample in group.values()], name=unit)
        if times.nunique() == 1:
            raise TableError(
                f"{where}: the experiment {'_'.join(first.labels + first.replicate)!r} has only one time point; "
                "correct its label, or delete it. A start that experiments share must be there once for each"
            )
        table = matrix.iloc[list(group)].set_axis(times)
        courses.append(Course(table, first.labels, first.replicate, first.driven, cells))
    return courses
