"""Faults of the kinds that the shared suites lack, two faults at once, and correct models with misleading data.

    python benchmarks/planted.py ../shared [--each 12] [--kinds hill order] [--write planted.jsonl.xz]
    python benchmarks/planted.py ../shared --robust [--write robust.jsonl.xz]

The models are the bundled ones and twelve small ones from BioModels, taken in turn. Each case has three conditions,
ten time points and 5 % noise. A draw is left out only if it cannot be simulated, if its noise-free chi-square is
under 30, or if it changes predictions by less than the noise. The folder's score.py scores the cases; with --write
they are saved for it instead.
"""

import argparse
import io
import json
import lzma
import zlib
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import faults
import numpy as np
import pandas as pd
from planting import Design, bundled, corpus_systems, plant, scorer
from threadpoolctl import threadpool_limits

from sbml_bden import biomodels

DESIGN = Design(points=10, conditions=3, noise=0.05)
FROM_CORPUS = 12
ORDINARY = [faults.missing_reaction, faults.wrong_reaction, faults.parameter] + [
    partial(kind, verdict=verdict)
    for kind in (faults.interaction, faults.regulation)
    for verdict in ("missing", "wrong")
]


def ordinary(system, rng):
    """One of the kinds in the shared suites."""
    return ORDINARY[rng.integers(len(ORDINARY))](system, rng)


KINDS = {
    "mass_action": [faults.mass_action],
    "michaelis_menten": [faults.michaelis_menten],
    "hill": [faults.hill],
    "reverse_step": [faults.reverse_step],
    "stoichiometry": [faults.stoichiometry],
    "order": [faults.order],
    "substrate": [partial(faults.swapped, side="reactants")],
    "product": [partial(faults.swapped, side="products")],
    "missing_term": [faults.missing_term],
    "wrong_term": [faults.wrong_term],
    "initial_value": [faults.initial_value],
    "held_species": [faults.held_species],
    "intermediate": [faults.intermediate],
    "two_faults": [ordinary, ordinary],
}


def outlier(data, rng):
    row = rng.integers(len(data))
    data.loc[row, "value"] += rng.choice([-1, 1]) * rng.uniform(10, 40) * data.loc[row, "sd"]


def half_sd(data, rng):
    data["sd"] /= 2


MISLEADING = {"outlier": outlier, "half_sd": half_sd}


def cases(systems, kind, seed):
    """Endless, unless no model can hold the kind. Each kind has its own random numbers."""
    rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])
    misses = 0
    for number in cycle(rng.permutation(len(systems))):
        case = plant(systems[number], KINDS.get(kind, []), kind, DESIGN, rng)
        misses = 0 if case else misses + 1
        if misses == len(systems):
            return
        if case and kind in MISLEADING:
            data = pd.read_csv(io.StringIO(case["data.csv"]))
            MISLEADING[kind](data, rng)
            case["data.csv"] = data.to_csv(index=False)
        if case:
            yield case


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, help="holds score.py and data/biomodels")
    parser.add_argument("--kinds", nargs="+", choices=[*KINDS, *MISLEADING], default=list(KINDS))
    parser.add_argument("--robust", dest="kinds", action="store_const", const=list(MISLEADING), help="correct models")
    parser.add_argument("--each", type=int, default=12, help="cases of each kind (default 12)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", type=Path, help="a .jsonl.xz file")
    options = parser.parse_args()
    threadpool_limits(1)
    corpus = corpus_systems(options.shared / "data" / "biomodels", np.random.default_rng(options.seed))
    systems = [*map(bundled, biomodels.names()), *islice(corpus, FROM_CORPUS)]
    planted = [case for kind in options.kinds for case in islice(cases(systems, kind, options.seed), options.each)]
    if options.write:
        with lzma.open(options.write, "wt") as file:
            file.writelines(json.dumps(case) + "\n" for case in planted)
        return
    score = scorer(options.shared)
    print(score.summary(pd.DataFrame(map(score.score, planted)), "kind").to_string())


if __name__ == "__main__":
    main()
