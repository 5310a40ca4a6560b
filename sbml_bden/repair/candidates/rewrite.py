"""The edit that gives a process another rate."""

from collections.abc import Mapping, Sequence

from ...findings import Verdict
from ...model.formula import Formula
from ..hypothesis import Edit
from ..study import Unknown
from .scene import Process, saying


def rewrite(
    kind: str,
    verdict: Verdict,
    process: Process,
    detail: tuple,
    rate: Formula,
    words: str,
    sources: Sequence[str],
    unknowns: Sequence[Unknown] = (),
    start: Mapping[str, float] | None = None,
) -> Edit:
    return Edit(
        kind,
        verdict,
        (kind, process.key, *detail),
        lambda model: process.rewritten(model, rate),
        saying(f"{words} {process.label}, whose {'rate' if process.is_reaction else 'term'} should be {{}}", rate),
        (*process.states, process.name),
        tuple(sources),
        tuple(unknowns),
        start or {},
        process.name if process.is_reaction else None,
    )
