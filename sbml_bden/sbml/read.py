"""Any model source in, a `Model` out."""

from pathlib import Path
from typing import Any

import libsbml

from ..errors import InputError
from ..model.model import Model
from .extract import extract


def read_model(source: Any) -> Model:
    if isinstance(source, Model):
        return source
    text = source if isinstance(source, str) and "<" in source else Path(source).read_text(encoding="utf-8")
    document = libsbml.readSBMLFromString(text)
    if document.getModel() is None:
        raise InputError("The model is not SBML.")
    return extract(document.getModel(), text)
