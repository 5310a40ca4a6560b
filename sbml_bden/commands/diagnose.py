"""Find what is wrong with a model, given measurements, and write a corrected file and a report."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..input_files import input_files
from ..options import REJECTED, add_options, chosen, with_network
from ..report.folder import refuse_inputs

if TYPE_CHECKING:
    from ..result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "diagnosis")
    add_options(parser)


def add_inputs(parser: argparse.ArgumentParser, job: str) -> None:
    parser.add_argument("model", help="an SBML or Antimony file, a BioModels id, or a PEtab problem's YAML file")
    parser.add_argument("data", nargs="?", type=Path, help="the measurements: a CSV, TSV or Excel table")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, help=f"where to save (default MODEL_{job})")


def output_folder(options: argparse.Namespace, job: str, sources: list[Any], main_file: str) -> Path:
    """Catches the usual slips before the long work."""
    folder = options.output or Path(f"{Path(options.model).stem}_{job}")
    refuse_inputs(folder, [main_file], input_files(sources))
    if not os.access(next(each for each in (folder, *folder.resolve().parents) if each.exists()), os.W_OK):
        raise InputError(f"Cannot write to {folder}. Choose another folder with -o.")
    return folder


def run(options: argparse.Namespace) -> int:
    keywords = chosen(options)
    sources = [options.model, options.data, *(each for each in keywords.values() if isinstance(each, Path))]
    folder = output_folder(options, "diagnosis", sources, "corrected.xml")

    from ..diagnosis import diagnose
    from ..result import Result

    findings = diagnose(options.model, options.data, progress=not options.quiet, **with_network(keywords)).findings
    result = Result(findings, sources)
    hand_over(result, folder)
    return REJECTED if options.check and result.rejected else 0


def hand_over(result: "Result", folder: Path) -> None:
    """Print the findings, save them, and say where."""
    try:
        print(result, flush=True)
    finally:  # a closed pipe must not cost the files
        result.save(folder)
    if result.proposal:
        print(f"\nTo decide: {result.proposal}\nTables to fill in: {folder / 'next_experiment'}")
    print(f"\nReport: {folder / 'report.html'}\nModel:  {folder / 'corrected.xml'}")
