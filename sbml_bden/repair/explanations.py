"""Accounts that say the same thing, pooled into explanations, which are grouped where the data leave a tie."""

import numpy as np

from ..findings import Explanation
from .correction import correct
from .posterior import Account

MOST_EXPLANATIONS, MOST_VARIANTS = 10, 6
DISTINCT = 8.0  # the chi-square between two sets of predictions from which the data can tell them apart


def _words(account: Account) -> str:
    fit = account.fit
    values = {each.name: float(fit.values[each.name][0]) for each in fit.hypothesis.unknowns}
    return "; and ".join(edit.words(fit.hypothesis.model, values) for edit in fit.hypothesis.edits)


def pooled(found: list[Account]) -> list[list[Account]]:
    """By verdict, signed targets and the other states that drive the term; most probable first."""
    pools: dict[tuple, list[Account]] = {}
    for account in found:
        drivers = frozenset(account.sources).difference(account.targets)
        pools.setdefault((account.verdict, frozenset(account.targets.items()), drivers), []).append(account)
    return sorted(pools.values(), key=lambda pool: -round(sum(each.probability for each in pool), 9))


def _groups(pools: list[list[Account]]) -> list[int]:
    leaders: list[Account] = []
    numbers = []
    for account, *_ in pools:
        distances = [(account.fit.misfit - each.fit.misfit) ** 2 @ each.fit.noise.weights for each in leaders]
        numbers.append(next((place for place, each in enumerate(distances) if each < DISTINCT), len(leaders)))
        leaders += [account] * (numbers[-1] == len(leaders))
    return numbers


def explain(pools: list[list[Account]], scales: np.ndarray) -> tuple[Explanation, ...]:
    """`scales` turn misfits into the sds that chi-square is reported in."""
    groups = _groups(pools)
    probabilities = [min(1.0, sum(each.probability for each in pool)) for pool in pools]
    explanations = []
    for pool, group, probability in list(zip(pools, groups, probabilities, strict=True))[:MOST_EXPLANATIONS]:
        best, correction = pool[0], correct(pool[0].fit)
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
