"""A model with its measurements: all that a diagnosis looks at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ..model.formula import Formula, symbols
from ..model.model import Model
from ..model.rewriting import formulas

Spread = Literal["constants", "initial values", "batches"]  # the first two are the subjects'


@dataclass(frozen=True)
class Observable:
    """One formula that is measured. Several share a name where scales or noise differ between rows."""

    name: str
    formula: Formula
    scale: Literal["lin", "log", "log10"] = "lin"  # where the noise is additive, and `sd` is meant
    noise: "Formula | None" = None  # the sd of rows that give none
    distribution: Literal["normal", "laplace"] = "normal"  # for Laplace's, the sd stands for its scale
    batch: str = ""  # the gel or plate, if it was measured on several

    @property
    def label(self) -> str:
        return f"{self.name} on {self.batch}" if self.batch else self.name


@dataclass(frozen=True)
class Period:
    """From `time` on. Its settings are made together, from the values just before; a sample at that time sees them."""

    time: float
    settings: Mapping[str, Formula]


@dataclass(frozen=True)
class Condition:
    """One experiment. `settings` replace initial values and parameters at its `start`, and later `periods` change them.

    `before`, if given, first runs to a steady state. The states go on from there, unless `settings` set them.
    """

    name: str
    settings: Mapping[str, Formula] = field(default_factory=dict)
    before: Mapping[str, Formula] | None = None
    start: float = 0.0
    periods: tuple[Period, ...] = ()  # in the order of their times, none before the start
    clock_waits: bool = False  # whether the model's time stands still during `before`; in PEtab it runs from 0
    subject: str = ""  # whose course this is, in the experiment that it shares with its `group`
    group: "Condition | None" = None
    added_factor: str = ""  # the parameter that is the subject's factor on the reactions that edits add

    @property
    def all_settings(self) -> list[Mapping[str, Formula]]:
        """Those of the rest, if there is one, of the start, and of each period."""
        rest = [] if self.before is None else [self.before]
        return [*rest, self.settings, *(each.settings for each in self.periods)]


@dataclass(frozen=True)
class Uncertainty:
    """What is known of a constant. `sd` None: inferred with the others; 0: fixed.

    `sd` is of the logarithm, or in the constant's own units if it is `additive` (an offset, which may be 0).
    """

    sd: float | None = None
    lower: float = -np.inf
    upper: float = np.inf
    additive: bool = False
    mean: float | None = None  # where a prior with that sd is centred, if not at the given value
    laplace: bool = False  # whether that prior is Laplace's, with `sd` as its scale
    blank: bool = False  # whether no value was given, so that the model's is a mere placeholder
    spread: Spread | None = None  # for a factor that varies about 1: the inferred spread that its sd is a multiple of


@dataclass(frozen=True)
class Measurements:
    """One entry a measured value; gaps are left out, and replicates are entries with the same time."""

    condition: np.ndarray  # index into the problem's conditions
    observable: np.ndarray  # index into the problem's observables
    time: np.ndarray  # from its condition's start on, in any order; inf for a steady state
    value: np.ndarray
    sd: np.ndarray  # NaN where not given
    shape: np.ndarray | None = None  # what an estimated sd is proportional to; NaN where it is constant
    censored: np.ndarray | None = None  # -1 if the true value is below `value`, 1 if above, and else 0

    def __len__(self) -> int:
        return len(self.value)

    @property
    def is_measured(self) -> np.ndarray:
        return np.ones(len(self), bool) if self.censored is None else self.censored == 0

    def only(self, rows: np.ndarray) -> "Measurements":
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)})


@dataclass(frozen=True)
class Problem:
    model: Model  # with the measured inputs as assignment rules
    observables: tuple[Observable, ...]
    conditions: tuple[Condition, ...]
    measurements: Measurements
    parameters: Mapping[str, float] = field(
        default_factory=dict
    )  # of observables, noise and conditions, not the model's
    uncertainty: Mapping[str, Uncertainty] = field(default_factory=dict)
    unknown_scales: Mapping[str, tuple[str, str | None]] = field(default_factory=dict)  # label: scale, offset
    checksums: Mapping[str, str] = field(default_factory=dict)  # input's name: SHA-256
    petab: Mapping[str, str] = field(default_factory=dict)  # a PEtab problem's files, name: text
    new_species: tuple[str, ...] = ()  # ids that the user's own candidates would add to the model
    notes: tuple[str, ...] = ()  # sentences for the user on how the tables were read, such as the units converted
    is_noise_open: bool = False  # whether to infer if unstated sds grow with the value


def is_linear(problem: Problem) -> np.ndarray:
    """(measurement,) whether its noise is additive."""
    return np.array([each.scale == "lin" for each in problem.observables])[problem.measurements.observable]


def marks(problem: Problem) -> dict[str, np.ndarray]:
    """The columns `censored` and `batch` (measurement,) of a table, as far as it needs them."""
    given, batches = problem.measurements, np.array([each.batch for each in problem.observables], object)
    signs = {} if given.censored is None else {"censored": np.array(["", ">", "<"], object)[given.censored]}
    return signs | ({"batch": batches[given.observable]} if any(batches) else {})


def subjects_factors(problem: Problem) -> set[str]:
    """The parameters by which each subject's values differ from the model's."""
    return {name for name, each in problem.uncertainty.items() if each.spread not in (None, "batches")}


def simulated_ids(problem: Problem) -> set[str]:
    """The ids that the course of the states may depend on."""
    model = problem.model
    phases = [each for condition in problem.conditions for each in condition.all_settings]
    used = [*(formula for _, formula in formulas(model)), *(formula for each in phases for formula in each.values())]
    return {*model.species, *model.states, *model.compartments, *(name for each in used for name in symbols(each))}


def noise_parameters(problem: Problem) -> list[str]:
    """The estimated parameters that nothing but noise formulas use."""
    named = dict.fromkeys(name for each in problem.observables for name in symbols(each.noise or 0.0))
    estimated = [name for name in named if name in problem.uncertainty and problem.uncertainty[name].sd != 0]
    if not estimated:
        return []
    others = simulated_ids(problem).union(*(symbols(each.formula) for each in problem.observables))
    return [name for name in estimated if name not in others]
