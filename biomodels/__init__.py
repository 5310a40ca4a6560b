"""The systems of the BDEN paper's supplement, and the repressilator, loadable by name without a network."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sbml_bden.errors import InputError
from sbml_bden.model.model import Model


@dataclass(frozen=True)
class Entry:
    model: Model
    horizon: float  # the end of the experiment, in the model's time unit
    observables: tuple[str, ...]  # ids in the model
    citation: str


def names() -> list[str]:
    return list(_catalogue())


def path(name: str) -> Path:
    """The model's Antimony file."""
    if name not in names():
        raise InputError(f"There is no bundled model '{name}'; choose from {', '.join(names())}.")
    return Path(__file__).with_name(f"{name}.ant")


def load(name: str) -> Entry:
    from sbml_bden.sbml.read import read_model  # which finds these models by name, so it imports this module

    model, facts = read_model(path(name)), _catalogue()[name]
    return Entry(model, float(facts["horizon"]), tuple(facts["observables"]), facts["citation"])


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))
