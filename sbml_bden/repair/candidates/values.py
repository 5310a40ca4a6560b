"""One wrong value: a constant, an initial value, or a species that is wrongly held constant."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...inference.laplace import CONSTANTS
from ...model.model import Model
from ..hypothesis import Edit
from .scene import Proposals, Scene, saying

WRONG_BY = 1.5  # the sd of a wrong value's logarithm


def wrong_values(scene: Scene) -> Iterator[Proposals]:
    screen, states = scene.screen, scene.screen.base.original.states
    layout, constants = screen.layout, screen.study.constants
    effects = screen.design.T[: len(constants)]
    free = [
        place
        for place, each in enumerate(constants)
        if layout.unknowns[place] is each and (each.group == CONSTANTS or each.sd == 0) and effects[place].any()
    ]
    for kind in ("parameter", "initial_value"):
        places = [place for place in free if (constants[place].name in states) == (kind == "initial_value")]
        if not places:
            continue
        names = [constants[place].name for place in places]
        # A value that the model has at 0 is measured against its state's typical level.
        sizes = np.array([1.0 if constants[p].sd else scene.typical[states.index(constants[p].name)] for p in places])
        power, overlap = screen.match(effects[places] * sizes[:, None])
        changes = overlap / (power + 1 / 3.0**2)
        scores, levels = screen.score(changes * overlap, -0.5 * np.log1p(power * WRONG_BY**2))
        changes = changes[levels, np.arange(len(places))]
        scores[(changes <= 0) & np.array([constants[place].sd == 0 for place in places])] = -np.inf

        def build(
            number: int, change: float, kind: str = kind, places: list[int] = places, sizes: np.ndarray = sizes
        ) -> Edit:
            old, size = constants[places[number]], float(sizes[number])
            unknown = old._replace(centre=old.centre or 0.3 * size, sd=WRONG_BY, group=-1, additive=False)
            start = old.centre * float(np.clip(1 + change, 0.15, 10)) or change * size
            label = f"wrong {'constant' if kind == 'parameter' else 'initial value of'} {old.name}"
            words = saying(f"{label}: {{}} rather than {old.centre:.3g}", old.name)
            return Edit(
                kind, "parameter", (kind, old.name), _same, words, (old.name,), (), (unknown,), {old.name: start}
            )

        yield Proposals(kind, scores, np.full(len(names), -np.log(len(names))), changes, build)


def _same(model: Model) -> Model:
    return model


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
