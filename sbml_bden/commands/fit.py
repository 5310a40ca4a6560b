"""Fit a model's constants to measurements, and write the fitted file with intervals and plots."""

import argparse

from ..options import FITTING, REJECTED, add_options, chosen
from .diagnose import add_inputs, output_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "fit")
    add_options(parser, (*FITTING, "time_limit"), "the fit is not adequate")


def run(options: argparse.Namespace) -> int:
    keywords = chosen(options)
    folder = output_folder(options, "fit", [options.model, options.data, *keywords.values()], "fitted.xml")

    from ..estimation.result import fit

    result = fit(options.model, options.data, progress=not options.quiet, **keywords)
    try:
        print(result, flush=True)
    finally:  # a closed pipe must not cost the files
        result.save(folder)
    print(f"\nReport: {folder / 'fit.html'}\nModel:  {folder / 'fitted.xml'}")
    print(f"PEtab:  {folder / 'petab' / 'problem.yaml'}")
    return REJECTED if options.check and not result.adequate else 0
