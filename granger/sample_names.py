"""Time, group and replicate, from sample names such as `WT_30min_rep2`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tidytable import TableError, conversion, units

_NUMBER = r"(?P<number>(?:(?<![^\W_])-)?\d+(?:[.,]\d+)?(?:e[-+]\d+)?)"
_UNIT = r"(?P<unit>s|secs?|mins?|minutes?|m|h|hrs?|hours?|hp[fi]|d|days?|dp[fi]|wk?|weeks?)(?![a-z])"
_START = r"(?<![a-z\d])"
# From the surest to the least sure. R writes an X before a name that starts with a digit.
_TIMES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?:{_START}(?:x|t|time[ _=]?)|(?<!\d)){_NUMBER}[ _]?{_UNIT}",
        rf"{_START}(?P<unit>day|hour|week|min|zt|ct|time|tp|t)[ _=]?{_NUMBER}(?!\d)",
        rf"{_START}(?P<unit>d|h){_NUMBER}(?![a-z\d])",
        rf"{_START}x?{_NUMBER}(?![a-z\d])(?P<unit>)",
    )
]
_REPLICATE = re.compile(rf"{_START}(?:bio)?(?:rep(?:licate)?|r)[ _.-]?(\d+|(?<=[ _.p-])[a-z])(?![a-z\d])", re.I)
_SPELLINGS = {"m": "min", "hpf": "h", "hpi": "h", "zt": "h", "ct": "h", "dpf": "d", "dpi": "d"}


@dataclass(frozen=True)
class Sample:
    time: float
    labels: tuple[str, ...] = ()
    replicate: tuple[str, ...] = ()
    driven: tuple[str, ...] = ()


def has_time(name: str) -> bool:
    return any(pattern.search(_REPLICATE.sub("", name)) for pattern in _TIMES)


def from_names(names: Sequence[str], where: str) -> tuple[list[Sample], str]:
    """The samples, and the unit of their times."""
    replicates = [tuple(f"rep{number}" for number in _REPLICATE.findall(name)) for name in names]
    bare = [_REPLICATE.sub(" ", name) for name in names]
    matches = _time_matches(bare, names, where)
    times, unit = in_one_unit([(float(each["number"].replace(",", ".")), each["unit"]) for each in matches], where)
    rests = (f"{each.string[: each.start()]} {each.string[each.end() :]}" for each in matches)
    words = [[word for part in re.split(r"[\s_()]+", rest) if (word := part.strip(".-"))] for rest in rests]
    counts = Counter(word for each in words for word in set(each))
    if all(any(counts[word] == 1 for word in each) for each in words):  # every sample has an id of its own
        words = [[word for word in each if counts[word] > 1] for each in words]
    return list(map(Sample, times, map(tuple, words), replicates)), unit


def _time_matches(bare: Sequence[str], names: Sequence[str], where: str) -> list[re.Match[str]]:
    """In each name, the part that is most surely a time. Parts that all names share, as `24h_pretreated`, are none."""
    found = [[list(pattern.finditer(name)) for pattern in _TIMES] for name in bare]
    shared = set.intersection(*({match[0] for kind in each for match in kind} for each in found))
    best = []
    for name, kinds in zip(names, found, strict=True):
        matches = next(filter(None, ([match for match in kind if match[0] not in shared] for kind in kinds)), [])
        days = [match for match in kinds[1] if match["unit"].lower() == "day" and match[0] not in shared]
        if len({match.start("number") for match in matches + days}) != 1:
            raise TableError(
                f"{where}: the sample name {name} holds {'several times' if matches else 'no time'}. Name the samples "
                "like WT_2h_rep1, or give a sample sheet with the columns sample and time."
            )
        best.append(matches[0])
    # A number that is new in every name may only count the samples.
    if any(not each["unit"] and each[0] != name.strip() for each, name in zip(best, bare, strict=True)) and (
        len({each["number"] for each in best}) == len(best)
    ):
        raise TableError(
            f"{where}: the number in the sample name {names[0]} may be no time. Add its unit, as in WT_2h, "
            "or give a sample sheet with the columns sample and time."
        )
    return best


def time_in(cell: str) -> tuple[float, str] | None:
    """For a cell such as `30 min` or `day 2`."""
    match = next(filter(None, (pattern.fullmatch(cell) for pattern in _TIMES)), None)
    return (float(match["number"].replace(",", ".")), match["unit"]) if match else None


def in_one_unit(times: Sequence[tuple[float, str]], where: str) -> tuple[list[float], str]:
    """In the unit that most of them have. Zero needs none."""
    spelt = [units.spelling(_SPELLINGS.get(unit.lower(), unit)) for _, unit in times]
    spelt = [unit if units.is_time(unit) else "" for unit in spelt]
    counts = Counter(unit for (time, _), unit in zip(times, spelt, strict=True) if time)
    if "" in counts and len(counts) > 1:
        raise TableError(f"{where}: some times have a unit and others have none; give one to all of them")
    usual = max(sorted(counts), key=counts.__getitem__, default="")
    factors = {unit: conversion.factor(unit, usual) for unit in counts}
    return [time * (factors.get(unit) or 1) for (time, _), unit in zip(times, spelt, strict=True)], usual
