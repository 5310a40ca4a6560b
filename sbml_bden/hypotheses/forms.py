"""The forms of a missing reaction, each with its share of the prior.

Letters are roles. A to D are distinct states. E and F are states or inputs, but not the reactant A; U is an input.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from ..model.edits import parse_equation

MOVED = "ABCD"
RARE = 0.001  # the share of a form that is not listed here, which only a regression on precise data proposes


@dataclass(frozen=True)
class Law:
    """A constant, times its `factors`, times a Hill function of each of its `saturations`."""

    factors: str = ""
    saturations: tuple[tuple[str, int], ...] = ()  # a role and its exponent: negative for inhibition, and fitted if 2
    rival: str = ""  # the role of a competitive inhibitor of the first saturation

    @property
    def roles(self) -> str:
        return "".join(sorted({*self.factors, *self.rival, *(role for role, _ in self.saturations)}))


@dataclass(frozen=True)
class Form:
    equation: str
    forward: Law
    share: float  # of its kind
    backward: Law | None = None
    kind: str = "reaction"

    def __hash__(self) -> int:
        return hash((self.equation, self.share))  # quicker than by its laws too

    @cached_property
    def effect(self) -> dict[str, float]:
        left, right = parse_equation(self.equation)
        return {role: -count for role, count in left.items()} | right

    @cached_property
    def roles(self) -> str:
        return "".join(sorted({*self.effect, *self.forward.roles}))

    @cached_property
    def twins(self) -> list[tuple[str, str]]:
        """The pairs of roles that can change places without making another reaction."""

        def part(role: str) -> tuple:
            saturations = [hill for each, hill in self.forward.saturations if each == role]
            read = self.forward.factors.count(role), saturations, role == self.forward.rival
            return role in MOVED, role == "U", self.effect.get(role), read

        is_exchange = self.backward is not None and self.effect == {"A": -1, "B": 1} and self.forward == Law("A")
        return [("A", "B")] if is_exchange else [(a, b) for a, b in combinations(self.roles, 2) if part(a) == part(b)]

    @property
    def is_mass_action(self) -> bool:
        return not self.backward and not self.forward.saturations and set(self.forward.factors) <= set(MOVED)

    @property
    def is_compound(self) -> bool:
        """Whether it has a regulator beside its main driver. There are too many of those to screen everywhere."""
        return any(role in "EF" for role, _ in self.forward.saturations) and len(self.forward.roles) > 1

    def count(self, states: int, inputs: int) -> float:
        """How many reactions of this form a model could lack."""
        choices = {"E": states + inputs - ("A" in self.effect), "F": states + inputs - 1, "U": inputs}
        own = math.perm(states, sum(role in MOVED for role in self.roles))
        return max(own * math.prod(choices.get(role, 1) for role in self.roles) / 2 ** len(self.twins), 1.0)


SATURATING = (("A", 1),)  # Michaelis and Menten's law
CONVERSION = Form("A -> B", Law("A"), 0.24)
FORMS = (
    Form("A ->", Law("A"), 0.22),
    Form("-> B", Law(), 0.06),
    CONVERSION,
    Form("A -> 2 B", Law("A"), 0.03),
    Form("A -> B + C", Law("A"), 0.06),
    Form("2 A ->", Law("AA"), 0.005),
    Form("2 A -> B", Law("AA"), 0.04),
    Form("2 A -> B + C", Law("AA"), 0.01),
    Form("2 A -> B + 2 C", Law("AA"), 0.005),
    Form("A + B ->", Law("AB"), 0.005),
    Form("A + B -> C", Law("AB"), 0.06),
    Form("A ->", Law("", SATURATING), 0.03),
    Form("A -> B", Law("", SATURATING), 0.03),
    Form("A -> B", Law("AE"), 0.06),
    Form("A -> B", Law("E", SATURATING), 0.03),
    Form("A -> B", Law("AU"), 0.08),
    Form("2 A -> B", Law("AAU"), 0.01),
    Form("A + B -> C", Law("ABU"), 0.03),
    # Reversible ones. Near equilibrium, neither half alone looks like the net flux.
    Form("A -> B", Law("A"), 0.04, Law("B")),
    Form("2 A -> B", Law("AA"), 0.0075, Law("B")),
    Form("A + B -> C", Law("AB"), 0.045, Law("C")),
    Form("2 A + B -> C", Law("AAB"), 0.015, Law("C")),
    Form("-> B", Law(), 0.015, Law("B")),
    Form("-> B", Law("E"), 0.03, Law("B")),
    # Under a regulator.
    *(
        Form(equation, Law(law.factors, (*law.saturations, ("E", hill))), 0.003)
        for equation in ("A ->", "A -> B")
        for law in (Law("A"), Law("", SATURATING))
        for hill in (1, -1, -2)
    ),
    *(
        Form("-> B", Law(law.factors, (*law.saturations, ("F", -2))), 0.005)
        for law in (Law("E"), Law("", (("E", 2),)), Law("", (("E", -2),)))
    ),
    # One state or input makes another, or speeds its removal.
    Form("A ->", Law("AE"), 0.43, kind="interaction"),
    Form("A ->", Law("E", SATURATING), 0.02, kind="interaction"),
    Form("-> B", Law("E"), 0.47, kind="interaction"),
    Form("-> B", Law("EF"), 0.02, kind="interaction"),
    *(Form("-> B", Law("", (("E", hill),)), 0.015, kind="interaction") for hill in (1, 2, -1, -2)),
)
