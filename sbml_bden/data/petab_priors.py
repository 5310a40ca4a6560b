"""A PEtab parameter's objective prior, as what is known of that constant."""

import math
from dataclasses import replace

from .problem import Uncertainty

_LOG_OF_BASE = {"lin": 0.0, "log": 1.0, "log10": math.log(10)}


def with_prior(
    name: str, known: Uncertainty, value: float, scale: str, kind: str, numbers: str, *, problems: list[str]
) -> Uncertainty:
    """`kind` and `numbers` are the cells of objectivePriorType and objectivePriorParameters, and may be empty."""
    kind = kind or "parameterScaleUniform"
    shape = kind.removeprefix("parameterScale").removeprefix("log").lower()
    base = _LOG_OF_BASE[scale] if kind.startswith("parameterScale") else float(kind.startswith("log"))
    if shape == "uniform" and not numbers:
        return known
    try:
        first, second = map(float, numbers.split(";"))
        ends = [math.exp(base * each) for each in (first, second)] if base else [first, second]
    except (ValueError, OverflowError):
        problems.append(f"PEtab parameters: the {kind} prior of {name} needs two numbers, as in 0;1")
        return known
    if shape == "uniform":
        known = replace(known, lower=max(known.lower, ends[0]), upper=min(known.upper, ends[1]))
        if known.lower > known.upper:
            problems.append(f"PEtab parameters: the {kind} prior of {name} lies outside its bounds")
        return known
    if not second > 0 or (base and value <= 0):
        problems.append(
            f"PEtab parameters: the {kind} prior of {name} needs a width, and on a log scale a value, above 0"
        )
        return known
    # This one is a density of the value itself, which peaks below the median.
    mean = ends[0] * math.exp(-(second**2)) if kind == "logNormal" else ends[0]
    return replace(known, sd=second * (base or 1.0), additive=not base, mean=mean, laplace=shape == "laplace")
