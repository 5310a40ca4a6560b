"""Gene series as people save them: wide, long or one row a gene, with experiments marked in several ways."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

import tidytable
from tidytable import Sheet, TableError

TIME = ("time", "times", "timepoint", "hour", "hours", "minute", "minutes", "day", "days")
EXPERIMENT = ("experiment", "experiment id", "condition", "series", "treatment", "perturbation")
REPLICATE = ("replicate", "rep")
GENE = ("gene", "gene id", "gene name", "observable", "species", "variable")
VALUE = ("value", "expression", "measurement", "level", "count")
REMARKS = ("sample", "sample id", "note", "notes", "comment", "comments", "remark", "remarks")

_SPECIAL = {tidytable.key(name) for name in TIME + EXPERIMENT + REPLICATE + GENE + REMARKS}
_TIME_HEADER = re.compile(r"(?:t|time)?[ _=]?(-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[ _]?([a-z]*)", re.IGNORECASE)


def read_experiments(source: tidytable.Source) -> list[pd.DataFrame]:
    """One frame for each experiment, indexed by time, with a column for each gene."""
    if isinstance(source, pd.DataFrame):
        if isinstance(source.index, pd.DatetimeIndex | pd.TimedeltaIndex):
            source = source.set_axis((source.index - source.index.min()).total_seconds().rename("time"))
        if _is_plain(source):
            frame = source.astype(float)
            runs = _runs(frame.index.to_numpy(float), np.zeros(len(frame)), "DataFrame", labelled=False)
            return [part for _, part in frame.groupby(runs)]
    sheet = tidytable.read(source, (*TIME, "t", *GENE))
    time = _time_column(sheet, source)
    if time is None:
        return [_one_row_a_gene(sheet)]
    labels = [column for name in EXPERIMENT + REPLICATE if (column := sheet.find(name))]
    # With a new value in most rows, Rep is a repressor.
    labels = [each for each in labels if each.lower() != "rep" or 2 * len(set(sheet.text(each))) <= len(sheet)]
    gene, value = sheet.find(*GENE), sheet.find(*VALUE)
    rows = pd.DataFrame({"time": sheet.numbers(time), "block": sheet.blocks})
    rows["label"] = (
        list(zip(*(map(_loosely, _labels(sheet, column)) for column in labels), strict=True)) if labels else ""
    )
    if blank := np.flatnonzero(rows["time"].isna()).tolist():
        raise TableError(*(f"{sheet.where(place, time)}: the time is missing" for place in blank))
    _check_labels(sheet, rows)
    if gene and value:
        return _long(sheet, rows, gene, value, bool(labels))
    return _wide(sheet, rows, {time, *labels, *map(sheet.find, REMARKS)}, bool(labels))


def _is_plain(frame: pd.DataFrame) -> bool:
    """Finite numbers indexed by time need no parsing, and keep their own column labels."""
    names = [tidytable.split_unit(str(column))[0] for column in frame.columns]
    return (
        frame.index.nlevels == frame.columns.nlevels == 1
        and frame.columns.is_unique
        and names[:1] != ["t"]
        and _SPECIAL.isdisjoint(map(tidytable.key, names))
        and all(map(pd.api.types.is_numeric_dtype, {frame.index.dtype, *frame.dtypes}))
        and np.isfinite(frame.index).all()
        and not np.isinf(frame.to_numpy(float)).any()
    )


def _time_column(sheet: Sheet, source: tidytable.Source) -> str | None:
    if named := sheet.find(*TIME):
        return named
    short = sheet.find("t")  # elsewhere than in front, or in a long table, T is a gene
    if short and (short == sheet.columns[0] or short.startswith("t") or sheet.find(*VALUE)):
        return short
    if isinstance(source, pd.DataFrame) and pd.api.types.is_numeric_dtype(source.index) and source.index.name:
        return str(source.index.name)
    return "" if "" in sheet.cells and not _times_in_header(sheet) else None


def _times_in_header(sheet: Sheet) -> list[float]:
    """The times, if all columns but the first are named like 0, 10min or t20, in one unit."""
    matches = [_TIME_HEADER.fullmatch(column) for column in list(sheet.cells)[1:]]
    found = [(float(match[1].replace(",", ".")), match[2].lower()) for match in matches if match]
    one_unit = len({unit for time, unit in found if time}) == 1
    return [time for time, _ in found] if one_unit and len(found) == len(matches) else []


def _labels(sheet: Sheet, column: str) -> list[str]:
    """A label that is written only beside its first row, as in merged cells, holds for the rows below."""
    return pd.Series(sheet.text(column)).replace("", None).ffill().fillna("").tolist()


def _loosely(label: str) -> str:
    return tidytable.key(label).rstrip(".")


def _check_labels(sheet: Sheet, rows: pd.DataFrame) -> None:
    """An experiment of one time point gives no step, so a slip in its label would lose the row without a word."""
    alone = rows.groupby("label")["time"].transform("nunique") == 1
    if alone.any() and not alone.all():
        message = "this experiment has only one time point; correct its label, or delete the row"
        raise TableError(*(f"{sheet.where(place)}: {message}" for place in np.flatnonzero(alone).tolist()))


def _runs(times: np.ndarray, blocks: np.ndarray, name: str, labelled: bool) -> np.ndarray:
    """Number the experiments among rows that no label tells apart: a new one starts where the time starts again."""
    change = np.diff(times, prepend=times[:1])
    runs = np.cumsum((change < 0) | ((change == 0) & (np.diff(blocks, prepend=blocks[:1]) > 0) & (times == times[:1])))
    if len(np.unique(times)) == len(times) or (change <= 0).all():
        return np.zeros_like(runs)
    if pd.Series(times).groupby(runs).nunique().min() > 1:
        return runs
    if labelled:
        return np.zeros_like(runs)
    raise TableError(
        f"{name}: times are repeated and out of order, so the experiments cannot be told apart. "
        "Add a column named experiment, or list each experiment in order of time."
    )


def _wide(sheet: Sheet, rows: pd.DataFrame, others: set[str | None], labelled: bool) -> list[pd.DataFrame]:
    columns = [column for column in sheet.columns if column not in others]
    split = [tidytable.split_unit(column) for column in columns]
    names = [name for name, _ in split] if len({unit for _, unit in split}) == 1 else columns
    table = pd.DataFrame(sheet.matrix(columns), rows["time"], [re.sub(r"^\[(.+)\]$", r"\1", name) for name in names])
    if not table.columns.is_unique:
        raise TableError(f"{sheet.name}: two columns mean {table.columns[table.columns.duplicated()][0]}; keep one")
    return [
        experiment
        for _, part in rows.groupby("label", sort=False)
        for _, experiment in table.iloc[part.index].groupby(
            _runs(part["time"].to_numpy(), part["block"].to_numpy(), sheet.name, labelled)
        )
    ]


def _long(sheet: Sheet, rows: pd.DataFrame, gene: str, value: str, labelled: bool) -> list[pd.DataFrame]:
    rows = rows.assign(gene=_labels(sheet, gene), value=sheet.numbers(value))
    # Per1 and PER1 are one gene, unless both are measured at one time.
    key = rows["gene"].map({name: _loosely(name) for name in rows["gene"].unique()})
    distinct = (
        rows.groupby([key, rows["label"], rows["time"]])["gene"].transform("nunique").groupby(key).transform("max") > 1
    )
    rows["gene"] = rows["gene"].where(distinct, rows["gene"].groupby(key).transform(lambda names: names.mode()[0]))
    runs = np.zeros(len(rows), int)
    for _, part in rows.groupby(["label", "gene"], sort=False):
        runs[part.index] = _runs(part["time"].to_numpy(), part["block"].to_numpy(), sheet.name, labelled)
    rows["run"] = runs
    if (rows.groupby(["label", "gene"])["run"].max().groupby("label").nunique() > 1).any():
        raise TableError(
            f"{sheet.name}: the time starts again more often for some genes than for others, so their experiments "
            "cannot be matched. Add a column named experiment or replicate."
        )
    genes = rows["gene"].unique()
    return [
        part.pivot_table("value", "time", "gene").reindex(columns=genes)
        for _, part in rows.groupby(["label", "run"], sort=False)
    ]


def _one_row_a_gene(sheet: Sheet) -> pd.DataFrame:
    first, *columns = sheet.cells
    if not (times := _times_in_header(sheet)):
        raise TableError(
            f"{sheet.name} has no column named time (it starts with {', '.join(sheet.columns[:4])}). Name one so, "
            "or give one row for each gene, with the times, in one unit, as the column names."
        )
    genes = pd.Index(sheet.text(first))
    if not genes.is_unique:
        raise TableError(f"{sheet.name}: the gene {genes[genes.duplicated()][0]} has several rows; keep one")
    return pd.DataFrame(sheet.matrix(columns).T, times, genes).loc[:, genes.str.lower() != "total"]
