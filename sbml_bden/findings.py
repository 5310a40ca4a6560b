"""What a diagnosis found, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from .data.problem import Measurements, Problem
from .model.model import Model

Verdict = Literal["missing", "wrong", "parameter", "exogenous", "data", "none", "unexplained"]


@dataclass(frozen=True)
class Estimate:
    """A fitted constant with its 95 % interval; `before` is None for a new one."""

    id: str
    before: float | None
    value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class EditFinding:
    """One edit of an explanation. Its probability is summed over all hypotheses that push these states this way."""

    description: str
    targets: Mapping[str, int]
    probability: float


@dataclass(frozen=True)
class Explanation:
    verdict: Verdict
    probability: float
    targets: Mapping[str, int]  # every state whose equation changes, and the way that it is pushed
    sources: tuple[str, ...]
    description: str
    kinds: tuple[str, ...]  # the kind of candidate behind each edit
    variants: Mapping[str, float]  # the pooled rate laws, best first, description: probability
    group: int  # explanations that these data cannot tell apart share a number
    group_probability: float
    constants: tuple[Estimate, ...]  # every value that the export changes or adds
    chi2: float
    model: Model  # with the edits and the constants
    parameters: Mapping[str, float]  # the problem's own parameters (scales, offsets), as fitted
    edits: tuple[EditFinding, ...] = ()


@dataclass(frozen=True)
class Findings:
    """The tables are tidy, with these columns.

    fit: condition, time, observable, value, sd, scale, nominal, corrected, nominal_residual, corrected_residual
    hidden_inputs: condition, name, time, mean, lower, upper, edit (the top explanation's own push)
    states, observables: condition, name, time, mean, lower, upper, nominal, corrected
    correlations: input, partner, partner_kind (state or input), correlation, cross_correlation, lag
    left_out: condition, points, nominal, corrected (chi-squares of a condition that the repair's fit did not see)
    """

    problem: Problem
    explanations: tuple[Explanation, ...]  # most probable first
    species: Mapping[str, float]  # the probability that each state's equation is wrong
    chi2: Mapping[str, float]  # nominal, corrected
    fit: pd.DataFrame
    hidden_inputs: pd.DataFrame
    states: pd.DataFrame
    observables: pd.DataFrame
    correlations: pd.DataFrame
    left_out: pd.DataFrame
    blind_spots: tuple[str, ...]  # states where an error could not have been seen
    explained: bool  # whether the top explanation names a mechanism, or none, and its file is adequate
    rejected: bool  # false only if the file as given is adequate, and the top explanation leaves it as it is
    draws: Mapping[str, np.ndarray]  # the sampler's hidden inputs, name: (chain, draw, knot)
    diagnostics: Mapping[str, Any]  # JSON values: ess, r_hat, converged, noise_factor, constants_sd, outliers, ...
    settings: Mapping[str, Any]  # JSON values: seed, sampler, candidates, ...
    amended: Measurements | None = None  # as the top explanation amends them; the tables above then hold these

    @property
    def amended_problem(self) -> Problem:
        return self.problem if self.amended is None else replace(self.problem, measurements=self.amended)
