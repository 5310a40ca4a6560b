"""How far off the model's own values are: one of them, or all by an inferred amount."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..findings import Verdict
from ..fitting.objective import Objective
from ..fitting.parameters import Parameter
from ..model.formula import Call, is_call, terms, walk
from ..model.model import Model
from . import beliefs
from .beliefs import Precision
from .revision import Edit, Revision, given_steps
from .sizes import Sizes

MOST_FREE = 150  # of a large model's values, only those that matter most are refitted with every hypothesis


@dataclass(frozen=True)
class WrongValue(Edit):
    """A typo in one constant or initial value."""

    verdict: ClassVar[Verdict] = "parameter"
    name: str
    given: float
    is_initial: bool
    lower: float
    upper: float

    @property
    def kind(self) -> str:
        return "initial_value" if self.is_initial else "parameter"

    def apply(self, revision: Revision) -> None:
        """The model's formulas stay as they are."""

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        centre = self.given or natural_value(self.name, sizes) or 1.0
        return [Parameter(self.name, centre, beliefs.TYPO_SD, lower=self.lower, upper=self.upper)]

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        what = "initial value of" if self.is_initial else "constant"
        return f"wrong {what} {self.name}: {values[self.name]:.3g} rather than {self.given:.3g}"

    def touches(self, model: Model) -> tuple[str, ...]:
        steps = () if self.is_initial else given_steps(model).values()
        reading = [each for each in steps if self.name in model.depends_on(each.rate)]
        return (self.name, *(name for each in reading for name in (*each.reactants, *each.products)))


def typo(objective: Objective, name: str) -> WrongValue:
    given = objective.constants[name].parameter
    return WrongValue(name, given.centre, name in objective.problem.model.states, given.lower, given.upper)


def natural_value(name: str, sizes: Sizes) -> float | None:
    """What a value that the model has at 0 may be instead. None for a switch, or whatever else no rate grows with."""
    return beliefs.START_LEVEL * sizes.mean(name) if name in sizes.model.states else sizes.rate_constant(name)


def influential(objective: Objective) -> set[str]:
    """The model's values that are free wherever all are rough or guessed. The others can still be typos."""
    names, trajectory = list(objective.constants), objective.system.trajectory
    if len(names) <= MOST_FREE:
        return set(names)
    effects = trajectory.linearised().sensitivities() * objective.given
    sizes = np.linalg.norm(effects * objective.slope(trajectory.prediction)[:, None], axis=0)
    return {names[place] for place in np.argsort(-sizes, kind="stable")[:MOST_FREE]}


def fractions(model: Model) -> set[str]:
    """The ids that a rate takes from 1. Beyond 1 the rate has the wrong sign, and a fit seldom crosses back."""
    laws = (*(each.rate for each in model.reactions.values()), *model.rules.values())
    sums = [terms(part) for law in laws for part in walk(law) if is_call(part, "minus")]
    taken = [each for parts in sums if 1.0 in parts for each in parts if isinstance(each, Call) and each.op == "times"]
    return {
        each.args[1] for each in taken if len(each.args) == 2 and each.args[0] == -1 and isinstance(each.args[1], str)
    }


def free_values(objective: Objective, precision: Precision, among: set[str], sizes: Sizes | None) -> list[Parameter]:
    """The model's values that a hypothesis refits. Those at 0 are taken as meant, unless there are `sizes` for them."""
    free, shares = [], fractions(objective.problem.model)
    for name, (role, parameter) in objective.constants.items():
        doubt = precision.initial if role == "initial" else precision.kinetic
        if role == "stated":
            free.append(parameter)
        elif doubt and name in among:
            parameter = parameter._replace(sd=1.0, heavy=doubt.heavy, scale=doubt.scale)
            if doubt.heavy and role == "kinetic" and name in shares and parameter.lower < 1 < parameter.centre:
                free.append(parameter._replace(centre=max(beliefs.FRACTION, parameter.lower)))
            elif parameter.centre:
                free.append(parameter)
            elif doubt.zeros and sizes and (natural := natural_value(name, sizes)):
                # An initial value of 0 may well be right, but a rate constant of 0 was left blank.
                at_zero = parameter._replace(sd=natural, additive=True, lower=0.0)
                free.append(at_zero if role == "initial" else parameter._replace(centre=natural))
    return free
