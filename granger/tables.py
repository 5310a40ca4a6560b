"""Gene series as people save them: wide, long or one row a gene, with experiments marked in several ways."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

import tidytable
from granger import columns, matrices
from granger.columns import GENE, TIME, VALUE
from granger.course import Course, names_in
from granger.sample_names import time_in
from tidytable import Sheet, TableError, extras, titles, units
from tidytable.roles import Role, role_of
from tidytable.unit_columns import units_of

_SPECIAL = {tidytable.key(name) for name in TIME + GENE + columns.EXPERIMENT + columns.REPLICATE + columns.REMARKS}
_SPECIAL |= {tidytable.key(name) for name in columns.DRIVEN}


def read_experiments(source: tidytable.Source, samples: tidytable.Source | None = None) -> list[Course]:
    """`samples` is a sample sheet."""
    if samples is not None:
        return matrices.by_sample_sheet(tidytable.read(source, GENE), samples)
    if isinstance(source, pd.DataFrame):
        if isinstance(source.index, pd.DatetimeIndex | pd.TimedeltaIndex):
            source = source.set_axis((source.index - source.index.min()).total_seconds().rename("time (s)"))
        if _is_plain(source):
            columns.check_count(source.shape[1])
            unit = tidytable.split_unit(str(source.index.name))[1]
            if not any(columns.is_telling(str(column)) for column in source.columns):
                frame = source.astype(float).rename_axis(unit)
                runs = _runs(frame.index.to_numpy(float), np.zeros(len(frame)), "DataFrame", labelled=False)
                return list(map(Course, _checked("DataFrame", [part for _, part in frame.groupby(runs)])))
            if not any(columns.is_pseudotime(str(column)) for column in source.columns):
                source = source.rename_axis(f"time ({unit})" if unit else "time")
    sheet = tidytable.read(source, (*TIME, "t", "pseudotime", *GENE))
    if any(map(columns.is_pseudotime, sheet.columns)):
        return matrices.by_pseudotime(sheet)
    if (time := _time_column(sheet, source)) is None:
        return matrices.by_sample_names(sheet)
    return _one_row_a_time(titles.without_titles(sheet, time), time)


def _one_row_a_time(sheet: Sheet, time: str) -> list[Course]:
    """A wide or a long table."""
    gene, value = sheet.find(*GENE), sheet.find(*VALUE)
    is_long = bool(gene and value)
    rest = [column for column in sheet.columns if column not in ((time, gene, value) if is_long else (time,))]
    rows = _rows(sheet, time)
    labels = columns.labels(sheet, rows["time"].to_numpy(), rest, wide=not is_long)
    rest = [column for column in rest if column not in labels]
    words = {column: _words(sheet, column, rows["time"]) for column in labels}
    rows["condition"] = ["".join(f"{_loosely(each[row])}\n" for each in words.values()) for row in range(len(sheet))]
    if gene and value:
        rows["observable"], rows["value"] = _gene_names(sheet, gene, rows), sheet.numbers(value)
        read = [value]
        rest = [column for column in rest if role_of(column) is not Role.NOISE]  # no method uses an sd
    else:
        read, rest = columns.genes(sheet, rest)
        columns.check_count(len(read))
    titled = titles.block_titles(sheet, rows[extras.KEYS])
    rows["condition"] += titled
    _check_labels(sheet, rows)
    rows["replicate"] = _number_runs(sheet, rows)
    experiment = rows.groupby(["condition", "replicate"], sort=False).ngroup()
    rest += [""] * ("" in sheet.cells and time != "")
    if problems := extras.check(sheet, rest, rows[extras.KEYS].assign(condition=experiment), time, read):
        raise TableError(*problems)
    unit = max(units_of(sheet, time, time, rest))
    frames = _long(rows, experiment) if is_long else _wide(sheet, rows, experiment, read)
    firsts = np.unique(experiment, return_index=True)[1]
    words["title"] = titled.tolist()
    return [_course(sheet, frame.rename_axis(unit), words, row) for frame, row in zip(frames, firsts, strict=True)]


def _course(sheet: Sheet, table: pd.DataFrame, words: dict[str, list[str]], row: int) -> Course:
    """The experiment that starts in this row, given each labelling column's `words`."""
    given = {column: each[row].strip() for column, each in words.items() if each[row].strip()}
    replicate = [column for column in given if role_of(column, whole=True) is Role.REPLICATE]
    labels = tuple(word for column, word in given.items() if column not in replicate)
    driven = names_in([given.get(sheet.find(*columns.DRIVEN) or "", "")])
    return Course(table, labels, tuple(given[column] for column in replicate), driven)


def _rows(sheet: Sheet, time: str) -> pd.DataFrame:
    """The `extras.keys`, with the times alone filled in."""
    rows = extras.keys(sheet, sheet.numbers(time))
    if blank := np.flatnonzero(rows["time"].isna()).tolist():
        raise TableError(*(f"{sheet.where(place, time)}: the time is missing" for place in blank))
    return rows


def _words(sheet: Sheet, column: str, time: pd.Series) -> list[str]:
    """A blank beside driven genes means none, unless each is written only once, at the start."""
    words = sheet.text(column)
    if column != sheet.find(*columns.DRIVEN):
        return columns.filled(sheet, column)
    if time[np.array(words) != ""].nunique() > 1:
        return words
    return pd.Series(words).replace("", None).groupby((time.diff() < 0).cumsum()).ffill().fillna("").tolist()


def _checked(name: str, experiments: list[pd.DataFrame]) -> list[pd.DataFrame]:
    for experiment in experiments:
        columns.check_averages(name, experiment)
    return experiments


def _is_plain(frame: pd.DataFrame) -> bool:
    """Finite numbers indexed by time need no parsing, and keep their own column labels."""
    names = [tidytable.split_unit(str(column))[0] for column in frame.columns]
    return (
        frame.index.nlevels == frame.columns.nlevels == 1
        and frame.columns.is_unique
        and names[:1] != ["t"]
        and _SPECIAL.isdisjoint(map(tidytable.key, names))
        and not columns.names_genes(frame.index.name)
        and not columns.is_pseudotime(str(frame.index.name))
        and not columns.are_samples(names)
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
    first, *rest = sheet.cells
    if columns.names_genes(first) or columns.are_samples(rest) or (first == "" and sheet.is_text("")):
        return None
    if isinstance(source, pd.DataFrame) and pd.api.types.is_numeric_dtype(source.index) and source.index.name:
        return str(source.index.name)
    return "" if first == "" and not all(map(time_in, rest)) else None


def _loosely(label: str) -> str:
    return tidytable.key(label).rstrip(".")


def _check_labels(sheet: Sheet, rows: pd.DataFrame) -> None:
    """An experiment of one time point gives no step, so a slip in its label would lose the row without a word."""
    alone = rows.groupby("condition")["time"].transform("nunique") == 1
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


def _number_runs(sheet: Sheet, rows: pd.DataFrame) -> np.ndarray:
    """(rows,): which of its label's experiments each row is in."""
    runs, labelled = np.zeros(len(rows), int), bool(rows["condition"].any())
    time = rows["time"].to_numpy()
    for places in rows.groupby(["condition", "observable"]).indices.values():
        runs[places] = _runs(time[places], sheet.blocks[places], sheet.name, labelled)
    last = pd.Series(runs).groupby([rows["condition"], rows["observable"]]).max()
    if (last.groupby("condition").nunique() > 1).any():
        raise TableError(
            f"{sheet.name}: the time starts again more often for some genes than for others, so their experiments "
            "cannot be matched. Add a column named experiment or replicate."
        )
    return runs


def _wide(sheet: Sheet, rows: pd.DataFrame, experiment: pd.Series, genes: list[str]) -> list[pd.DataFrame]:
    split = [tidytable.split_unit(column) for column in genes]
    names = [name for name, _ in split] if len({unit for _, unit in split}) == 1 else genes
    table = pd.DataFrame(sheet.matrix(genes), rows["time"], [re.sub(r"^\[(.+)\]$", r"\1", name) for name in names])
    if not table.columns.is_unique:
        raise TableError(f"{sheet.name}: two columns mean {table.columns[table.columns.duplicated()][0]}; keep one")
    return _checked(sheet.name, [part for _, part in table.groupby(experiment.to_numpy())])


def _gene_names(sheet: Sheet, column: str, rows: pd.DataFrame) -> pd.Series:
    """Per1 and PER1 are one gene, unless both are measured at one time."""
    names = pd.Series(columns.filled(sheet, column))
    key = names.map({name: _loosely(name) for name in names.unique()})
    columns.check_count(key.nunique())
    distinct = names.groupby([key, rows["condition"], rows["time"]]).transform("nunique").groupby(key).transform("max")
    return names.where(distinct > 1, names.groupby(key).transform(lambda spellings: spellings.mode()[0]))


def _long(rows: pd.DataFrame, experiment: pd.Series) -> list[pd.DataFrame]:
    genes = rows["observable"].unique()
    parts = rows.groupby(experiment)
    return [part.pivot_table("value", "time", "observable").reindex(columns=genes) for _, part in parts]


def check_time_units(experiments: list[pd.DataFrame]) -> None:
    stated = {units.spelling(unit) for each in experiments if units.is_time(unit := str(each.index.name))}
    if len(stated) > 1:
        raise TableError(f"The series have times in {' and in '.join(sorted(stated))}; use one unit in all of them.")
