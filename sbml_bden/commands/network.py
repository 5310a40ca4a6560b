"""Infer a gene network from time series, from a model's simulations, or from both, to compare them."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from granger.methods import METHODS, SCALES

from ..errors import InputError
from ..input_files import input_files
from ..report.folder import write_folder

if TYPE_CHECKING:
    from granger import Network

    from ..network import ModelNetwork

TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".txt", ".dat", ".xls", ".xlsx", ".xlsm", ".h5ad")
FOR_INFERENCE = ("method", "max_lag", "regulators", "fdr", "perturbations", "seed", "scale", "samples")
FOR_SIMULATION = ("noise", "experiments", "points", "time_step")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _driven(entries: list[str]) -> str | dict[str, list[str]]:
    """One table, or any number of `EXPERIMENT=A,B`."""
    if len(entries) == 1 and ("=" not in entries[0] or Path(entries[0]).is_file()):
        return entries[0]
    driven: dict[str, list[str]] = {}
    for entry in entries:
        experiment, _, genes = entry.rpartition("=")
        if not experiment or not _names(genes):
            raise InputError(f"--driven takes one table, or an experiment and its genes, as in KO=Per1; not {entry}.")
        driven.setdefault(experiment.strip(), []).extend(_names(genes))
    return driven


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="FILE", help="a model, tables of gene series (CSV, TSV, Excel, h5ad), or both")
    add("-o", "--output", metavar="DIR", type=Path, help="where to save (default FILE_network)")
    add("--samples", metavar="FILE", help="for a table of genes by samples: each sample's time and group")
    add(
        "--driven",
        action="append",
        metavar="EXPERIMENT=A,B",
        help="genes that an experiment knocked down or over-expressed, or a table with the columns experiment and gene",
    )
    add("--scale", choices=SCALES, help="what the values are (default: worked out from them)")
    add("--method", choices=METHODS, help="default bayesian; glg is the Graphical Lasso Granger paper's")
    add("--max-lag", type=int, metavar="STEPS", help="the longest lag to try (default 5; 3 for the Lasso methods)")
    add("--regulators", type=_names, action="extend", metavar="A,B", help="only these genes may regulate others")
    add("--fdr", type=float, help="the expected share of false edges (default 0.1)")
    add(
        "--no-perturbations",
        dest="perturbations",
        action="store_const",
        const=False,
        help="assume that no experiment pushed any gene",
    )
    add("--draft", action="store_true", help="also save the network as a fitted SBML model, draft.xml")
    add("--seed", type=int, help="default 0")
    add("--genes", type=_names, action="extend", metavar="A,B", help="the model's species to take as genes")
    add = parser.add_argument_group("simulating a model that comes without series").add_argument
    add("--noise", type=float, help="relative measurement noise (default 0.1)")
    add("--experiments", type=int, help="default 40")
    add("--points", type=int, help="time points in each experiment (default 41)")
    add("--time-step", type=float, help="in the model's unit of time (default: from its dynamics)")


def run(options: argparse.Namespace) -> int:
    tables = [each for each in options.sources if Path(each).suffix.lower().partition("#")[0] in TABLE_ENDINGS]
    models = [each for each in options.sources if each not in tables]
    given = {name: value for name in (*FOR_INFERENCE, *FOR_SIMULATION) if (value := getattr(options, name)) is not None}
    if len(models) > 1:
        raise InputError(f"Give one model, not {' and '.join(models)}. A table ends in {', '.join(TABLE_ENDINGS)}.")
    if tables and (idle := [name for name in FOR_SIMULATION if name in given]):
        raise InputError(f"--{idle[0].replace('_', '-')} is for simulating a model; leave it out with measured series.")
    if not tables and (idle := [name for name in ("driven", "samples", "scale") if getattr(options, name)]):
        raise InputError(f"--{idle[0]} describes measured series, and none are given.")
    if options.driven:
        given["driven"] = _driven(options.driven)
    if models:
        from ..network import infer_network

        compared = infer_network(models[0], options.genes, data=tables or None, **given)
        network: Network = compared
        series: Any = compared.series
        files = _tables(compared, simulated=not tables)
    elif options.genes:
        raise InputError("--genes picks a model's species, and no model is given.")
    else:
        from granger import as_series, infer

        series = as_series(tables, given.pop("driven", None), given.pop("samples", None))
        network, files = infer(series, **given), {}
    print(network, flush=True)
    if options.draft:
        from ..network import draft_model

        files["draft.xml"] = draft_model(network, series).encode()
    folder = options.output or Path(f"{Path(options.sources[0]).stem}_network")
    inputs = input_files([*options.sources, options.samples, *(options.driven or ())])
    write_folder(folder, files | _files(network), inputs, ".sbml-bden-network.json")
    print(f"\nSaved in {folder}")
    return 0


def _tables(network: "ModelNetwork", simulated: bool) -> dict[str, bytes]:
    import pandas as pd

    from granger.network import spreadsheet_text

    tables = {"comparison.csv": network.comparison}
    if simulated:
        tables["series.csv"] = pd.concat(dict(enumerate(network.series, 1)), names=["experiment"]).reset_index(
            allow_duplicates=True
        )
        pushed = [(number, gene) for number, genes in enumerate(network.driven or (), 1) for gene in genes]
        tables["driven.csv"] = pd.DataFrame(pushed, columns=["experiment", "gene"])
    return {name: spreadsheet_text(table).encode() for name, table in tables.items()}


def _files(network: "Network") -> dict[str, bytes]:
    from matplotlib.figure import Figure

    from granger.network import spreadsheet_text

    from ..report.canvas import svg

    files = {"edges.csv": network.export("csv")} | {
        f"network.{kind}": network.export(kind) for kind in ("graphml", "sif")
    }
    if network.probabilities is not None:
        files["ties.csv"] = spreadsheet_text(network.ties).encode()
    files["scores.csv"] = spreadsheet_text(
        network.scores.reset_index(names="regulator", allow_duplicates=True)
    ).encode()
    for name, plot in (("graph.svg", network.plot_graph), ("matrix.svg", network.plot_matrix)):
        figure = Figure(figsize=(7.5, 7), layout="constrained")
        plot(figure.subplots())
        files[name] = svg(figure).encode()
    return files
