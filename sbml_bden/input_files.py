"""The files that a diagnosis reads, so that they can be protected, compared and sent to another machine."""

import gzip
import html
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_BYTES = 100_000_000  # of a model, once unpacked
_SELF_CONTAINED = (".csv", ".tsv", ".xlsx", ".omex", ".zip")
_IMPORT = re.compile(r'\bimport\s*"([^"\n]+)"')
_SUBMODEL = re.compile(r"externalModelDefinition\b[^>]*?\bsource=[\"'](?:file:)?([^\"']+)")


def files_among(sources: Iterable[Any]) -> list[Path]:
    """The absolute paths of the sources that name a file, as against a DataFrame or a model's text."""
    names = (os.path.expanduser(each) for each in sources if isinstance(each, str | os.PathLike))
    return list(dict.fromkeys(Path(os.path.abspath(name)) for name in names if os.path.isfile(name)))


def input_files(sources: Iterable[Any]) -> list[Path]:
    """The files among `sources`, with a PEtab problem's tables and a model's parts and imports."""
    # Antimony looks for an import beside the file that names it, and beside each file that led to that one.
    found = [(path, frozenset([path.parent])) for path in files_among(sources)]
    for path, folders in found:
        for named in files_among(folder / name for name in _mentions(path) for folder in sorted(folders)):
            if (entry := (named, folders | {named.parent})) not in found:
                found.append(entry)
    return list(dict.fromkeys(path for path, _ in found))


def _mentions(path: Path) -> Iterator[str]:
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        import yaml

        with suppress(yaml.YAMLError):  # reading the problem reports it
            scalars = (each for each in yaml.scan(path.read_bytes()) if isinstance(each, yaml.ScalarToken))
            yield from (each.value for each in scalars)
    elif suffix not in _SELF_CONTAINED:  # a model's file may have any ending
        from tidytable import decode

        with suppress(OSError, EOFError, zlib.error), (gzip.open if suffix == ".gz" else open)(path, "rb") as file:
            text = decode(file.read(MAX_BYTES))
            yield from map(html.unescape, _SUBMODEL.findall(text))
            yield from _IMPORT.findall(text)
