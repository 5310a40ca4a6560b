"""Makes a libsbml document say what an edited model says, touching only what differs."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any

import libsbml

from ..model.formula import Call, Formula, symbols
from ..model.model import Event, Model, Reaction
from ..model.rewriting import may_be_negative
from .document import members
from .extract import event_ids, is_mentioned
from .math import function_definitions, mentioned_ids, reusable_parts, to_ast
from .provenance import PROPOSED_REACTION


def _changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The keys that are new or have another value."""
    return [name for name, value in new.items() if old.get(name) is not value and old.get(name) != value]


class Patch:
    def __init__(self, document: Any, old: Model, new: Model) -> None:
        self.old, self.new = old, new
        self.initial = _changed(old.initial, new.initial)
        self.initial += [name for name in _changed(old.species, new.species) if self._changes_meaning(name)]
        has_formula = any(not isinstance(new.initial[name], float | int) for name in self.initial)
        level = document.getLevel(), document.getVersion()
        if level[0] == 1 or (level == (2, 1) and has_formula):  # too old for the time, or for initial assignments
            document.setLevelAndVersion(2, 4, False)
        self.document, self.target = document, document.getModel()
        self.local = dict(old.local)  # those that are still local in the document

    def apply(self) -> None:
        old, new = self.old, self.new
        self._remove_parts()
        self._declare()
        for name in (name for name in old.local if name not in new.local and name in new.initial):
            self._global(name)
        for name in self.initial:
            self._set_initial(name)
        for name in _changed(old.rules, new.rules):
            self._set_rule(name, new.rules[name], self.target.createAssignmentRule)
        for name in _changed(old.rate_rules, new.rate_rules):
            self._set_rule(name, new.rate_rules[name], self.target.createRateRule)
        for name in _changed(old.reactions, new.reactions):
            self._set_reaction(name, new.reactions[name])
        events = event_ids(self.target)
        for name in _changed(old.events, new.events):
            self._set_event(events.get(name) or self._create("Event", name), new.events[name])
        for name in old.events.keys() - new.events.keys():
            events[name].removeFromParentAndDelete()
        for name in _changed(old.names, new.names):
            if element := self._variable(name) or self.target.getReaction(name):
                element.setName(new.names[name])
        if new.id != old.id:
            self.target.setId(new.id)
        self._mark_boundaries()
        self._remove_variables()
        self._remove_pointers()
        if (self.document.getLevel(), self.document.getVersion()) == (2, 1):
            self._sort_rules()

    def _changes_meaning(self, name: str) -> bool:
        before, after = self.old.species.get(name), self.new.species[name]
        same = before and (before.is_amount, before.compartment) == (after.is_amount, after.compartment)
        return name in self.new.initial and not same

    def _variable(self, name: str) -> Any:
        target = self.target
        return (
            target.getSpecies(name)
            or target.getParameter(name)
            or target.getCompartment(name)
            or target.getSpeciesReference(name)
        )

    def _create(self, kind: str, name: str) -> Any:
        element = getattr(self.target, f"create{kind}")()
        element.setId(name)
        return element

    def _remove_parts(self) -> None:
        old, new = self.old, self.new
        for name in old.reactions.keys() - new.reactions.keys():
            self.target.removeReaction(name)
        for name in (old.rules.keys() - new.rules.keys()) | (old.rate_rules.keys() - new.rate_rules.keys()):
            self.target.removeRuleByVariable(name)
        for name in old.initial.keys() - new.initial.keys():
            self.target.removeInitialAssignment(name)
        for name in (new.species.keys() - old.species.keys()) | ({*new.compartments} - {*old.compartments}):
            self.target.removeParameter(name)

    def _remove_variables(self) -> None:
        """Last, as a function call that we kept may still pass an id that its result does not depend on."""
        gone = {*self.old.initial, *self.old.rules} - {*self.new.initial, *self.new.rules} - self.local.keys()
        text = libsbml.writeSBMLToString(self.document) if gone else ""
        for name in gone:
            element = self.target.getSpecies(name) or self.target.getParameter(name) or self.target.getCompartment(name)
            if element and not is_mentioned(name, text):
                element.removeFromParentAndDelete()

    def _remove_pointers(self) -> None:
        """Drawings, groups and ports may not point to what is gone."""
        elements = self.target.getListOfAllElementsFromPlugins()
        for element in [libsbml.SBaseList.get(elements, index) for index in reversed(range(elements.getSize()))]:
            for pointer in ("ReactionId", "SpeciesId", "SpeciesReferenceId", "OriginOfTextId", "ReferenceId", "IdRef"):
                name = getattr(element, f"get{pointer}", str)()
                if name and not self.target.getElementBySId(name):
                    if pointer == "IdRef":
                        element.removeFromParentAndDelete()
                    else:
                        getattr(element, f"set{pointer}")("")

    def _declare(self) -> None:
        old, new = self.old, self.new
        for name in new.compartments:
            if name not in old.compartments:
                self._create("Compartment", name).initDefaults()
        for name in _changed(old.species, new.species):
            species = new.species[name]
            element = self.target.getSpecies(name) or self._create("Species", name)
            element.setCompartment(species.compartment)
            if name not in old.species or species.is_amount != old.species[name].is_amount:
                element.setHasOnlySubstanceUnits(species.is_amount)
            if name not in old.species or species.held != old.species[name].held:
                element.setBoundaryCondition(species.held)
                element.setConstant(False)
            if (species.conversion or "") != (element.getConversionFactor() or self.target.getConversionFactor()):
                element.setConversionFactor(species.conversion or "")
        for name in (*new.initial, *new.rules):
            if name not in self.local and not self._variable(name):
                self._create("Parameter", name).setConstant(name not in new.rules and name not in new.rate_rules)
                self.initial += [name] * (name in new.initial)

    def _global(self, name: str) -> Any:
        """The element of this id. A local parameter is made global first, for the whole model to see."""
        if name not in self.local:
            return self._variable(name)
        reaction, own_id = self.local.pop(name)
        element = self._create("Parameter", name)
        element.setConstant(True)
        if isinstance(value := self.new.initial.get(name), float | int):
            element.setValue(value)
        if reaction in self.new.reactions:
            law = self.target.getReaction(reaction).getKineticLaw()
            parameter = law.getParameter(own_id)
            element.setUnits(parameter.getUnits())
            element.setName(parameter.getName())
            parameter.removeFromParentAndDelete()
            law.renameSIdRefs(own_id, name)
        return element

    def _set_math(self, element: Any, formula: Formula, reaction: str | None = None) -> None:
        used = symbols(formula)
        for ours, (owner, own_id) in list(self.local.items()):
            if (own_id if owner == reaction else ours) in used:  # it would hide a global id, or be out of sight
                self._global(ours)
        own = {own_id: ours for ours, (owner, own_id) in self.local.items() if owner == reaction}
        known = reusable_parts(element.getMath(), function_definitions(self.target), own) if element.isSetMath() else {}
        element.setMath(to_ast(formula, {**known, **{ours: to_ast(own_id) for own_id, ours in own.items()}}))

    def _set_initial(self, name: str) -> None:
        value = self.new.initial[name]
        if name in self.local and isinstance(value, float | int):
            reaction, own_id = self.local[name]
            if reaction in self.new.reactions:
                self.target.getReaction(reaction).getKineticLaw().getParameter(own_id).setValue(value)
            return
        element = self._global(name)
        if name in self.new.species and self._set_species_value(element, name, value):
            self.target.removeInitialAssignment(name)
        elif isinstance(value, float | int):
            setters = {"compartment": "setSize", "speciesReference": "setStoichiometry"}
            getattr(element, setters.get(element.getElementName(), "setValue"))(value)
            self.target.removeInitialAssignment(name)
        else:
            assignment = self.target.getInitialAssignment(name) or self.target.createInitialAssignment()
            assignment.setSymbol(name)
            self._set_math(assignment, value)

    def _set_species_value(self, element: Any, name: str, value: Formula) -> bool:
        """Keeps to the file's choice of amount or concentration. False if `value` needs an initial assignment."""
        species = self.new.species[name]
        setters = element.setInitialConcentration, element.setInitialAmount
        own, other = reversed(setters) if species.is_amount else setters
        if isinstance(value, Call) and value.op == ("times" if species.is_amount else "divide"):
            if is_plain := isinstance(value.args[0], float) and value.args[1:] == (species.compartment,):
                other(value.args[0])
            return is_plain
        if not isinstance(value, float | int):
            return False
        size = self.new.initial.get(species.compartment)
        gave_other = element.isSetInitialConcentration() if species.is_amount else element.isSetInitialAmount()
        if gave_other and not self._changes_meaning(name) and isinstance(size, float) and size > 0:
            other(value / size if species.is_amount else value * size)
        else:
            own(value)
        return True

    def _set_rule(self, name: str, formula: Formula, create: Any) -> None:
        self._global(name).setConstant(False)
        rule = self.target.getRuleByVariable(name) or create()
        rule.setVariable(name)
        self._set_math(rule, formula)

    def _sort_rules(self) -> None:
        """Level 2 version 1 evaluates assignment rules in the order in which they stand."""
        if not _changed(self.old.rules, self.new.rules):
            return
        rules = {name: self.target.removeRuleByVariable(name) for name in self.new.rules}
        for name in TopologicalSorter({n: mentioned_ids(rule.getMath()) for n, rule in rules.items()}).static_order():
            if name in rules:
                self.target.addRule(rules[name])

    def _set_event(self, element: Any, event: Event) -> None:
        trigger = element.getTrigger() or element.createTrigger()
        trigger.setMath(to_ast(event.trigger, as_test=True))
        trigger.setInitialValue(event.initially_true)
        trigger.setPersistent(event.persistent)
        element.setUseValuesFromTriggerTime(event.values_from_trigger)
        for kind, formula in (("Delay", event.delay), ("Priority", event.priority)):
            getattr(element, f"unset{kind}")()
            if formula is not None:
                self._set_math(getattr(element, f"create{kind}")(), formula)
        for assignment in members(element.getListOfEventAssignments()):
            if assignment.getVariable() not in event.assignments:
                assignment.removeFromParentAndDelete()
        for name, formula in event.assignments.items():
            self._global(name).setConstant(False)
            assignment = element.getEventAssignment(name) or element.createEventAssignment()
            assignment.setVariable(name)
            self._set_math(assignment, formula)

    def _set_reaction(self, name: str, reaction: Reaction) -> None:
        before = self.old.reactions.get(name, Reaction({}, {}, 0.0))
        element = self.target.getReaction(name)
        if element is None:
            element = self._create("Reaction", name)
            element.setReversible(False)
            element.setSBOTerm(PROPOSED_REACTION)
            if (self.document.getLevel(), self.document.getVersion()) == (3, 1):
                element.setFast(False)
        self._set_side(name, element.getListOfReactants(), element.createReactant, before.reactants, reaction.reactants)
        self._set_side(name, element.getListOfProducts(), element.createProduct, before.products, reaction.products)
        law = element.getKineticLaw() or element.createKineticLaw()
        if reaction.rate != before.rate or not law.isSetMath():
            self._set_math(law, reaction.rate, name)
        if may_be_negative(reaction.rate, self.new) and not may_be_negative(before.rate, self.old):
            element.setReversible(True)

        needed = [
            each for each in mentioned_ids(law.getMath()) if each in self.new.species and not law.getParameter(each)
        ]
        lost = {*self.old.depends_on(before.rate), *symbols(before.rate)} - {
            *self.new.depends_on(reaction.rate),
            *needed,
        }
        for species in lost:
            element.removeModifier(species)
        for species in needed:
            if species not in (*reaction.reactants, *reaction.products) and not element.getModifier(species):
                element.createModifier().setSpecies(species)

    def _set_side(
        self, reaction: str, references: Any, create: Any, old: Mapping[str, Formula], new: Mapping[str, Formula]
    ) -> None:
        kept: dict[str, Any] = {}
        for reference in members(references):
            name = reference.getSpecies()
            if old[name] == new.get(name):
                continue
            if name in new and name not in kept and isinstance(old[name], float):
                kept[name] = reference
                continue
            own_id = reference.getId()
            reference.removeFromParentAndDelete()
            if own_id in self.new.initial or own_id in self.new.rules:  # other math may go on using it
                self._create("Parameter", own_id).setConstant(False)
                if own_id in self.new.initial:
                    self._set_initial(own_id)
        for name in _changed(old, new):
            reference, count = kept.get(name) or create(), new[name]
            reference.setSpecies(name)
            reference.setConstant(True)
            if isinstance(count, float | int):
                reference.unsetStoichiometryMath()
                reference.setStoichiometry(count)
            elif self.document.getLevel() == 2:
                self._set_math(reference.createStoichiometryMath(), count)
            else:
                side = references.getElementName().removeprefix("listOf").lower()
                reference.setId(self.new.new_id(f"{reaction}_{side}_{name}"))
                self._set_rule(reference.getId(), count, self.target.createAssignmentRule)

    def _mark_boundaries(self) -> None:
        """A species that takes part in a reaction may be constant, or follow a rule, only at the boundary."""
        new = self.new
        for name in {name for each in new.reactions.values() for name in (*each.reactants, *each.products)}:
            if name in new.rules or name in new.rate_rules or new.species[name].held:
                self.target.getSpecies(name).setBoundaryCondition(True)
