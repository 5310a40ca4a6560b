"""Accounts that say the same thing, pooled into explanations, which are grouped where the data leave a tie."""

import numpy as np

from ..findings import Explanation
from .correction import correct, shown_values
from .posterior import Account

MOST_EXPLANATIONS, MOST_VARIANTS = 10, 6
DISTINCT = 8.0  # the chi-square between two sets of predictions from which the data can tell them apart


def _words(account: Account) -> str:
    fit, model = account.fit, account.fit.hypothesis.model
    values = {each.name: float(fit.values[each.name][0]) for each in fit.hypothesis.unknowns}
    return "; and ".join(edit.words(model, shown_values(model, values)) for edit in fit.hypothesis.edits)


def pooled(found: list[Account]) -> list[list[Account]]:
    """By verdict, signed targets and the other states that drive the term; most probable first."""
    pools: dict[tuple, list[Account]] = {}
    for account in found:
        drivers = frozenset(account.sources).difference(account.targets)
        pools.setdefault((account.verdict, frozenset(account.targets.items()), drivers), []).append(account)
    return sorted(pools.values(), key=lambda pool: -round(sum(each.probability for each in pool), 9))


def _groups(misfits: list[np.ndarray], weights: np.ndarray) -> list[int]:
    """The same number for files that predict alike, and fit alike."""
    leaders: list[np.ndarray] = []
    numbers = []
    for misfit in misfits:
        distances = [max((misfit - each) ** 2 @ weights, abs((misfit**2 - each**2) @ weights)) for each in leaders]
        numbers.append(next((place for place, each in enumerate(distances) if each < DISTINCT), len(leaders)))
        leaders += [misfit] * (numbers[-1] == len(leaders))
    return numbers


def explain(pools: list[list[Account]], scales: np.ndarray) -> tuple[Explanation, ...]:
    """`scales` turn misfits into the sds that chi-square is reported in."""
    pools = pools[:MOST_EXPLANATIONS]
    corrections = [correct(pool[0].fit) for pool in pools]
    groups = _groups([each.misfit for each in corrections], ~pools[0][0].fit.noise.outliers / scales**2)
    probabilities = [min(1.0, sum(each.probability for each in pool)) for pool in pools]
    explanations = []
    for pool, correction, group, probability in zip(pools, corrections, groups, probabilities, strict=True):
        best = pool[0]
        refitted = any(each.id in correction.model.initial for each in correction.estimates)
        nothing = "the structure is right, but some constants are off" if refitted else "nothing is wrong"
        description = "; and ".join(correction.edits) or nothing
        variants = {description: best.probability} | {_words(each): each.probability for each in pool[1:MOST_VARIANTS]}
        explanations.append(
            Explanation(
                verdict=best.verdict,
                probability=probability,
                targets=best.targets,
                sources=best.sources,
                description=description,
                kinds=tuple(edit.kind for edit in best.fit.hypothesis.edits),
                variants=variants,
                group=group,
                group_probability=min(1.0, sum(p for p, g in zip(probabilities, groups, strict=True) if g == group)),
                constants=correction.estimates,
                chi2=float(((correction.misfit / scales) ** 2).sum()),
                model=correction.model,
                parameters=correction.parameters,
            )
        )
    return tuple(explanations)
