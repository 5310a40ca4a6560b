"""The members of a form of reaction among some suspects, and the courses of their laws."""

from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ...hypotheses.forms import Form, Law
from ..survey import Survey

# Where the screen tries a half-saturation constant, over its driver's typical level. The fit then moves it.
HALVES = {"A": (0.2, 1.5), "E": (0.1, 0.4, 1.5), "F": (0.3, 1.5)}
# A reactant that nobody measured would be run down by the new reaction, at these mean lives over the time course.
LIVES = (np.inf, 0.3, 0.06)


class Members(NamedTuple):
    """Drivers are numbered with the suspects first, then the other states, then the inputs."""

    players: np.ndarray  # (member, role)
    moved: np.ndarray  # (member, role of the effect)
    counts: np.ndarray  # (role of the effect,)


@lru_cache(maxsize=512)
def members(form: Form, suspects: int, states: int, drivers: int) -> Members:
    roles = form.roles
    helpers = states if form.forward == Law("AE") and form.kind == "reaction" else drivers  # U has a form of its own
    ranges = {"E": range(helpers), "F": range(drivers), "U": range(states, drivers)}
    players = np.array(list(product(*(ranges.get(role, range(suspects)) for role in roles))), int).reshape(
        -1, len(roles)
    )
    for (i, first), (j, second) in combinations(enumerate(roles), 2):
        if (first, second) in form.twins:
            players = players[players[:, i] < players[:, j]]
        elif second in "BC" or first in "AE":
            players = players[players[:, i] != players[:, j]]
    moved = players[:, [roles.index(role) for role in form.effect]]
    return Members(players, moved, np.array(list(form.effect.values())))


@lru_cache(maxsize=512)
def cases(
    law: Law, forms: tuple[Form, ...], suspects: int, states: int, drivers: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct ways (case, role) in which these forms fill their law's roles, and each one's members among them."""
    filled = [
        members(form, suspects, states, drivers).players[:, [*map(form.roles.index, law.roles)]] for form in forms
    ]
    every = np.vstack(filled)
    _, first, case = np.unique(every @ drivers ** np.arange(every.shape[1]), return_index=True, return_inverse=True)
    return every[first], np.split(case, np.cumsum([len(each) for each in filled])[:-1])


def variations(law: Law) -> list[tuple[float, ...]]:
    """The half-saturation constants that a law is screened at; or, for a first-order law, its reactant's lives."""
    if law == Law("A"):
        return [(each,) for each in LIVES]
    return list(product(*(HALVES[role] for role, _ in law.saturations)))


def courses(survey: Survey, law: Law, players: np.ndarray, variation: tuple[float, ...]) -> np.ndarray:
    """(case, node), for drivers (case, the law's role) by their places in the survey."""
    rates = np.ones((len(players), survey.grid.size))
    for role in law.factors:
        rates *= survey.levels[players[:, law.roles.index(role)]]
    for (role, hill), half in zip(law.saturations, variation, strict=False):
        shapes = 1 - 1 / (1 + (np.abs(survey.levels) / (half * survey.typical[:, None])) ** float(hill))
        rates *= shapes[players[:, law.roles.index(role)]]
    if variation and not law.saturations and variation[0] < np.inf:
        rates = (rates - survey.delayed(rates, variation[0] * (survey.system.horizon or np.inf))).clip(0)
    return rates
