"""A PEtab parameter's objective prior, as what is known of that constant."""

import math
from dataclasses import replace

from .problem import Uncertainty

_LOG_OF_BASE = {"lin": 0.0, "log": 1.0, "log10": math.log(10)}
# Version 2's further kinds, under scipy's names for them and for their numbers.
_OTHERS = {
    "cauchy": ("cauchy", "loc", "scale"),
    "chisquare": ("chi2", "df"),
    "exponential": ("expon", "scale"),
    "gamma": ("gamma", "a", "scale"),
    "rayleigh": ("rayleigh", "scale"),
}
_NORMAL_QUARTILES = 1.349  # their distance, in sds


def with_prior(
    name: str,
    known: Uncertainty,
    value: float,
    scale: str,
    kind: str,
    numbers: str,
    *,
    problems: list[str],
    notes: list[str],
) -> Uncertainty:
    """`kind` and `numbers` are the cells of objectivePriorType and objectivePriorParameters, and may be empty."""
    if kind in _OTHERS:
        like = "Laplace" if kind == "cauchy" else "log-normal"
        notes.append(f"The {kind} prior of {name} is taken as a {like} one with the same median and spread.")
        return _matched(name, known, value, kind, numbers, problems)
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


def _matched(name: str, known: Uncertainty, value: float, kind: str, numbers: str, problems: list[str]) -> Uncertainty:
    """The prior that the fitter knows with the same median and quartiles' distance."""
    from scipy import stats

    family, *keywords = _OTHERS[kind]
    given = [float(each) for each in numbers.split(";") if each]
    low, median, high = [math.nan] * 3
    if len(given) == len(keywords):
        low, median, high = (
            getattr(stats, family)(**dict(zip(keywords, given, strict=True))).ppf([0.25, 0.5, 0.75]).tolist()
        )
    if kind == "cauchy" and low < high:
        return replace(known, sd=(high - low) / (2 * math.log(2)), additive=True, mean=median, laplace=True)
    if not (0 < low < high and value > 0):
        problems.append(
            f"PEtab parameters: the {kind} prior of {name} needs {len(keywords)} numbers, and a value, above 0"
        )
        return known
    return replace(known, sd=math.log(high / low) / _NORMAL_QUARTILES, additive=False, mean=median)
