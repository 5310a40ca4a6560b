"""One wrong value: a constant, an initial value, or a species that is wrongly held constant."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...inference.laplace import CONSTANTS
from ...model.model import Model
from ..hypothesis import Edit
from ..study import Unknown
from .scene import Proposals, Scene, saying

WRONG_BY = 1.5  # the sd of a wrong value's logarithm
MULTIPLES = np.array([0.1, 0.2, 0.35, 3.0, 5.0, 9.0])


def _open(scene: Scene) -> list[int]:
    """The model's values that the user has said nothing about, and no edit has changed."""
    screen = scene.screen
    return [
        place
        for place, each in enumerate(screen.study.constants)
        if screen.layout.unknowns[place] is each
        and (each.group == CONSTANTS or each.sd == 0)
        and screen.design[:, place].any()
    ]


def _edit(scene: Scene, kind: str, old: Unknown, centre: float, start: float) -> Edit:
    unknown = old._replace(centre=centre, sd=WRONG_BY, group=-1, additive=False)
    reading = [each for each in scene.all_processes if old.name in scene.model.depends_on(each.rate)]
    touches = (old.name, *(state for each in reading for state in each.states if kind == "parameter"))
    label = f"wrong {'constant' if kind == 'parameter' else 'initial value of'} {old.name}"
    words = saying(f"{label}: {{}} rather than {old.centre:.3g}", f"<{old.name}>")
    return Edit(
        kind, "parameter", (kind, old.name), lambda model: model, words, touches, (), (unknown,), {old.name: start}
    )


def wrong_values(scene: Scene) -> Iterator[Proposals]:
    """To first order, wherever the value acts."""
    screen, states, constants = scene.screen, scene.screen.base.original.states, scene.screen.study.constants
    for kind in ("parameter", "initial_value"):
        places = [place for place in _open(scene) if (constants[place].name in states) == (kind == "initial_value")]
        if not places:
            continue
        found = [constants[place] for place in places]
        # A value that the model has at 0 is measured against its state's typical level.
        sizes = np.array([1.0 if each.centre else scene.typical[states.index(each.name)] for each in found])
        power, overlap = screen.match(screen.design.T[places] * sizes[:, None])
        changes = overlap / (power + 1 / 3.0**2)
        scores, levels = screen.score(changes * overlap, -0.5 * np.log1p(power * WRONG_BY**2))
        changes = changes[levels, np.arange(len(places))]
        scores[(changes <= 0) & np.array([each.centre == 0 for each in found])] = -np.inf

        def build(number: int, change: float, kind: str = kind, found: list = found, sizes: np.ndarray = sizes) -> Edit:
            old, size = found[number], float(sizes[number])
            start = old.centre * float(np.clip(1 + change, 0.15, 10)) or change * size
            return _edit(scene, kind, old, old.centre or 0.3 * size, start)

        # A state that starts at 0 is usually meant to.
        priors = np.log([1.0 if each.centre else 0.2 for each in found]) - np.log(len(found))
        yield Proposals(kind, scores, priors, changes, build)


def wrong_constants(scene: Scene) -> Iterator[Proposals]:
    """At several multiples, for the constants near the suspects: a half-saturation constant is far from linear."""
    screen = scene.screen
    constants = {screen.study.constants[place].name: screen.study.constants[place] for place in _open(scene)}
    constants = {name: each for name, each in constants.items() if name not in screen.base.original.states}
    columns: dict[str, np.ndarray] = {}
    for process, rate, kernels in scene.processes:
        for name in filter(constants.__contains__, scene.model.depends_on(process.rate)):
            change = screen.columns(
                kernels,
                screen.trajectory.supposing(process.rate, name, MULTIPLES[:, None] * scene.evaluate([name])) - rate,
            )
            columns[name] = columns.get(name, 0.0) + change
    if not columns:
        return
    names = list(columns)

    def build(number: int, amplitude: float) -> Edit:
        old = constants[names[number // len(MULTIPLES)]]
        return _edit(scene, "parameter", old, old.centre, old.centre * MULTIPLES[number % len(MULTIPLES)])

    priors = np.full(len(names) * len(MULTIPLES), -np.log(len(constants)))
    found = scene.about_one("parameter", screen.match(np.vstack(list(columns.values()))), priors, build, sd=0.3)
    yield replace(found, scores=found.scores - 1.5)  # for the choice of multiple


def held_species(scene: Scene) -> Iterator[Proposals]:
    """Only a simulation can tell, so each species whose release could be seen is put forward."""
    model, screen = scene.model, scene.screen
    held = [name for name in scene.states if name in model.species and model.species[name].held]
    held = [name for name in held if any(kernel[:, scene.states.index(name)].any() for kernel in screen.kernels)]

    def build(number: int, _: float) -> Edit:
        name = held[number]

        def change(model: Model) -> Model:
            return replace(model, species={**model.species, name: replace(model.species[name], held=False)})

        words = saying(f"{name} is wrongly held constant: its reactions should change it")
        return Edit("held_species", "missing", ("held_species", name), change, words, (name,), (name,))

    if held:
        priors = np.full(len(held), -np.log(len(held)))
        yield Proposals("held_species", np.full(len(held), screen.baseline), priors, np.ones(len(held)), build)
