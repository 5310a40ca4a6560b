"""From the units that a table gives to those that the model declares."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tidytable import Sheet, conversion, units
from tidytable.roles import Role, role_of

from ..model.formula import Call, Formula, divide, is_call, terms
from ..sbml.units import Declared, declared_units
from .names import Meaning, Names

TIME = "the time"


class Cells(NamedTuple):
    """Some numbers of a table."""

    sheet: Sheet
    places: Sequence[int] | np.ndarray  # their rows
    units: Sequence[str]  # "" where none is given

    def where(self, unit: str) -> str:
        return self.sheet.where(self.places[self.units.index(unit)]) if len(set(self.units)) > 1 else self.sheet.name

    def lists(self, unit: str) -> bool:
        """Whether a column of units has it, so that it is meant as one."""
        sheet = self.sheet
        return any(role_of(column) is Role.UNIT and unit in sheet.text(column) for column in sheet.columns)


class Converter:
    """Gives each number's factor. `is_scaled` says of an id whether its measurements have an unknown scale."""

    def __init__(self, names: Names, problems: list[str], is_scaled: Callable[[str], bool] = lambda _: False) -> None:
        self._names, self._problems, self._is_scaled = names, problems, is_scaled
        self._converted: dict[tuple[str, str], list[str]] = {}  # from and to: what was converted
        self._taken: dict[str, tuple[str, str]] = {}  # what has no unit in the model: the table's unit, and where
        self.remarks: list[str] = []

    @cached_property
    def _declared(self) -> Declared:
        return declared_units(self._names.model.sbml)

    def time(self, cells: Cells) -> np.ndarray:
        return self._factors(cells, TIME, self._declared.time if any(cells.units) else "")

    def values(self, cells: Cells, meaning: Meaning, *, measured: bool = False) -> tuple[Meaning, np.ndarray]:
        """Also the meaning, as the unit tells a species' amount from its concentration."""
        meaning, distinct = meaning._replace(unit=""), [unit for unit in dict.fromkeys(cells.units) if unit]
        for unit in filter(units.is_logarithm, distinct):
            advice = "give the values themselves" + ", with log-normal noise" * measured
            self._problems.append(f"{cells.where(unit)}: {meaning.id} ({unit}) holds logarithms; {advice}")
        if not distinct or any(map(units.is_logarithm, distinct)):
            return meaning, np.ones(len(cells.units))
        first, own = distinct[0], self._names.formulas.get(meaning.id) if measured else None
        target = self._of(divide(meaning.id, meaning.per) if own is None else own)
        fits = bool(target) and conversion.factor(first, target) is not None
        if measured and self._is_scaled(meaning.id):
            return meaning, self._factors(cells, meaning.id, target if fits else first)
        if target and not fits and own is None and (other := self._other_kind(meaning)):
            unit = self._of(divide(other.id, other.per))
            if unit and conversion.factor(first, unit) is not None:
                return other, self._factors(cells, meaning.id, unit)
        if target and not fits and len(distinct) == 1 and not (conversion.is_known(first) or cells.lists(first)):
            self.remarks.append(f"{first!r} is not a known unit, so {meaning.id} is taken to be in {target}.")
            return meaning, np.ones(len(cells.units))
        return meaning, self._factors(cells, meaning.id, target, scalable=measured)

    def notes(self) -> list[str]:
        notes = [f"Converted {_listed(names)} from {unit} to {to}." for (unit, to), names in self._converted.items()]
        if any(to == "mmol/ml" for _, to in self._converted):
            notes.append("mmol/ml is also what COPASI declares where no unit was chosen: check that it is the model's.")
        if taken := [f"{name} ({unit})" for name, (unit, _) in self._taken.items() if units.is_unit(unit)]:
            notes.append(f"Not converted, as the model declares no unit to convert to: {_listed(taken)}.")
        return [*notes, *dict.fromkeys(self.remarks)]

    def _other_kind(self, meaning: Meaning) -> Meaning | None:
        species = self._names.model.species.get(meaning.id)
        if species is None or meaning.per != 1:
            return None
        return meaning._replace(per=species.compartment if species.is_amount else divide(1.0, species.compartment))

    def _of(self, formula: Formula) -> str:
        """Of an id, an amount or concentration, or a sum of those. Any other formula may be a conversion itself."""
        model = self._names.model
        if isinstance(formula, str):
            is_concentration = formula in model.species and not model.species[formula].is_amount
            declared = self._declared.concentrations if is_concentration else self._declared.of
            return declared.get(".".join(model.local.get(formula, [formula])), "")
        if not isinstance(formula, Call):
            return ""
        other = self._other_kind(Meaning(str(formula.args[0]))) if formula.op == "divide" else None
        if other and formula.args[1] == other.per:
            declared = self._declared.concentrations if model.species[other.id].is_amount else self._declared.of
            return declared.get(other.id, "")
        parts = terms(formula)
        plain = [_without_count(part) for part in parts]
        found = {self._of(part) for part in plain} if len(parts) > 1 and set(plain) & set(parts) else set()
        return found.pop() if len(found) == 1 else ""

    def _factors(self, cells: Cells, name: str, target: str, *, scalable: bool = False) -> np.ndarray:
        distinct = [unit for unit in dict.fromkeys(cells.units) if unit]
        if not target:
            for unit in distinct:
                self._take(cells, name, unit)
            return np.ones(len(cells.units))
        factors = {}
        for unit in distinct:
            factor = 1.0 if units.spelling(unit) == units.spelling(target) else conversion.factor(unit, target)
            if factor is None:
                self._problems.append(
                    f"{cells.where(unit)}: {name} is in {unit}, which cannot be converted to {target}; "
                    f"give the numbers in {target}{', or use unknown_scale' * scalable}"
                )
            elif factor != 1 and name not in (names := self._converted.setdefault((unit, target), [])):
                names.append(name)
            factors[unit] = factor or 1.0
        if len(set(factors.values())) > 1 and "" in cells.units:
            self._problems.append(
                f"{cells.where('')}: {name} is in {' or '.join(distinct)}; give the unit on every row"
            )
        usual = next(iter(factors.values()), 1.0)  # merged cells show their unit in the first row only
        return np.array([factors.get(unit, usual) for unit in cells.units])

    def _take(self, cells: Cells, name: str, unit: str) -> None:
        """Where the model declares no unit, the tables' is taken to be its own. So they must agree."""
        first, table = self._taken.setdefault(name, (unit, cells.sheet.name))
        is_here = table == cells.sheet.name
        if units.spelling(unit) == units.spelling(first) or not (is_here or units.conflict(unit, first)):
            return
        if conversion.factor(unit, first) != 1:
            other = first if is_here else f"{first} in {table}"
            self._problems.append(
                f"{cells.where(unit)}: {unit} follows {other}, and the model declares no "
                f"unit for {name} to convert them to; declare it there, or give the numbers in the model's unit"
            )


def converted(numbers: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Rounded, so that 60 min and 1 h are one and the same time."""
    products = numbers * factors
    moved = np.flatnonzero(factors != 1)
    products[moved] = [float(f"{each:.13g}") for each in products[moved].tolist()]
    return products


def _without_count(term: Formula) -> Formula:
    """B for `2 * B`, as a dimer counts in a total."""
    if isinstance(term, Call) and is_call(term, "times") and len(term.args) == 2:
        count, rest = term.args if isinstance(term.args[0], float) else term.args[::-1]
        return rest if isinstance(count, float) and count.is_integer() and abs(count) < 10 else term
    return term


def _listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
