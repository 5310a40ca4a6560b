"""The user's own candidate reactions, such as `A + B -> C; k * A * B / (K + A)`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...model.edits import add_reaction, parse_equation
from ...model.formula import substitute, symbols
from ...model.model import Model
from ...sbml.math import parse_formula
from ..directions import natural_size
from ..hypothesis import Edit
from ..study import Unknown
from .laws import reaction_edit
from .scene import AMPLITUDE_SD, Proposals, Scene


def user_candidate(model: Model, line: str, count: int) -> Callable[[Scene], Iterator[Proposals]]:
    """One of `count`. Ids that the model lacks are constants to fit; the first is taken to set the rate's size."""
    equation, _, law = line.partition(";")
    if not law.strip():
        raise InputError(f"The candidate {line!r} needs a rate law after a semicolon, as in 'A -> B; k * A'.")
    reactants, products = parse_equation(equation)
    known = {*model.initial, *model.rules, *model.reactions, "time", "pi"}
    words = [word for word in re.findall(r"\b[A-Za-z_]\w*\b(?!\s*\()", law) if word not in known]
    rate = parse_formula(law, model, words)
    constants = [name for name in symbols(rate) if name not in known]
    add_reaction(model, reactants, products, rate, dict.fromkeys(constants, 1.0))  # to refuse a bad one at once

    def propose(scene: Scene) -> Iterator[Proposals]:
        if any(edit.key[:2] == ("reaction", line) for edit in scene.screen.base.edits):
            return
        names = {name: scene.model.new_id(name) for name in constants}
        levels = [level for name, level in zip(scene.drivers, scene.typical, strict=True) if name in symbols(rate)]
        centres = dict.fromkeys(constants, float(levels[0]) if levels else 1.0) | dict.fromkeys(constants[:1], 1.0)
        moved = [(name, sign * n) for sign, side in ((-1, reactants), (1, products)) for name, n in side.items()]
        direction = scene.direction(each for each in moved if each[0] in scene.model.states)
        course = scene.evaluate([substitute(rate, centres)])
        size = natural_size(direction, scene.natural) / np.maximum(scene.mean(course), 1e-100)

        def build(_: int, k: float) -> Edit:
            values = centres | dict.fromkeys(constants[:1], float(size[0]))
            unknowns = [Unknown(names[name], value, AMPLITUDE_SD) for name, value in values.items()]
            start = {each.name: k for each in unknowns[:1] if np.isfinite(k)}
            renamed = substitute(rate, names)
            return reaction_edit(scene, "user", ("reaction", line), reactants, products, renamed, unknowns, start)

        match = scene.screen.match_rates(direction, course)
        found = scene.any_size("user", match, size, np.array([-np.log(count)]), build)
        yield replace(found, scores=np.maximum(found.scores, scene.screen.baseline))

    return propose
