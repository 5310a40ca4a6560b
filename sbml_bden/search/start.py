"""Values to start a fit from, in a form that carries over from one hypothesis to another."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np

from ..fitting.parameters import Values
from ..fitting.variant import Variant
from ..hypotheses.constants import WrongValue
from ..hypotheses.revision import Edit, Revision


class Start(NamedTuple):
    values: Values  # the model's own, by id
    edits: Mapping[Edit, Values] = {}  # each edit's, by the ids that it wishes for

    @classmethod
    def of(cls, edits: Iterable[Edit], revision: Revision, values: Values) -> Self:
        """From the `values` of a fit with these edits."""
        names = {(edit, edit.name): edit.name for edit in edits if isinstance(edit, WrongValue)} | dict(revision.ids)
        own: dict[Edit, dict] = {}
        for (edit, wish), name in names.items():
            own.setdefault(edit, {})[wish] = values[name]
        return cls({name: each for name, each in values.items() if name not in names.values()}, own)

    def position(self, edits: Iterable[Edit], revision: Revision, variant: Variant) -> np.ndarray:
        own = {
            revision.ids.get((edit, wish), wish): value
            for edit in edits
            for wish, value in self.edits.get(edit, {}).items()
        }
        return variant.position({**self.values, **own})

    def plus(self, edit: Edit, values: Values) -> Self:
        return self._replace(edits={**self.edits, edit: values})
