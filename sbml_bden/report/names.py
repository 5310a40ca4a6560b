"""Showing a model's ids to a reader."""

import re

from ..model.model import Model

_ID = re.compile(r"[A-Za-z_]\w*")
# What SimBiology, COPASI and CellDesigner make up, and nobody reads.
_GENERATED = re.compile(
    r"(?i)(mw|_)?[0-9a-f]{8}(_[0-9a-f]{4}){3}_[0-9a-f]{12}\w*|(species|reaction|parameter|compartment|s|re|id)?_?\d+"
)


def name_of(model: Model, id: str) -> str:
    """The id, unless a tool generated it and the model has a name for it. A name that others have too keeps its id."""
    if not _GENERATED.fullmatch(id) or not (name := model.names.get(id) or model.local.get(id, ("", ""))[1]):
        return id
    is_shared = id not in model.local and list(model.names.values()).count(name) > 1
    return id if name == id else f"{name} [{id}]" if is_shared or name in model.initial else name


def readable(model: Model, text: str) -> str:
    """`text` with names in the place of generated ids, in quotes where they could be misread as a formula."""

    def shown(match: re.Match[str]) -> str:
        name = printable(name_of(model, match[0]))
        return name if _ID.fullmatch(name) else f'"{name}"'

    return _ID.sub(shown, text)


def glossary(model: Model, text: str) -> str:
    """The names of the species and reactions that `text` mentions by id."""
    ids = [each for each in dict.fromkeys(_ID.findall(text)) if each in model.species or each in model.reactions]
    return "; ".join(
        f"{id} is {printable(model.names[id])}" for id in ids[:8] if model.names.get(id, id) not in (id, "")
    )


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
