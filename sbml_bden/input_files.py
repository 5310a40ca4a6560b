"""The files that a diagnosis reads, so that they can be protected, compared and sent to another machine."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_SUBMODEL = re.compile(rb"externalModelDefinition\b[^>]*?\bsource=[\"'](?:file:)?([^\"']+)")


def input_files(sources: Iterable[Any]) -> list[Path]:
    """Those of `sources` that are files, with a PEtab problem's tables and a hierarchical model's parts."""
    found = [Path(os.path.abspath(each)) for each in sources if isinstance(each, str | os.PathLike)]
    found = [path for path in dict.fromkeys(found) if os.path.isfile(path)]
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
