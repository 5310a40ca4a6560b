"""A typo in one constant or initial value."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...hypotheses.beliefs import TYPO_SD
from ...hypotheses.constants import WrongValue, natural_value, typo
from ...hypotheses.revision import Edit
from ..survey import Proposals, Survey

MULTIPLES = np.array([0.1, 0.2, 0.35, 3.0, 5.0, 9.0])


def wrong_values(survey: Survey) -> Iterator[Proposals]:
    screen, constants = survey.screen, survey.screen.objective.constants
    edits = {
        place: typo(screen.objective, name)
        for place, (name, (role, _)) in enumerate(constants.items())
        if role != "stated" and screen.sensitivities[:, place].any()
    }
    edits = {place: edit for place, edit in edits.items() if screen.base.plus(edit).is_possible}
    for kind in ("parameter", "initial_value"):
        if found := {place: edit for place, edit in edits.items() if edit.kind == kind}:
            yield _to_first_order(survey, kind, found)
    yield from _at_multiples(survey, {each.name: each for each in edits.values() if each.given and not each.is_initial})


def _to_first_order(survey: Survey, kind: str, found: dict[int, WrongValue]) -> Proposals:
    """Wherever the value acts. One that is 0 is measured against its natural size."""
    screen, edits = survey.screen, list(found.values())
    sizes = np.array([edit.given or natural_value(edit.name, screen.archive.sizes) or 0.0 for edit in edits])
    power, overlap = screen.match(screen.sensitivities.T[list(found)] * sizes[:, None])
    changes = overlap / (power + (2 * TYPO_SD) ** -2)
    scores, levels = screen.score(changes * overlap, -0.5 * np.log1p(power * TYPO_SD**2))
    changes = changes[levels, np.arange(len(edits))]
    scores[(changes <= 0) & np.array([edit.given == 0 for edit in edits])] = -np.inf

    def build(number: int, change: float) -> tuple[Edit, dict]:
        edit = edits[number]
        return edit, {edit.name: edit.given * float(np.clip(1 + change, 0.15, 10)) or change * sizes[number]}

    return Proposals(kind, scores, levels, changes, build)


def _at_multiples(survey: Survey, edits: dict[str, WrongValue]) -> Iterator[Proposals]:
    """For the constants near the suspects, since a half-saturation constant is far from linear."""
    screen, columns = survey.screen, dict[str, np.ndarray]()
    for step, kernels in survey.steps:
        for name in filter(edits.__contains__, survey.model.depends_on(step.reaction.rate)):
            rates = screen.course.supposing(step.reaction.rate, name, MULTIPLES[:, None] * survey.evaluate([name]))
            columns[name] = columns.get(name, 0.0) + screen.columns(kernels, rates - step.rate)
    if columns:
        build = partial(_multiple, [edits[name] for name in columns])
        found = survey.about_one("parameter", screen.match(np.vstack(list(columns.values()))), build, sd=0.3)
        yield replace(found, scores=found.scores - np.log(len(MULTIPLES)))


def _multiple(edits: list[WrongValue], number: int, _: float) -> tuple[Edit, dict]:
    edit = edits[number // len(MULTIPLES)]
    return edit, {edit.name: edit.given * MULTIPLES[number % len(MULTIPLES)]}
