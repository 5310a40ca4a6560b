"""Checks of the ids that a user names, with the nearest one suggested."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from ..errors import InputError
from .formula import Formula, symbols
from .model import Model


def require(model: Model, name: str, among: Collection[str], kind: str) -> None:
    if name in among:
        return
    spellings = {spelling.lower(): each for each in among for spelling in (model.names.get(each, each), each)}
    spellings |= {model.local[each][1].lower(): each for each in among if each in model.local}
    near = get_close_matches(name.lower(), spellings, 1)
    listed = ", ".join(list(among)[:12]) + ", ..." * (len(among) > 12)
    advice = f"Did you mean {spellings[near[0]]}?" if near else f"It has {listed or 'none'}."
    raise InputError(f"The model has no {kind} '{name}'. {advice}")


def require_symbols(model: Model, formula: Formula) -> None:
    for name in symbols(formula):
        if not model.defines(name):
            require(model, name, [*model.initial, *model.rules], "species or parameter")


def require_new(model: Model, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(f"'{name}' cannot be an SBML id: use letters, digits and _, and start with a letter.")
    if model.new_id(name) != name:
        raise InputError(f"The model already uses the id {name}; choose another, such as {model.new_id(name)}.")
