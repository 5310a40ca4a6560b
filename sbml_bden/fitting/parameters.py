"""A value that a fit may move, with its prior."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

Values = Mapping[str, float | np.ndarray]  # each one number, or one a condition


class SharedScale(NamedTuple):
    """An inferred factor on the sds of several parameters: log-normal about `centre`."""

    name: str
    centre: float
    width: float


class Parameter(NamedTuple):
    """A value to fit: `centre * exp(z)`, or `centre + z` if additive. The position z has this sd, about 0 as a rule."""

    name: str
    centre: float
    sd: float
    additive: bool = False
    heavy: bool = False  # whether z has a heavy tail
    scale: SharedScale | None = None
    per_condition: bool = False
    lower: float = -np.inf
    upper: float = np.inf
    mean: float | None = None  # the value that its prior is about, if that is not the centre
    laplace: bool = False  # whether that prior is Laplace's
