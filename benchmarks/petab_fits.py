"""Calibrate each PEtab benchmark from blank nominal values, and compare with the published fit.

    python benchmarks/petab_fits.py FOLDER --rows fits.csv [--models Boehm Bruno] [--seeds 0 1] [--pypesto pypesto.csv]

The estimated parameters lose their values in the SBML file too. A run succeeds if it comes within 2 of the
log-likelihood at the published nominal values. Its CPU is that of the whole call, on one core, with compilation.
`--pypesto` names the table of benchmarks/pypesto_fits.py. Rows that are already there are not run again.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import libsbml
import numpy as np
import pandas as pd

import sbml_bden
from sbml_bden.calibration.multistart import calibrate
from sbml_bden.data.petab_text import MODEL, PARAMETERS, as_written
from sbml_bden.estimation.export import export
from sbml_bden.progress import Progress
from sbml_bden.simulation import predict

WITHIN = 2.0


def plain_log_likelihood(problem):
    """From an accurate simulation, apart from the fitter. All of the benchmarks have normal noise."""
    found, rows = predict(problem), problem.measurements
    bases = np.array([{"lin": 0, "log": 1, "log10": np.log(10)}[each.scale] for each in problem.observables])
    stretch = np.where(bases[rows.observable] > 0, bases[rows.observable] * rows.value, 1.0)
    return float(-(0.5 * found["residual"] ** 2 + np.log(np.sqrt(2 * np.pi) * found["sd"] * stretch)).sum())


def blanked(problem):
    table, document = as_written(problem.petab[PARAMETERS]), libsbml.readSBMLFromString(problem.petab[MODEL])
    estimated = table["estimate"].astype(int) == 1
    table.loc[estimated, "nominalValue"] = ""
    for name in table["parameterId"][estimated]:
        if parameter := document.getModel().getParameter(name):
            parameter.unsetValue()
    texts = {PARAMETERS: table.to_csv(sep="\t", index=False), MODEL: libsbml.writeSBMLToString(document)}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (problem.petab | texts).items():
            Path(folder, name).write_text(text, encoding="utf-8")
        return sbml_bden.load_problem(Path(folder, "problem.yaml"))


def measure(path, seed):
    problem = sbml_bden.load_problem(path)
    target, blank, clock = plain_log_likelihood(problem), blanked(problem), time.process_time()
    found = calibrate(blank, seed, Progress())
    used = time.process_time() - clock
    with np.errstate(all="ignore"):
        files = export(found)
    fitted = replace(blank, model=files.model, parameters=files.parameters)
    return {
        "problem": path.parent.name,
        "seed": seed,
        "published": round(target, 2),
        "reached": round(plain_log_likelihood(fitted), 2),
        "claimed": round(found.log_likelihood, 2),
        "starts": len(found.starts),
        "successes": int((found.starts > target - WITHIN).sum()),
        "cpu_s": round(used, 1),
    }


def report(rows, pypesto):
    rows = rows.assign(within=rows["reached"] > rows["published"] - WITHIN).groupby("problem")
    table = rows.agg(runs=("seed", "size"), within=("within", "sum"), cpu_s=("cpu_s", "mean"))
    if pypesto:
        table["pypesto_s"] = pd.read_csv(pypesto, index_col="problem")["cpu_for_95"]
        table["ratio"] = (table["cpu_s"] / table["pypesto_s"]).where(table["within"] == table["runs"], np.inf)
        print(f"median ratio: {table.dropna()['ratio'].median():.2f} over {len(table.dropna())} problems")
    print(table.round(2).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=Path, required=True, help="the CSV file to append to")
    parser.add_argument("--models", nargs="+", default=[""], help="how their folders' names start (default: all)")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--pypesto", type=Path)
    options = parser.parse_args()
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # or other processes would do work that is not counted
    rows = pd.read_csv(options.rows).to_dict("records") if options.rows.exists() else []
    for seed in options.seeds:
        for path in sorted(options.folder.glob("*/*.yaml")):
            is_done = (path.parent.name, seed) in [(row["problem"], row["seed"]) for row in rows]
            if path.parent.name.startswith((*options.models,)) and not is_done:
                rows.append(measure(path, seed))
                print(*rows[-1].values(), flush=True)
                pd.DataFrame(rows).to_csv(options.rows, index=False)
    report(pd.DataFrame(rows), options.pypesto)


if __name__ == "__main__":
    main()
