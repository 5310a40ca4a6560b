"""What all hypotheses about one problem share: the simulator, the noise, and the uncertain constants."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.problem import Problem, Uncertainty
from ..inference.laplace import CONSTANTS
from ..inference.noise import Noise
from ..simulation.courses import predict
from ..simulation.equations import plain_values
from ..simulation.residuals import Residuals
from ..simulation.system import System

GUESSED_NOISE = 0.05  # of an observable's mean; only where the estimate of an sd starts
MOST_INFLATION = 6.0
INITIAL_VALUE_SHARE = 0.25  # initial values are set by the experimenter, so they are surer than rate constants
UNKNOWN_SCALE_SD = 3.0
MOST_ROUGH = 150  # of a large model's constants, only those that matter most are refitted with every hypothesis


class Unknown(NamedTuple):
    """A value to fit: `centre * exp(z)`, or `centre + z` if additive, with z normal about 0."""

    name: str
    centre: float
    sd: float
    additive: bool = False
    group: int = -1  # whose scale multiplies `sd`
    per_condition: bool = False
    lower: float = -np.inf
    upper: float = np.inf


class Study:
    def __init__(self, problem: Problem, protected: Collection[str] = ()) -> None:
        self.problem = problem = _with_guessed_scales(problem)
        self.constants = [each for each in _constants(problem) if each.name not in protected]
        self.system = System(problem, [each.name for each in self.constants])
        self.residuals = Residuals(self.system)
        self.sd, self.noise = _noise(problem, self.residuals)
        rough = np.flatnonzero([each.group == CONSTANTS for each in self.constants])
        if len(rough) > MOST_ROUGH:  # the others can still be found wrong, one at a time
            effects = self.system.trajectory.linearised().only(rough).sensitivities() * self.system.values[rough, 0]
            sizes = np.linalg.norm(effects * self.slope(self.system.trajectory.prediction)[:, None], axis=0)
            for place in rough[np.argsort(-sizes, kind="stable")[MOST_ROUGH:]]:
                self.constants[place] = self.constants[place]._replace(sd=0.0)

    def misfit(self, prediction: np.ndarray) -> np.ndarray:
        """Residuals in sds."""
        return self.residuals(prediction) / self.sd

    def slope(self, prediction: np.ndarray) -> np.ndarray:
        """How many sds each prediction gains by one of its own units."""
        return self.residuals.slope(prediction) / self.sd


def _with_guessed_scales(problem: Problem) -> Problem:
    """Start each unknown scale where the model has the size of the data."""
    if not problem.unknown_scales:
        return problem
    simulated, measurements = np.abs(predict(problem)["simulation"].to_numpy()), problem.measurements
    scale_of = [problem.unknown_scales.get(each.name, ("", None))[0] for each in problem.observables]
    parameters = dict(problem.parameters)
    for scale in {each for each in scale_of if each and problem.uncertainty.get(each, Uncertainty()).sd != 0}:
        rows = np.array(scale_of)[measurements.observable] == scale
        if simulated[rows].any() and measurements.value[rows].any():
            parameters[scale] *= float(np.abs(measurements.value[rows]).mean() / simulated[rows].mean())
    return replace(problem, parameters=parameters)


def _constants(problem: Problem) -> list[Unknown]:
    """Every value that a refit or an edit may change. Sizes of compartments and switches at 0 are taken as meant."""
    model, measurements = problem.model, problem.measurements
    scales = {scale for scale, _ in problem.unknown_scales.values()}
    offsets = {offset: name for name, (_, offset) in problem.unknown_scales.items()}
    names = np.array([each.name for each in problem.observables])[measurements.observable]
    phases = [each for condition in problem.conditions for each in (condition.settings, condition.before)]
    constants = []
    for name, value in plain_values(problem).items():
        known = problem.uncertainty.get(name, Uncertainty())
        if known.sd == 0 or not np.isfinite(value) or all(name in each for each in phases if each is not None):
            continue
        is_state = name in model.states
        bounded = Unknown(name, value, 0.0, lower=min(known.lower, value), upper=max(known.upper, value))
        if known.sd is not None:
            constants.append(bounded._replace(sd=known.sd, additive=known.additive))
        elif name in scales:
            constants.append(bounded._replace(sd=UNKNOWN_SCALE_SD))
        elif name in offsets:
            size = float(np.abs(measurements.value[names == offsets[name]]).max()) or 1.0
            constants.append(bounded._replace(sd=size, additive=True))
        elif is_state and value == 0:
            constants.append(Unknown(name, 0.0, 0.0, additive=True))
        elif value != 0 and name not in model.compartments:
            constants.append(bounded._replace(sd=INITIAL_VALUE_SHARE if is_state else 1.0, group=CONSTANTS))
    return constants


def _noise(problem: Problem, residuals: Residuals) -> tuple[np.ndarray, Noise]:
    """Each measurement's sd, or a first guess; a row without one borrows it from its observable's other rows."""
    sd, groups = residuals.sd.copy(), np.full(len(residuals.sd), -1)
    names = np.array([each.name for each in problem.observables])[problem.measurements.observable]
    is_linear = np.array([each.scale == "lin" for each in problem.observables])[problem.measurements.observable]
    size = np.abs(problem.measurements.value)
    scales = [scale for scale, _ in problem.unknown_scales.values()]
    own_scales = {name for name, (scale, _) in problem.unknown_scales.items() if scales.count(scale) == 1}
    largest = max((size[names == name].mean() for name in set(names) - own_scales), default=0.0)
    for name in dict.fromkeys(names[np.isnan(sd)]):
        rows = names == name
        blank = rows & np.isnan(sd)
        if (rows & ~blank).any():
            sd[blank] = np.median(sd[rows & ~blank])
        else:
            level = size[rows].mean() or size.mean() or 1.0
            # Measured on one scale, a small amount is known less well, relatively, than a large one.
            level *= 1.0 if name in own_scales else np.clip(np.sqrt(largest / level), 1.0, MOST_INFLATION)
            sd[rows] = GUESSED_NOISE * np.where(is_linear[rows], level, 2.0)
            groups[rows] = groups.max() + 1
    return sd, Noise(groups)
