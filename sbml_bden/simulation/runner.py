"""Roadrunner, loaded once with a model and many variants of it, each a set of fluxes that are switched on."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..model.formula import TIME, Call, Formula, divide, substitute, symbols, times
from .equations import Equations
from .fluxes import Flux, model_fluxes

# CVODE otherwise prints from C whenever a trial simulation fails.
os.environ.setdefault("SUNLOGGER_WARNING_FILENAME", os.devnull)
os.environ.setdefault("SUNLOGGER_ERROR_FILENAME", os.devnull)

import roadrunner  # noqa: E402

_MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML">{}</math>'
_TIME = '<csymbol encoding="text" definitionURL="http://www.sbml.org/sbml/symbols/time">t</csymbol>'


class SimulationError(RuntimeError):
    """The integrator gave up, or the states are not finite."""


class _Document:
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

    def _may_be_fractional(self, exponent: Formula) -> bool:
        if isinstance(exponent, str):
            return exponent in self.equations.rows or self.equations.values.get(exponent, 0.0) % 1 > 0
        return False

    def _part(self, formula: Formula) -> str:
        if isinstance(formula, str):
            return self._symbol(formula)
        if not isinstance(formula, Call):
            return f"<cn>{float(formula)!r}</cn>" if math.isfinite(formula) else self._constant(formula)
        op, arguments = formula
        if op == "time":
            return _TIME
        if op == "power" and self._may_be_fractional(arguments[1]):
            # Such a power has no value where the integrator undershoots zero.
            base, exponent = arguments
            fractional = Call("ceiling", (Call("minus", (exponent, Call("floor", (exponent,)))),))
            undershoot = divide(Call("minus", (Call("abs", (base,)), base)), 2.0)
            arguments = (Call("plus", (base, times(fractional, undershoot))), exponent)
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
            amounts = self.equations.event_amounts(event.assignments)
            targets = {f"x{self.equations.index[name]}": formula for name, formula in amounts.items()}
            late = event.delay if event.delay is not None and event.values_from_trigger else 0.0
            targets[f"fired{number}"] = Call("plus", (Call("time"), late))
            assignments = (
                f'<eventAssignment variable="{name}">{self.math(formula)}</eventAssignment>'
                for name, formula in targets.items()
            )
            extras = (("priority", event.priority), ("delay", event.delay))
            rest = "".join(f"<{tag}>{self.math(formula)}</{tag}>" for tag, formula in extras if formula is not None)
            rest += f"<listOfEventAssignments>{''.join(assignments)}</listOfEventAssignments>"
            triggers = [self._part(event.trigger)]
            if not event.initially_true:
                # Roadrunner would fire it on reset, before the run's values are set, so it fires just after time 0.
                holds = f"<apply><neq/>{self._constant(event.trigger)}<cn>0</cn></apply>"
                triggers.append(f"<apply><and/>{holds}{self._part(Call('gt', (TIME, 0.0)))}</apply>")
            for trigger in triggers:
                yield (
                    f'<event useValuesFromTriggerTime="{event.values_from_trigger:d}">'
                    f'<trigger initialValue="true" persistent="{event.persistent:d}">{_MATH.format(trigger)}</trigger>'
                    f"{rest}</event>"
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


class Runner:
    def __init__(self, equations: Equations, fluxes: Iterable[Flux]) -> None:
        self.fluxes = {flux: place for place, flux in enumerate(dict.fromkeys(fluxes))}
        self.lock = threading.Lock()  # for whoever runs it
        document = _Document(equations)
        text = document.text(list(self.fluxes))
        self.constants = list(document.constants)
        options = roadrunner.LoadSBMLOptions()
        options.recompile = True  # or roadrunner keeps every model that it has ever compiled
        self._runner = roadrunner.RoadRunner(text, options)
        self._model: Any = self._runner.model
        self._integrator = self._runner.integrator
        self._size = len(equations.states)
        fired = [f"fired{number}" for number in range(len(equations.model.events))]
        self._runner.timeCourseSelections = [f"x{place}" for place in range(self._size)] + fired
        self._indices = np.arange(len(self.fluxes) + len(self.constants) + len(fired), dtype=np.int32)
        self._unfired = np.full(len(fired), -1.0)
        self._fires_at_start = not all(event.initially_true for event in equations.model.events.values())

    def tolerate(self, relative: float, absolute: np.ndarray, steps: int) -> None:
        self._integrator.relative_tolerance = relative
        self._integrator.absolute_tolerance = [float(each) for each in absolute]
        self._integrator.maximum_num_steps = steps

    def run(self, switches: np.ndarray, constants: np.ndarray, start: np.ndarray, times: list[float]) -> np.ndarray:
        """(state, then when each event last fired; time), at increasing `times` from 0."""
        if not np.isfinite(start).all():
            raise SimulationError("an initial value is not a finite number")
        level = roadrunner.Logger.getLevel()
        roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
        try:
            self._model.reset()
            self._integrator.maximum_time_step = times[-1] / 12  # or a model at rest would step over a pulse
            self._model.setGlobalParameterValues(self._indices, np.concatenate([switches, constants, self._unfired]))
            self._model.setFloatingSpeciesAmounts(start)
            lead = [0.0, min(1e-12 * times[-1], times[1] / 2)] if self._fires_at_start else [0.0]
            course = np.array(self._runner.simulate(times=lead + times[1:]))[len(lead) - 1 :].T
        except RuntimeError as error:
            raise SimulationError(str(error).split(";")[0].split(" In ")[0]) from None
        finally:
            roadrunner.Logger.setLevel(level)
        if not np.isfinite(course).all():
            raise SimulationError("a state is not a finite number")
        return course
