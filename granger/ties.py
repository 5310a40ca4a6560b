"""Groups of edges among which the data cannot choose, and the knock-down that would."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from granger.rivals import ALIKE, Rivals

SUPPORTED = 0.8  # the regression's probability that it needs some member of the group
CONSIDERABLE = 0.2  # a member's odds against the group's best

Edge = tuple[int, int]


def find_ties(rivals: list[Rivals], fitted: np.ndarray, selected: np.ndarray) -> list[list[Edge]]:
    """Each tie's edges, the regression's choice first. None is among the `selected`.

    fitted (regulators, targets): the regression's probabilities, before rivals took their share.
    """
    groups = [group for each in rivals for group in _groups(each, fitted[each.genes, each.target])]
    ties: list[list[Edge]] = []
    for group in sorted(groups, key=lambda group: -fitted[group[0]]):
        free = [edge for edge in group if not selected[edge]]
        if len(free) > 1 and free[0] == group[0] and not any({*free} <= {*tie} for tie in ties):
            ties.append(free)
    return ties


def _groups(rivals: Rivals, fitted: np.ndarray) -> Iterator[list[Edge]]:
    for leader in np.flatnonzero(fitted > CONSIDERABLE):
        shared = (rivals.likeness[leader] > ALIKE) & (fitted > CONSIDERABLE * fitted[leader])
        members = shared | (rivals.weights[leader] > CONSIDERABLE)
        members[leader] = False
        if fitted[leader] + fitted[members].sum() > SUPPORTED and fitted[leader] >= fitted[members].max(initial=0):
            edges = [(int(gene), rivals.target) for gene in (rivals.genes[leader], *rivals.genes[members])]
            yield edges + [edges[0][::-1]] * int(rivals.reverse[leader] > CONSIDERABLE)


def deciding_gene(tie: list[Edge], driven: np.ndarray) -> int:
    """The first source that no experiment has set. Once it is, the target follows only if it lies downstream."""
    return min((source for source, _ in tie), key=lambda source: driven[source])
