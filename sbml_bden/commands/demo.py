"""Repair a draft: a bundled model with guessed constants, and without one reaction.

It needs no files and no network.
"""

import argparse
from pathlib import Path

from ..report.folder import write_folder
from .diagnose import hand_over


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, default="demo", help="where to save (default demo)")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the noise and the sampler (default 0)")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")


def run(options: argparse.Namespace) -> int:
    import numpy as np

    from tidytable import csv_text

    from .. import biomodels, perturb
    from ..diagnosis import diagnose

    system = biomodels.load("gprotein")
    times = np.linspace(0, system.horizon, 11)[1:]
    data = perturb.simulate_measurements(system.model, times, system.observables, noise=0.05, seed=options.seed)
    draft = perturb.remove_reaction(system.model, "hydrolysis")
    for number, name in enumerate(each for each in draft.initial if each.startswith("k_")):
        draft = perturb.set_parameter(draft, name, float(f"{draft.initial[name] * 3 ** (-1) ** number:.1g}"))
    faulty = perturb.to_antimony(draft)  # read again, it keeps no record of the edits
    print(
        "The measurements are simulated from the yeast G protein cycle, with 5 % noise.\n"
        "The draft lacks the hydrolysis Ga -> Gd, at rate 0.11 * Ga, and each rate constant is about threefold off.\n",
        flush=True,
    )
    result = diagnose(faulty, data, seed=options.seed, progress=not options.quiet)
    hand_over(result, options.output)
    given = {"model.xml": result.problem.model.sbml, "data.csv": csv_text(data)}
    folder = options.output / "input"
    write_folder(folder, {name: text.encode() for name, text in given.items()}, [])
    print(f"Try it yourself: sbml-bden diagnose {folder / 'model.xml'} {folder / 'data.csv'}")
    return 0
