"""Hidden inputs: of free shape along any direction, or an outside pulse or step on one state."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from ...model.edits import add_hidden_input, equation
from ...model.formula import TIME, Call, Formula, divide, minus, plus, power, times
from ...model.model import Model
from ...simulation.equations import RUNNING
from ..hypothesis import Edit, Profile
from ..layout import MOST_INPUTS
from ..reconstruct import smooth_shapes
from ..screen import joined
from ..study import Unknown
from .laws import sides
from .scene import AMPLITUDE_SD, Proposals, Scene, saying

CENTRES, WIDTHS = np.linspace(0.05, 0.95, 10), np.array([0.05, 0.1, 0.2])  # of the time course
# Prior shares. A washout clears in proportion to what is there, and so cannot take a state below zero.
WAYS = {"adds": 0.5, "takes": 0.15, "clears": 0.35}


def _unit(scene: Scene, state: str) -> float:
    """The amount that one of a state's own units stands for."""
    return float(scene.mean(scene.evaluate([scene.model.volume(state)]))[0])


def _ramps(knots: np.ndarray) -> list[Formula]:
    """Each rises from 0 to 1 between two knots, without the switches that would slow the integrator."""
    distance = [Call("abs", (minus(TIME, float(knot)),)) for knot in knots]
    halves = zip(pairwise(distance), 0.5 / np.diff(knots), strict=True)
    return [1.0, *(plus(0.5, times(float(slope), minus(*pair))) for pair, slope in halves)]


def free_inputs(scene: Scene) -> Iterator[Proposals]:
    located, system, grid = scene.located, scene.system, scene.grid
    taken = {each.group for edit in scene.screen.base.edits if edit.profile for each in edit.unknowns}
    slot = next((group for group in range(1, MOST_INPUTS + 1) if group not in taken), None)
    if slot is None or not system.horizon:
        return
    symbol, names = f"<input {slot}>", [f"<input {slot} step {knot}>" for knot in range(len(system.knots))]
    steps = (times(name, ramp) for name, ramp in zip(names, _ramps(system.knots), strict=True))
    system.equations.rules[symbol] = times(RUNNING, plus(*steps))

    def build(number: int, _: float) -> Edit:
        direction, shared = scene.stoichiometry(located.directions[number]), bool(located.shared[number])
        first, shapes = next(iter(direction)), smooth_shapes(scene.screen.study)
        carrier, courses = located.carriers[number], []
        unit = _unit(scene, first) if carrier is None else 1.0
        course_of_input = symbol if carrier is None else divide(times(symbol, carrier), scene.model.volume(first))
        for course, coefficients in zip(grid.courses, located.coefficients[number], strict=False):
            nodes = np.flatnonzero(grid.flowing[course.main]) + course.main.start
            courses.append(np.interp(system.knots, grid.time[nodes], coefficients @ shapes[:, nodes]) / unit)
        increments = np.diff(courses, prepend=0.0).T
        sd = located.natural[number] / unit / np.sqrt(len(names)) * np.append(2.0, np.ones(len(names) - 1))
        unknowns = (Unknown(name, 0.0, each, True, slot, not shared) for name, each in zip(names, sd, strict=True))
        is_outside = carrier is None and len(direction) == 1
        if carrier is not None:
            words = f"missing regulation of unknown form on {equation(*sides(direction))}"
        elif is_outside:
            words = f"{'outside input on' if shared else 'an error of unknown form in the equation of'} {first}"
        else:
            words = f"missing flux of unknown form, either way along {equation(*sides(direction))}"
        return Edit(
            "hidden_input",
            "exogenous" if is_outside else "missing",
            ("hidden_input", tuple(direction.items()), carrier, shared),
            lambda model: _with_input(model, direction, course_of_input),
            saying(words),
            tuple(direction),
            unknowns=tuple(unknowns),
            start=dict(zip(names, increments, strict=True)),
            profile=Profile(direction, symbol),
        )

    scores = located.scores - located.log_priors
    yield Proposals("hidden_input", scores, located.log_priors, np.ones(len(scores)), build)


def _with_input(model: Model, direction: Mapping[str, float], course: Formula) -> Model:
    """The course may use ids that only the simulation knows; the export puts numbers in their place."""
    edited = add_hidden_input(model, direction, values=0.0)
    (name,) = edited.rules.keys() - model.rules.keys()
    return replace(edited, rules={**edited.rules, name: course})


def shaped_inputs(scene: Scene) -> Iterator[Proposals]:
    """With three constants or fewer, these need less evidence than a free shape does."""
    horizon, grid = scene.system.horizon, scene.grid
    if not horizon:
        return
    shapes = [("pulse", *each) for each in product(CENTRES, WIDTHS)] + [("step", each, 0.05) for each in CENTRES[:8]]
    clock = grid.time[: grid.size] / horizon
    courses = np.array([_course(shape, (clock - centre) / width) for shape, centre, width in shapes]) * grid.running
    relative = (scene.levels / scene.typical[:, None])[scene.suspects].T[:, :, None]
    clearing = [
        -kernel * relative[each.nodes] for kernel, each in zip(scene.suspect_kernels, grid.courses, strict=True)
    ]
    added, cleared = (
        scene.screen.match(scene.screen.columns(kernels, courses).reshape(-1, len(scene.screen.design)))
        for kernels in (scene.suspect_kernels, clearing)
    )
    match = joined([added, added._replace(overlap=-added.overlap), cleared])
    layout = (len(WAYS), len(shapes), len(scene.suspects))
    centres = 2 * np.broadcast_to(scene.natural[scene.suspects], layout).ravel()
    shares = np.outer(list(WAYS.values()), [0.85 if shape == "pulse" else 0.15 for shape, _, _ in shapes])
    priors = np.log(np.broadcast_to(shares[:, :, None], layout).ravel() / scene.count)

    def build(number: int, height: float) -> Edit:
        which, place, suspect = np.unravel_index(number, layout)
        way, (shape, centre, width), state = list(WAYS)[which], shapes[place], scene.states[scene.suspects[suspect]]
        size, when, spread = (scene.model.new_id(f"input_{part}") for part in ("height", "time", "width"))
        level, typical = (state, scene.typical[scene.suspects[suspect]]) if way == "clears" else (1.0, 1.0)
        unit = _unit(scene, state) * typical * (1 if way == "adds" else -1)
        unknowns = (
            Unknown(size, centres[number] / unit, AMPLITUDE_SD),
            Unknown(when, 0.45 * horizon, 0.27 * horizon, additive=True),
            Unknown(spread, 0.1 * horizon, 0.5),
        )
        phase = divide(minus(TIME, when), spread)
        bell = Call("exp", (times(-0.5, power(phase, 2.0)),))
        course = bell if shape == "pulse" else times(0.5, plus(1.0, Call("tanh", (phase,))))
        return Edit(
            "outside_input",
            "exogenous",
            ("outside_input", state, shape, way),
            lambda model: _with_input(model, {state: 1.0}, times(RUNNING, size, course, level)),
            saying(
                f"outside input on {state}: a {shape} of height {{}} at time {{}}, {{}} wide",
                times(size, level),
                when,
                spread,
            ),
            (state,),
            unknowns=unknowns,
            start={size: height / unit, when: centre * horizon, spread: width * horizon},
        )

    proposals = scene.any_size("outside_input", match, centres, priors, build)
    yield replace(proposals, scores=proposals.scores - 2.0)  # for the choice of time and width


def _course(shape: str, phase: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * phase**2) if shape == "pulse" else 0.5 * (1 + np.tanh(phase))
