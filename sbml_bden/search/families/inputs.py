"""Hidden inputs: of free shape along any direction, or an outside pulse or step on one state."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...hidden.shapes import smooth_shapes
from ...hypotheses.beliefs import PULSE_SHAPES, PULSE_WAYS
from ...hypotheses.inputs import PULSE_CONSTANTS, FreeInput, OutsideInput
from ...hypotheses.revision import Edit
from ..screen import joined
from ..survey import Proposals, Survey

CENTRES, WIDTHS = np.linspace(0.05, 0.95, 10), np.array([0.05, 0.1, 0.2])  # of the time course
TIMING = 2.0  # what the choice of a time and a width costs in log evidence


def free_inputs(survey: Survey) -> Iterator[Proposals]:
    located, system, grid = survey.located, survey.system, survey.grid
    if not system.horizon:
        return

    def build(number: int, _: float) -> tuple[Edit, dict]:
        vector, carrier, shapes = located.directions[number], located.carriers[number], smooth_shapes(system)
        direction = tuple((survey.states[state], float(vector[state])) for state in np.flatnonzero(vector))
        edit = FreeInput(direction, carrier, bool(located.shared[number]), tuple(system.knots.tolist()))
        unit, courses = survey.litres(direction[0][0]) if carrier is None else 1.0, []
        for course, coefficients in zip(grid.courses, located.coefficients[number], strict=False):
            nodes = np.flatnonzero(grid.flowing[course.main]) + course.main.start
            courses.append(np.interp(system.knots, grid.time[nodes], coefficients @ shapes[:, nodes]) / unit)
        return edit, dict(zip(edit.increments, np.diff(courses, prepend=0.0).T, strict=True))

    yield Proposals("hidden_input", located.scores, located.levels, located.scores, build, located.log_priors)


def outside_inputs(survey: Survey) -> Iterator[Proposals]:
    horizon, grid, screen, suspects = survey.system.horizon, survey.grid, survey.screen, survey.suspects
    if not horizon:
        return
    shapes: list[Any] = [("pulse", *each) for each in product(CENTRES, WIDTHS)] + [
        ("step", each, 0.05) for each in CENTRES[:8]
    ]
    clock = (grid.time[: grid.size] - survey.system.start) / horizon
    courses = np.array([_course(shape, (clock - centre) / width) for shape, centre, width in shapes]) * grid.running
    relative = (survey.levels / survey.typical[:, None])[suspects].T[:, :, None]
    clearing = [
        -kernel * relative[each.nodes] for kernel, each in zip(survey.suspect_kernels, grid.courses, strict=True)
    ]
    added, cleared = (
        screen.match(screen.columns(kernels, courses).reshape(-1, len(screen.target)))
        for kernels in (survey.suspect_kernels, clearing)
    )
    layout, ways = (len(PULSE_WAYS), len(shapes), len(suspects)), list[Any](PULSE_WAYS)

    def build(number: int, height: float) -> tuple[Edit, dict]:
        way, place, suspect = np.unravel_index(number, layout)
        (shape, centre, width), state = shapes[place], suspects[suspect]
        edit = OutsideInput(survey.states[state], shape, ways[way])
        unit = survey.litres(edit.state) * {"adds": 1.0, "takes": -1.0, "clears": -survey.typical[state]}[edit.way]
        when = survey.system.start + centre * horizon
        return edit, dict(zip(PULSE_CONSTANTS, (height / unit, when, width * horizon), strict=True))

    match = joined([added, added._replace(overlap=-added.overlap), cleared])
    found = survey.any_size(
        "outside_input", match, 2 * np.broadcast_to(survey.natural[suspects], layout).ravel(), build
    )
    shares = np.outer(list(PULSE_WAYS.values()), [PULSE_SHAPES[shape] for shape, _, _ in shapes]) / len(
        survey.network.states
    )
    yield replace(found, scores=found.scores - TIMING, log_priors=np.log(shares).repeat(len(suspects)))


def _course(shape: str, phase: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * phase**2) if shape == "pulse" else 0.5 * (1 + np.tanh(phase))
