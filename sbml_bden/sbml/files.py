"""Finds a model's file and gets its text: plain, compressed, or in a COMBINE archive."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from os.path import isfile
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from tidytable import decode

from .. import biomodels
from ..errors import InputError
from ..input_files import MAX_BYTES
from .download import BIOMODELS_ID, download

_ENDINGS = (".xml", ".sbml", ".ant")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The model is larger than {MAX_BYTES // 10**6} MB.")


def is_model_text(source: str) -> bool:
    return bool(re.search(r"[<>\n;=]", source)) and not isfile(source)


def locate(source: str | Path) -> Path:
    """A file of this name wins over a bundled model or a BioModels entry."""
    name = str(source)
    if isfile(path := Path(name).expanduser()):
        return path
    if name.lower() in biomodels.names():
        return biomodels.path(name.lower())
    if BIOMODELS_ID.fullmatch(name.upper()):
        return download(name.upper())
    near = "".join(
        f" Did you mean the bundled model {each}?" for each in get_close_matches(name, biomodels.names(), 1, 0.8)
    )
    raise InputError(f"There is no model file '{name}'.{near}")


@contextmanager
def opened(path: Path) -> Iterator[tuple[str, Path]]:
    """The text and where it lies. An archive is unpacked for the while, as submodels may lie in it too."""
    try:
        if not zipfile.is_zipfile(path):
            yield _text(path), path
            return
        with zipfile.ZipFile(path) as archive, TemporaryDirectory() as folder:
            main = _main_model(archive)
            models = [
                each for each in archive.infolist() if each.filename == main or each.filename.lower().endswith(_ENDINGS)
            ]
            check_size(sum(each.file_size for each in models))
            unpacked = {each.filename: Path(archive.extract(each, folder)) for each in models}
            yield _text(unpacked[main]), unpacked[main]
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"The file cannot be read ({error}).") from None


def _main_model(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    if "manifest.xml" in names:
        with archive.open("manifest.xml") as manifest:
            entries = [each for each in ElementTree.XML(manifest.read(MAX_BYTES)) if "sbml" in each.get("format", "")]
        masters = [each for each in entries if each.get("master") in ("true", "1")]
        listed = [each.get("location", "").removeprefix("./").lstrip("/") for each in masters or entries]
        models = [name for name in names if name in listed]
    else:
        models = [name for name in names if name.lower().endswith(_ENDINGS)]
    if len(models) != 1:
        found = f"several models ({', '.join(models[:10])}); unpack it and give one" if models else "no SBML model"
        raise InputError(f"The archive holds {found}.")
    return models[0]


def _text(path: Path) -> str:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    check_size(len(content))
    text = decode(content)
    if "\0" in text:
        raise InputError("This is neither SBML nor Antimony: it is not a text file.")
    # The text is handed on as UTF-8, whatever the file said.
    return re.sub(r"""\A(\s*<\?xml[^>]*encoding=["'])(?!(?i:utf-8))[\w-]+""", r"\1UTF-8", text)
