"""Any model source in, a `Model` out."""

import math
from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import libsbml

from ..errors import InputError
from ..model.formula import symbols
from ..model.model import Model
from ..model.rewriting import formulas
from .antimony import antimony_to_sbml
from .document import open_document, summary
from .extract import extract
from .files import check_size, is_model_text, locate, opened
from .live import with_live_values
from .silence import silence
from .write import write_sbml

MAX_STATES = 5_000


def read_model(source: Any, defaults: Mapping[str, float] | None = None) -> Model:
    """A model from a path, SBML or Antimony text, a libsbml document, a roadrunner or tellurium object, the name of
    a bundled model, or a BioModels id. `defaults` are values for parameters that the file leaves without one.
    """
    if isinstance(source, Model):
        return source
    if isinstance(source, libsbml.SBMLDocument):
        location = source.getLocationURI().removeprefix("file:")
        return _from_text(libsbml.writeSBMLToString(source), Path(location) if location else None, defaults)
    if isinstance(source, libsbml.Model) and source.getSBMLDocument():
        return read_model(source.getSBMLDocument(), defaults)
    if hasattr(source, "getCurrentSBML"):
        # Written and read again, so that the user's changes are part of the original and not edits of ours.
        with silence:
            model = with_live_values(source, _from_text)
        return _from_text(write_sbml(model), None, defaults)
    if isinstance(source, str) and is_model_text(source):
        return _from_text(source, None, defaults)
    if not isinstance(source, str | Path):
        raise InputError(
            "A model is a path, SBML or Antimony text, a libsbml document, a roadrunner or tellurium object, or a "
            f"BioModels id, not {type(source).__name__}."
        )
    file = locate(source)
    try:
        with opened(file) as (text, path):
            return _from_text(text, path, defaults)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _from_text(text: str, path: Path | None = None, defaults: Mapping[str, float] | None = None) -> Model:
    check_size(len(text))
    text = text.lstrip("\ufeff \t\r\n")
    if not text:
        raise InputError("The model is empty.")
    document, sbml = open_document(text if text.startswith("<") else antimony_to_sbml(text, path and path.parent), path)
    model = extract(document.getModel(), sbml)
    if len(model.states) > MAX_STATES:
        raise InputError(f"The model has {len(model.states):,} states; the limit is {MAX_STATES:,}.")
    return _complete(model, defaults or {})


def _complete(model: Model, defaults: Mapping[str, float]) -> Model:
    """Checks that everything has a value, and leaves out parameters that have none and that nothing uses."""
    if not model.species and not model.rules and not model.rate_rules:
        raise InputError("The model has no species and no rules, so there is nothing to simulate.")
    blank = {name for name, value in model.initial.items() if value is math.nan and name not in defaults}
    initial = {
        name: float(defaults[name]) if value is math.nan else value
        for name, value in model.initial.items()
        if name not in blank
    }
    uses = [(where, name) for where, formula in formulas(model) for name in symbols(formula)]
    uses += [(f"Species {name}", each.conversion) for name, each in model.species.items() if each.conversion]
    uses += [("A rate rule", name) for name in model.rate_rules]
    uses += [(f"Event {event}", name) for event, each in model.events.items() for name in each.assignments]
    faults = {
        name: f"{where} uses {name}, which " + ("has no value; give it one." if name in blank else "is not declared.")
        for where, name in uses
        if name not in initial and name not in model.rules and name not in model.reactions
    }
    if faults:
        raise InputError(summary(list(faults.values())))
    definitions = {**initial, **model.rules, **{name: each.rate for name, each in model.reactions.items()}}
    try:
        TopologicalSorter({name: symbols(formula) for name, formula in definitions.items()}).prepare()
    except CycleError as error:
        raise InputError(f"These are defined by each other in a circle: {' -> '.join(error.args[1])}.") from None
    return replace(model, initial=initial)
