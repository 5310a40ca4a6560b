"""Every file of a saved fit, built in memory so that a failure leaves nothing half-written."""

import json

import pandas as pd

from tidytable import csv_text

from ..data.petab_out import petab_files
from ..report.bundle import MOST_CONDITIONS, MOST_PANELS, installed_versions
from ..report.canvas import svg
from ..report.pages import render
from ..report.sedml import sedml_files
from ..report.summary import plain
from . import plots, words
from .estimates import Estimates

FORMAT = 1
MOST_PROFILES = 48  # that are drawn


def fit_files(result: Estimates) -> dict[str, bytes]:
    export, constants = result.export, result.constants
    numbers = {each.name: number for number, each in enumerate(result.problem.conditions, start=1)}
    shown = _to_plot(result.fit)
    figures = {f"fitted_{numbers[name]}": plots.fit(result, name, observables) for name, observables in shown.items()}
    figures["starts"] = plots.starts(result)
    walked = constants.loc[[len(result.profiles[name].values) > 0 for name in constants["id"]]]
    if profiled := walked.sort_values("identifiable", kind="stable")[:MOST_PROFILES].sort_index()["id"].tolist():
        figures["profiles"] = plots.profiles(result, profiled)
    drawings = {name: svg(figure) for name, figure in figures.items()}
    points = [(name, *point) for name, e in result.profiles.items() for point in zip(e.values, e.losses, strict=True)]
    tables = {
        "fitted_constants": constants,
        "fitted_points": result.fit,
        "profiles": pd.DataFrame(points, columns=["id", "value", "loss"]),
    }
    texts = {
        "fitted.xml": result.fitted_sbml(),
        "fit.json": json.dumps(_summary(result), allow_nan=False, indent=1) + "\n",
        "fit.html": render(
            "fit.html",
            result=result,
            fit_words=words,
            drawings=drawings,
            conditions={name: numbers[name] for name in shown},
            profiled=profiled,
        ),
        **{f"tables/{name}.csv": csv_text(table) for name, table in tables.items()},
        **{f"plots/{name}.svg": text for name, text in drawings.items()},
    }
    fitted = petab_files(result.problem, export.model, export.parameters, result.fit["sd"].to_numpy())
    texts |= {f"petab/{name}": text for name, text in fitted.items()}
    texts |= sedml_files(result.problem, export.model, export.parameters)
    return {name: text.encode() for name, text in texts.items()}


def _to_plot(points: pd.DataFrame) -> dict[str, list[str]]:
    """Condition: observables, in the data's order; of a large problem, those that fit worst."""
    chi2 = (points["residual"] ** 2).groupby([points["condition"], points["observable"]], sort=False).sum()
    conditions = chi2.groupby("condition", sort=False).sum().nlargest(MOST_CONDITIONS).index
    chi2 = chi2[chi2.index.isin(conditions, level="condition")]
    shown: dict[str, list[str]] = {}
    for condition, observable in chi2.index[chi2.index.isin(chi2.nlargest(MOST_PANELS).index)]:
        shown.setdefault(condition, []).append(observable)
    return shown


def _summary(result: Estimates) -> dict:
    export = result.export
    summary = {
        "format": FORMAT,
        "log_likelihood": result.log_likelihood,
        "chi2": (result.fit["residual"] ** 2).sum(),
        "points": len(result.fit),
        "adequate": result.adequate,
        "constants": result.constants.to_dict("records"),
        "starts": result.starts,
        "finished": result.finished,
        "estimated_sd": export.estimated_sds,
        "misfit": export.misfit,
        "broken_ties": export.broken_ties,
        "seed": result.seed,
        "notes": result.problem.notes,
        "checksums": result.problem.checksums,
        "versions": installed_versions(),
    }
    return plain(summary)
