"""A published method's hidden inputs, gathered into the same findings as the default's."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..conclusion import bands, tables
from ..conclusion.last_check import Answer, check
from ..errors import InputError
from ..findings import Explanation, Findings
from ..fitting.objective import Objective
from ..inference.convergence import effective_size, r_hat
from ..model.edits import add_hidden_input
from ..simulation.dynamics import Trajectory
from ..simulation.runner import SimulationError
from . import den, sequential
from .classification import classify
from .driven import Driven

MOST_EXPLANATIONS = 3
SIMULATED_DRAWS = 80  # for the bands of states and observables
REJECTION = 0.05  # of the chi-square test that says whether there is anything to explain
MIXED = 1.1  # the largest R-hat of a chain that has converged


def diagnose_as_published(
    objective: Objective,
    sampler: str,
    seed: int | None,
    settings: Mapping[str, Any],
    steps_per_state: int = sequential.STEPS_PER_STATE,
    report: Callable[[str], None] = lambda stage: None,
) -> Findings:
    """`sampler` is "sequential" or "den". Neither has probabilities: a state's share of all the inputs stands in."""
    driven = Driven(objective, settings.get("protect", ()))
    system, names = objective.system, driven.states
    try:
        if sampler == "den":
            levels, penalty = den.estimate(driven)
            draws, kept, diagnostics = levels[None], {}, {"penalty": penalty}
        else:
            draws = sequential.sample(driven, steps_per_state, np.random.default_rng(seed), report)
            levels, diagnostics = draws.mean(axis=0), _convergence(draws) | {"steps": steps_per_state * len(names)}
            kept = {name: draws[None, :, 0, :, place] * driven.units[place] for place, name in enumerate(names)}
        trajectory, nominal = driven.simulate(levels), system.trajectory
    except SimulationError as error:
        raise InputError(
            f"The hidden inputs of sampler={sampler!r} led the model where it cannot be simulated ({error}). "
            "Use the default sampler, which can go back on an earlier time point."
        ) from None
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    pushes = {"mean": levels, "lower": np.minimum(lower, levels), "upper": np.maximum(upper, levels)}
    inputs = bands.table(system, names, **{key: driven.shown(each) for key, each in pushes.items()})
    sizes = np.trapezoid(np.abs(levels), driven.knots, axis=1).sum(axis=0)
    shares = dict(zip(names, (sizes / (sizes.sum() or 1.0)).tolist(), strict=True))

    before = float((objective.misfit(nominal.prediction) ** 2).sum())
    rejected = bool(chdtrc(len(objective.sd), before) < REJECTION)
    found = bool(rejected and sizes.any())
    words = "nothing is wrong"
    template = Explanation(
        "none",
        1.0,
        {},
        (),
        words,
        (),
        {words: 1.0},
        0,
        1.0,
        (),
        before,
        objective.problem.model,
        objective.problem.parameters,
    )
    if found and (levels == levels[0]).all():  # one file cannot hold an input for each condition
        template = _with_inputs(template, driven, levels[0])
    template = replace(template, kinds=("hidden_input",) * found)
    courses = _course_bands(driven, trajectory, draws)
    states, _ = bands.course_tables(system, names, **courses)
    explanations = _explanations(template, shares, inputs, states, trajectory) if found else (template,)
    answer = Answer(
        explanations=explanations,
        species=dict.fromkeys(objective.problem.model.states, 0.0) | (shares if found else {}),
        shown=names,
        sd=objective.sd,
        outliers=np.zeros(len(objective.sd), bool),
        given_parameters=objective.problem.parameters,
        hidden_inputs=inputs,
        courses=courses,
        draws=kept,
        diagnostics={**diagnostics, "knots": driven.knots.tolist()},
        located=explanations[0] if found else None,
    )
    return check(objective, answer, settings)


def _convergence(draws: np.ndarray) -> dict[str, Any]:
    chain = draws.reshape(1, len(draws), -1)
    worst = float(r_hat(chain).max())
    return {"ess": float(effective_size(chain).min()), "r_hat": worst, "converged": worst < MIXED}


def _with_inputs(explanation: Explanation, driven: Driven, levels: np.ndarray) -> Explanation:
    """With each input (knot, state) that is not 0 as a species of the model."""
    model = explanation.model
    for name, values in zip(driven.states, (levels * driven.units).T, strict=True):
        if values.any():
            model = add_hidden_input(model, name, driven.knots.tolist(), values.tolist())
    return replace(explanation, model=model)


def _course_bands(driven: Driven, trajectory: Trajectory, draws: np.ndarray) -> dict[str, np.ndarray]:
    courses = [bands.courses(trajectory, driven.states)]
    for levels in draws[:: -(-len(draws) // SIMULATED_DRAWS)]:
        with suppress(SimulationError):
            courses.append(bands.courses(driven.simulate(levels), driven.states))
    lower, upper = np.quantile(courses, [0.025, 0.975], axis=0)
    return {"mean": courses[0], "lower": np.minimum(lower, courses[0]), "upper": np.maximum(upper, courses[0])}


def _explanations(
    template: Explanation,
    shares: Mapping[str, float],
    inputs: pd.DataFrame,
    states: pd.DataFrame,
    trajectory: Trajectory,
) -> tuple[Explanation, ...]:
    """The largest inputs, each read by the correlation rule. They were estimated together, so they share one export."""
    names, found = list(shares), list[Explanation]()
    (pushes, _), (courses, _) = tables.even_courses(inputs, names), tables.even_courses(states, names)
    for name in sorted(filter(shares.get, names), key=lambda name: -shares[name])[:MOST_EXPLANATIONS]:
        verdict, sign, sources, words = classify(name, pushes[names.index(name)], names, courses, trajectory)
        reading = replace(template, verdict=verdict, targets={name: sign}, sources=sources, description=words)
        share = shares[name]
        found.append(
            replace(reading, probability=share, variants={words: share}, group=len(found), group_probability=share)
        )
    return tuple(found)
