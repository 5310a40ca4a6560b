"""SBML text to a flat libsbml document, refusing what libsbml would crash on or read only in part."""

import re
from pathlib import Path
from typing import Any
from xml.parsers import expat

import libsbml

from ..errors import InputError

MAX_XML_DEPTH = 500
MAX_ARGUMENTS = 5_000

_OTHER_FORMALISMS = {
    "fbc": "constraint-based",
    "qual": "qualitative",
    "multi": "rule-based",
    "spatial": "spatial",
    "arrays": "array",
}
# Complaints that leave the dynamics clear: about notes, annotations, metaids, SBO terms, units, empty lists, flags
# and drawings.
_HARMLESS_CODES = {*range(10401, 10405), *range(10801, 10805), 10101, 10307, 10308, 10309, 10311, 20203, 21103, 21123}
_HARMLESS_WORDS = re.compile(
    r"attribute '(fast|constant|reversible)' is missing|(cannot|must not) be empty|(?i:package '?(layout|render))"
)


def members(sbml_list: Any) -> list[Any]:
    """Iterating a libsbml list directly never ends once tellurium is imported."""
    return [sbml_list.get(index) for index in range(sbml_list.size())]


def summary(faults: list[str], most: int = 10) -> str:
    faults = list(dict.fromkeys(faults))
    return "\n".join(faults[:most] + [f"... and {len(faults) - most} more."] * (len(faults) > most))


def errors(document: Any) -> list[tuple[int, str]]:
    """The code and message of each error in the document's log, without the warnings."""
    log = (document.getError(index) for index in range(document.getNumErrors()))
    return [
        (error.getErrorId(), f"Line {error.getLine()}: {error.getShortMessage()}. {_detail(error.getMessage())}")
        for error in log
        if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR
    ]


def _detail(message: str) -> str:
    """libsbml quotes the specification first, and ends on what it found."""
    return " ".join(message.strip().rpartition("\n")[2].split())


def open_document(text: str, path: Path | None = None) -> tuple[Any, str]:
    """The document and its text, which is `text` unless the model had to be flattened."""
    _check_xml(text)
    document = libsbml.readSBMLFromString(text)
    faults = [
        message
        for code, message in errors(document)
        if code < 100_000 and code not in _HARMLESS_CODES and not _HARMLESS_WORDS.search(message)  # the rest: packages
    ]
    if faults or document.getModel() is None:
        raise InputError(f"This is not valid SBML.\n{summary(faults) or 'It holds no model.'}")
    for package, kind in _OTHER_FORMALISMS.items():
        if re.search(rf"<{package}:listOf", text) and not (package == "fbc" and "kineticLaw" in text):
            raise InputError(f"This is a {kind} model (SBML {package}); only models with rate equations are supported.")
    if '"LOWER_BOUND"' in text and '"OBJECTIVE_COEFFICIENT"' in text:
        raise InputError("This is a constraint-based model (COBRA); only models with rate equations are supported.")
    hierarchy = document.getModel().getPlugin("comp")
    if hierarchy is None or not hierarchy.getNumSubmodels():
        return document, text
    _flatten(document, path)
    return open_document(libsbml.writeSBMLToString(document))


def _check_xml(text: str) -> None:
    parser = expat.ParserCreate()
    open_elements = [0]  # how many children each has so far

    def start(tag: str, _attributes: Any) -> None:
        if len(open_elements) == 1 and tag.rpartition(":")[2] != "sbml":
            raise InputError(f"This is not SBML: it starts with <{tag}>, not <sbml>.")
        open_elements[-1] += 1
        open_elements.append(0)
        if len(open_elements) > MAX_XML_DEPTH:
            raise InputError(f"Line {parser.CurrentLineNumber} is nested more than {MAX_XML_DEPTH} elements deep.")

    def end(tag: str) -> None:
        if open_elements.pop() > MAX_ARGUMENTS and tag.endswith("apply"):
            raise InputError(f"Line {parser.CurrentLineNumber} ends an operator of over {MAX_ARGUMENTS:,} arguments.")

    def entity(name: str, *_details: Any) -> None:
        raise InputError(f"The file declares the XML entity '{name}', which SBML does not allow; write its text out.")

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise InputError(f"This is not SBML: its XML is broken or cut short ({error}).") from None


def _flatten(document: Any, path: Path | None) -> None:
    for external in members(document.getPlugin("comp").getListOfExternalModelDefinitions()):
        if re.match(r"(?!file:)[A-Za-z][\w+.-]+:", external.getSource()):
            raise InputError(
                f"Submodel {external.getId()} lies at {external.getSource()}, which is not fetched; "
                "save it beside the model and give its file name as the source."
            )
    if path:
        document.setLocationURI(f"file:{path.resolve()}")
    options = libsbml.ConversionProperties()
    options.addOption("flatten comp", True)
    options.addOption("performValidation", False)
    if document.convert(options) != libsbml.LIBSBML_OPERATION_SUCCESS:
        raise InputError(f"The submodels cannot be joined.\n{summary([message for _, message in errors(document)])}")
