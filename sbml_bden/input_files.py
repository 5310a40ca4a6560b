"""The files that a diagnosis reads, so that they can be protected, compared and sent to another machine."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_SUBMODEL = re.compile(rb"externalModelDefinition\b[^>]*?\bsource=[\"'](?:file:)?([^\"']+)")


def files_among(sources: Iterable[Any]) -> list[Path]:
    """The absolute paths of the sources that name a file, as against a DataFrame or a model's text."""
    names = (os.path.expanduser(each) for each in sources if isinstance(each, str | os.PathLike))
    return list(dict.fromkeys(Path(os.path.abspath(name)) for name in names if os.path.isfile(name)))


def input_files(sources: Iterable[Any]) -> list[Path]:
    """The files among `sources`, with a PEtab problem's tables and a hierarchical model's parts."""
    found = files_among(sources)
    for path in found:
        named = dict.fromkeys(Path(os.path.abspath(path.parent / name)) for name in _mentions(path))
        found += [each for each in named if os.path.isfile(each) and each not in found]
    return found


def _mentions(path: Path) -> Iterator[str]:
    if path.suffix.lower() in (".xml", ".sbml"):
        yield from map(os.fsdecode, _SUBMODEL.findall(path.read_bytes()))
    elif path.suffix.lower() in (".yaml", ".yml"):
        import yaml

        with suppress(yaml.YAMLError):  # reading the problem reports it
            scalars = (each for each in yaml.scan(path.read_bytes()) if isinstance(each, yaml.ScalarToken))
            yield from (each.value for each in scalars)
