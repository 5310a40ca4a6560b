"""The one way from a method's answer to findings: its files are read back, simulated and judged against the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..findings import Explanation, Findings
from ..fitting.adequacy import judge
from ..fitting.objective import Objective
from ..fitting.sds import noise_values
from ..hidden.shapes import natural_rates, smooth_shapes
from ..hypotheses.beliefs import VISIBLE
from ..model.model import Model
from ..model.triggers import with_firing_triggers
from ..sbml.read import read_model
from ..sbml.write import write_sbml
from ..simulation.dynamics import Trajectory
from ..simulation.system import System
from . import bands, misfit, tables
from .ties import broken_ties

UNFINISHED = 0.7  # of the probability is left to the explanations of a search that stopped short
MOST_DOUBT = 0.99
TOLERANCE = 1e-7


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


def simulate_file(objective: Objective, model: Model, parameters: Mapping[str, float]) -> Trajectory:
    """What the model's file gives, read back like any other."""
    read = read_model(write_sbml(model))
    # An export drops the constants that an edit left unused, but a condition may still set them.
    unused = {name: value for name, value in model.initial.items() if name not in read.initial}
    read = replace(read, initial={**unused, **read.initial})
    problem = replace(objective.problem, model=read, parameters=parameters)
    return System(problem, tolerance=TOLERANCE, like=objective.system).trajectory


class _Files:
    """The given model and the exports, each simulated from its own text."""

    def __init__(self, objective: Objective, answer: Answer) -> None:
        self.objective, self.answer, self.given = objective, answer, objective.problem.model
        if objective.is_integrable:
            self.nominal = simulate_file(objective, self.given, answer.given_parameters)
        else:
            blank = objective.system.trajectory
            self.nominal = blank.dynamics.along(blank.values, np.full_like(blank.states, np.nan))
        self.withheld: list[dict[str, str]] = []

    def chi2(self, trajectory: Trajectory) -> float:
        total = ((self.objective.residuals(trajectory.prediction) / self.answer.sd) ** 2).sum()
        return float(np.nan_to_num(total, nan=np.inf, posinf=np.inf))

    def unchanged(self, explanation: Explanation) -> tuple[Explanation, Trajectory]:
        parameters, chi2 = self.answer.given_parameters, self.chi2(self.nominal)
        return replace(explanation, model=self.given, constants=(), parameters=parameters, chi2=chi2), self.nominal

    def exported(self, explanation: Explanation) -> tuple[Explanation, Trajectory]:
        """With the given model in the place of a file that cannot be simulated, or that fits worse."""
        if explanation.model is self.given and explanation.parameters == self.answer.given_parameters:
            return self.unchanged(explanation)
        try:
            trajectory = simulate_file(self.objective, explanation.model, explanation.parameters)
        except InputError:
            reason = "cannot be simulated on its own"
        else:
            if self.chi2(trajectory) <= self.chi2(self.nominal):
                return replace(explanation, chi2=self.chi2(trajectory)), trajectory
            reason = "fits worse than the given model"
        if explanation.kinds:
            self.withheld.append({"description": explanation.description, "reason": reason})
        return self.unchanged(explanation)


def check(objective: Objective, answer: Answer, settings: Mapping[str, Any]) -> Findings:
    files, names, species = _Files(objective, answer), answer.shown, answer.species
    given, nominal = files.given, files.nominal
    ranked = [_firing(each, given) for each in answer.explanations]
    ranked = [files.unchanged(each)[0] if each.model is given and each.kinds else each for each in ranked]
    ranked[0], attempt = files.exported(ranked[0])
    pushes = smooth_pushes(objective, attempt)
    adequacy = judge(objective, attempt.prediction, answer.outliers, pushes)
    corrected, misfits = attempt, []
    if not adequacy.passed and answer.located is not answer.explanations[0]:
        doubt = min(adequacy.doubt, UNFINISHED if answer.located else MOST_DOUBT)
        if answer.located:
            first, corrected = files.exported(_firing(answer.located, given))
        else:
            misfits = misfit.records(objective.problem, adequacy.misfits)
            first, corrected = files.unchanged(_unexplained(misfit.describe(misfits), given))
        first = replace(first, probability=doubt, group=0, group_probability=doubt, variants={first.description: doubt})
        first = replace(first, edits=tuple(replace(each, probability=doubt) for each in first.edits))
        others = [each for each in ranked if each.description != first.description]
        ranked = [first, *(replace(_scaled(each, 1 - doubt), group=each.group + 1) for each in others)]
        # An attempt that helps, but not enough, is still a hint at the place.
        species = {name: (p + (name in first.targets) * doubt) / (1 + doubt) for name, p in species.items()}
    if not answer.finished:
        ranked = [_scaled(each, UNFINISHED) for each in ranked]
        species = {name: UNFINISHED * p for name, p in species.items()}
    sigmas = noise_values(objective.system, answer.sd)
    ranked = [replace(each, parameters={**each.parameters, **sigmas}) for each in ranked]
    top = ranked[0]
    is_as_given = top.model is given
    explained = adequacy.passed and "hidden_input" not in top.kinds and not (top.kinds and is_as_given)
    curves = {"nominal": bands.courses(nominal, names), "corrected": bands.courses(corrected, names)}
    curves = {
        side: each if np.isfinite(files.chi2(run)) else each * np.nan
        for (side, each), run in zip(curves.items(), (nominal, corrected), strict=True)
    }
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
        "broken_ties": broken_ties(objective.problem, top),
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


def _scaled(explanation: Explanation, share: float) -> Explanation:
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
