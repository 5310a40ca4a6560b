"""The CPU that pyPESTO, with AMICI and fides, needs for a 95 % chance of fitting each PEtab benchmark.

    python benchmarks/pypesto_fits.py ../shared/data/petab/benchmarks pypesto.csv

Run it in an environment of its own, with `pip install "petab>=0.7" "pypesto[amici,petab,fides]"`, which needs swig and
OpenBLAS. A start succeeds if it comes within 2 of the log-likelihood at the nominal values. Starts go on until five
have succeeded or ten minutes of CPU are used. Compilation is not counted.
"""

import logging
import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import petab.v1 as petab
from pypesto import optimize
from pypesto.petab import PetabImporter

CAP, ENOUGH, WITHIN = 600.0, 5, 2.0


def measure(yaml):
    tables = petab.Problem.from_yaml(yaml)
    with tempfile.TemporaryDirectory() as folder:
        problem = PetabImporter(tables, output_folder=f"{folder}/model").create_problem()
        objective = problem.objective
        target = objective(np.array(tables.x_nominal_free_scaled))
        np.random.seed(0)
        used, starts, successes = 0.0, 0, 0
        while used < CAP and successes < ENOUGH:
            clock = time.process_time()
            fides = optimize.FidesOptimizer(verbose=logging.ERROR)
            result = optimize.minimize(problem, fides, n_starts=1, progress_bar=False)
            used, starts = used + time.process_time() - clock, starts + 1
            successes += result.optimize_result.list[0].fval < target + WITHIN
    share = successes / starts
    needed = 1.0 if share > 0.95 else math.log(0.05) / math.log(1 - share) if share else math.inf
    return {"starts": starts, "successes": successes, "cpu_s": used, "cpu_for_95": min(needed * used / starts, CAP)}


def main(folder, output):
    logging.disable(logging.CRITICAL)
    done = pd.read_csv(output).to_dict("records") if Path(output).exists() else []
    for yaml in sorted(Path(folder).glob("*/*.yaml"), key=lambda path: path.parent.name, reverse=True):
        if yaml.parent.name not in [row["problem"] for row in done]:
            done.append({"problem": yaml.parent.name, **measure(yaml)})
            print(done[-1], flush=True)
            pd.DataFrame(done).to_csv(output, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
