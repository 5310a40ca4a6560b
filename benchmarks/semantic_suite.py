"""Simulate each case of the SBML semantic test suite, and compare with its expected results.

python benchmarks/semantic_suite.py ../shared/data/sbml-semantic-suite.tar.xz [--only 01466 01779] [--rows rows.csv]

A case is right, refused with a message, or wrong. The exit status is 1 if any is wrong.
"""

import argparse
import io
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from sbml_bden import InputError, read_model
from sbml_bden.model.formula import divide, times
from sbml_bden.simulation import simulate


def settings_of(folder):
    lines = (folder / f"{folder.name}-settings.txt").read_text().splitlines()
    pairs = (line.split(":") for line in lines if ":" in line)
    return {key: [word.strip() for word in value.split(",") if word.strip()] for key, value in pairs}


def reported(model, name, settings):
    """The formula of a column, which for a species is its amount or its concentration."""
    species = model.species.get(name)
    if species and name in settings["amount"] and not species.is_amount:
        return times(name, species.compartment)
    if species and name in settings["concentration"] and species.is_amount:
        return divide(name, species.compartment)
    return name


def judge(folder):
    settings = settings_of(folder)
    table = (folder / f"{folder.name}-results.csv").read_text()
    expected = pd.read_csv(io.StringIO(table), skipinitialspace=True).to_numpy(float)
    try:
        model = read_model(next(folder.glob(f"{folder.name}-sbml-*.xml")))
        columns = {name: reported(model, name, settings) for name in settings["variables"]}
        ours = simulate(model, expected[:, 0], columns).to_numpy()
    except InputError as error:
        return "refused", " ".join(str(error).split(".xml: ")[-1].split())[:150]
    except Exception as error:  # whatever it is, it is a finding
        return "wrong", f"{type(error).__name__}: {error}"[:150]
    relative, absolute = (float(settings[key][0]) for key in ("relative", "absolute"))
    off = np.argwhere(~np.isclose(ours, expected[:, 1:], relative, absolute, equal_nan=True))
    if not len(off):
        return "right", ""
    row, column = off[0]
    where = f"{settings['variables'][column]} at time {expected[row, 0]:g}"
    return "wrong", f"{where} is {ours[row, column]:g}, not {expected[row, 1 + column]:g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--only", nargs="+", help="these cases alone")
    parser.add_argument("--rows", help="a CSV file for each case's outcome")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as root, tarfile.open(options.archive) as archive:
        archive.extractall(root, filter="data")
        for folder in sorted(Path(root).iterdir()):
            if not options.only or folder.name in options.only:
                rows.append((folder.name, *judge(folder)))
                if rows[-1][1] == "wrong":
                    print(*rows[-1], flush=True)
    table = pd.DataFrame(rows, columns=["case", "outcome", "detail"])
    if options.rows:
        table.to_csv(options.rows, index=False)
    print(table["outcome"].value_counts().to_string())
    sys.exit(bool((table["outcome"] == "wrong").any()))


if __name__ == "__main__":
    main()
