"""Any source of time series in, a `Series` out."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from granger.columns import check_count
from granger.course import Course
from granger.driven import driven_genes
from granger.matrices import from_annotated, is_annotated
from granger.series import FEWEST_STEPS, Experiment, Series, mark
from granger.tables import check_time_units, read_experiments


def as_series(source: Any, driven: Any = None, samples: Any = None, identity: Callable[[Any], Any] = str) -> Series:
    """Take a path, a DataFrame, an AnnData, an array (points, genes), or a list or dict of them.

    driven: for each experiment, the genes that were knocked down, over-expressed or otherwise set from outside.
        Or a table with the columns experiment and gene, or a dict of the same.
    samples: for a table of genes by samples, a sheet that gives each sample's time and group.
    identity: gives the same for all names of a gene, so that `driven` may use any of them.
    """
    if isinstance(source, Series):
        if driven is not None or samples is not None:
            raise ValueError("These series are already read; give `driven` and `samples` to `as_series` instead.")
        return source
    courses = _courses(source, samples)
    frames = [course.table for course in courses]
    if not frames:
        raise ValueError("The series hold no measurements.")
    genes = tuple(dict.fromkeys(gene for frame in frames for gene in frame.columns))
    check_count(len(genes))
    check_time_units(frames)
    if len(genes) < 2:
        raise ValueError(f"A network needs at least two genes; the series have {len(genes)}.")
    experiments = [
        Experiment.from_frame(course.table.reindex(columns=genes), mark(genes, names, "driven genes"), course.cells)
        for course, names in zip(courses, driven_genes(courses, genes, driven, identity), strict=True)
    ]
    experiments = [experiment for experiment in experiments if len(experiment.times) > 1]
    steps = sum(len(experiment.times) - 1 for experiment in experiments)
    if steps < FEWEST_STEPS:
        raise ValueError(
            f"Too few time points: the series have {steps} steps from one time point to the next, and at least "
            f"{FEWEST_STEPS} are needed ({FEWEST_STEPS + 1} points in one experiment). Add time points or experiments."
        )
    return Series(genes, tuple(experiments))


def _courses(source: Any, samples: Any = None) -> list[Course]:
    if isinstance(source, list | tuple) and len(source) == 1:
        return _called(source[0], _courses(source[0], samples))
    if samples is not None and (is_annotated(source) or not isinstance(source, str | os.PathLike | pd.DataFrame)):
        raise ValueError("A sample sheet describes one table of genes by samples; join the tables, or leave it out.")
    if is_annotated(source):
        return from_annotated(source)
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return read_experiments(source, samples)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return read_experiments(pd.DataFrame(source, columns=getattr(source, "colnames", None) or None))
    if isinstance(source, Mapping):
        return [course for name, part in source.items() for course in _called(str(name), _courses(part), whole=True)]
    if isinstance(source, Sequence) or (isinstance(source, np.ndarray) and source.ndim == 3):
        return [course for part in source for course in _called(part, _courses(part))]
    raise ValueError(
        f"Expected a path, a DataFrame indexed by time, or a list of them, but got a {type(source).__name__}."
    )


def _called(name: Any, courses: list[Course], whole: bool = False) -> list[Course]:
    """A dict's key labels its experiments, and so does a file's name where they have no label."""
    if not isinstance(name, str | os.PathLike):
        return courses
    label = str(name) if whole else Path(name).stem
    return [replace(each, labels=(label, *each.labels)) if whole or not each.labels else each for each in courses]
