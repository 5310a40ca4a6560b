"""How a diagnosis grows: with the model, and with ten times the time points, conditions or replicates.

python benchmarks/scale.py ../shared BIOMD0000000452 | Bachmann_MSB2011 | data

A corpus model loses the first reaction, in a seeded random order, whose loss the data show. Every second state is
measured, at ten times, with 5 % noise. Each figure needs its own process, because the peak of memory is the process's.
"""

import argparse
import random
import resource
import tarfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from corpus import changed_states, choose_horizon, faults

import sbml_bden
from sbml_bden import perturb
from sbml_bden.simulation import predict, simulate


def timed(*arguments, **keywords):
    wall, cpu = time.perf_counter(), time.process_time()
    result = sbml_bden.diagnose(*arguments, **keywords)
    result.corrected_sbml()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def planted(shared, name, seed):
    with tarfile.open(shared / "data/biomodels/corpus.tar.xz") as corpus:
        sbml = next(corpus.extractfile(each).read() for each in corpus if name in each.name)
    model = sbml_bden.read_model(sbml.decode())
    times = np.linspace(0, choose_horizon(model), 11)[1:]
    levels = simulate(model, times).abs().mean()
    data = perturb.simulate_measurements(model, times, list(levels.index[levels > 1e-12 * levels.max()][::2]))
    for words, edit, *arguments in faults(model, random.Random(seed)):
        faulty = edit(model, *arguments)
        if (predict(sbml_bden.load_problem(faulty, data))["residual"] ** 2).sum() > 2 * len(data) + 100:
            print(f"{len(model.states)} states, {len(data)} points, {words}: {sorted(changed_states(model, faulty))}")
            return perturb.write_sbml(faulty), data
    raise SystemExit("No visible fault: try another seed.")


def growth():
    true = sbml_bden.biomodels.load("uvb")
    faulty = perturb.remove_reaction(true.model, "UVR8M + RUP -> UR")
    for label, points, count, replicates in [
        ("warm-up", 10, 2, 1),
        ("10 times, 2 conditions", 10, 2, 1),
        ("100 times", 100, 2, 1),
        ("20 conditions", 10, 20, 1),
        ("10 replicates", 10, 2, 10),
    ]:
        conditions = pd.DataFrame({"condition": [f"c{n}" for n in range(count)], "UVR8D": np.linspace(10, 30, count)})
        times = np.linspace(0, true.horizon, points + 1)[1:]
        data = perturb.simulate_measurements(true.model, times, true.observables, 0.05, replicates, conditions)
        result, _, cpu = timed(faulty, data, conditions=conditions)
        tracemalloc.start()
        timed(faulty, data, conditions=conditions)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{label}: {cpu:.2f} s of CPU, {peak / 1e6:.0f} MB of arrays; {result.explanations[0].description}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("name")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.name == "data":
        return growth()
    problem = options.shared / "data/petab/benchmarks" / options.name / f"{options.name}.yaml"
    result, wall, cpu = timed(*([problem] if problem.exists() else planted(options.shared, options.name, options.seed)))
    print(f"{wall:.1f} s, {cpu:.1f} s of CPU, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    for each in result.explanations[:3]:
        print(f"{each.probability:.2f} {each.description}")
    return None


if __name__ == "__main__":
    main()
