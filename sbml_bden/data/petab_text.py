"""A PEtab problem's files: read from disk, and checked by the petab library."""

import hashlib
import io
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from tidytable import TableError
from tidytable.grid import read_bytes, to_text

from ..errors import InputError
from .reading import refuse

try:
    import petab.v1 as petab
except ImportError:
    raise InputError("PEtab problems need the petab library: pip install 'sbml-bden[petab]'") from None

INDEX, MODEL, PARAMETERS = "problem.yaml", "model.xml", "parameters.tsv"
_NUMBERS = {"measurements": ["time", "measurement"], "parameters": ["nominalValue", "lowerBound", "upperBound"]}
_TABLES = {"conditions": "condition", "measurements": "measurement", "observables": "observable"}


def read_files(source: str | os.PathLike) -> tuple[dict[str, str], dict[str, str]]:
    """The texts, under plain names of ours that can be written to any folder; and the checksums, under the user's.

    Visualisation tables are left out: they say nothing of the problem, and are often missing.
    """
    path, checksums = Path(source), {}

    def text(name: str) -> str:
        if "://" in name:
            raise InputError(f"{path.name} names the address {name}; download that file, and name it instead.")
        try:
            content = read_bytes(path.parent / name)
            checksums[name] = hashlib.sha256(content).hexdigest()
            return to_text(content, name)
        except TableError as error:
            raise InputError(str(error)) from None

    listed = _listed(text(path.name), path.name)
    files: dict[str, str] = {}
    for kind, names in listed.items():
        for number, name in enumerate(names, 1):
            files[MODEL if kind == "model" else f"{kind}{f'_{number}' * (number > 1)}.tsv"] = text(name)
    for name in names_of(files, "observables"):
        files[name] = files[name].replace("**", "^")  # older problems have it, and the library no longer reads it
    parts = {f"{word}_files": names_of(files, kind) for kind, word in _TABLES.items()}
    index = {"format_version": 1, "parameter_file": PARAMETERS, "problems": [{**parts, "sbml_files": [MODEL]}]}
    if len(several := names_of(files, "parameters")) > 1:
        merged = pd.concat([as_written(files.pop(name)) for name in several]).drop_duplicates()
        files[PARAMETERS] = merged.to_csv(sep="\t", index=False, lineterminator="\n")
    return {INDEX: yaml.safe_dump(index), **files}, checksums


def names_of(files: Mapping[str, str], kind: str) -> list[str]:
    return [name for name in files if name.startswith(kind)]


def as_written(text: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(text), sep="\t", dtype=str, keep_default_na=False)


def read_tables(files: Mapping[str, str]) -> Any:
    """The library's `Problem`, without the model."""
    problems: list[str] = []
    frames = {}
    for kind, word in {**_TABLES, "parameters": "parameter"}.items():
        with _noting(kind, problems):
            texts = (io.StringIO(files[name]) for name in names_of(files, kind))
            parts = [getattr(petab, f"get_{word}_df")(pd.read_csv(text, sep="\t")) for text in texts]
            frames[f"{word}_df"] = frame = pd.concat(parts, ignore_index=kind == "measurements")
            for column in frame.columns.intersection(_NUMBERS.get(kind, [])):
                cells = frame[column]
                problems += [
                    f"PEtab {kind}, row {row + 2}, column {column}: {cells.iloc[row]!r} is not a number"
                    for row in np.flatnonzero(pd.to_numeric(cells, errors="coerce").isna() & cells.notna())
                ]
    refuse(problems)
    return petab.Problem(**frames)


def check(tables: Any, sbml: str) -> None:
    """Each of the library's checks of the tables, against one another and the model."""
    problems: list[str] = []
    with _noting("model", problems):
        model = petab.models.sbml_model.SbmlModel.from_string(sbml)
    refuse(problems)
    conditions, rows, observables = tables.condition_df, tables.measurement_df, tables.observable_df
    with _noting("conditions", problems):
        petab.check_condition_df(conditions, model, observables)
    with _noting("observables", problems):
        petab.check_observable_df(observables)
    with _noting("measurements", problems):
        petab.check_measurement_df(rows, observables)
    with _noting("measurements", problems):
        petab.assert_measurement_conditions_present_in_condition_table(rows, conditions)
    with _noting("parameters", problems):
        petab.check_parameter_df(tables.parameter_df, model, observables, rows, conditions)
    refuse(problems)


@contextmanager
def _noting(kind: str, problems: list[str]) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (AssertionError, ValueError, LookupError, TypeError, AttributeError, NotImplementedError) as error:
        problems.append(f"PEtab {kind}: {str(error).strip()}")


def _listed(text: str, name: str) -> dict[str, list[str]]:
    """The files that a problem's YAML names, by kind."""
    try:
        index = yaml.safe_load(text)
        if str(index["format_version"]).split(".")[0] != "1":
            raise InputError(f"{name} is PEtab version {index['format_version']}; only version 1 is supported.")
        part, *others = index["problems"]
        given = {kind: part[f"{word}_files"] for kind, word in {**_TABLES, "model": "sbml"}.items()}
        given["parameters"] = index["parameter_file"]
        listed = {kind: [each] if isinstance(each, str) else list(map(str, each)) for kind, each in given.items()}
    except KeyError as error:
        raise InputError(f"{name} is not a PEtab problem: it has no {error.args[0]}.") from None
    except InputError:
        raise
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a PEtab problem: {error}") from None
    if others or len(listed["model"]) != 1 or not all(listed.values()):
        raise InputError(f"{name} must list one problem, with one model and at least one table of each kind.")
    if index.get("extensions"):
        raise InputError(f"{name} uses PEtab extensions, which are not supported.")
    return listed
