"""Read each curated BioModels file, and compare with roadrunner on the file itself, before and after seeded edits.

python benchmarks/corpus_reading.py ../shared/data/biomodels/corpus.tar.xz [--every 5] [--only 0072 0545]
"""

import argparse
import multiprocessing
import random
import tarfile
import time
from collections import Counter

import numpy as np
import roadrunner

from sbml_bden import InputError
from sbml_bden.model import edits
from sbml_bden.model.formula import times
from sbml_bden.sbml.read import read_model
from sbml_bden.sbml.write import to_antimony, write_sbml
from sbml_bden.simulation import simulate

TIMES = np.array([0, 0.317, 1.13, 3.71, 9.73])  # uneven, so that none falls on an event
AGREEMENT = 1e-3  # of each state's largest size
MAX_STATES = 100
SECONDS = 30


def reference(sbml, model, tolerance):
    """(times, states), from roadrunner alone."""
    runner = roadrunner.RoadRunner(sbml)
    runner.integrator.relative_tolerance = tolerance
    runner.integrator.absolute_tolerance = tolerance * 1e-8
    runner.integrator.maximum_num_steps = 200_000
    as_amount = {name for name in model.states if name not in model.species or model.species[name].is_amount}
    keys = [name if name in as_amount else f"[{name}]" for name in model.states]
    return np.array(runner.simulate(times=list(TIMES), selections=keys))


def distance(ours, theirs):
    size = np.abs(theirs).max(axis=0)
    return float(np.max(np.abs(ours - theirs) / np.maximum(size, 1e-9 * size.max() or 1.0)))


def compare(sbml, model):
    try:
        theirs = reference(sbml, model, 1e-10)
        if not distance(reference(sbml, model, 1e-8), theirs) < AGREEMENT:
            return "no reference", "roadrunner's result depends on its tolerance"
    except RuntimeError as error:
        return "no reference", str(error)[:100]
    try:
        gap = distance(simulate(model, TIMES).to_numpy(), theirs)
    except Exception as error:  # whatever it is, it is a finding
        return "fails", f"{type(error).__name__}: {error}"[:200]
    return ("agrees", "") if gap < AGREEMENT else ("differs", f"by {gap:.2g}")


def edited(model, seed):
    """One edit of each kind that the model allows."""
    choose = random.Random(seed).choice
    source, sink, regulator, fed, hidden = (choose(model.states) for _ in range(5))
    rate = times("planted", model.volume(source), source)
    model = edits.add_reaction(model, {source: 1}, {sink: 1}, rate, {"planted": 0.01})
    if model.reactions:
        model = edits.add_regulator(model, choose(list(model.reactions)), regulator, -1, 0.1)
        model = edits.scale_reaction(model, choose(list(model.reactions)), 0.9)
        model = edits.remove_reaction(model, choose(list(model.reactions)))
    name, value = choose([each for each in model.initial.items() if isinstance(each[1], float)])
    model = edits.set_parameter(model, name, 1.1 * value)
    model = edits.add_hidden_input(model, fed, [0, 2, 5], [0, 0.01, 0])
    return edits.hide_species(model, hidden) if len(model.states) > 1 else model


def check(name, sbml):
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    start = time.process_time()
    try:
        model = read_model(sbml)
    except InputError as error:
        return {"read": ("refused", str(error).splitlines()[0][:150])}, {}
    seconds = {"read": time.process_time() - start}
    outcome = {"read": ("read", ""), "unedited export": ("same" if write_sbml(model) == sbml else "other", "")}
    if 1 <= len(model.states) <= MAX_STATES:
        outcome["simulation"] = compare(sbml, model)
        model = edited(model, name)
        start = time.process_time()
        try:
            export = write_sbml(model)  # raises on a new consistency error
        except InputError as error:
            return outcome | {"export": ("invalid", str(error))}, seconds
        seconds["export"] = time.process_time() - start
        outcome |= {"export": ("valid", ""), "edited simulation": compare(export, model)}
        try:
            outcome["edited Antimony"] = compare(read_model(to_antimony(model)).sbml, model)
        except InputError as error:
            outcome["edited Antimony"] = "unreadable", str(error)[:600]
    return outcome, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=[""])
    options = parser.parse_args()
    with tarfile.open(options.corpus) as archive:
        files = {each.name.rpartition("/")[2]: archive.extractfile(each).read() for each in archive if each.isfile()}
    counts, timings = Counter(), []
    pool = multiprocessing.Pool(1)
    for name in [name for name in sorted(files) if any(part in name for part in options.only)][:: options.every]:
        try:
            outcome, seconds = pool.apply_async(check, (name, files[name].decode())).get(SECONDS)
        except multiprocessing.TimeoutError:
            pool.terminate()
            pool = multiprocessing.Pool(1)
            outcome, seconds = {"all": ("timed out", f"after {SECONDS} s")}, {}
        timings.append(seconds)
        for step, (verdict, detail) in outcome.items():
            counts[step, verdict] += 1
            if detail:
                print(name, step, verdict, detail, flush=True)
    pool.terminate()
    for (step, verdict), count in sorted(counts.items()):
        print(f"{step:18} {verdict:13} {count}")
    for step in ("read", "export"):
        print(f"{step}: median {1000 * np.median([each[step] for each in timings if step in each]):.1f} ms of CPU")


if __name__ == "__main__":
    main()
