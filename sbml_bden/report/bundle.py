"""Every file of a saved result, built in memory so that a failure leaves nothing half-written."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from tidytable import csv_text

from ..data.petab_out import petab_files
from ..findings import Findings
from ..sbml.write import write_sbml
from . import archive, plots, tables, words
from .canvas import svg
from .diagram import MOST_SPECIES
from .draws import write_draws
from .pages import render
from .sedml import sedml_files
from .summary import summarise

if TYPE_CHECKING:
    from ..design import Experiment

MOST_CONDITIONS = 40
MOST_PANELS = 200  # of fits, over all conditions: beyond it a page is slow to make and nobody reads it


def result_files(findings: Findings, experiment: "Experiment | None", versions: Mapping[str, str]) -> dict[str, bytes]:
    top = findings.explanations[0]
    conditions = _conditions_to_plot(findings)
    drawings = {name: svg(figure) for name, figure in _figures(findings, conditions).items()}
    summary = summarise(findings)
    texts = {"corrected.xml": write_sbml(top.model)}
    if experiment:
        summary["next_experiment"] = {"description": experiment.description, "gain": experiment.gain}
        texts["next_experiment/conditions.csv"] = csv_text(experiment.conditions)
        texts["next_experiment/measurements.csv"] = csv_text(experiment.measurements)
    corrected = petab_files(findings.amended_problem, top.model, top.parameters, findings.fit["sd"].to_numpy())
    texts |= {f"petab/{name}": text for name, text in corrected.items()}
    texts["result.json"] = json.dumps(summary, allow_nan=False, indent=1) + "\n"
    texts["report.html"] = render(
        "report.html",
        result=findings,
        experiment=experiment,
        versions=versions,
        drawings=drawings,
        conditions=conditions,
        by_condition=tables.chi2_by(findings.fit, "condition").to_dict("index"),
        measured=findings.fit.groupby("condition")["observable"].nunique().to_dict(),
        most_species=MOST_SPECIES,
    )
    files = {name: text.encode() for name, text in texts.items()}
    if findings.draws:
        files["draws.nc"] = write_draws(findings.draws)
    protocol = {
        name: text.encode() for name, text in sedml_files(findings.amended_problem, top.model, top.parameters).items()
    }
    files[archive.NAME] = archive.write_archive(findings, versions, files | protocol)
    files |= {f"tables/{name}.csv": csv_text(t).encode() for name, t in tables.all_tables(findings).items()}
    return files | {f"plots/{name}.svg": text.encode() for name, text in drawings.items()}


def installed_versions() -> dict[str, str]:
    packages = ("sbml-bden", "libroadrunner", "python-libsbml", "numpy", "scipy", "numba", "pandas")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


def _conditions_to_plot(findings: Findings) -> list[tuple[int, str, list[str]]]:
    """Each one's number (from 1; a name need not make a file name), name and observables."""
    numbers = {each.name: number for number, each in enumerate(findings.problem.conditions, start=1)}
    names = tables.worst(findings.fit, "condition", MOST_CONDITIONS)
    points = findings.fit.groupby("condition")
    counts = points["observable"].nunique()[names]
    most = next((each for each in range(24, 4, -4) if counts.clip(upper=each).sum() <= MOST_PANELS), 4)
    return [(numbers[name], name, tables.worst(points.get_group(name), "observable", most)) for name in names]


def _figures(findings: Findings, conditions: list[tuple[int, str, list[str]]]) -> dict[str, Figure]:
    figures = {"network": plots.network(findings), "species": plots.species(findings)}
    if len(conditions) > 2:
        figures["misfit"] = plots.misfit(findings)
    suspects = words.ranked_states(findings, words.SUSPECT)[:2] or words.ranked_states(findings)[:1]
    pushed = set(tables.not_zero(findings.hidden_inputs)["condition"])
    for index, (number, name, observables) in enumerate(conditions):
        figures[f"fit_{number}"] = plots.fit(findings, name, observables)
        figures[f"residuals_{number}"] = plots.residuals(findings, name, observables)
        if name in pushed or not index:
            figures[f"hidden_inputs_{number}"] = plots.hidden_inputs(findings, name, suspects if index else None)
    if plots.driven(findings):
        figures["drivers"] = plots.drivers(findings)
    if len(findings.correlations):
        figures["correlations"] = plots.correlations(findings)
    return figures
