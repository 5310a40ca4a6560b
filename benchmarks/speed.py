"""The CPU time of a whole diagnosis, beside plain simulations, the sequential sampler, and fitting every candidate.

    python benchmarks/speed.py ../shared --rows speed.csv [--every 5] [--sampled 1] [--fitted 2] [--steps 1500]

The cases are the `paper` suite's, of the G protein and UV-B models. A diagnosis reads the files and gives bands,
ranking and export. A plain simulation is roadrunner's `resetAll` and `simulate(0, horizon, 51)` of the loaded file.
Every ratio is of times taken one after the other in one process. Rows are saved as they finish, and a second run
skips them.

Fitting every candidate takes each single edit in the library but the inputs of free shape, and fits its own constants
with scipy's `least_squares`. It is flattered: variants are compiled fifty at a time, a fit starts from the screen's
estimate where there is one, and none gets more than 20 steps. With --thinning N only every Nth candidate is fitted;
the time is then scaled up, and the fits are not compared.
"""

import time
from functools import partial

import numpy as np
import roadrunner
from planting import scorer
from references import arguments, kept_rows, problem_of, run
from scipy.optimize import least_squares

from sbml_bden.conclusion.explanations import DISTINCT
from sbml_bden.fitting.objective import Objective
from sbml_bden.hypotheses.hypothesis import Hypothesis
from sbml_bden.hypotheses.prior import Priors
from sbml_bden.progress import Progress
from sbml_bden.search.families import FAMILIES
from sbml_bden.search.loop import Search
from sbml_bden.search.start import Start

SIMULATIONS, BATCH, MOST_STEPS = 200, 50, 20


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def default(case):
    (result, _), seconds = timed(partial(run, case, "default", 0))
    return {"default_s": seconds, "chi2": result["chi2"]["corrected"], "top": result["explanations"][0]["description"]}


def against_simulations(case, options):
    runner, horizon = roadrunner.RoadRunner(case["model.xml"]), case["truth"]["horizon"]
    _, seconds = timed(lambda: [(runner.resetAll(), runner.simulate(0, horizon, 51)) for _ in range(SIMULATIONS)])
    return default(case) | {"other_s": seconds / SIMULATIONS}


def against_sampler(case, options):
    return default(case) | {"other_s": timed(partial(run, case, "sequential", options.steps))[1]}


def candidates(search):
    """Every single edit, with the start that the screen gives it."""
    survey, found = search.moves.survey(Hypothesis(), Start({}), search.as_given.view), {}
    for each in (each for family in FAMILIES for each in family(survey) if each.kind != "hidden_input"):
        found |= dict(each.build(number, float(size)) for number, size in enumerate(each.amplitudes))
    return list(found.items())


def fitted(variant, start):
    """The least chi-square over the edit's own constants."""
    sd = np.minimum(variant.prior.sd, np.where(variant.additive, np.inf, 1.0))

    def misfit(move):  # about 1, since scipy's differences and first step are relative
        return np.nan_to_num(variant.misfit(start + (move - 1) * sd), nan=1e6).clip(-1e6, 1e6)

    if not len(start):
        return float((misfit(start) ** 2).sum())
    return 2 * least_squares(misfit, np.ones(len(start)), diff_step=1e-3, ftol=1e-3, max_nfev=MOST_STEPS).cost


@np.errstate(all="ignore")
def fit_all(case, thinning):
    problem, fits = problem_of(case), []
    search = Search(Objective(problem), Priors(problem), 0, Progress())
    archive, everything = search.archive, candidates(search)
    chosen = everything[::thinning]
    for batch in (chosen[first : first + BATCH] for first in range(0, len(chosen), BATCH)):
        hypotheses = [Hypothesis().plus(edit) for edit, _ in batch]
        for (edit, values), each, variant in zip(batch, hypotheses, archive.runnable(hypotheses), strict=True):
            start = Start({}, {edit: values}).position([edit], archive.revision(each), variant)
            fits.append((fitted(variant, start), repr(edit)))
    return len(everything), *min(fits)


def against_fitting(case, options):
    (count, chi2, best), seconds = timed(partial(fit_all, case, options.thinning))
    row = default(case) | {"other_s": seconds * options.thinning, "candidates": count}
    return row | ({"best_chi2": chi2, "best": best} if options.thinning == 1 else {})


def evenly(cases, count):
    return [cases[int((place + 0.5) * len(cases) / count)] for place in range(count)]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--systems", nargs="+", default=["gprotein", "uvb"])
    parser.add_argument("--every", type=int, default=5, help="of each model's cases, against simulations; 0 for none")
    parser.add_argument("--sampled", type=int, default=1, help="faulty cases of each model, against the sampler")
    parser.add_argument("--fitted", type=int, default=2, help="faulty cases of each model, against fitting everything")
    parser.add_argument("--thinning", type=int, default=1)
    options = parser.parse_args()
    suite = list(enumerate(scorer(options.shared).read(options.shared / "cases" / "paper.jsonl.xz")))
    jobs = []
    for system in options.systems:
        cases = [(number, case) for number, case in suite if case["truth"]["system"] == system]
        faulty = [(number, case) for number, case in cases if case["truth"]["verdict"] not in ("none", "unscored")]
        default(faulty[0][1])  # imports and compiled kernels are loaded once in a process
        for measure, setting, chosen in (
            (against_simulations, 0, cases[:: options.every] if options.every else []),
            (against_sampler, options.steps, evenly(faulty, options.sampled)),
            (against_fitting, options.thinning, evenly(faulty, options.fitted)),
        ):
            keys = {"measure": measure.__name__, "setting": setting, "system": system}
            jobs += [(keys | {"case": number}, partial(measure, case, options)) for number, case in chosen]
    rows = kept_rows(options.rows, jobs)
    ratio = rows["other_s"] / rows["default_s"]
    rows["ratio"] = ratio.where(rows["measure"] != "against_simulations", 1 / ratio)
    groups = rows.groupby(["measure", "system"], sort=False)
    table = groups[["default_s", "other_s"]].mean().join(groups["ratio"].agg(["size", "mean", "min", "median", "max"]))
    print("Ratios: the simulations that a diagnosis costs, and how many times faster it is than the others.")
    print(table.to_string(float_format="{:.4g}".format))
    if len(full := rows[rows["best_chi2"].notna()] if "best_chi2" in rows else []):
        print(full[["system", "case", "candidates", "chi2", "best_chi2", "top"]].to_string(index=False))
        good = (full["chi2"] <= full["best_chi2"] + DISTINCT).sum()
        print(f"Our export is within {DISTINCT:g} of the least chi-square in {good} of {len(full)} cases.")


if __name__ == "__main__":
    main()
