"""The values that a user has set on a live roadrunner or tellurium model, which is only read."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..model.model import Model
from .loading import loaded


def with_live_values(live: Any, read: Callable[[str, None, Mapping[str, float]], Model]) -> Model:
    """`getSBML` lacks the user's changes, and `getCurrentSBML` has the end of the last simulation for a start."""
    if not live.isModelLoaded():
        raise InputError("The roadrunner object holds no model.")
    model = read(live.getSBML(), None, {})
    fresh = loaded(model.sbml)
    # What a simulation leaves behind is no change of the user's, and `reset` restores the states alone.
    left_over = {name for event in model.events.values() for name in event.assignments} - {*model.states}
    left_over |= {*model.states} if live.model.getTime() else set()
    initial, has_starts = dict(model.initial), _keeps_initial_values(live)
    for name in model.initial.keys() & {*model.species, *model.compartments, *live.model.getGlobalParameterIds()}:
        key = f"[{name}]" if name in model.species and not model.species[name].is_amount else name
        as_loaded = fresh[key]
        start = live[f"init({key})"] if has_starts else as_loaded
        value = start if name in left_over else live[key]
        follows_formula = not isinstance(initial[name], float) and _same(value, start)
        if not _same(value, as_loaded) and not follows_formula:
            initial[name] = float(value)
    return replace(model, initial=initial)


def _keeps_initial_values(live: Any) -> bool:
    """One that was loaded read-only, or without mutable initial conditions, gives arbitrary numbers for them."""
    from roadrunner import RoadRunner

    copy: Any = RoadRunner(live)
    try:
        for name in [*copy.model.getCompartmentIds(), *copy.model.getGlobalParameterIds()][:1]:
            copy.model.setValue(f"init({name})", 1.0)
    except RuntimeError as error:
        return "mutable initial conditions" not in str(error)
    return True


def _same(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-13)
