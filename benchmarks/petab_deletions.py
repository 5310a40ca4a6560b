"""Published models with their real data: diagnose each intact, then with one reaction deleted at a time.

    python benchmarks/petab_deletions.py FOLDER --rows deletions.csv [--models Boehm Bruno] [--refit] [--draws 5]

FOLDER holds PEtab problems, one a subfolder. At most ten reactions of a model are deleted, evenly spaced in the file.
A deletion counts if chi-square rises by 30 or more. It is found if one of the top three explanations is a missing
term whose signed targets are the reaction's net effect. A time-out, a crash or a model that can no longer be
simulated counts as not found. Rows are appended as they finish, and a second run skips those that are there.

With --refit, the other estimated parameters are first refitted locally without the reaction, as by a modeller who
never knew of it; the rise is then twice the loss in log-likelihood. With --draws, each intact model is also diagnosed
that many times with every estimated parameter 2.5 to 3.5 times too large or too small, within its bounds.
"""

import argparse
import csv
import multiprocessing
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import sbml_bden
from sbml_bden.calibration.climb import Landscape
from sbml_bden.calibration.likelihood import StatedObjective, fitted_sigmas, log_likelihood
from sbml_bden.calibration.unknowns import free_values
from sbml_bden.data.petab_out import petab_files
from sbml_bden.data.problem import Observable
from sbml_bden.model.edits import remove_reaction
from sbml_bden.simulation import predict
from sbml_bden.simulation.equations import plain_values

MOST = 10
VISIBLE = 30.0
COLUMNS = [
    "model",
    "deleted",
    "draw",
    "status",
    "rise",
    "rank",
    "verdict",
    "probability",
    "nominal",
    "corrected",
    "cpu_s",
    "top",
]


def chi2(problem):
    return float((predict(problem)["residual"] ** 2).sum(skipna=False))


def net_effect(problem, name):
    """State: sign. A reversible reaction may run backwards, so its rate in the first condition gives the direction."""
    rows, reaction = problem.measurements, problem.model.reactions[name]
    rows = replace(rows, observable=np.zeros_like(rows.observable))
    rates = predict(replace(problem, observables=(Observable(name, name),), measurements=rows))["simulation"]
    direction = -1 if rates[rows.condition == 0].mean() < 0 else 1
    net = {state: reaction.products.get(state, 0) - reaction.reactants.get(state, 0) for state in problem.model.states}
    return {state: direction * int(np.sign(count)) for state, count in net.items() if count}


def diagnosis(path, effect=None):
    start = time.process_time()
    found = sbml_bden.diagnose(path, seed=0).to_dict()
    explanations = found["explanations"]
    right = [each["verdict"] == "missing" and each["targets"] == effect for each in explanations]
    return {
        "status": "diagnosed",
        "rank": right.index(True) + 1 if any(right) else None,
        "verdict": explanations[0]["verdict"],
        "probability": round(explanations[0]["probability"], 3),
        "top": explanations[0]["description"],
        "cpu_s": round(time.process_time() - start, 1),
        **{name: found["chi2"][name] for name in ("nominal", "corrected")},
    }


def written(problem, values, folder):
    """The problem's files, with these nominal values."""
    initial = {name: values.get(name, value) for name, value in problem.model.initial.items()}
    model = replace(problem.model, initial=initial, changes=())  # the file must not tell what was done to it
    for name, text in petab_files(problem, model, values).items():
        Path(folder, name).write_text(text, encoding="utf-8")
    return Path(folder, "problem.yaml")


def threefold_off(problem, draw):
    random, given = np.random.default_rng(draw), plain_values(problem)
    return {
        name: float(np.clip(given[name] * random.uniform(2.5, 3.5) ** random.choice([-1, 1]), known.lower, known.upper))
        for name, known in problem.uncertainty.items()
        if known.sd != 0
    }


@np.errstate(all="ignore")
def refitted(problem):
    """The log-likelihood and the values of the nearest optimum."""
    objective = StatedObjective(problem)
    landscape = Landscape(objective, free_values(objective))
    fit = landscape.polished(landscape.variant.position(objective.system.at))
    if fit is None:
        raise sbml_bden.InputError("The model cannot be refitted.")
    return log_likelihood(fit), {name: float(each[0]) for name, each in fit.values.items()} | fitted_sigmas(fit)


def work(path, reaction, draw, refit, folder, pipe):
    """Sends what it knows as it goes, so that a time-out still leaves the rise in chi-square."""
    threadpool_limits(1)
    try:
        problem = sbml_bden.load_problem(path)
        if not reaction:
            return pipe.send(diagnosis(written(problem, threefold_off(problem, draw), folder) if draw else path))
        lacking = replace(problem, model=remove_reaction(problem.model, reaction))
        if refit:
            (before, _), (after, values) = refitted(problem), refitted(lacking)
            rise = 2 * (before - after)
        else:
            rise, values = chi2(lacking) - chi2(problem), {}
        pipe.send({"rise": rise})
        if rise < VISIBLE:
            return pipe.send({"status": "invisible"})
        return pipe.send(diagnosis(written(lacking, values, folder), net_effect(problem, reaction)))
    except sbml_bden.InputError as error:
        return pipe.send({"status": "refused", "top": str(error)[:300]})


def run(context, path, reaction, draw, options):
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        process = context.Process(target=work, args=(path, reaction, draw, options.refit, folder, sender))
        process.start()
        process.join(options.timeout)
        row = {
            "model": path.parent.name,
            "deleted": reaction,
            "draw": draw,
            "status": "timeout" if process.is_alive() else "crashed",
        }
        process.kill()
        process.join()
    while receiver.poll():
        row |= receiver.recv()
    return row


def deletions(path, most):
    reactions = list(sbml_bden.load_problem(path).model.reactions)
    places = np.linspace(0, len(reactions) - 1, min(most, len(reactions))).round()
    return [reactions[int(place)] for place in places]


def report(rows):
    intact, deleted = rows[rows["deleted"].isna()], rows[rows["deleted"].notna()]
    print(intact.drop(columns=["deleted", "rise", "rank"]).to_string(index=False, max_colwidth=80), end="\n\n")
    if len(drawn := intact[intact["draw"] > 0]):
        accepted = drawn[drawn["model"].isin(intact["model"][(intact["draw"] == 0) & (intact["verdict"] == "none")])]
        print(f"threefold off, still accepted: {(accepted['verdict'] == 'none').sum()} of {len(accepted)}", end="\n\n")
    counted = deleted[deleted["status"] != "invisible"]
    table = pd.DataFrame(
        {
            "deleted": deleted.groupby("model").size(),
            "counted": counted.groupby("model").size(),
            "failed": (counted["status"] != "diagnosed").groupby(counted["model"]).sum(),
            "first": (counted["rank"] == 1).groupby(counted["model"]).sum(),
            "top3": (counted["rank"] <= 3).groupby(counted["model"]).sum(),
        }
    )
    table.loc["all"] = table.sum()
    print(table.fillna(0).astype(int).to_string())
    print(f"\namong the top three: {(counted['rank'] <= 3).mean():.0%} of {len(counted)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=Path, required=True, help="the CSV file to append to")
    parser.add_argument("--models", nargs="+", default=[""], help="how their folders' names start (default: all)")
    parser.add_argument("--only", choices=["intact", "deleted"])
    parser.add_argument("--refit", action="store_true", help="refit the rest after each deletion")
    parser.add_argument("--most", type=int, default=MOST, help=f"deletions a model (default {MOST})")
    parser.add_argument("--draws", type=int, default=0, help="of constants that are threefold off")
    parser.add_argument("--timeout", type=float, default=600, help="seconds a job (default 600)")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    paths = [
        path for path in sorted(options.folder.glob("*/*.yaml")) if path.parent.name.startswith((*options.models,))
    ]
    if not paths:
        parser.error(f"no such PEtab problem in {options.folder}")
    if not options.rows.exists():
        options.rows.write_text(",".join(COLUMNS) + "\n")
    done = {(row.model, row.deleted, row.draw) for row in pd.read_csv(options.rows, keep_default_na=False).itertuples()}
    jobs = [(path, "", draw) for draw in range(options.draws + 1) for path in paths if options.only != "deleted"]
    jobs += [(path, each, 0) for path in paths if options.only != "intact" for each in deletions(path, options.most)]

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["sbml_bden.data.petab_out", "sbml_bden.simulation"])  # seconds to import
    with ThreadPoolExecutor(options.jobs) as pool, options.rows.open("a", newline="", buffering=1) as file:
        todo = [(path, *job) for path, *job in jobs if (path.parent.name, *job) not in done]
        for future in as_completed([pool.submit(run, context, *job, options) for job in todo]):
            csv.DictWriter(file, COLUMNS).writerow(row := future.result())
            print(
                *(row.get(name) or "-" for name in ("model", "deleted", "draw", "status", "verdict", "rank", "cpu_s")),
                flush=True,
            )
    report(pd.read_csv(options.rows))


if __name__ == "__main__":
    main()
