"""Hypotheses that say the same thing, pooled into explanations, which are grouped where the data leave a tie."""

import math
from collections.abc import Mapping

import numpy as np

from ..findings import EditFinding, Explanation
from .correction import correct
from .weights import FittedFault, Weighed

MOST_EXPLANATIONS, MOST_VARIANTS = 10, 6
NOTHING = "nothing is wrong"
DISTINCT = 8.0  # the chi-square between two sets of predictions from which the data can tell them apart


def pooled(found: list[Weighed]) -> list[list[Weighed]]:
    """By verdict, signed targets and the other states that drive the term; most probable first."""
    pools: dict[tuple, list[Weighed]] = {}
    for each in found:
        drivers = frozenset(each.sources).difference(each.targets)
        pools.setdefault((each.verdict, frozenset(each.targets.items()), drivers), []).append(each)
    return sorted(pools.values(), key=lambda pool: -round(_total(pool), 9))


def _total(found: list[Weighed]) -> float:
    return min(1.0, sum(each.probability for each in found))


def _words(weighed: Weighed, values: Mapping[str, float] | None = None, is_refitted: bool = False) -> str:
    nothing = "the structure is right, but some constants are off" if is_refitted else NOTHING
    return "; and ".join(weighed.fitted.describe(fault.edits, values) for fault in weighed.faults) or nothing


def _variants(pool: list[Weighed], description: str) -> dict[str, float]:
    """Each set of edits, whatever the precision of the constants."""
    sets: dict[frozenset, list[Weighed]] = {}
    for each in pool:
        sets.setdefault(each.fitted.hypothesis.edits, []).append(each)
    best, *others = list(sets.values())[:MOST_VARIANTS]
    variants = {description: _total(best)}
    for same in others:
        variants.setdefault(_words(same[0]), _total(same))
    return variants


def _groups(misfits: list[np.ndarray], weights: np.ndarray) -> list[int]:
    """The same number for files that predict alike, and fit alike."""
    leaders: list[np.ndarray] = []
    numbers = []
    for misfit in misfits:
        distances = [max((misfit - each) ** 2 @ weights, abs((misfit**2 - each**2) @ weights)) for each in leaders]
        numbers.append(next((place for place, each in enumerate(distances) if each < DISTINCT), len(leaders)))
        leaders += [misfit] * (numbers[-1] == len(leaders))
    return numbers


def explain(pools: list[list[Weighed]], scales: np.ndarray) -> tuple[Explanation, ...]:
    """`scales` turn misfits into the sds that chi-square is reported in."""
    found, pools = [each for pool in pools for each in pool], pools[:MOST_EXPLANATIONS]
    corrections = [correct(pool[0].fitted) for pool in pools]
    groups = _groups([each.misfit for each in corrections], ~pools[0][0].fitted.fit.noise.outliers / scales**2)

    def probability(fault: FittedFault) -> float:
        own = fault.verdict, fault.targets
        return fault.trust * _total(
            [each for each in found if own in [(other.verdict, other.targets) for other in each.faults]]
        )

    explanations, trust = [], math.prod(fault.trust for fault in pools[0][0].faults)
    for pool, correction, group in zip(pools, corrections, groups, strict=True):
        best, values = pool[0], correction.values
        description = _words(best, values, correction.model is not best.fitted.revision.given)
        explanations.append(
            Explanation(
                verdict=best.verdict,
                probability=trust * _total(pool),
                targets=best.targets,
                sources=best.sources,
                description=description,
                kinds=tuple(fault.edits[0].kind for fault in best.faults),
                variants={words: trust * each for words, each in _variants(pool, description).items()},
                group=group,
                group_probability=trust
                * _total([each for p, g in zip(pools, groups, strict=True) if g == group for each in p]),
                constants=correction.estimates,
                chi2=float(((correction.misfit / scales) ** 2).sum()),
                model=correction.model,
                parameters=correction.parameters,
                edits=tuple(
                    EditFinding(best.fitted.describe(fault.edits, values), fault.targets, probability(fault))
                    for fault in best.faults
                ),
            )
        )
    return tuple(explanations)
