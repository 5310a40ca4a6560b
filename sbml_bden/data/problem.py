"""A model with its measurements: all that a diagnosis looks at."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..model.formula import Formula
from ..model.model import Model


@dataclass(frozen=True)
class Observable:
    """One formula that is measured. Several share a name where scales or noise differ between rows."""

    name: str
    formula: Formula
    scale: Literal["lin", "log", "log10"] = "lin"  # where the noise is additive, and `sd` is meant
    noise: "Formula | None" = None  # the sd of rows that give none, evaluated on the model as given


@dataclass(frozen=True)
class Condition:
    """`settings` replace initial values and parameters; `before`, if given, first runs to a steady state."""

    name: str
    settings: Mapping[str, Formula] = field(default_factory=dict)
    before: Mapping[str, Formula] | None = None


@dataclass(frozen=True)
class Uncertainty:
    """What is known of a constant. `sd` None: inferred with the others; 0: fixed.

    `sd` is of the logarithm, or in the constant's own units if it is `additive` (an offset, which may be 0).
    """

    sd: float | None = None
    lower: float = -np.inf
    upper: float = np.inf
    additive: bool = False


@dataclass(frozen=True)
class Measurements:
    """One entry a measured value; gaps are left out, and replicates are entries with the same time."""

    condition: np.ndarray  # index into the problem's conditions
    observable: np.ndarray  # index into the problem's observables
    time: np.ndarray  # from 0, in any order; inf for a steady state
    value: np.ndarray
    sd: np.ndarray  # NaN where not given

    def __len__(self) -> int:
        return len(self.value)


@dataclass(frozen=True)
class Problem:
    model: Model  # with the measured inputs as assignment rules
    observables: tuple[Observable, ...]
    conditions: tuple[Condition, ...]
    measurements: Measurements
    parameters: Mapping[str, float] = field(default_factory=dict)  # of observables and conditions, not of the model
    uncertainty: Mapping[str, Uncertainty] = field(default_factory=dict)
    unknown_scales: Mapping[str, tuple[str, str | None]] = field(default_factory=dict)  # observable: scale, offset
    checksums: Mapping[str, str] = field(default_factory=dict)  # input's name: SHA-256
    petab: Mapping[str, str] = field(default_factory=dict)  # a PEtab problem's files, name: text
