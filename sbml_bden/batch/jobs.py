"""The table of jobs, and each job packed with its files so that any machine can run it."""

import json
import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tidytable

from ..errors import InputError
from ..input_files import input_files
from ..options import OPTIONS, keywords
from ..report.folder import checksum

COLUMNS = ("name", "model", "data", *OPTIONS)
_BLANK = ("", "na", "n/a", "nan")
_FOLDER_NAME = re.compile(r"\w([\w .,+()=-]{0,98}[\w)+-])?")
_RESERVED = re.compile(r"summary\.csv|index\.html|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Parcel:
    """The keywords of `diagnose`, and the files that it reads.

    Files go by names with forward slashes, as one platform cannot unpickle another's path objects.
    """

    options: Mapping[str, Any]
    paths: Mapping[str, str]  # the keywords that name one of `files`
    files: Mapping[str, bytes]

    def arguments(self) -> dict[str, Any]:
        """All keywords, for the machine that runs the job, in the folder that holds its files."""
        return {**self.options, **{keyword: Path(name) for keyword, name in self.paths.items()}}

    def identity(self) -> bytes:
        """All that decides the job's result: the content of job.json."""
        sums = {name: checksum(content) for name, content in self.files.items()}
        record = {"version": version("sbml-bden"), "arguments": {**self.options, **self.paths}, "files": sums}
        return json.dumps(record, indent=1, sort_keys=True, default=str).encode()


def read_jobs(table: Path, defaults: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each job's name and keywords. Files are looked for beside the table."""
    try:
        sheet = tidytable.read(table, COLUMNS)
        columns = {name: column for name in COLUMNS if (column := sheet.find(name))}
    except tidytable.TableError as error:
        raise InputError(str(error)) from None
    if not {"name", "model"} <= columns.keys():
        raise InputError(f"{sheet.name} needs the columns name, model and data; it has {', '.join(sheet.columns)}.")
    for column in (each for each in sheet.columns if each not in columns.values()):
        if near := get_close_matches(column.lower(), [name for name in COLUMNS if name not in columns], 1, 0.75):
            raise InputError(f"{sheet.name} has the unknown column {column!r}. Did you mean {near[0]}?")
        warnings.warn(f"{sheet.name}: the column {column!r} is not an option, and is ignored.", stacklevel=2)
    cells = {name: sheet.text(column) for name, column in columns.items()}
    jobs, problems, taken = {}, [], set[str]()
    for place, name in enumerate(cells.pop("name")):
        try:
            _check_name(name, taken)
            taken.add(name.casefold())
            row = {column: texts[place] for column, texts in cells.items() if texts[place].lower() not in _BLANK}
            jobs[name] = {**defaults, **_arguments(row, table.parent)}
        except InputError as error:
            problems.append(f"{sheet.where(place)}: {error}")
    if problems:
        raise InputError(str(tidytable.TableError(*problems)))
    return jobs


def pack(arguments: Mapping[str, Any]) -> Parcel:
    """The files keep their places relative to each other, since a PEtab problem names its tables that way."""
    paths = {name: Path(os.path.abspath(each)) for name, each in arguments.items() if isinstance(each, Path)}
    for name, path in paths.items():
        if not path.is_file():
            raise InputError(f"The {name} file {arguments[name]} does not exist.")
    found = input_files(paths.values())
    root = os.path.commonpath([path.parent for path in found] or [Path()])
    return Parcel(
        {name: each for name, each in arguments.items() if name not in paths},
        {name: path.relative_to(root).as_posix() for name, path in paths.items()},
        {path.relative_to(root).as_posix(): path.read_bytes() for path in found},
    )


def _check_name(name: str, taken: set[str]) -> None:
    if not _FOLDER_NAME.fullmatch(name) or _RESERVED.fullmatch(name):
        raise InputError(f"{name!r} cannot name a job's folder; use up to 100 letters, digits, _ and -.")
    if name.casefold() in taken:
        raise InputError(f"another job is called {name}; give each its own name.")


def _arguments(row: dict[str, str], folder: Path) -> dict[str, Any]:
    if "model" not in row:
        raise InputError("the model is blank.")
    files: dict[str, Any] = {name: folder / Path(row[name]).expanduser() for name in ("model", "data") if name in row}
    if row["model"].isidentifier() and not files["model"].is_file():
        files["model"] = row["model"]  # a BioModels id or a bundled model
    return files | keywords({name: text for name, text in row.items() if name in OPTIONS}, folder)
