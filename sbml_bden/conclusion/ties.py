"""What the given model ties together by its numbers alone, and a refit has pulled apart."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..data.problem import Condition, Problem
from ..model.model import Model
from ..simulation.equations import FIRST_STATE, Equations
from ..simulation.fluxes import model_fluxes

AT_REST, MOVING = 1e-3, 2e-2  # a state's net rate, over its turnover


def broken_ties(problem: Problem, refitted: Model, changed: Mapping[str, float]) -> list[str]:
    """In words. An initial assignment is a formula, and needs no mention: it follows its constants."""
    model = problem.model
    if not changed.keys() & model.initial.keys():
        return []
    before, after = (_imbalance(problem, each) for each in (model, refitted))
    woken = [name for name in model.states if before[name] < AT_REST and after.get(name, 0.0) > MOVING]
    found = [f"{', '.join(woken)} no longer {'starts' if len(woken) == 1 else 'start'} at rest"] if woken else []
    values = {name: value for name, value in model.initial.items() if isinstance(value, float) and value not in (0, 1)}
    for state in filter(values.__contains__, model.states):
        twins = [
            name
            for name, value in values.items()
            if value == values[state] and name not in (*model.species, *model.states)
        ]
        if len(twins) == 1 and changed.get(state) != changed.get(twins[0]):
            found.append(f"the initial value of {state} no longer equals {twins[0]}")
    return found


def _imbalance(problem: Problem, model: Model) -> dict[str, float]:
    """Each state's net rate over its turnover, at the file's own start; NaN if nothing flows."""
    equations, fluxes = (
        Equations(replace(problem, model=model, conditions=(Condition(""),), observables=()), ()),
        model_fluxes(model),
    )
    inputs = np.zeros((equations.width, 1))
    inputs[FIRST_STATE : FIRST_STATE + len(equations.states)] = equations.tape.program(equations.jumps[0])(inputs)
    rates = equations.tape.program([equations.node(flux.rate) for flux in fluxes])(inputs)[:, 0]
    net, turnover = np.zeros((2, len(equations.states)))
    for flux, rate in zip(fluxes, rates, strict=True):
        for name, count in flux.effect:
            net[equations.index[name]] += count * rate
            turnover[equations.index[name]] += abs(count * rate)
    return dict(zip(equations.states, (np.abs(net) / turnover).tolist(), strict=True))
