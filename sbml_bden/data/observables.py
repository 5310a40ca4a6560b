"""The user's own formulas, and unknown scales and offsets around what is measured."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias

from tidytable import Sheet, TableError, extras

from ..errors import InputError
from ..model.formula import Call, Formula, divide, plus, substitute, symbols, times
from ..sbml.math import parse_formula
from .names import Meaning, Names, Spellings, themselves
from .problem import Observable, Problem, Uncertainty

Unknown: TypeAlias = bool | Literal["shared"] | Collection[str]

COLUMNS = ("observable", "observable id", "name", "id")


def formula_texts(sheet: Sheet) -> dict[str, str]:
    name, formula = sheet.find(*COLUMNS), sheet.find("formula", "observable formula")
    if name is None or formula is None:
        raise TableError(f"{sheet.name} needs the columns observable and formula")
    if problems := extras.check_list(sheet, [column for column in sheet.columns if column not in (name, formula)]):
        raise TableError(*problems)
    texts = dict(zip(sheet.text(name), sheet.text(formula), strict=True))
    if len(texts) < len(sheet):
        raise TableError(f"{sheet.name} defines an observable twice; give each one row")
    return texts


def parse(text: str, names: Names) -> Formula:
    """`[A]` in a formula is A's concentration."""
    try:
        formula = parse_formula(re.sub(r"\[(\w+)\]", r"_concentration_\1", text), names.model)
    except InputError as error:
        raise InputError(str(error).replace("_concentration_", "")) from None
    species = names.model.species
    return substitute(formula, {f"_concentration_{name}": divide(name, names.per(name)) for name in species})


def read_formulas(texts: Mapping[str, str], names: Names, problems: list[str]) -> dict[str, Formula]:
    formulas: dict[str, Formula] = {}
    for name, text in texts.items():
        try:
            formula = parse(str(text), names)
        except InputError as error:
            problems.append(f"the observable {name}: {error}")
            formula = 0.0
        formulas[str(name)] = formula
        for symbol in symbols(formula):
            if symbol not in names.ids:
                word = symbol.removeprefix("_concentration_")
                advice = Spellings(themselves(names.ids)).advice(word)
                problems.append(f"the observable {name}: {word!r} is not an id of the model{advice}")
    return formulas


def observable(meaning: Meaning, names: Names, *, lognormal: bool) -> Observable:
    scale: Literal["lin", "log"] = "log" if lognormal else "lin"
    if isinstance(meaning.per, Call):
        return Observable(f"amount of {meaning.id}", times(meaning.id, meaning.per.args[1]), scale)
    if meaning.per != 1:
        return Observable(f"[{meaning.id}]", divide(meaning.id, meaning.per), scale)
    return Observable(meaning.id, names.formulas.get(meaning.id, meaning.id), scale)


def is_chosen(choice: Unknown, names: Names, name: str) -> bool:
    """Whether the observable with this id is among those that get an unknown scale or offset."""
    if not isinstance(choice, Collection) or (isinstance(choice, str) and choice == "shared"):
        return bool(choice)
    meanings = (names.resolve(str(word)) for word in ([choice] if isinstance(choice, str) else choice))
    return any(meaning and meaning.id == name for meaning in meanings)


def add_parameter(problem: Problem, parameters: dict[str, float], wish: str, value: float) -> str:
    """Its id, which neither the model nor the other `parameters` have."""
    name = problem.model.new_id(re.sub(r"\W+", "_", wish, flags=re.ASCII).rstrip("_"))
    while name in parameters:
        name = problem.model.new_id(f"{name}_{len(parameters)}")
    parameters[name] = value
    return name


def with_unknowns(problem: Problem, names: Names, scale: Unknown, offset: Unknown, problems: list[str]) -> Problem:
    """Each chosen observable becomes `scale * formula + offset`, with its own in each batch. With an offset alone, its
    scale is fixed at 1."""
    parameters: dict[str, float] = {}
    uncertainty, add = dict(problem.uncertainty), partial(add_parameter, problem, parameters)

    def chosen(choice: Unknown, kind: str, value: float) -> dict[str, str]:
        measured = [each.name for each in problem.observables]
        if isinstance(choice, str) and choice == "shared":
            shared = {e: add(f"{kind}_{e}", value) for e in dict.fromkeys(each.batch for each in problem.observables)}
            return {each.label: shared[each.batch] for each in problem.observables}
        picked = measured if choice and not isinstance(choice, Collection) else []
        for word in [choice] if isinstance(choice, str) else choice if isinstance(choice, Collection) else ():
            meaning = names.resolve(str(word))
            name = observable(meaning, names, lognormal=False).name if meaning else word
            picked.append(name)
            if name not in measured:
                problems.append(
                    f"unknown_{kind}: {word!r} is not measured{Spellings(themselves(measured)).advice(name)}"
                )
        return {each.label: add(f"{kind}_{each.label}", value) for each in problem.observables if each.name in picked}

    scales, offsets = chosen(scale, "scale", 1.0), chosen(offset, "offset", 0.0)
    for name, parameter in offsets.items():
        uncertainty[parameter] = Uncertainty(additive=True)
        if name not in scales:
            scales[name] = add(f"scale_{name}", 1.0)
            uncertainty[scales[name]] = Uncertainty(sd=0.0)
    observables = tuple(
        replace(each, formula=plus(times(scales.get(each.label, 1.0), each.formula), offsets.get(each.label, 0.0)))
        for each in problem.observables
    )
    unknown = {name: (parameter, offsets.get(name)) for name, parameter in scales.items()}
    return replace(
        problem, observables=observables, parameters=parameters, uncertainty=uncertainty, unknown_scales=unknown
    )
