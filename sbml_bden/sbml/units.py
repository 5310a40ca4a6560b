"""The units that an SBML file declares, spelt as a table would."""

import math
from collections import Counter
from typing import Any, NamedTuple

import libsbml

from .document import members

_SYMBOLS = {"mole": "mol", "litre": "l", "liter": "l", "second": "s", "gram": "g", "metre": "m", "meter": "m"}
_SYMBOLS |= {"volt": "V", "ampere": "A", "hertz": "Hz", "katal": "kat"}
_PREFIXES = {"": 1.0, "k": 1e3, "d": 0.1, "c": 0.01, "m": 1e-3, "µ": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_TIMES = {"min": 60.0, "h": 3600.0, "d": 86400.0, "week": 604800.0}
_SIZES = {3: "volume", 2: "area", 1: "length"}
_DEFAULT_SIZES = {"volume": {"l": 1.0}, "area": {"m": 2.0}, "length": {"m": 1.0}}

Powers = dict[str, float]  # each unit's exponent


class Declared(NamedTuple):
    """Each unit is "", or absent, where the file declares none."""

    time: str
    of: dict[str, str]  # by the id; for a species, that of its amount
    concentrations: dict[str, str]


def declared_units(sbml: str) -> Declared:
    """The second and the mole that levels 1 and 2 assume do not count, as most such models are in other units.

    Nor does `dimensionless`, which tools write where the modeller has not said. A local parameter is `reaction.id`.
    """
    document = libsbml.readSBMLFromString(sbml)
    model = document.getModel()
    if model is None:
        return Declared("", {}, {})
    is_old = document.getLevel() < 3

    def named(name: str) -> Powers:
        if definition := model.getUnitDefinition(name):
            return _product(*map(_powers, members(definition.getListOfUnits())))
        is_base = libsbml.UnitKind_forName(name) != libsbml.UNIT_KIND_INVALID
        return _part(name, 1.0, 1.0) if is_base else _DEFAULT_SIZES.get(name, {}) if is_old else {}

    def usual(kind: str) -> Powers:
        return named(kind if is_old else getattr(model, f"get{kind.title()}Units")())

    time, sizes = usual("time"), {}
    for each in members(model.getListOfCompartments()):
        kind = _SIZES.get(each.getSpatialDimensions() if each.isSetSpatialDimensions() else 3)
        sizes[each.getId()] = named(each.getUnits()) if each.isSetUnits() else usual(kind) if kind else {}
    of, concentrations = dict(sizes), {}
    for each in members(model.getListOfSpecies()):
        of[each.getId()] = amount = named(each.getSubstanceUnits()) if each.isSetUnits() else usual("substance")
        concentrations[each.getId()] = _ratio(amount, sizes.get(each.getCompartment(), {}))
    of |= {each.getId(): named(each.getUnits()) for each in members(model.getListOfParameters())}
    for reaction in members(model.getListOfReactions()):
        of[reaction.getId()] = _ratio(usual("substance" if is_old else "extent"), time)
        law = reaction.getKineticLaw()
        for each in (law.getParameter(index) for index in range(law.getNumParameters() if law else 0)):
            of[f"{reaction.getId()}.{each.getId()}"] = named(each.getUnits())
    spelt = ({name: _text(unit) for name, unit in each.items() if unit} for each in (of, concentrations))
    return Declared(_text(time), *spelt)


def _powers(unit: Any) -> Powers:
    size = unit.getMultiplier() * 10.0 ** unit.getScale()
    return _part(libsbml.UnitKind_toString(unit.getKind()), size, unit.getExponentAsDouble())


def _part(kind: str, size: float, exponent: float) -> Powers:
    if kind == "dimensionless":
        return {} if size == 1 else {f"({size:.12g})": exponent}
    kind, size = {"kilogram": ("gram", 1e3 * size), "avogadro": ("mole", size)}.get(kind, (kind, size))
    symbol = _SYMBOLS.get(kind, kind)
    names = {prefix + symbol: each for prefix, each in _PREFIXES.items() if kind in _SYMBOLS or not prefix}
    names |= _TIMES if kind == "second" else {}
    return {next((n for n, each in names.items() if math.isclose(each, size)), f"({size:.12g} {symbol})"): exponent}


def _product(*parts: Powers) -> Powers:
    total: dict[str, float] = Counter()  # type: ignore[assignment]
    for name, exponent in (item for part in parts for item in part.items()):
        total[name] += exponent
    return {name: exponent for name, exponent in total.items() if exponent}


def _ratio(top: Powers, bottom: Powers) -> Powers:
    return _product(top, {name: -exponent for name, exponent in bottom.items()}) if top and bottom else {}


def _text(unit: Powers) -> str:
    for name in [name for name in unit if name.endswith("mol") and unit[name] == -unit.get("l", 0.0)]:
        unit = _product({name.removesuffix("mol") + "M": unit[name], name: -unit[name], "l": unit[name]}, unit)
    above, below = (
        [name if abs(power) == 1 else f"{name}^{abs(power):g}" for name, power in unit.items() if sign * power > 0]
        for sign in (1, -1)
    )
    return "/".join(["*".join(above) or "1", *below]) if unit else ""
