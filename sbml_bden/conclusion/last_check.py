"""The one way from a method's answer to findings: its files are read back, simulated and judged against the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..findings import Explanation, Findings
from ..fitting.adequacy import judge
from ..fitting.objective import Objective
from ..fitting.sds import noise_values
from ..hidden.shapes import natural_rates, smooth_shapes
from ..hypotheses.beliefs import VISIBLE
from ..model.model import Model
from ..model.triggers import with_firing_triggers
from ..simulation.dynamics import Trajectory
from . import bands, misfit, tables
from .files import Files
from .ties import broken_ties

UNFINISHED = 0.7  # of the probability is left to the explanations of a search that stopped short
MOST_DOUBT = 0.99


@dataclass(frozen=True)
class Answer:
    """What a method concludes from its own fits."""

    explanations: tuple[Explanation, ...]  # most probable first
    species: Mapping[str, float]
    shown: Sequence[str]  # the states that have bands
    sd: np.ndarray  # (measurement,) stated or estimated
    outliers: np.ndarray  # (measurement,)
    given_parameters: Mapping[str, float]  # the scales and offsets that suit the model as given
    hidden_inputs: pd.DataFrame
    courses: Mapping[str, np.ndarray]  # mean, lower and upper, laid out as `bands.courses`
    draws: Mapping[str, np.ndarray]
    diagnostics: Mapping[str, Any]
    located: Explanation | None = None  # a hidden input of free shape whose own fit is adequate
    finished: bool = True
    left_out: np.ndarray | None = None  # (measurement,) its residual in a fit without its condition


def check(objective: Objective, answer: Answer, settings: Mapping[str, Any]) -> Findings:
    files, names, species = Files(objective, answer.sd, answer.given_parameters), answer.shown, answer.species
    given, nominal = files.given, files.nominal
    ranked = [
        files.unchanged(each)[0] if each.model is given and each.kinds else _firing(each, given)
        for each in answer.explanations
    ]
    ranked[0], attempt = files.exported(ranked[0])
    pushes = smooth_pushes(objective, attempt)
    adequacy, corrected, misfits = judge(objective, attempt.prediction, answer.outliers, pushes), attempt, []
    if not adequacy.passed and answer.located is not answer.explanations[0]:
        if answer.located:
            first, corrected = files.exported(_firing(answer.located, given))
        else:
            misfits = misfit.records(objective.problem, adequacy.misfits)
            first, corrected = files.unchanged(_unexplained(f"even the best attempt {misfit.describe(misfits)}", given))
        doubt = min(adequacy.doubt, UNFINISHED if answer.located else MOST_DOUBT)
        ranked = _led_by(first, doubt, ranked)
        # An attempt that helps, but not enough, is still a hint at the place.
        species = {name: (p + (name in first.targets) * doubt) / (1 + doubt) for name, p in species.items()}
    if not answer.finished:
        ranked = [scaled(each, UNFINISHED) for each in ranked]
        species = {name: UNFINISHED * p for name, p in species.items()}
    sigmas = noise_values(objective.system, answer.sd)
    ranked = [replace(each, parameters={**each.parameters, **sigmas}) for each in ranked]
    top = ranked[0]
    is_as_given = top.model is given
    explained = adequacy.passed and "hidden_input" not in top.kinds and not (top.kinds and is_as_given)
    curves = {"nominal": files.courses(nominal, names), "corrected": files.courses(corrected, names)}
    states, observables = bands.course_tables(objective.system, names, **answer.courses, **curves)
    fit = tables.fit_table(objective, answer.sd, nominal.prediction, corrected.prediction)
    diagnostics = {
        **answer.diagnostics,
        "search_finished": answer.finished,
        "converged": answer.finished and answer.diagnostics.get("converged", True),
        "doubt": adequacy.doubt,
        "misfit": misfits,
        "estimated_sd": misfit.estimated_sds(fit[objective.noise.groups >= 0]),
        "outliers": fit.loc[answer.outliers, ["condition", "time", "observable"]].to_dict("records"),
        "broken_ties": broken_ties(objective.problem, top.model, {each.id: each.value for each in top.constants}),
        "withheld": files.withheld,
    }
    return Findings(
        problem=objective.problem,
        explanations=tuple(ranked),
        species=species,
        chi2={"nominal": files.chi2(nominal), "corrected": top.chi2},
        fit=fit,
        hidden_inputs=answer.hidden_inputs,
        states=states,
        observables=observables,
        correlations=tables.correlation_table(answer.hidden_inputs, states, {name: species[name] for name in names}),
        left_out=tables.left_out_table(fit, answer.left_out if corrected is attempt else None),
        blind_spots=_blind_spots(objective, attempt, pushes),
        explained=explained,
        rejected=not (explained and is_as_given),
        draws=answer.draws,
        diagnostics=diagnostics,
        settings=settings,
    )


def _firing(explanation: Explanation, given: Model) -> Explanation:
    """A file that is changed anyway gets triggers that fire in any simulator."""
    model = explanation.model
    return explanation if model is given else replace(explanation, model=with_firing_triggers(model))


def _unexplained(description: str, model: Model) -> Explanation:
    return Explanation("unexplained", 1.0, {}, (), description, (), {}, 0, 1.0, (), np.nan, model, {})


def _led_by(first: Explanation, probability: float, ranked: list[Explanation]) -> list[Explanation]:
    """In a group of its own, with the others sharing the rest of the probability."""
    others = [scaled(each, 1 - probability) for each in ranked if each.description != first.description]
    edits = tuple(replace(each, probability=probability) for each in first.edits)
    first = replace(first, probability=probability, group=0, group_probability=probability, edits=edits)
    first = replace(first, variants={first.description: probability})
    return [first, *(replace(each, group=each.group + 1) for each in others)]


def scaled(explanation: Explanation, share: float) -> Explanation:
    return replace(
        explanation,
        probability=share * explanation.probability,
        group_probability=share * explanation.group_probability,
        variants={words: share * each for words, each in explanation.variants.items()},
        edits=tuple(replace(each, probability=share * each.probability) for each in explanation.edits),
    )


def smooth_pushes(objective: Objective, trajectory: Trajectory) -> np.ndarray:
    """(state, shape, measurement): what smooth hidden inputs of unit size do to the predictions, in sds."""
    system, shapes = trajectory.dynamics.system, smooth_shapes(objective.system)
    states = [system.equations.index[name] for name in objective.problem.model.states]
    pushes = np.zeros((len(states), len(shapes), len(objective.sd)))
    kernels = trajectory.linearised().kernels(objective.slope(trajectory.prediction))
    for course, kernel in zip(system.grid.courses, kernels, strict=True):
        pushes[:, :, course.rows] = np.tensordot(shapes[:, course.nodes], kernel, 1).swapaxes(0, 1)[states]
    return np.nan_to_num(pushes, posinf=0.0, neginf=0.0).clip(-1e100, 1e100)


def _blind_spots(objective: Objective, trajectory: Trajectory, pushes: np.ndarray) -> tuple[str, ...]:
    """The states where a hidden input of the natural size, of any smooth shape, would drown in the noise."""
    names = objective.problem.model.states
    natural = natural_rates(trajectory)[[trajectory.dynamics.system.equations.index[name] for name in names]]
    sizes = np.linalg.norm(pushes, axis=(1, 2)) * natural
    return tuple(name for name, size in zip(names, sizes, strict=True) if size < VISIBLE)
