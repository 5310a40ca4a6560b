"""The COMBINE archive that holds a whole result, and loads again."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from tidytable import csv_text

from ..errors import InputError
from ..findings import Findings
from .draws import read_draws
from .encoding import decode_findings, encode_findings
from .summary import FORMAT
from .tables import data_tables

NAME = "diagnosis.omex"
_COMBINE = "http://identifiers.org/combine.specifications/"
_MEDIA = "http://purl.org/NET/mediatypes/"
_FORMATS = {
    ".csv": f"{_MEDIA}text/csv",
    ".html": f"{_MEDIA}text/html",
    ".json": f"{_MEDIA}application/json",
    ".nc": f"{_MEDIA}application/x-netcdf",
    ".sbml": f"{_COMBINE}sbml",
    ".sedml": f"{_COMBINE}sed-ml",
    ".tsv": f"{_MEDIA}text/tab-separated-values",
    ".xml": f"{_COMBINE}sbml",
    ".yaml": f"{_MEDIA}application/yaml",
}


def write_archive(findings: Findings, versions: Mapping[str, str], files: Mapping[str, bytes]) -> bytes:
    """An archive of `files`, the original model, the data and the findings."""
    stored = {"format": FORMAT, "versions": dict(versions), "findings": encode_findings(findings)}
    texts = {
        "original.xml": findings.problem.model.sbml,
        "findings.json": json.dumps(stored, allow_nan=False, separators=(",", ":")),
        **{f"data/{name}.csv": csv_text(table) for name, table in data_tables(findings.problem).items()},
    }
    members = {**{name: text.encode() for name, text in texts.items()}, **files}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {"manifest.xml": _manifest(list(members)), **members}.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, so that the same result gives the same bytes
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def read_archive(path: Path) -> tuple[Findings, dict[str, str]]:
    """The findings and the versions that made them, from an archive or from a result's folder."""
    if path.name == "result.json":
        path = path.parent
    if path.is_dir():
        path /= NAME
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give the folder that a diagnosis was saved in, or its {NAME}.")
    try:
        with zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read("findings.json"))
            if stored["format"] == FORMAT:
                draws = read_draws(archive.read("draws.nc")) if "draws.nc" in archive.namelist() else {}
                return decode_findings(stored["findings"], draws), stored["versions"]
    except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a saved diagnosis, or is damaged ({error}).") from error
    raise InputError(f"{path} has format {stored['format']}, and this version reads {FORMAT}: upgrade sbml-bden.")


def _manifest(names: list[str]) -> bytes:
    root = ElementTree.Element("omexManifest", xmlns=f"{_COMBINE}omex-manifest")
    ElementTree.SubElement(root, "content", location=".", format=f"{_COMBINE}omex")
    for name in names:
        kind = _FORMATS.get(PurePosixPath(name).suffix, f"{_MEDIA}text/plain")
        master = str(name == "corrected.xml").lower()
        ElementTree.SubElement(root, "content", location=f"./{name}", format=kind, master=master)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
