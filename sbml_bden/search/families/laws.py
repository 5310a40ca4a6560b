"""What is missing from an existing rate law, or should not be in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...hypotheses.beliefs import REGULATOR_STRENGTH
from ...hypotheses.laws import (
    HILL_CONSTANTS,
    SLOT,
    HillFactor,
    MissingTerm,
    OwnConstant,
    Regulation,
    Removal,
    ReverseStep,
    WrongOrder,
    step_at,
)
from ...hypotheses.network import sums
from ...hypotheses.revision import Edit
from ...model.edits import exposing
from ...model.formula import Formula, plus, substitute, symbols
from ..screen import Match, joined
from ..survey import Proposals, Survey

STRENGTHS = np.array([0.3, 1.2, 5.0])  # of a saturating regulator at its typical level, as the screen tries them
ORDERS = (0.5, 2.0)
HILL_SHAPES = (  # the half-way level over the typical one, and the exponent; a steep curve needs closer levels
    (0.5, 1.0),
    *((half, 3.0) for half in (0.3, 0.55, 0.9, 1.4)),
)
HILL_SUSPECTS = 4
MULTIPLES = np.array([0.25, 4.0, 20.0])
STAND_IN = "<stand-in>"


def listed(edits: Sequence[Edit], number: int, _: float) -> tuple[Edit, dict]:
    return edits[number], {}


def regulators(survey: Survey) -> Iterator[Proposals]:
    steps, drivers, screen = survey.steps, len(survey.drivers), survey.screen
    if not steps:
        return
    relative = np.abs(survey.levels) / survey.typical[:, None]
    scaled = (STRENGTHS[:, None, None] * relative).reshape(-1, survey.grid.size)

    def build(role: Any, number: int, amplitude: float) -> tuple[Edit, dict]:
        step, strength, driver = np.unravel_index(
            number, (len(steps), 1 if role == "activator" else len(STRENGTHS), drivers)
        )
        start = amplitude if role == "activator" else STRENGTHS[strength] * np.clip(amplitude, 0.2, 2)
        return Regulation(steps[step][0].site, survey.drivers[driver], role), {
            "k_regulator": start / survey.typical[driver]
        }

    changes = {"activator": relative, "inhibitor": -scaled / (1 + scaled), "essential activator": -1 / (1 + scaled)}
    for role, shapes in changes.items():
        match = joined([screen.match(screen.columns(kernels, shapes * step.rate)) for step, kernels in steps])
        if role == "activator":
            yield survey.any_size("regulation", match, REGULATOR_STRENGTH, partial(build, role))
        else:
            yield survey.about_one("regulation", match, partial(build, role), sd=0.4)


def reverse_steps(survey: Survey) -> Iterator[Proposals]:
    found = [
        (ReverseStep(step.site), kernels)
        for step, kernels in survey.steps
        if step.direction.min() < 0 < step.direction.max() and step_at(survey.model, step.site).reactants
    ]
    if not found:
        return
    courses = survey.evaluate(edit.law(survey.model) for edit, _ in found)
    columns = np.vstack(
        [survey.screen.columns(each[1], -course[None]) for each, course in zip(found, courses, strict=True)]
    )
    centres = np.array([edit.parameters(survey.screen.archive.sizes)[0].centre for edit, _ in found])
    yield survey.any_size(
        "reverse", survey.screen.match(columns), centres, lambda n, k: (found[n][0], {"k_reverse": k})
    )


def missing_terms(survey: Survey) -> Iterator[Proposals]:
    """A term beside a whole rate that uses a state would use it even where there is none, so it is not tried."""
    found = [
        (step, kernels, law, part)
        for step, kernels in survey.unedited_steps
        for law, part in sums(step.reaction.rate)
        if law != SLOT or step.direction.min() >= 0
    ]
    if not found:
        return
    sizes = survey.mean(survey.evaluate(part for *_, part in found)) + 1e-100
    nudged = [
        substitute(law, {SLOT: plus(part, 1e-4 * float(size))})
        for (*_, law, part), size in zip(found, sizes, strict=True)
    ]
    slopes = 1e4 * (survey.evaluate(nudged) - [each[0].rate for each in found])
    factors, typical = list[Formula]([*survey.drivers, 1.0]), np.append(survey.typical, 1.0)
    shapes = np.vstack([survey.levels, np.ones(survey.grid.size)]) / typical[:, None]
    columns = [survey.screen.columns(each[1], shapes * slope) for each, slope in zip(found, slopes, strict=True)]

    def build(number: int, amplitude: float) -> tuple[Edit, dict]:
        place, driver = divmod(number, len(shapes))
        step, _, law, part = found[place]
        return MissingTerm(step.site, law, part, factors[driver]), {
            "k_term": amplitude * sizes[place] / typical[driver]
        }

    yield survey.any_size("missing_term", joined([survey.screen.match(each) for each in columns]), 1.0, build)


def removals(survey: Survey) -> Iterator[Proposals]:
    steps, screen = [each for each in survey.all_steps if not each.is_added], survey.screen
    if steps:
        columns = np.vstack([screen.columns(screen.along(each.direction), -each.rate[None]) for each in steps])
        yield survey.about_one(
            "removal", screen.match(columns), partial(listed, [Removal(each.site) for each in steps])
        )


def wrong_terms(survey: Survey) -> Iterator[Proposals]:
    found: list[Edit] = []
    matches: list[Match] = []
    for step, kernels in survey.unedited_steps:
        edits = [edit for edit in survey.network.wrong_terms if edit.site == step.site]
        changes = []
        for edit, course in zip(edits, survey.evaluate(edit.rate for edit in edits), strict=True):
            scale = survey.mean(step.rate) / survey.mean(course) if edit.rescaled else 1.0
            if course.any() and 0 < scale < np.inf:  # or else it is a removal
                found.append(edit)
                changes.append(course * scale - step.rate)
        if changes:
            matches.append(survey.screen.match(survey.screen.columns(kernels, np.array(changes))))
    if found:
        priors = np.log([survey.network.wrong_terms[edit] for edit in found])  # type: ignore[index]
        yield replace(survey.about_one("wrong_term", joined(matches), partial(listed, found)), log_priors=priors)


def wrong_orders(survey: Survey) -> Iterator[Proposals]:
    sizes, found, laws = survey.screen.archive.sizes, list[WrongOrder](), []
    for step, kernels in survey.unedited_steps:
        read = [name for name in symbols(step.reaction.rate) if name in survey.drivers]
        if edits := [WrongOrder(step.site, name, float(f"{sizes.mean(name):.2g}"), n) for name in read for n in ORDERS]:
            laws.append(
                (step, kernels, survey.evaluate(edit.raised(step.reaction.rate, edit.factor) for edit in edits))
            )
            found += edits
    if found:
        yield survey.rewritten("order", laws, lambda number, factor: (found[number], {"k_rescaled": factor}))


def hill_factors(survey: Survey) -> Iterator[Proposals]:
    """On the steps of the first few suspects."""
    steps = [each for each in survey.steps if each[0].direction[survey.located.suspects[:HILL_SUSPECTS]].any()]
    relative, roles = np.abs(survey.levels) / survey.typical[:, None], list[Any](["inhibitor", "activator"])
    inhibited = np.array([1 / (1 + (relative / half) ** exponent) for half, exponent in HILL_SHAPES])
    shapes = np.stack([inhibited, 1 - inhibited])  # (role, shape, driver, node)

    def build(number: int, factor: float) -> tuple[Edit, dict]:
        step, role, shape, driver = np.unravel_index(number, (len(steps), *shapes.shape[:3]))
        half, exponent = HILL_SHAPES[shape]
        start = dict(zip(HILL_CONSTANTS, (factor, half * survey.typical[driver], exponent), strict=True))
        return HillFactor(steps[step][0].site, survey.drivers[driver], roles[role]), start

    if steps:
        laws = ((step, kernels, shapes.reshape(-1, survey.grid.size) * step.rate) for step, kernels in steps)
        found = survey.rewritten("hill", laws, build)
        yield replace(found, scores=found.scores - np.log(len(HILL_SHAPES)))


def own_constants(survey: Survey) -> Iterator[Proposals]:
    found, columns = list[OwnConstant](), []
    for step, kernels in survey.unedited_steps:
        for edit in (each for each in survey.network.own_constants if each.site == step.site):
            rate = substitute(exposing(survey.model, step.reaction.rate, edit.name), {edit.name: STAND_IN})
            rates = survey.screen.course.supposing(rate, STAND_IN, MULTIPLES[:, None] * survey.evaluate([edit.name]))
            columns.append(survey.screen.columns(kernels, rates - step.rate))
            found.append(edit)

    def build(number: int, amplitude: float) -> tuple[Edit, dict]:
        edit, multiple = found[number // len(MULTIPLES)], MULTIPLES[number % len(MULTIPLES)]
        shared = np.mean(survey.screen.start.values.get(edit.name, edit.given))
        return edit, {edit.wish: shared * max(1 + amplitude * (multiple - 1), multiple / 10)}

    if found:
        yield survey.about_one("shared_constant", survey.screen.match(np.vstack(columns)), build, sd=0.5)
