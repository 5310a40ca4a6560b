"""What all fits of one problem share: the simulator, the noise, and the constants that may take other values."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np

from ..data.problem import Problem, Spread, Uncertainty, noise_parameters, simulated_ids
from ..errors import InputError
from ..inference.censoring import Limits
from ..inference.laplace import Widening
from ..inference.likelihood import Likelihood
from ..inference.noise import DEGREES, Noise
from ..model.formula import symbols
from ..simulation.dynamics import Linearisation, Trajectory
from ..simulation.equations import plain_values
from ..simulation.residuals import Residuals
from ..simulation.system import System
from .parameters import Parameter, SharedScale
from .sds import first_sds, is_laplace

LOOSE = 10.0  # the sd, over its given size, of a value that may have either sign and has no bounds
UNKNOWN_SCALE_SD = 3.0
RESCUES = 12  # other values to try, for a model that cannot be integrated at its own
# Of the logarithms: people and cells mostly differ by tens of percent, and a dose or a plate by less.
SPREADS: dict[Spread | None, SharedScale] = {
    "constants": SharedScale("constants", 0.25, 0.7),
    "initial values": SharedScale("initial values", 0.1, 1.0),
    "batches": SharedScale("batches", 0.2, 1.0),
}

Derivatives = Callable[[Linearisation, np.ndarray], np.ndarray]  # as a variant's, by its coordinates


class Constant(NamedTuple):
    """A value of the model or of its observables. Only a `stated` one's uncertainty is known beforehand."""

    role: Literal["kinetic", "initial", "stated"]
    parameter: Parameter  # about its given value, with the sd 0 unless it is stated


class Objective:
    """The simulator's grid and tolerances suit the model `at` these values, or else at the given ones."""

    solves_scales = False  # whether each trial of a fit first gets its best scales and offsets

    def __init__(
        self, problem: Problem, protected: Collection[str] = (), at: Mapping[str, float] | None = None
    ) -> None:
        held = {*protected, *self._solved_apart(problem)}
        constants = {name: each for name, each in _constants(problem).items() if name not in held}
        self.system, self.is_integrable = _system(problem, constants, at or {})
        scales = _guessed_scales(self.system) if at is None else {}
        if scales:
            problem = replace(problem, parameters={**problem.parameters, **scales})
            constants = {name: each for name, each in _constants(problem).items() if name in constants}
            self.system, _ = _system(problem, constants, {})
        self.problem, self.constants, self.protected = problem, constants, protected
        self.given = np.array([each.parameter.centre for each in constants.values()])
        self._weigh()

    def reweighed(self, problem: Problem) -> Self:
        """For judging the predictions of another table. It keeps this one's simulator, and so cannot fit to it."""
        other = copy(self)
        other.problem = problem
        other._weigh()
        return other

    def _weigh(self) -> None:
        problem = self.problem
        self.residuals = Residuals(self.system, problem.measurements)
        laplace = is_laplace(problem)
        self.sd, groups = first_sds(problem, self.residuals.sd * np.where(laplace, np.sqrt(2), 1.0))
        self.noise = Noise(groups, laplace, Limits(problem.measurements.censored, DEGREES))
        # (measurement,) what a density of residuals in sds exceeds that of the values by. A limit has a probability.
        self.log_sd = np.log(self.sd) * problem.measurements.is_measured

    def _solved_apart(self, problem: Problem) -> Collection[str]:
        """The noise parameters that are no coordinates of a fit."""
        return noise_parameters(problem)

    def noise_along(self, trajectory: Trajectory) -> Noise | Likelihood:
        """What judges the residuals of this trajectory."""
        return self.noise

    def widening(self, derivatives: Derivatives, linearisation: Linearisation) -> Widening | None:
        """None, as these sds stay what they are on the model as given."""
        return None

    def misfit(self, prediction: np.ndarray) -> np.ndarray:
        """Residuals in sds."""
        return self.residuals(prediction) / self.sd

    def slope(self, prediction: np.ndarray) -> np.ndarray:
        """How many sds each prediction gains by one of its own units."""
        return self.residuals.slope(prediction) / self.sd


def _system(problem: Problem, constants: Mapping[str, Constant], at: Mapping[str, float]) -> tuple[System, bool]:
    """And whether the model could be integrated there. If not, other kinetic constants are drawn until it can."""
    try:
        return System(problem, list(constants), at=at), True
    except InputError as error:
        refusal = error
    kinetic = {name: each.parameter for name, each in constants.items() if each.role == "kinetic"}
    random = np.random.default_rng(0)
    for attempt in range(RESCUES if kinetic else 0):
        # Slower rates end most runaways, so the first attempts are just that.
        factors = (
            np.exp(random.normal(-1.0, 2.5, len(kinetic))) if attempt > 1 else [0.03 ** (attempt + 1)] * len(kinetic)
        )
        drawn = {
            name: float(np.clip((each.centre or 1.0) * factor, each.lower, each.upper))
            for (name, each), factor in zip(kinetic.items(), factors, strict=True)
        }
        try:
            return System(problem, list(constants), at=drawn), False
        except InputError:
            continue
    raise refusal


def _guessed_scales(system: System) -> dict[str, float]:
    """Each unknown scale where the model has the size of the data."""
    problem, simulated = system.problem, np.abs(system.trajectory.prediction)
    measured, scales = np.abs(problem.measurements.value), {}
    scale_of = [problem.unknown_scales.get(each.label, ("", None))[0] for each in problem.observables]
    for scale in dict.fromkeys(each for each in scale_of if each in system.equations.free):
        rows = np.array(scale_of)[problem.measurements.observable] == scale
        if simulated[rows].any() and measured[rows].any():
            scales[scale] = problem.parameters[scale] * float(measured[rows].mean() / simulated[rows].mean())
    return scales


def _constants(problem: Problem) -> dict[str, Constant]:
    """Every value that a refit or an edit may change. Sizes of compartments are taken as meant."""
    model, measurements = problem.model, problem.measurements
    scales = {scale for scale, _ in problem.unknown_scales.values()}
    offsets = {offset: name for name, (_, offset) in problem.unknown_scales.items()}
    names = np.array([each.label for each in problem.observables])[measurements.observable]
    phases = [each for condition in problem.conditions for each in (condition.settings, condition.before)]
    if problem.petab:  # its scales and offsets are the parameters that only observables use
        scales = {name for each in problem.observables for name in symbols(each.formula)} - simulated_ids(problem)
    constants = {}
    for name, value in plain_values(problem).items():
        known = problem.uncertainty.get(name, Uncertainty())
        is_replaced = all(name in each and name not in symbols(each[name]) for each in phases if each is not None)
        if known.sd == 0 or not np.isfinite(value) or is_replaced:
            continue
        bounded = Parameter(name, value, 0.0, lower=min(known.lower, value), upper=max(known.upper, value))
        if known.sd is not None:
            stated = bounded._replace(sd=known.sd, additive=known.additive, mean=known.mean, laplace=known.laplace)
            constants[name] = Constant("stated", stated._replace(scale=SPREADS.get(known.spread)))
        elif name in offsets:
            size = float(np.abs(measurements.value[names == offsets[name]]).max()) or 1.0
            constants[name] = Constant("stated", bounded._replace(sd=size, additive=True))
        elif known.additive:  # no factor takes a value through 0, so its bounds are all that is known
            size = known.upper - known.lower if np.isfinite(known.upper - known.lower) else LOOSE * (abs(value) or 1.0)
            constants[name] = Constant("stated", bounded._replace(sd=size, additive=True))
        elif name in scales:
            constants[name] = Constant("stated", bounded._replace(sd=UNKNOWN_SCALE_SD))
        elif name not in model.compartments:
            constants[name] = Constant("initial" if name in (*model.species, *model.states) else "kinetic", bounded)
    return constants
