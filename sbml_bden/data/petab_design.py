"""What the readers of PEtab's two versions hand on."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import pandas as pd

from ..model.formula import Formula
from ..model.model import Model
from .problem import Condition, Observable


class Sample(NamedTuple):
    """One row of the measurements."""

    condition: int
    observable: str
    time: float
    value: float
    filling: Mapping[str, Formula]  # the placeholders, and what its condition sets outside the model


class Design(NamedTuple):
    conditions: tuple[Condition, ...]
    observables: Mapping[str, Observable]  # with their placeholders
    samples: list[Sample]


class Tables(Protocol):
    """A problem's tables, as the petab library has read them."""

    parameters: pd.DataFrame  # by their ids, with the columns of version 1

    def always_set(self) -> dict[str, Formula]:
        """The first value of each id that every experiment sets as it starts."""

    def check(self, sbml: str) -> None:
        """Each of the library's checks of the tables, against one another and the model."""

    def design(self, model: Model, problems: list[str]) -> Design: ...


def is_given(cell: Any) -> bool:
    return not pd.isna(cell) and str(cell).strip().lower() not in ("", "nan")


def word(cell: object) -> str:
    return str(cell).strip() if is_given(cell) else ""


def entry(cell: object) -> Formula:
    """A number, or a parameter's id."""
    try:
        return float(str(cell))
    except ValueError:
        return str(cell).strip()
