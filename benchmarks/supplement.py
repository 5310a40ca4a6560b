"""The supplement's experiments (Tables S1 to S5, Figure S3) on faults of our own planting, by all three methods.

    python benchmarks/supplement.py ../shared --rows supplement.csv [--each 3] [--steps 1500] [--methods default den]

Each cell of each table gets --each cases: six time points, one condition. A table is shown by model and by level,
as means over our cases, beside the mean of the medians that the supplement prints for those cells, from other cases.
Rows are saved as they finish, and a second run skips them.
"""

import zlib
from functools import cache, partial
from typing import NamedTuple

import faults
import numpy as np
import pandas as pd
from planting import Design, bundled, plant, scorer
from references import METHODS, arguments, compared

MOTIFS = ("bifan", "diamond", "feedforward", "cascade")
NOISES, ERRORS = (0.025, 0.075, 0.125), (0.0, 0.025, 0.075, 0.125)
# Section 2: a hidden influence is a state removed, a missing interaction one removed, and a wrong one is added.
FAULTS = {
    "hidden": [faults.hidden_species],
    "two hidden": [faults.hidden_species] * 2,
    "three hidden": [faults.hidden_species] * 3,
    "missing": [faults.missing_reaction],
    "wrong": [partial(faults.interaction, verdict="wrong")],
    "spurious": [faults.spurious_inhibition],
}


class Cell(NamedTuple):
    model: str
    fault: str = "hidden"
    noise: float = NOISES[0]
    constants: float = 0.0  # their error


def by_error(model, fault, **columns):
    return [(Cell(model, fault, constants=e), {k: v[n] for k, v in columns.items()}) for n, e in enumerate(ERRORS)]


def by_noise(model, fault, **columns):
    return [(Cell(model, fault, noise=e), {k: v[n] for k, v in columns.items()}) for n, e in enumerate(NOISES)]


# fmt: off
# Each table: what it varies, its scores, and its cells with the printed figures (DEN's start with den_).
TABLES = {
    "Table S1": (["model", "constants"], ["auc", "brier"], [
        *by_error("jakstat", "hidden", auc=[.90, .67, .61, .59], brier=[.11, .16, .19, .26],
                  den_auc=[.60, .51, .50, .43], den_brier=[.16, .32, .33, .33]),
        *by_error("gprotein", "hidden", auc=[1, 1, .96, .95], brier=[.04, .05, .12, .15],
                  den_auc=[1, 1, .76, .63], den_brier=[.09, .01, .42, .46]),
        *by_error("uvb", "hidden", auc=[.91, .78, .76, .73], brier=[.19, .14, .15, .16],
                  den_auc=[.80, .75, .72, .70], den_brier=[.22, .20, .20, .22]),
        *by_error("motifs", "hidden", auc=[1, 1, 1, .99], brier=[.01, .01, .01, .01],
                  den_auc=[.90, .93, .93, .94], den_brier=[.11, .06, .06, .06]),
    ]),
    "Table S2": (["fault"], ["auc", "brier"], [
        (Cell("gprotein", "hidden"), {"auc": 1, "brier": .02}),
        (Cell("gprotein", "two hidden"), {"auc": .96, "brier": .11}),
        (Cell("gprotein", "three hidden"), {"auc": .86, "brier": .22}),
    ]),
    "Table S3": (["model", "fault", "noise"], ["classified", "overall"], [
        *by_noise("jakstat", "missing", classified=[1, 1, .91], overall=[.80, .70, .70]),
        *by_noise("gprotein", "missing", classified=[1, .93, .85], overall=[.71, .58, .54]),
        *by_noise("uvb", "missing", classified=[.93, .87, .80], overall=[.53, .53, .50]),
        *by_noise("jakstat", "wrong", classified=[1, .91, .89], overall=[.87, .85, .85]),
        *by_noise("gprotein", "wrong", classified=[1, .92, .83], overall=[.67, .64, .64]),
        *by_noise("uvb", "wrong", classified=[.91, .87, .83], overall=[.68, .61, .50]),
    ]),
    "Tables S4 and S5": (["model", "fault", "constants"], ["auc", "classified", "overall"], [
        *by_error("jakstat", "missing", auc=[1, 1, .83, .67],
                  classified=[1, 1, .94, .88], overall=[.80, .63, .58, .57]),
        *by_error("gprotein", "missing", auc=[.81, .85, .72, .68],
                  classified=[1, 1, .95, .84], overall=[.71, .68, .67, .68]),
        *by_error("uvb", "missing", auc=[1, 1, .75, .65],
                  classified=[.93, .93, .85, .78], overall=[.53, .52, .52, .52]),
        *by_error("jakstat", "wrong", auc=[1, .93, .92, .83],
                  classified=[1, .99, .99, .91], overall=[.87, .90, .82, .77]),
        *by_error("gprotein", "wrong", auc=[1, .94, .89, .76],
                  classified=[1, 1, .93, .81], overall=[.67, .62, .52, .48]),
        *by_error("uvb", "wrong", auc=[.81, .84, .83, .74],
                  classified=[.91, .89, .83, .76], overall=[.68, .64, .61, .53]),
    ]),
    "Figure S3": (["model"], ["located", "overall", "exact"], [(Cell("dream6", "spurious"), {})]),
}
# fmt: on

system = cache(bundled)


def cases(cell, count):
    rng = np.random.default_rng(zlib.crc32(repr(tuple(cell)).encode()))
    for number in range(count):
        name = str(rng.choice(MOTIFS)) if cell.model == "motifs" else cell.model
        if case := plant(system(name), FAULTS[cell.fault], cell.fault, Design(6, 1, cell.noise, cell.constants), rng):
            yield cell._asdict() | {"number": number}, case


def report(rows, varied, scores, cells):
    printed = pd.DataFrame([cell._asdict() | figures for cell, figures in cells])
    rows = rows.merge(printed[list(Cell._fields)])
    rows["classified"] = rows["overall"].where(rows["located"] == 1) if "overall" in rows else np.nan
    parts = [rows, printed.assign(method="printed BDEN")]
    if "den_auc" in printed:
        parts.append(printed.assign(method="printed DEN", auc=printed["den_auc"], brier=printed["den_brier"]))
    both = pd.concat(parts).assign(cells="all")
    for factor in [*varied, "cells"]:
        table = both.pivot_table(scores, factor, "method", sort=False).round(2)
        table["cases", ""] = both[both["method"] == rows["method"].iloc[0]].groupby(factor).size()
        print(table.to_string(), end="\n\n")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--each", type=int, default=3, help="cases a cell (default 3)")
    options = parser.parse_args()
    cells = dict.fromkeys(cell for *_, cells in TABLES.values() for cell, _ in cells)
    rows = compared(scorer(options.shared), (each for cell in cells for each in cases(cell, options.each)), options)
    for title, table in TABLES.items():
        print(title)
        report(rows, *table)
    print(rows.groupby("method")[["failed", "cpu_s"]].mean().round(3).to_string())


if __name__ == "__main__":
    main()
