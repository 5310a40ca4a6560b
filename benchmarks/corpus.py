"""Plant a fault in each curated BioModels file, diagnose it and export every explanation, each in a process of its own.

python benchmarks/corpus.py ../shared/data/biomodels/corpus.tar.xz rows.csv [--every 8] [--only 0072 0545]

Rows are appended as they come, and a rerun skips the models that have one.
"""

import argparse
import csv
import multiprocessing
import random
import resource
import signal
import tarfile
import time
import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import roadrunner
from threadpoolctl import threadpool_limits

import sbml_bden
from sbml_bden import InputError, perturb
from sbml_bden.model.formula import plus, terms
from sbml_bden.simulation import simulate
from sbml_bden.simulation.fluxes import model_fluxes

FEWEST_STATES, MOST_STATES = 2, 50
NOISE, POINTS, VISIBLE = 0.05, 10, 30.0  # the last is the chi-square that a planted fault should cause
COLUMNS = [
    "model",
    "states",
    "outcome",
    "detail",
    "unedited",
    "horizon",
    "fault",
    "visible",
    "located",
    "fits",
    "cpu_s",
]


def run(sbml, model, at):
    """(time, state), from roadrunner on the file itself."""
    runner = roadrunner.RoadRunner(sbml)
    runner.integrator.absolute_tolerance = 1e-14
    runner.integrator.relative_tolerance = 1e-8
    runner.integrator.maximum_num_steps = 2_000_000 // len(at)
    amounts = {name for name in model.states if name not in model.species or model.species[name].is_amount}
    keys = [name if name in amounts else f"[{name}]" for name in model.states]
    course = np.array(runner.simulate(times=list(at), selections=keys))
    if not np.isfinite(course).all():
        raise RuntimeError("a state is not finite")
    return course


def choose_horizon(model):
    """Where ten even points show the most movement, and still follow it. None if roadrunner simulates no span."""
    best, most = None, -1.0
    for horizon in 10.0 ** np.arange(-2, 6) * 1.07:  # not round, so that no measurement falls on an event
        try:
            course = run(model.sbml, model, np.linspace(0, horizon, 10 * POINTS + 1))
        except RuntimeError:
            break
        course /= np.abs(course).max(axis=0) + 1e-300
        fine, coarse = (np.abs(np.diff(each, axis=0)) for each in (course, course[::10]))
        explodes = (np.abs(course[:-10]).max(axis=0) < 1e-3 * np.abs(course[-1])).any()
        if best and (fine.sum(axis=0).max() > 8 or explodes):
            break
        if (seen := np.minimum(coarse, 0.15).sum()) > 1.02 * most:
            best, most = horizon, seen
    return best


def faults(model, choose):
    """In random order: a reaction removed, or a term of a rate rule."""
    removals = [(f"without {name}", perturb.remove_reaction, name) for name in model.reactions]
    removals += [
        (f"without term {place + 1} of {name}'", without_term, name, place)
        for name, rule in model.rate_rules.items()
        for place in range(len(terms(rule)))
    ]
    return choose.sample(removals, min(len(removals), 8))


def without_term(model, name, place):
    kept = [term for each, term in enumerate(terms(model.rate_rules[name])) if each != place]
    return replace(model, rate_rules={**model.rate_rules, name: plus(*kept)})


def plant(model, data, name):
    """The first fault that the data show, or else the last one that can be simulated."""
    planted, at = None, data["time"].unique()
    value, sd = (data[column].to_numpy().reshape(-1, len(at)).T for column in ("value", "sd"))
    for words, edit, *arguments in faults(model, random.Random(name)):
        try:
            sbml = perturb.write_sbml(edit(model, *arguments))
            chi2 = (((run(sbml, model, [0, *at])[1:] - value) / sd) ** 2).sum()
        except (RuntimeError, InputError):
            continue
        planted = words, sbml, chi2 > len(data) + 3 * np.sqrt(2 * len(data)) + VISIBLE
        if planted[2]:
            break
    return planted


def changed_states(model, faulty):
    effects = [set(model_fluxes(each)) for each in (model, faulty)]
    return {name for flux in effects[0] - effects[1] for name, _ in flux.effect}


def trial(name, sbml, report):
    """`report` gets the row's cells as they become known, so that a crash keeps them."""
    model = sbml_bden.read_model(sbml)
    horizon = choose_horizon(model)
    if horizon is None:
        return report(outcome="left out", detail="roadrunner does not simulate it")
    at = np.linspace(0, horizon, POINTS + 1)
    truth = run(sbml, model, np.linspace(0, horizon, 10 * POINTS + 1))[::10]
    unedited = run(perturb.write_sbml(model), model, np.linspace(0, horizon, 10 * POINTS + 1))[::10]
    report(horizon=horizon, unedited=np.array_equal(unedited, truth))
    size = np.abs(truth[1:]).mean(axis=0)
    size = np.maximum(size, np.maximum(0.01 * np.abs(truth[0]), 1e-6 * np.median(size[size > 0]) if size.any() else 1))
    data = pd.MultiIndex.from_product([model.states, at[1:]], names=["observable", "time"]).to_frame(index=False)
    data = data.assign(value=truth[1:].T.ravel(), sd=NOISE * size.repeat(POINTS))
    data["value"] += data["sd"] * np.random.default_rng(0).standard_normal(len(data))
    planted = plant(model, data, name)
    if planted is None:
        return report(outcome="no fault", detail="roadrunner simulates none of the faulty versions")
    report(fault=planted[0], visible=planted[2])
    result = sbml_bden.diagnose(planted[1], data)
    exports = [result.corrected_sbml(place) for place in range(len(result.explanations))]
    simulate(sbml_bden.read_model(exports[0]), at)
    result.next_experiment()
    located = bool(result.explanations[0].targets.keys() & changed_states(model, result.problem.model))
    fits = result.chi2["corrected"] < 2 * len(data)
    return report(outcome="through", located=located, fits=fits)


def work(name, sbml, seconds, pipe):
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        trial(name, sbml, lambda **cells: pipe.send(cells | {"cpu_s": round(time.process_time(), 2)}))
    except InputError as error:
        pipe.send({"outcome": "refused", "detail": " ".join(str(error).split())[:250]})
    except Exception as error:  # whatever it is, it is a finding
        place = traceback.extract_tb(error.__traceback__)[-1]
        pipe.send({"outcome": "crashed", "detail": f"{error!r:.200} in {Path(place.filename).name}:{place.lineno}"})


def isolated(name, sbml, seconds):
    """The limit is on CPU time, which does not depend on what else the machine is doing."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=work, args=(name, sbml, seconds, theirs))
    process.start()
    process.join(10 * seconds)
    hung = process.is_alive() or process.exitcode == -signal.SIGXCPU
    process.kill()
    process.join()
    row = {}
    while ours.poll():
        row |= ours.recv()
    if "outcome" not in row:
        row |= (
            {"outcome": "timed out", "cpu_s": seconds} if hung else {"outcome": "crashed", "detail": process.exitcode}
        )
    return row


def summarise(rows):
    print(rows[rows["outcome"] != "through"][["model", "outcome", "detail"]].to_csv(index=False, header=False))
    rows = rows[rows["outcome"] != "left out"]
    print(rows["outcome"].value_counts().to_string(header=False))
    through = rows[rows["outcome"] == "through"]
    shown = through[through["visible"].astype(bool)]
    print(f"{len(through)} of {len(rows)} models ({len(through) / len(rows):.1%}) go through.")
    print(f"Unedited exports that simulate as the original: {rows['unedited'].sum()} of {rows['unedited'].count()}.")
    print(f"Of {len(shown)} faults that the data show, the top explanation names an affected state for", end=" ")
    print(f"{shown['located'].mean():.1%}, and its chi-square is under 2 a point for {shown['fits'].mean():.1%}.")
    print(f"CPU seconds a model: median {rows['cpu_s'].median():.1f}, most {rows['cpu_s'].max():.1f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="corpus.tsv lies beside it")
    parser.add_argument("rows", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="where --every starts")
    parser.add_argument("--only", nargs="+", default=[""])
    parser.add_argument("--seconds", type=int, default=120, help="of CPU, for each model")
    options = parser.parse_args()
    index = pd.read_csv(options.corpus.with_name("corpus.tsv"), sep="\t", index_col="id")
    index = index[index["ode_states"].between(FEWEST_STATES, MOST_STATES) & (index["roadrunner_simulates"] == 1)]
    names = [name for name in index.index if any(part in name for part in options.only)][options.first :: options.every]
    with tarfile.open(options.corpus) as archive:
        files = {Path(each.name).stem: archive.extractfile(each).read() for each in archive if each.isfile()}
    if not options.rows.exists():
        options.rows.write_text(",".join(COLUMNS) + "\n")
    done = set(pd.read_csv(options.rows)["model"])
    roadrunner.Logger.disableLogging()
    with threadpool_limits(1), np.errstate(all="ignore"):
        trial("warm-up", sbml_bden.biomodels.load("cascade").model.sbml, lambda **_: None)  # so that forks start warm
        for name in [name for name in names if name not in done]:
            row = isolated(name, files[name].decode(), options.seconds)
            with options.rows.open("a", newline="") as file:
                csv.DictWriter(file, COLUMNS).writerow(row | {"model": name, "states": index.loc[name, "ode_states"]})
    summarise(pd.read_csv(options.rows))


if __name__ == "__main__":
    main()
