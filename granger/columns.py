"""Which columns of a table are genes, which tell experiments apart, and which must not pass for either."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tidytable import Sheet, TableError, extras, key, split_unit
from tidytable.deviations import deviation
from tidytable.roles import Role, role_of

MAX_GENES = 15_000  # memory grows with the square: 10,000 take 2.3 GB
FEW_GENES = 100  # among more, short names such as sd, ci or Amt are genes

TIME = ("time", "times", "timepoint", "hour", "hours", "minute", "minutes", "day", "days")
GENE = ("gene", "gene id", "gene name", "observable", "species", "variable")
VALUE = ("value", "expression", "measurement", "level", "count")
EXPERIMENT = ("experiment", "experiment id", "condition", "series", "treatment", "perturbation")
REPLICATE = ("replicate", "rep")
DRIVEN = ("driven", "knockdown", "knock-down", "knocked down", "knockout", "knock-out", "overexpressed")
REMARKS = ("sample", "sample id", "note", "notes", "comment", "comments", "remark", "remarks")

_OTHER_TIME = re.compile(r"pseudo.?time|(?<![a-z])time(?![a-z])|^(dpt|age|hpf|hpi|dpi|zt|weeks?|seconds?)$", re.I)
_PSEUDOTIME = re.compile(r"pseudo.?time|^dpt$|^latent.?time$", re.I)
_REPLICATE_OF = re.compile(r".+[\W_]rep(licate)?[\W_]*\d+\)?", re.I)
_SAMPLE = re.compile(
    r"(?<![a-z\d])(\d+(\.\d+)?[ _]?(min|h|hrs?|d|hpf|hpi)|(t|zt|day|rep|replicate|sample)[ _]?\d+)(?![a-z\d])", re.I
)


def check_count(genes: int) -> None:
    if genes > MAX_GENES:
        raise TableError(
            f"The series have {genes:,} genes, and the limit is {MAX_GENES:,}: memory grows with the square of their "
            "number. Keep the genes that change most."
        )


def check_clocks(name: str, columns: Sequence[str]) -> None:
    """A second time, or one under another name, must not pass for a gene."""
    for column in columns:
        if _OTHER_TIME.search(column) and role_of(column) not in (Role.UNIT, Role.NOTE):
            raise TableError(
                f"{name}: the column {column} looks like a time, not a gene. "
                "Sort the rows by it and name it time, or delete it."
            )


def is_pseudotime(column: str) -> bool:
    return bool(_PSEUDOTIME.search(column)) and role_of(column) not in (Role.UNIT, Role.NOTE)


def names_genes(name: object) -> bool:
    return key(str(name)) in map(key, GENE)


def filled(sheet: Sheet, column: str) -> list[str]:
    """A label that is written only beside its first row, as in merged cells, holds for the rows below."""
    return pd.Series(sheet.text(column)).replace("", None).ffill().fillna("").tolist()


def are_samples(names: Sequence[str]) -> bool:
    """Whether the names are like `0h_rep1` or `WT_t30`. A bare `T1` may be a gene."""
    return len(names) > 1 and all(_SAMPLE.search(name) and not re.fullmatch(r"\w\d+", name) for name in names)


def labels(sheet: Sheet, time: np.ndarray, columns: Sequence[str], *, wide: bool) -> list[str]:
    """Those of the `columns` whose values each make an experiment."""
    named = [column for name in EXPERIMENT + DRIVEN + REPLICATE if (column := sheet.find(name))]
    # With a new value in most rows, Rep is a repressor.
    named = [each for each in named if each.lower() != "rep" or repeats(sheet, each)]
    groups = (each for each in columns if role_of(each, whole=True) in (Role.GROUP, Role.REPLICATE))
    return named + [each for each in groups if each not in named and _marks_courses(sheet, each, time, wide)]


def genes(sheet: Sheet, columns: Sequence[str]) -> tuple[list[str], list[str]]:
    """A wide table's genes, and its other columns but for the sds, which no method uses."""
    found: list[str] = []
    others: list[str] = []
    problems = []
    names, many = {split_unit(column)[0] for column in columns}, len(columns) > FEW_GENES
    for column in columns:
        if not is_telling(column) or (many and len(column) < 4 and not sheet.is_text(column)):
            found.append(column)
        elif stated := deviation(sheet, column, names.__contains__):
            if not stated.of and not repeats(sheet, column):
                problems.append(f"the column {column} could be a gene or an sd; delete it, or name it {column}_gene")
            found += [column] * (bool(stated.of) and stated.of not in names)
        elif _REPLICATE_OF.fullmatch(column):
            problems.append(f"the column {column} is a replicate; give replicates rows, and a column called replicate")
        else:
            check_clocks(sheet.name, [column])
            (others if _is_other(sheet, column) else found).append(column)
    if problems:
        raise TableError(*(f"{sheet.name}: {problem}" for problem in problems))
    return found, others


def label_rows(names: Sequence[str]) -> list[str]:
    """Among the genes that name a table's rows, those that describe its samples instead."""
    known = ("time", "pseudotime", "batch", "dose", "strain", "replicate", *EXPERIMENT)
    return [name for name in names if split_unit(name)[0].lower() in known]


def check_averages(name: str, experiment: pd.DataFrame) -> None:
    """Rows of one time are averaged, so no column may set them apart in the same way at every time."""
    counts = experiment.index.value_counts()
    if experiment.shape[1] > FEW_GENES or len(counts) < 3 or counts.min() < 2 or counts.nunique() > 1:
        return
    values = np.sort(experiment.sort_index().to_numpy(float).reshape(len(counts), -1, experiment.shape[1]), axis=1)
    if len(apart := experiment.columns[(values == values[0]).all(axis=(0, 1)) & (values[0, 0] < values[0, -1])]):
        raise TableError(f"{name}: the column {apart[0]} tells rows apart that would be averaged; name it experiment")


def is_telling(column: str) -> bool:
    """Whether a column's name suggests something other than a gene."""
    return bool(
        role_of(column, whole=True)
        or role_of(column) in (Role.NOTE, Role.UNIT, Role.NOISE, Role.REST)
        or _OTHER_TIME.search(column)
        or _REPLICATE_OF.fullmatch(column)
    )


def _is_other(sheet: Sheet, column: str) -> bool:
    """A gene or an input may be called cI, Source or Inhibitor, but then it has numbers that do more than count."""
    role = role_of(column, whole=True)
    if key(column) in map(key, REMARKS) or (sheet.is_text(column) and any(sheet.text(column))):
        return True
    if role in extras.HARMLESS:
        return extras.is_bookkeeping(sheet, column) and (len(column) > 3 or key(column) in ("id", "#", "row"))
    return role not in (None, Role.GROUP, Role.NOISE) and repeats(sheet, column)


def repeats(sheet: Sheet, column: str) -> bool:
    return 2 * len(set(sheet.text(column))) <= len(sheet)


def _marks_courses(sheet: Sheet, column: str, time: np.ndarray, wide: bool) -> bool:
    """A number that changes during a course is an input, and regulates as a gene does."""
    words = sheet.text(column)
    if not repeats(sheet, column) or not any(words):
        return False
    starts = pd.Series(time).groupby(words).min()
    return not wide or sheet.is_text(column) or bool(starts.max() <= np.quantile(time, 0.25))
