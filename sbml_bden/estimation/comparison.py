"""A user's rival models, fitted and ranked on the same measurements."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from ..calibration.evidence import log_evidence, parameter_count
from ..calibration.multistart import calibrate
from ..data.load import as_problem
from ..data.problem import Problem
from ..errors import InputError
from ..progress import Progress, progress_line
from ..report.tables import data_tables
from . import words
from .estimates import working_on
from .export import export


def compare(
    models: Mapping[str, Any], data: Any = None, seed: int | None = 0, *, progress: bool = False, **tables: Any
) -> pd.DataFrame:
    """Fit each of several models to the same data, and rank them (docs/fitting.md).

    `models` maps a name to anything that `fit` takes as a model; the other arguments are those of `fit`.
    The table is indexed by name, most probable first, with the columns probability, log_evidence, aicc, bic
    and adequate.
    """
    if not isinstance(models, Mapping):
        raise InputError('Give the models with their names, as in {"linear": a, "feedback": b}.')
    if len(models) < 2:
        only = "".join(f", not only {name!r}. Use `fit` for one" for name in models)
        raise InputError(f"A comparison needs two models or more{only}.")
    problems = _read(models, data, tables)
    with progress_line("simulating", progress) as report:
        rows = [_scores(name, problem, seed, report) for name, problem in problems.items()]
    table = pd.DataFrame(rows, pd.Index(list(problems), name="model"))
    table.insert(0, "probability", softmax(table["log_evidence"].to_numpy()))
    return table.sort_values("log_evidence", ascending=False, kind="stable")


def _read(models: Mapping[str, Any], data: Any, tables: dict[str, Any]) -> dict[str, Problem]:
    """All are read before any is fitted. What is wrong for several models in the same way is said once."""
    problems: dict[str, Problem] = {}
    errors: dict[str, list[str]] = {}
    for name, model in models.items():
        try:
            problems[name] = as_problem(model, data, tables)
        except InputError as error:
            errors.setdefault(str(error), []).append(repr(name))
    if errors:
        lines = (f"Model{'s' * (len(names) > 1)} {', '.join(names)}: {error}" for error, names in errors.items())
        raise InputError("\n".join(lines))
    (first, measured), *others = ((name, _measured(problem)) for name, problem in problems.items())
    for name, own in others:
        if not own.equals(measured):
            raise InputError(
                f"Models {first!r} and {name!r} do not have the same measurements with the same noise, "
                "so their evidences cannot be compared."
            )
    return problems


def _measured(problem: Problem) -> pd.DataFrame:
    """Without labels, since rivals may have other ids for what was measured."""
    table = data_tables(problem)["measurements"][["time", "value", "sd"]]
    noises = np.array([f"{each.scale} {each.distribution}" for each in problem.observables])
    table = table.assign(noise=noises[problem.measurements.observable], measured=problem.measurements.is_measured)
    return table.sort_values(list(table.columns), ignore_index=True)


def _scores(name: str, problem: Problem, seed: int | None, progress: Progress) -> dict[str, Any]:
    progress.subject = f"{name}, "
    try:
        calibration = calibrate(problem, seed, progress)
        with working_on(calibration):
            fitted, evidence = export(calibration), log_evidence(calibration.fit)
    except InputError as error:
        raise InputError(f"Model {name!r}: {error}") from None
    if fitted.freed:
        warnings.warn(f"Model {name!r}: {words.freed(fitted.freed)}", stacklevel=2)
    if not calibration.finished:
        warnings.warn(f"Model {name!r}: {words.UNFINISHED}", stacklevel=2)
    for note in (each for each in calibration.problem.notes if each not in problem.notes):
        warnings.warn(f"Model {name!r}: {note}", stacklevel=2)
    evidence += sum(each.log_prior + each.log_density for each in calibration.weightings)
    points, parameters = len(problem.measurements), parameter_count(calibration.fit) + len(calibration.weightings)
    deviance, spare = -2 * fitted.log_likelihood, points - parameters - 1
    return {
        "log_evidence": evidence,
        "aicc": deviance + 2 * parameters * points / spare if spare > 0 else np.inf,
        "bic": deviance + parameters * np.log(points),
        "adequate": fitted.adequate,
    }
