"""What a libsbml model says about dynamics, as a `Model`."""

import math
import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..model.formula import Call, Formula, divide, minus, plus, times
from ..model.model import Event, Model, Reaction, Species
from ..model.rewriting import map_formulas
from .document import members, summary
from .math import DERIVATIVE, from_ast, function_definitions


def extract(sbml_model: Any, sbml: str) -> Model:
    """A parameter without a value gets NaN. Raises one error that names all that cannot be read."""
    reader = _Reader(sbml_model)
    model = reader.model(sbml)
    if reader.faults:
        raise InputError(summary(reader.faults))
    return _without_rate_of(model) if "symbols/rateOf" in sbml or DERIVATIVE in sbml else model


def event_ids(sbml_model: Any) -> dict[str, Any]:
    """The events by id, or by number if they have none."""
    return {
        each.getId() or f"event_{number}": each for number, each in enumerate(members(sbml_model.getListOfEvents()), 1)
    }


class _Reader:
    def __init__(self, sbml_model: Any) -> None:
        self.source = sbml_model
        self.functions = function_definitions(sbml_model)
        self.faults: list[str] = []
        self.initial: dict[str, Formula] = {}
        self.rules: dict[str, Formula] = {}
        self.rate_rules: dict[str, Formula] = {}
        self.local: dict[str, tuple[str, str]] = {}
        self.names: dict[str, str] = {}
        self.ids: set[str] = set(self.functions)

    def model(self, sbml: str) -> Model:
        source = self.source
        compartments = {self.declare(each): each for each in members(source.getListOfCompartments())}
        for name, compartment in compartments.items():
            self.initial[name] = compartment.getSize() if compartment.isSetSize() else 1.0
        species = {self.declare(each): self.species(each, compartments) for each in members(source.getListOfSpecies())}
        for parameter in members(source.getListOfParameters()):
            self.initial[self.declare(parameter)] = parameter.getValue() if parameter.isSetValue() else math.nan
        elements = {self.declare(each): each for each in members(source.getListOfReactions())}
        for rule in members(source.getListOfRules()):
            self.rule(rule)
        events = {
            name: self.event(each, f"event {name}")
            for name, each in event_ids(source).items()
            if each.isSetTrigger() and each.getTrigger().isSetMath()
        }
        reactions = {name: self.reaction(each, sbml) for name, each in elements.items()}
        for assignment in members(source.getListOfInitialAssignments()):
            name = assignment.getSymbol()
            if assignment.isSetMath():
                self.initial[name] = self.math(assignment, f"The initial assignment to {name}")
        for name in (name for each in events.values() for name in each.assignments):
            if self.initial.get(name) is math.nan and not re.search(rf"\b{name}\s*</", sbml):
                self.initial[name] = 0.0  # it only records when an event came
        assigned = [*self.rules, *self.rate_rules, *(name for each in events.values() for name in each.assignments)]
        self.faults += [
            f"A rule or event sets {name}, which is not declared." for name in assigned if name not in self.initial
        ]
        initial = {name: value for name, value in self.initial.items() if name not in self.rules}
        parts = (species, tuple(compartments), initial, reactions, self.rules, self.rate_rules, events)
        return Model(*parts, self.local, self.names, source.getId() or source.getName(), sbml)

    def declare(self, element: Any) -> str:
        name: str = element.getId()
        if name in self.ids:
            self.faults.append(f"The id {name} is declared twice; rename one of them.")
        self.ids.add(name)
        if element.isSetName():
            self.names[name] = element.getName()
        return name

    def math(self, element: Any, where: str, renamed: Mapping[str, str] | None = None) -> Formula:
        try:
            return from_ast(element.getMath(), self.functions, renamed)
        except InputError as error:
            self.faults.append(f"{where} {error}.")
            return 0.0

    def species(self, element: Any, compartments: Mapping[str, Any]) -> Species:
        name, home = element.getId(), element.getCompartment()
        if home not in compartments:
            self.faults.append(f"Species {name} lies in compartment '{home}', which is not declared.")
        is_point = home in compartments and compartments[home].getSpatialDimensionsAsDouble() == 0
        is_amount = element.getHasOnlySubstanceUnits() or is_point
        if element.isSetInitialConcentration():
            value = element.getInitialConcentration()
            self.initial[name] = times(value, home) if is_amount and value else value
        else:
            value = element.getInitialAmount() if element.isSetInitialAmount() else 0.0
            self.initial[name] = divide(value, home) if not is_amount and value else value
        held = element.getBoundaryCondition() or element.getConstant()
        return Species(
            home, is_amount, held, element.getConversionFactor() or self.source.getConversionFactor() or None
        )

    def rule(self, rule: Any) -> None:
        name = rule.getVariable()
        if not rule.isSetMath():
            return
        if rule.isAlgebraic():
            self.faults.append(
                f"The algebraic rule 0 = {rule.getFormula()} is not supported; solve it for one variable and write "
                "that as an assignment rule."
            )
        elif name in self.rules or name in self.rate_rules:
            self.faults.append(f"{name} is set by two rules; remove one.")
        elif rule.isRate():
            self.rate_rules[name] = self.math(rule, f"The rate rule for {name}")
        else:
            self.rules[name] = self.math(rule, f"The assignment rule for {name}")

    def event(self, element: Any, where: str) -> Event:
        trigger = element.getTrigger()
        assignments = {
            each.getVariable(): self.math(each, f"The assignment to {each.getVariable()} in {where}")
            for each in members(element.getListOfEventAssignments())
            if each.isSetMath()
        }
        delay, priority = (
            self.math(part, f"The {part.getElementName()} of {where}") if part and part.isSetMath() else None
            for part in (element.getDelay(), element.getPriority())
        )
        flags = trigger.getInitialValue(), trigger.getPersistent(), element.getUseValuesFromTriggerTime()
        return Event(self.math(trigger, f"The trigger of {where}"), assignments, delay, priority, *flags)

    def reaction(self, element: Any, sbml: str) -> Reaction:
        name, law = element.getId(), element.getKineticLaw()
        if element.isSetFast() and element.getFast():
            self.faults.append(f"Reaction {name} is marked fast, which is not supported; give it a large rate instead.")
        sides = [self.side(name, each, sbml) for each in (element.getListOfReactants(), element.getListOfProducts())]
        if law is None or not law.isSetMath():
            self.faults.append(f"Reaction {name} has no kinetic law; give it a rate or remove it.")
            return Reaction(sides[0], sides[1], 0.0)
        renamed = {}
        for parameter in (law.getParameter(index) for index in range(law.getNumParameters())):
            ours = f"{name}_{parameter.getId()}"
            while ours in self.ids or f'"{ours}"' in sbml:
                ours += "_local"
            self.ids.add(ours)
            renamed[parameter.getId()] = ours
            self.local[ours] = (name, parameter.getId())
            self.initial[ours] = parameter.getValue() if parameter.isSetValue() else math.nan
        return Reaction(sides[0], sides[1], self.math(law, f"The kinetic law of reaction {name}", renamed))

    def side(self, reaction: str, references: Any, sbml: str) -> dict[str, Formula]:
        side: dict[str, Formula] = {}
        for reference in members(references):
            name, own_id = reference.getSpecies(), reference.getId()
            if self.source.getSpecies(name) is None:
                self.faults.append(f"Reaction {reaction} involves species {name}, which is not declared.")
            value = reference.getStoichiometry() / reference.getDenominator()
            count: Formula = 1.0 if math.isnan(value) else value
            if reference.isSetStoichiometryMath():
                count = self.math(reference.getStoichiometryMath(), f"The stoichiometry of {name} in {reaction}")
            elif own_id and is_mentioned(own_id, sbml):
                self.initial[self.declare(reference)], count = count, own_id
            before = side.get(name, 0.0)
            side[name] = (
                before + count if isinstance(before, float) and isinstance(count, float) else plus(before, count)
            )
        return side


def is_mentioned(name: str, sbml: str) -> bool:
    """Whether any math reads or sets `name`."""
    return bool(re.search(rf"""{name}\s*</(\w+:)?ci>|(variable|symbol)\s*=\s*["']{name}["']""", sbml))


def _without_rate_of(model: Model) -> Model:
    def rate_of(name: Formula, seen: tuple[Formula, ...]) -> Formula:
        if not isinstance(name, str) or name in model.rules or name in seen:
            raise InputError(f"rateOf({name}) has no value: it needs a variable with a differential equation.")
        if name in model.rate_rules:
            return expand(model.rate_rules[name], (*seen, name))
        species = model.species.get(name)
        if species is None:
            return 0.0
        terms = [
            times(minus(each.products.get(name, 0.0), each.reactants.get(name, 0.0)), each.rate)
            for each in model.reactions.values()
            if not species.held and (name in each.products or name in each.reactants)
        ]
        change = times(species.conversion or 1.0, expand(plus(*terms), (*seen, name)))
        growth = 0.0 if species.is_amount else rate_of(species.compartment, seen)
        return divide(minus(change, times(name, growth)) if growth else change, model.volume(name))

    def expand(formula: Formula, seen: tuple[Formula, ...] = ()) -> Formula:
        if not isinstance(formula, Call):
            return formula
        if formula.op == "rateOf":
            return rate_of(formula.args[0], seen)
        return Call(formula.op, tuple(expand(argument, seen) for argument in formula.args))

    return map_formulas(model, expand)
