"""Hidden inputs as edits: an outside pulse or step on one state, or a course of free shape in any direction."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Literal

from ..findings import Verdict
from ..fitting.parameters import Parameter, SharedScale
from ..inference.sampler import INPUT_WIDTH
from ..model.edits import equation
from ..model.formula import TIME, Call, Formula, divide, minus, plus, power, times
from ..model.model import Model
from ..simulation.equations import RUNNING
from . import beliefs
from .reactions import Side, sides
from .revision import Edit, Revision
from .sizes import Sizes

PULSE_CONSTANTS = ("input_height", "input_time", "input_width")


@dataclass(frozen=True)
class OutsideInput(Edit):
    """With three constants, it needs less evidence than a free shape does."""

    verdict: ClassVar[Verdict] = "exogenous"
    state: str
    shape: Literal["pulse", "step"]
    way: Literal["adds", "takes", "clears"]  # the last in proportion to the state's level

    @property
    def kind(self) -> str:
        return "outside_input"

    @property
    def level(self) -> Formula:
        return self.state if self.way == "clears" else 1.0

    def apply(self, revision: Revision) -> None:
        height, when, width = (revision.constant(self, wish) for wish in PULSE_CONSTANTS)
        phase = divide(minus(TIME, when), width)
        bell = Call("exp", (times(-0.5, power(phase, 2.0)),))
        course = bell if self.shape == "pulse" else times(0.5, plus(1.0, Call("tanh", (phase,))))
        revision.inputs.append(({self.state: 1.0}, times(RUNNING, height, course, self.level)))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        unit = sizes.mean(sizes.model.volume(self.state)) * sizes.mean(self.level) * (1 if self.way == "adds" else -1)
        height, when, width = PULSE_CONSTANTS
        middle = sizes.start + beliefs.PULSE_TIME * sizes.horizon
        return [
            Parameter(height, 2 * sizes.push({self.state: 1.0}) / unit, beliefs.NEW_CONSTANT_SD, heavy=True),
            Parameter(when, middle, beliefs.PULSE_TIME_SD * sizes.horizon, additive=True),
            Parameter(width, beliefs.PULSE_WIDTH * sizes.horizon, beliefs.PULSE_WIDTH_SD, heavy=True),
        ]

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        height, when, width = (revision.ids[self, wish] for wish in PULSE_CONSTANTS)
        height, when, width = (revision.shown(each, values) for each in (times(height, self.level), when, width))
        return f"outside input on {self.state}: a {self.shape} of height {height} at time {when}, {width} wide"

    def touches(self, model: Model) -> tuple[str, ...]:
        return (self.state,)


def ramps(knots: tuple[float, ...]) -> list[Formula]:
    """1, and then a rise from 0 to 1 between each two knots, without the switches that would slow the integrator."""

    def distance(knot: float) -> Formula:
        return Call("abs", (minus(TIME, knot),))

    return [1.0, *(plus(0.5, times(0.5 / (b - a), minus(distance(a), distance(b)))) for a, b in pairwise(knots))]


@dataclass(frozen=True)
class FreeInput(Edit):
    """Straight between its knots. It is added along its direction, or first multiplied by a rate that carries it.

    Its constants are its value at time 0 and its increments from knot to knot.
    """

    direction: Side
    carrier: "Formula | None"
    shared: bool  # whether it is the same in all conditions
    knots: tuple[float, ...]

    @property
    def kind(self) -> str:
        return "hidden_input"

    @property
    def verdict(self) -> Verdict:  # type: ignore[override]
        return "exogenous" if self.carrier is None and len(self.direction) == 1 else "missing"

    @property
    def increments(self) -> list[str]:
        return [f"input_step{knot}" for knot in range(len(self.knots))]

    def carried(self, model: Model, course: Formula) -> Formula:
        """The input, in the units of its first state per time."""
        if self.carrier is None:
            return course
        return divide(times(course, self.carrier), model.volume(self.direction[0][0]))

    def apply(self, revision: Revision) -> None:
        steps = map(times, (revision.constant(self, wish) for wish in self.increments), ramps(self.knots))
        revision.inputs.append((dict(self.direction), self.carried(revision.given, times(RUNNING, plus(*steps)))))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        size = beliefs.RELATIVE_ERROR
        if self.carrier is None:
            size = sizes.push({name: 1.0 for name, _ in self.direction})
            size /= sizes.mean(sizes.model.volume(self.direction[0][0]))
        scale = SharedScale(repr(self), 1.0, INPUT_WIDTH)
        first, *rest = (
            Parameter(wish, 0.0, size / len(self.knots) ** 0.5, True, scale=scale, per_condition=not self.shared)
            for wish in self.increments
        )
        return [first._replace(sd=2 * first.sd), *rest]

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        along = equation(*sides(dict(self.direction)))
        if self.carrier is not None:
            return f"missing regulation of unknown form on {along}"
        if len(self.direction) > 1:
            return f"missing flux of unknown form, either way along {along}"
        opening = "outside input on" if self.shared else "an error of unknown form in the equation of"
        return f"{opening} {self.direction[0][0]}"

    def touches(self, model: Model) -> tuple[str, ...]:
        return tuple(name for name, _ in self.direction)
