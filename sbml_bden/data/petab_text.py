"""A PEtab problem's files, of version 1 or 2, as text."""

import hashlib
import io
import os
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

INDEX, MODEL, PARAMETERS = "problem.yaml", "model.xml", "parameters.tsv"
_NUMBERS = ["time", "measurement", "nominalValue", "lowerBound", "upperBound"]
_TABLES = {"conditions": "condition", "measurements": "measurement", "observables": "observable"}
_TABLES_2 = {**_TABLES, "experiments": "experiment", "mapping": "mapping", "parameters": "parameter"}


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

    listed, model_id = _listed(text(path.name), path.name)
    files: dict[str, str] = {}
    for kind, names in listed.items():
        for number, name in enumerate(names, 1):
            files[MODEL if kind == "model" else f"{kind}{f'_{number}' * (number > 1)}.tsv"] = text(name)
    for name in names_of(files, "observables"):
        files[name] = files[name].replace("**", "^")  # older problems have it, and the library no longer reads it
    if len(several := names_of(files, "parameters")) > 1:
        files[PARAMETERS] = as_text(pd.concat([as_written(files.pop(name)) for name in several]).drop_duplicates())
    if model_id is not None:
        return {INDEX: index_of(files, model_id), **files}, checksums
    parts = {f"{word}_files": names_of(files, kind) for kind, word in _TABLES.items()}
    index = {"format_version": 1, "parameter_file": PARAMETERS, "problems": [{**parts, "sbml_files": [MODEL]}]}
    return {INDEX: yaml.safe_dump(index), **files}, checksums


def index_of(files: Mapping[str, str], model_id: str) -> str:
    """The YAML file of version 2."""
    parts = {f"{word}_files": names for kind, word in _TABLES_2.items() if (names := names_of(files, kind))}
    models = {model_id: {"location": MODEL, "language": "sbml"}}
    return yaml.safe_dump({"format_version": "2.0.0", "model_files": models, **parts})


def version(files: Mapping[str, str]) -> int:
    return 1 if yaml.safe_load(files[INDEX])["format_version"] == 1 else 2


def names_of(files: Mapping[str, str], kind: str) -> list[str]:
    return [name for name in files if name.startswith(kind)]


def as_written(text: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(text), sep="\t", dtype=str, keep_default_na=False)


def as_text(table: pd.DataFrame) -> str:
    return table.to_csv(sep="\t", index=False, lineterminator="\n")


def frames(files: Mapping[str, str], kind: str, problems: list[str]) -> Iterator[pd.DataFrame]:
    """The tables of one kind, without their empty rows, and but for those with text where a number belongs."""
    for name in names_of(files, kind):
        frame = pd.read_csv(io.StringIO(files[name]), sep="\t")
        faults = [
            f"PEtab {kind}, row {row + 2}, column {column}: {frame[column].iloc[row]!r} is not a number"
            for column in frame.columns.intersection(_NUMBERS)
            for row in np.flatnonzero(pd.to_numeric(frame[column], errors="coerce").isna() & frame[column].notna())
        ]
        problems += faults
        if not faults:
            yield frame.dropna(how="all").infer_objects()


@contextmanager
def noting(kind: str, problems: list[str]) -> Iterator[None]:
    """The library raises all manner of errors for a bad table."""
    try:
        yield
    except (AssertionError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, NameError) as error:
        if hasattr(error, "errors"):  # pydantic's, whose own message is for programmers
            problems += [": ".join([f"PEtab {kind}", *map(str, each["loc"]), each["msg"]]) for each in error.errors()]
        elif isinstance(error, KeyError) and " " not in str(error):
            problems.append(f"PEtab {kind}: {error} is missing; the first row must name the columns so, between tabs")
        else:
            problems.append(f"PEtab {kind}: {str(error).strip()}")


def _listed(text: str, name: str) -> tuple[dict[str, list[str]], str | None]:
    """The files that a problem's YAML names, by kind; and in version 2, the model's id."""
    try:
        index = yaml.safe_load(text)
        read = {"1": _version_1, "2": _version_2}.get(str(index["format_version"]).split(".")[0])
        if read is None:
            raise InputError(f"{name} is PEtab version {index['format_version']}; versions 1 and 2 are supported.")
        given, model_id = read(index, name)
        listed = {kind: [each] if isinstance(each, str) else list(map(str, each)) for kind, each in given.items()}
    except KeyError as error:
        raise InputError(f"{name} is not a PEtab problem: it has no {error.args[0]}.") from None
    except InputError:
        raise
    except (yaml.YAMLError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{name} is not a PEtab problem: {error}") from None
    optional = ("conditions", "experiments", "mapping") if model_id is not None else ()
    if len(listed["model"]) != 1 or not all(names for kind, names in listed.items() if kind not in optional):
        raise InputError(f"{name} must list one model, and at least one table of each kind.")
    if index.get("extensions"):
        raise InputError(f"{name} uses PEtab extensions, which are not supported.")
    return listed, model_id


def _version_1(index: Any, name: str) -> tuple[dict[str, Any], str | None]:
    part, *others = index["problems"]
    if others:
        raise InputError(f"{name} must list one problem, with one model.")
    given = {kind: part[f"{word}_files"] for kind, word in {**_TABLES, "model": "sbml"}.items()}
    return given | {"parameters": index["parameter_file"]}, None


def _version_2(index: Any, name: str) -> tuple[dict[str, Any], str | None]:
    models = index["model_files"]
    if others := [each["language"] for each in models.values() if each["language"] != "sbml"]:
        raise InputError(f"{name} has a model in {others[0]}; only SBML is supported.")
    given = {kind: index.get(f"{word}_files") or [] for kind, word in _TABLES_2.items()}
    return given | {"model": [each["location"] for each in models.values()]}, str(next(iter(models), ""))
