"""The SBML that roadrunner gets: a model and many variants of it, each a set of fluxes that are switched on."""

import math
from collections.abc import Iterable, Sequence

from ..data.periods import EARLY
from ..model.formula import TIME, Call, Formula, plus, substitute, symbols, times
from .equations import Equations, power_base
from .events import ELAPSED, assigned_states
from .fluxes import Flux, model_fluxes
from .protocol import START, TICKING

_MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML">{}</math>'
_TIME = '<csymbol encoding="text" definitionURL="http://www.sbml.org/sbml/symbols/time">t</csymbol>'
# A sum with the start is rounded, so the clock leans to the side on which a comparison at an exact time should fall.
_LEANS = {"geq": 1, "lt": 1, "gt": -1, "leq": -1}


def _clock(pace: float) -> Formula:
    return plus(START, times(TICKING, pace, ELAPSED))


class Document:
    """SBML for roadrunner alone: states are amounts, and whatever stays constant in a run is a parameter."""

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self.constants: dict[Formula, int] = {}
        self.rules: dict[str, tuple[int, str]] = {}

    def math(self, formula: Formula) -> str:
        return _MATH.format(self._part(formula))

    def _constant(self, formula: Formula) -> str:
        return f"<ci>p{self.constants.setdefault(formula, len(self.constants))}</ci>"

    def _symbol(self, name: str) -> str:
        if name == ELAPSED:
            return _TIME
        equations = self.equations
        volume = equations.volume(name)
        if name in equations.index:
            amount = f"<ci>x{equations.index[name]}</ci>"
        elif (definition := equations.definition(name)) is not None:
            if name not in self.rules:
                math = self.math(definition)
                self.rules[name] = (len(self.rules), math)
            return f"<ci>a{self.rules[name][0]}</ci>"
        elif equations.is_diluted(name):
            amount = self._constant(times(name, volume))
        else:
            return self._constant(name)
        return amount if volume == 1 else f"<apply><divide/>{amount}{self._part(volume)}</apply>"

    def _base(self, base: Formula, exponent: Formula) -> Formula:
        """At least 0 under a fractional exponent, as on the tape: the integrator undershoots where a state runs out."""
        base = power_base(self.equations.model, base, exponent)
        if isinstance(exponent, str) and self.equations.is_fixed(exponent):
            exponent = self.equations.values[exponent]
        kept = Call("geq", (base, 0.0))  # a factor, since a difference would have no value for an infinite base
        if isinstance(exponent, int | float):
            return times(base, kept) if exponent % 1 > 0 else base
        return times(base, Call("or", (kept, Call("eq", (exponent, Call("floor", (exponent,)))))))

    def _part(self, formula: Formula) -> str:
        if isinstance(formula, str):
            return self._symbol(formula)
        if not isinstance(formula, Call):
            return f"<cn>{float(formula)!r}</cn>" if math.isfinite(formula) else self._constant(formula)
        op, arguments = formula
        if op == "time":
            return self._part(_clock(1.0)) if self.equations.is_shifted else _TIME
        if op in _LEANS and self.equations.is_shifted:
            paces = (1 + _LEANS[op] * EARLY / 4, 1 - _LEANS[op] * EARLY / 4)
            arguments = tuple(_clock(p) if each == TIME else each for each, p in zip(arguments, paces, strict=True))
        if op == "power":
            arguments = (self._base(*arguments), arguments[1])
        parts = [self._part(argument) for argument in arguments]
        if op == "piecewise":
            pieces = (f"<piece>{value}{test}</piece>" for value, test in zip(parts[::2], parts[1::2], strict=False))
            return f"<piecewise>{''.join(pieces)}<otherwise>{parts[-1]}</otherwise></piecewise>"
        return f"<apply><{op}/>{''.join(parts)}</apply>"

    def _written_out(self, formula: Formula) -> Formula:
        """Roadrunner miscompiles an assignment rule that two piecewise formulas share."""
        found = {name: self.equations.definition(name) for name in symbols(formula)}
        return substitute(formula, {name: self._written_out(each) for name, each in found.items() if each is not None})

    def _reaction(self, number: int, flux: Flux, trial: bool) -> str:
        sides = ""
        for tag, sign in (("listOfReactants", -1), ("listOfProducts", 1)):
            references = "".join(
                f'<speciesReference species="x{self.equations.index[name]}" stoichiometry="{abs(count)!r}" '
                'constant="true"/>'
                for name, count in flux.effect
                if count * sign > 0
            )
            sides += f"<{tag}>{references}</{tag}>" if references else ""
        rate = self._part(self._written_out(flux.rate) if trial else flux.rate)
        law = f"<apply><times/><ci>on{number}</ci>{rate}</apply>"
        if trial:  # it may have no value while idle, and 0 times that would spoil every variant
            law = f"<piecewise><piece>{law}<ci>on{number}</ci></piece><otherwise><cn>0</cn></otherwise></piecewise>"
        law = _MATH.format(law)
        return f'<reaction id="r{number}" reversible="true">{sides}<kineticLaw>{law}</kineticLaw></reaction>'

    def _events(self) -> Iterable[str]:
        for number, event in enumerate(self.equations.model.events.values()):
            amounts = assigned_states(self.equations.model, event.assignments)
            targets = {f"x{self.equations.index[name]}": formula for name, formula in amounts.items()}
            late = event.delay if event.delay is not None and event.values_from_trigger else 0.0
            targets[f"fired{number}"] = Call("plus", (ELAPSED, late))
            assignments = (
                f'<eventAssignment variable="{name}">{self.math(formula)}</eventAssignment>'
                for name, formula in targets.items()
            )
            extras = (("priority", event.priority), ("delay", event.delay))
            rest = "".join(f"<{tag}>{self.math(formula)}</{tag}>" for tag, formula in extras if formula is not None)
            rest += f"<listOfEventAssignments>{''.join(assignments)}</listOfEventAssignments>"
            # A constant is 0 until a run sets it, so nothing fires while roadrunner loads the model.
            running = f"<apply><gt/>{self._constant(1.0)}<cn>0</cn></apply>"
            trigger = f"<apply><and/>{running}{self._part(event.trigger)}</apply>"
            yield (
                f'<event useValuesFromTriggerTime="{event.values_from_trigger:d}">'
                f'<trigger initialValue="{event.initially_true:d}" persistent="{event.persistent:d}">'
                f"{_MATH.format(trigger)}</trigger>{rest}</event>"
            )

    def text(self, fluxes: Sequence[Flux]) -> str:
        own = set(model_fluxes(self.equations.model))
        reactions = [self._reaction(number, flux, flux not in own) for number, flux in enumerate(fluxes)]
        events = list(self._events())
        settable = [f"on{number}" for number in range(len(fluxes))] + [f"p{each}" for each in self.constants.values()]
        varying = [f"fired{number}" for number in range(len(self.equations.model.events))]
        varying += [f"a{each}" for each, _ in self.rules.values()]
        lists = {
            "Compartments": ['<compartment id="c" size="1" constant="true"/>'],
            "Species": [
                f'<species id="x{place}" compartment="c" initialAmount="0" hasOnlySubstanceUnits="true" '
                'boundaryCondition="false" constant="false"/>'
                for place in range(len(self.equations.states))
            ],
            "Parameters": [f'<parameter id="{name}" value="0" constant="true"/>' for name in settable]
            + [f'<parameter id="{name}" value="-1" constant="false"/>' for name in varying],
            "Rules": [f'<assignmentRule variable="a{n}">{math}</assignmentRule>' for n, math in self.rules.values()],
            "Reactions": reactions,
            "Events": events,
        }
        body = "".join(f"<listOf{tag}>{''.join(items)}</listOf{tag}>" for tag, items in lists.items() if items)
        return (
            '<?xml version="1.0" encoding="UTF-8"?><sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" '
            f'level="3" version="2"><model id="variants">{body}</model></sbml>'
        )
