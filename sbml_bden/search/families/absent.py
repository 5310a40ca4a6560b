"""Species that the model lacks. To first order, each follows what makes it with a lag."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from ...hidden.shapes import natural_size
from ...hypotheses.absent import Relay, RelayedRegulation, Store, UserMechanism
from ...hypotheses.beliefs import REGULATOR_STRENGTH
from ...hypotheses.revision import RELEASE, Edit
from ..screen import joined
from ..survey import Proposals, Survey
from .laws import STRENGTHS, listed

LIVES = np.array([0.08, 0.4])  # of the time course
SUSPECTS = 4  # around which they are tried


def _is_open(survey: Survey) -> bool:
    return bool(survey.system.horizon and survey.model.species)


def stores(survey: Survey) -> Iterator[Proposals]:
    species = [
        each
        for each in sorted(survey.located.suspects[: 2 * SUSPECTS])
        if survey.states[each] not in survey.model.rate_rules
    ]
    edits = [
        Store(tuple(survey.states[each] for each in bound)) for size in (1, 2) for bound in combinations(species, size)
    ]
    if not _is_open(survey) or not edits:
        return
    lives, screen = LIVES * survey.system.horizon, survey.screen
    rates, directions = (
        survey.evaluate(e.law(survey.model) for e in edits),
        [survey.direction(dict.fromkeys(e.bound, -1.0)) for e in edits],
    )
    net = np.stack([rates - survey.delayed(rates, life) for life in lives], axis=1)
    match = screen.match(
        np.vstack([screen.columns(screen.along(each), own) for each, own in zip(directions, net, strict=True)])
    )
    centres = natural_size(np.array(directions), survey.natural) / survey.mean(rates)

    def build(number: int, k: float) -> tuple[Edit, dict]:
        return edits[number // len(lives)], {"k_binding": k, RELEASE: 1 / lives[number % len(lives)]}

    yield survey.any_size("absent_species", match, centres.repeat(len(lives)), build)


def relays(survey: Survey) -> Iterator[Proposals]:
    if not _is_open(survey):
        return
    lives, screen, targets = LIVES * survey.system.horizon, survey.screen, survey.located.suspects[:SUSPECTS]
    lagged = np.vstack([survey.delayed(np.abs(survey.levels), life) for life in lives])  # (life and driver, node)
    typical = np.maximum(survey.mean(lagged), 1e-100)
    relative, ways = lagged / typical[:, None], list[Any](["makes", "removes"])

    def source(number: int) -> tuple[str, dict]:
        life, driver = divmod(number % len(lagged), len(survey.drivers))
        return survey.drivers[driver], {RELEASE: 1 / lives[life]}

    def relay(number: int, size: float) -> tuple[Edit, dict]:
        (name, start), (place, way) = source(number), divmod(number // len(lagged), 2)
        target = targets[place]
        unit = (
            typical[number % len(lagged)]
            * survey.litres(survey.states[target])
            * (survey.typical[target] if way else 1.0)
        )
        return Relay(name, survey.states[target], ways[way]), {"k_relay": size / unit, **start}

    matches = [
        screen.match_rates(np.eye(len(survey.states))[target], relative * factor)
        for target in targets
        for factor in (1.0, -survey.levels[target] / survey.typical[target])
    ]
    yield survey.any_size("absent_species", joined(matches), survey.natural[targets].repeat(2 * len(lagged)), relay)
    steps = [each for each in survey.steps if each[0].direction[targets].any()]

    def regulation(role: Any, number: int, amplitude: float) -> tuple[Edit, dict]:
        (name, start), sizes = source(number), len(STRENGTHS) if role == "inhibitor" else 1
        step, strength = divmod(number // len(lagged), sizes)
        k = amplitude if role == "activator" else STRENGTHS[strength] * np.clip(amplitude, 0.2, 2)
        return RelayedRegulation(steps[step][0].site, name, role), {
            "k_regulator": k / typical[number % len(lagged)],
            **start,
        }

    if steps:
        scaled = (STRENGTHS[:, None, None] * relative).reshape(-1, survey.grid.size)
        faster, slower = (
            joined([screen.match(screen.columns(kernels, shapes * step.rate)) for step, kernels in steps])
            for shapes in (relative, -scaled / (1 + scaled))
        )
        yield survey.any_size("absent_species", faster, REGULATOR_STRENGTH, partial(regulation, "activator"))
        yield survey.about_one("absent_species", slower, partial(regulation, "inhibitor"), sd=0.4)


def user_mechanisms(survey: Survey) -> Iterator[Proposals]:
    if edits := [each for each in survey.priors.extra if isinstance(each, UserMechanism)]:
        yield survey.unscreened("user", len(edits), partial(listed, edits))
