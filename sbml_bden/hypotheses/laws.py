"""Edits of one step's rate law."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

from ..findings import Verdict
from ..fitting.parameters import Parameter
from ..model.edits import equation, exposing
from ..model.formula import Call, Formula, divide, minus, plus, power, substitute, text, times
from ..model.model import Model, Reaction
from . import beliefs
from .reactions import AddedReaction, hill_exponent, sides
from .revision import Edit, Revision, RuleTerm, Site, driving, given_step, label
from .sizes import Sizes

HILL_CONSTANTS = ("k_rescaled", "K_regulator", "n_regulator")
SLOT = "<part>"  # where a part was taken out of a law


def step_at(model: Model, site: Site) -> Reaction:
    """As it is before any edit of it. An added reaction has no rate yet."""
    if isinstance(site, AddedReaction):
        return Reaction(*sides(site.effect), 0.0)
    assert not isinstance(site, Edit)
    return given_step(model, site)


@dataclass(frozen=True)
class StepEdit(Edit):
    site: Site

    def touches(self, model: Model) -> tuple[str, ...]:
        step = step_at(model, self.site)
        moved = [
            name for name in {**step.reactants, **step.products} if step.reactants.get(name) != step.products.get(name)
        ]
        return (*moved, *([self.site] if isinstance(self.site, str) else []))

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        rate, what = revision.steps[self.site].rate, "term" if isinstance(self.site, RuleTerm) else "rate"
        return f"{self.fault} {label(self.site)}, whose {what} should be {revision.shown(rate, values)}"

    @property
    def fault(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Regulation(StepEdit):
    """The whole rate times 1 + k x, 1 / (1 + k x) or k x / (1 + k x)."""

    regulator: str
    role: Literal["activator", "inhibitor", "essential activator"]

    @property
    def kind(self) -> str:
        return "regulation"

    @property
    def fault(self) -> str:
        return f"missing {self.role} {self.regulator} of"

    def apply(self, revision: Revision) -> None:
        effect, old = times(revision.constant(self, "k_regulator"), self.regulator), revision.steps[self.site].rate
        top = times(old, {"activator": plus(1.0, effect), "inhibitor": 1.0}.get(self.role, effect))
        revision.set_rate(self.site, top if self.role == "activator" else divide(top, plus(1.0, effect)))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        centre = beliefs.REGULATOR_STRENGTH / sizes.mean(self.regulator)
        return [Parameter("k_regulator", centre, beliefs.REGULATOR_SD, heavy=True)]

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.regulator)


@dataclass(frozen=True)
class HillFactor(StepEdit):
    """The rate, rescaled, times a Hill function with a fitted exponent. Of the step's own reactant or product, that
    is saturation, or substrate or product inhibition."""

    regulator: str
    role: Literal["activator", "inhibitor"]

    @property
    def kind(self) -> str:
        return "hill"

    @property
    def fault(self) -> str:
        return f"missing Hill {self.role} {self.regulator} of"

    def apply(self, revision: Revision) -> None:
        factor, half, exponent = (revision.constant(self, wish) for wish in HILL_CONSTANTS)
        effect = power(divide(self.regulator, half), exponent)
        top = times(factor, revision.steps[self.site].rate, effect if self.role == "activator" else 1.0)
        revision.set_rate(self.site, divide(top, plus(1.0, effect)))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        factor, half, exponent = HILL_CONSTANTS
        return [
            Parameter(factor, beliefs.HILL_RESCALING, beliefs.RESCALING_SD, heavy=True),
            Parameter(half, sizes.mean(self.regulator), beliefs.REGULATOR_SD, heavy=True),
            hill_exponent(exponent),
        ]

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.regulator)


@dataclass(frozen=True)
class ReverseStep(StepEdit):
    """Mass action from the products back to the reactants."""

    @property
    def kind(self) -> str:
        return "reverse"

    @property
    def fault(self) -> str:
        return "missing reverse step of"

    def law(self, model: Model) -> Formula:
        step = step_at(model, self.site)
        return times(model.volume(next(iter(step.reactants))), *(power(*each) for each in step.products.items()))

    def apply(self, revision: Revision) -> None:
        backward = times(revision.constant(self, "k_reverse"), self.law(revision.given))
        revision.set_rate(self.site, minus(revision.steps[self.site].rate, backward))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        step = step_at(sizes.model, self.site)
        natural = sizes.push({name: -1.0 for name in step.products if name in sizes.model.states})
        push = (natural * max(sizes.mean(step.rate) if step.rate else 0.0, natural)) ** 0.5
        return [Parameter("k_reverse", push / sizes.mean(self.law(sizes.model)), beliefs.REVERSE_SD, heavy=True)]

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.law(model))


@dataclass(frozen=True)
class NewLaw(StepEdit):
    """Made from the given law, so a step can have only one."""

    stage: ClassVar[int] = 1


@dataclass(frozen=True)
class MissingTerm(NewLaw):
    """One more term, a constant times `factor`, beside the `part` that fills the `law`'s slot."""

    law: Formula
    part: Formula
    factor: Formula

    @property
    def kind(self) -> str:
        return "missing_term"

    @property
    def fault(self) -> str:
        return "missing term in"

    def apply(self, revision: Revision) -> None:
        total = plus(self.part, times(revision.constant(self, "k_term"), self.factor))
        revision.set_rate(self.site, substitute(self.law, {SLOT: total}))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        centre = sizes.mean(self.part) / sizes.mean(self.factor)
        return [Parameter("k_term", centre, beliefs.NEW_CONSTANT_SD, heavy=True)]

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.factor)


@dataclass(frozen=True)
class Removal(NewLaw):
    verdict: ClassVar[Verdict] = "wrong"

    @property
    def kind(self) -> str:
        return "removal"

    def apply(self, revision: Revision) -> None:
        del revision.steps[self.site]

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        step = step_at(revision.given, self.site)
        rate = revision.shown(step.rate, values)
        if isinstance(self.site, RuleTerm):
            return f"wrong term {rate} in {label(self.site)}"
        return f"wrong {label(self.site)}: {equation(step.reactants, step.products)} at rate {rate}"

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, step_at(model, self.site).rate)


@dataclass(frozen=True)
class WrongTerm(NewLaw):
    """The `rate` without a term or factor. A factor with units is `rescaled`: a new constant takes its place."""

    verdict: ClassVar[Verdict] = "wrong"
    rate: Formula
    removed: Formula
    is_factor: bool
    rescaled: bool

    @property
    def kind(self) -> str:
        return "wrong_term"

    @property
    def fault(self) -> str:
        return f"wrong {'factor' if self.is_factor else 'term'} {text(self.removed)} in"

    def apply(self, revision: Revision) -> None:
        revision.set_rate(self.site, times(revision.constant(self, "k_rescaled") if self.rescaled else 1.0, self.rate))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        ratio = sizes.mean(step_at(sizes.model, self.site).rate) / sizes.mean(self.rate)
        return [Parameter("k_rescaled", ratio, beliefs.RESCALING_SD, heavy=True)] * self.rescaled

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.removed)


@dataclass(frozen=True)
class WrongOrder(NewLaw):
    """A driver's exponent, throughout a law: the order of mass action, or a Hill coefficient."""

    verdict: ClassVar[Verdict] = "wrong"
    driver: str
    level: float  # at which the law keeps its value
    factor: float  # that the exponent is expected to be off by

    @property
    def kind(self) -> str:
        return "order"

    @property
    def fault(self) -> str:
        return f"wrong order in {self.driver} of"

    def raised(self, rate: Formula, exponent: Formula) -> Formula:
        relative = divide(Call("abs", (self.driver,)), self.level)
        return substitute(rate, {self.driver: times(self.level, power(relative, exponent))})

    def apply(self, revision: Revision) -> None:
        rate = self.raised(revision.steps[self.site].rate, revision.constant(self, "order_factor"))
        revision.set_rate(self.site, times(revision.constant(self, "k_rescaled"), rate))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        rescaling = Parameter("k_rescaled", 1.0, beliefs.RESCALING_SD, heavy=True)
        return [Parameter("order_factor", self.factor, beliefs.ORDER_SD), rescaling]

    def sources(self, model: Model) -> tuple[str, ...]:
        return driving(model, self.driver)


@dataclass(frozen=True)
class OwnConstant(NewLaw):
    """A constant that several steps share takes another value in this one."""

    verdict: ClassVar[Verdict] = "parameter"
    name: str
    given: float

    @property
    def kind(self) -> str:
        return "shared_constant"

    @property
    def wish(self) -> str:
        return f"{self.name}_{self.site if isinstance(self.site, str) else 'own'}"

    def apply(self, revision: Revision) -> None:
        rate = exposing(revision.given, revision.steps[self.site].rate, self.name)
        revision.set_rate(self.site, substitute(rate, {self.name: revision.constant(self, self.wish)}))

    def parameters(self, sizes: Sizes) -> list[Parameter]:
        return [Parameter(self.wish, self.given, beliefs.TYPO_SD, heavy=True)]

    def describe(self, revision: Revision, values: Mapping[str, float]) -> str:
        own, shared = values[revision.ids[self, self.wish]], values.get(self.name, self.given)
        return f"{label(self.site)} needs its own value of {self.name}: {own:.3g} rather than {shared:.3g}"
