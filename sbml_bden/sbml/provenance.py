"""The record of the edits, in SBML's own terms. It holds no time stamp, so the same edits give the same bytes."""

import hashlib
from html import escape
from typing import Any

import libsbml
from libsbml import XMLNode

from ..model.model import Model

PROPOSED_REACTION = 396  # SBO: uncertain process
_NAMESPACES = (
    'xmlns:bqmodel="http://biomodels.net/model-qualifiers/" xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
)


def record_changes(sbml_model: Any, model: Model) -> None:
    printable = ("".join(letter if letter.isprintable() else " " for letter in change) for change in model.changes)
    items = "".join(f"<li>{escape(change)}</li>" for change in printable)
    notes = f'<body xmlns="http://www.w3.org/1999/xhtml"><p>Edited with sbml-bden:</p><ul>{items}</ul></body>'
    if sbml_model.appendNotes(notes) != libsbml.LIBSBML_OPERATION_SUCCESS:  # the file's notes are not XHTML
        old = sbml_model.getNotesString().removeprefix("<notes>").removesuffix("</notes>")
        sbml_model.setNotes(notes.replace("<p>", f"<div>{old}</div><p>", 1))

    sources = [*_identifiers(sbml_model), f"urn:sha256:{hashlib.sha256(model.sbml.encode()).hexdigest()}"]
    description = _child(_child(sbml_model.getAnnotation(), "RDF"), "Description")
    if description is not None:
        # Added in place, as libsbml would write all the terms anew and drop those that it does not know.
        items = "".join(f'<rdf:li rdf:resource="{escape(source)}"/>' for source in sources)
        text = f"<bqmodel:isDerivedFrom {_NAMESPACES}><rdf:Bag>{items}</rdf:Bag></bqmodel:isDerivedFrom>"
        XMLNode.addChild(description, XMLNode.convertStringToXMLNode(text))
        return
    if not sbml_model.isSetMetaId():
        sbml_model.setMetaId(model.new_id("edited_model"))
    term = libsbml.CVTerm(libsbml.MODEL_QUALIFIER)
    term.setModelQualifierType(libsbml.BQM_IS_DERIVED_FROM)
    for source in sources:
        term.addResource(source)
    sbml_model.addCVTerm(term)


def _child(node: Any, name: str) -> Any:
    return XMLNode.getChild(node, name) if node is not None and XMLNode.hasChild(node, name) else None


def _identifiers(sbml_model: Any) -> list[str]:
    """What the source model says that it is, such as its BioModels entry."""
    terms = [sbml_model.getCVTerm(index) for index in range(sbml_model.getNumCVTerms())]
    own = [term for term in terms if term.getModelQualifierType() == libsbml.BQM_IS]
    return [term.getResourceURI(index) for term in own for index in range(term.getNumResources())]
