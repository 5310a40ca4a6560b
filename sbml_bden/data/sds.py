"""A column of sds, absolute or relative, on the scale where the noise is additive."""

import numpy as np

from tidytable import Sheet, conversion, units
from tidytable.deviations import Deviation, shares


def read_sds(
    sheet: Sheet,
    stated: Deviation,
    column: str,
    value: np.ndarray,
    unit: list[str],
    problems: list[str],
    notes: list[str],
    *,
    logged: bool,
) -> np.ndarray:
    """(rows,) for the `value`s of a `column`, each in its `unit`. If they are `logged`, an sd is relative."""
    where, given = f"{sheet.name}: the column {stated.column}", ~np.isnan(value)
    share, signed = shares(sheet, stated, problems), sheet.percents(stated.column)
    marked = (signed | stated.percent) & ~np.isnan(share)
    in_percent, shown_percent = np.array(["%" in each or "percent" in each for each in unit]), sheet.percents(column)
    if stated.relative:
        return share if logged else share * np.abs(value)

    # Beside percentages, an sd that is written as they are is in percentage points.
    points = marked & np.where(signed, shown_percent, in_percent)
    if (given & marked & (in_percent | shown_percent) & (logged | ~points)).any():
        problems.append(f"{where} and the values are both percentages; name it CV if it is relative, or drop its %")
    own = set() if stated.percent or not stated.unit else {each for each, used in zip(unit, given, strict=True) if used}
    if units.is_logarithm(stated.unit) and not (logged and stated.unit.lower() in ("log", "ln")):
        problems.append(f"{where} is of logarithms; give the sd of ln(value), with log-normal noise")
    elif logged and stated.unit in own:
        problems.append(f"{where} is in {stated.unit}, but log-normal noise needs a relative sd; give a CV instead")
    else:
        factors = {
            each: conversion.factor(stated.unit, each) for each in sorted(own) if units.conflict(stated.unit, each)
        }
        for each in (each for each, factor in factors.items() if factor is None):
            problems.append(f"{where} is in {stated.unit} and its values in {each}; use one unit")
        notes += [f"Converted {stated.column} to {each}." for each in factors]
        share = share * np.where(marked, 1.0, [factors.get(each) or 1.0 for each in unit])
    return np.select([points & ~signed, marked & ~points & (not logged)], [100 * share, share * np.abs(value)], share)
