"""The record of the edits, in SBML's own terms. It holds no time stamp, so the same edits give the same bytes."""

import hashlib
from html import escape
from typing import Any

import libsbml

from ..model.model import Model

PROPOSED_REACTION = 396  # SBO: uncertain process


def record_changes(sbml_model: Any, model: Model) -> None:
    printable = ("".join(letter if letter.isprintable() else " " for letter in change) for change in model.changes)
    items = "".join(f"<li>{escape(change)}</li>" for change in printable)
    notes = f'<body xmlns="http://www.w3.org/1999/xhtml"><p>Edited with sbml-bden:</p><ul>{items}</ul></body>'
    if sbml_model.appendNotes(notes) != libsbml.LIBSBML_OPERATION_SUCCESS:  # the file's notes are not XHTML
        old = sbml_model.getNotesString().removeprefix("<notes>").removesuffix("</notes>")
        sbml_model.setNotes(notes.replace("<p>", f"<div>{old}</div><p>", 1))

    if not sbml_model.isSetMetaId():
        sbml_model.setMetaId(model.new_id("edited_model"))
    term = libsbml.CVTerm(libsbml.MODEL_QUALIFIER)
    term.setModelQualifierType(libsbml.BQM_IS_DERIVED_FROM)
    for resource in _identifiers(sbml_model):
        term.addResource(resource)
    term.addResource(f"urn:sha256:{hashlib.sha256(model.sbml.encode()).hexdigest()}")
    sbml_model.addCVTerm(term, True)


def _identifiers(sbml_model: Any) -> list[str]:
    """What the source model says that it is, such as its BioModels entry."""
    terms = [sbml_model.getCVTerm(index) for index in range(sbml_model.getNumCVTerms())]
    own = [term for term in terms if term.getModelQualifierType() == libsbml.BQM_IS]
    return [term.getResourceURI(index) for term in own for index in range(term.getNumResources())]
