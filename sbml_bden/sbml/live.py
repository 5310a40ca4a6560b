"""The values that a user has set on a live roadrunner or tellurium model, which is only read."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..model.model import Model


def with_live_values(live: Any, read: Callable[[str, None, Mapping[str, float]], Model]) -> Model:
    """`getSBML` lacks the user's changes, and `getCurrentSBML` has the end of the last simulation for a start."""
    import roadrunner

    if not live.isModelLoaded():
        raise InputError("The roadrunner object holds no model.")
    model = read(live.getSBML(), None, {})
    fresh = roadrunner.RoadRunner(model.sbml)
    # What a simulation leaves behind is no change of the user's, and `reset` restores the states alone.
    left_over = {name for event in model.events.values() for name in event.assignments} - {*model.states}
    left_over |= {*model.states} if live.model.getTime() else set()
    initial = dict(model.initial)
    for name in model.initial.keys() & {*model.species, *model.compartments, *live.model.getGlobalParameterIds()}:
        key = f"[{name}]" if name in model.species and not model.species[name].is_amount else name
        as_loaded, start = fresh[key], live[f"init({key})"]
        value = start if name in left_over else live[key]
        follows_formula = not isinstance(initial[name], float) and _same(value, start)
        if not _same(value, as_loaded) and not follows_formula:
            initial[name] = float(value)
    return replace(model, initial=initial)


def _same(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-13)
