"""Fit rival models to the same measurements, and rank them."""

import argparse
import os
from pathlib import Path

from ..errors import InputError
from ..input_files import input_files
from ..options import FITTING, REJECTED, add_options, chosen
from ..report.folder import write_folder
from .diagnose import output_folder

TABLE, LEDGER = "comparison.csv", ".sbml-bden-compare.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL MODEL [MODEL ...] [DATA] [options]"
    parser.add_argument(
        "files",
        nargs="+",
        metavar="MODEL ... DATA",
        help="two models or more, each as FILE or NAME=FILE, and then the measurements; PEtab problems bring their own",
    )
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, help=f"also save the ranking there, as {TABLE}")
    add_options(parser, FITTING, "no model is adequate")


def run(options: argparse.Namespace) -> int:
    keywords, files = chosen(options), list(options.files)
    has_no_data = files[-1].lower().endswith((".yaml", ".yml", ".xml", ".sbml", ".ant"))
    data = None if has_no_data else Path(files.pop())
    if tables := [each for each in files if each.lower().endswith((".csv", ".tsv", ".xlsx"))]:
        raise InputError(f"{tables[0]} is no model. Give the models first, and one table of measurements last.")
    models = _named(files)
    sources = [*models.values(), data, *keywords.values()]
    if options.output:
        output_folder(options, "comparison", sources, TABLE)

    from tidytable import csv_text

    from ..estimation.comparison import compare
    from ..estimation.words import describe_comparison

    table = compare(models, data, progress=not options.quiet, **keywords)
    if options.output:
        write_folder(options.output, {TABLE: csv_text(table.reset_index()).encode()}, input_files(sources), LEDGER)
    print(describe_comparison(table))
    if options.output:
        print(f"\nTable: {options.output / TABLE}")
    return REJECTED if options.check and not table["adequate"].any() else 0


def _named(files: list[str]) -> dict[str, str]:
    """A model is called after its file, or by its whole path where two files have one name."""
    stems, models = [Path(each).stem for each in files], {}
    for text, stem in zip(files, stems, strict=True):
        name, _, source = text.partition("=")
        if not source or os.path.exists(text):
            name, source = stem if stems.count(stem) == 1 else text, text
        if name in models:
            raise InputError(f"The model {name!r} is given twice.")
        models[name] = source
    return models
