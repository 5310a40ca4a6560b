"""An edited model as SBML: the user's own document, with only the differences patched in."""

import math
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import Any

import libsbml

from ..errors import InputError
from ..model.model import Model
from .antimony import sbml_to_antimony
from .document import errors, summary
from .extract import extract
from .patch import Patch
from .provenance import record_changes

_EMPTY = '<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"><model/></sbml>'


def write_sbml(model: Model, *, checked: bool = True) -> str:
    """The text as it was read if nothing differs. If `checked`, raises rather than bring in a consistency error."""
    source = model.sbml or _EMPTY
    original = _original(source)
    known = {name: value for name, value in original.initial.items() if value is not math.nan or name in model.initial}
    original = replace(original, initial=known)  # the reader leaves out unused parameters that have no value
    if replace(model, changes=()) == original:
        return source
    document = libsbml.readSBMLFromString(source)
    Patch(document, original, model).apply()
    if model.changes:
        record_changes(document.getModel(), model)
    if checked and (faults := _new_errors(source, document)):
        raise InputError(f"The edited model would not be valid SBML:\n{summary(faults)}")
    return str(libsbml.writeSBMLToString(document))


def to_antimony(model: Model) -> str:
    return sbml_to_antimony(write_sbml(model))


def _new_errors(original: str, edited: Any) -> list[str]:
    """What libsbml's consistency check, units aside, finds in the `edited` document and not in the `original` text."""
    found = _inconsistencies(edited)
    if not found:
        return []
    before = Counter(code for code, _ in _inconsistencies(libsbml.readSBMLFromString(original)))
    added = Counter(code for code, _ in found) - before
    return [message for code, message in found if code in added]


def _inconsistencies(document: Any) -> list[tuple[int, str]]:
    for check in ("UNITS_CONSISTENCY", "MODELING_PRACTICE", "OVERDETERMINED_MODEL"):
        document.setConsistencyChecks(getattr(libsbml, f"LIBSBML_CAT_{check}"), False)
    document.checkConsistency()
    return errors(document)


@lru_cache(maxsize=4)
def _original(sbml: str) -> Model:
    document = libsbml.readSBMLFromString(sbml)
    return extract(document.getModel(), sbml)
