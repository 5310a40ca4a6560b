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
from sbml_bden.repair.candidates.library import Library
from sbml_bden.repair.candidates.scene import Scene
from sbml_bden.repair.explanations import DISTINCT
from sbml_bden.repair.hypothesis import Hypothesis
from sbml_bden.repair.layout import Layout
from sbml_bden.repair.reconstruct import reconstruct
from sbml_bden.repair.refit import Course
from sbml_bden.repair.screen import Screen
from sbml_bden.repair.study import Study
from scipy.optimize import least_squares

from sbml_bden.simulation.runner import SimulationError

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


def candidates(study):
    """Every single edit, as its family and its number there."""
    nominal, nothing = study.system.trajectory, Hypothesis(study.problem.model)
    course = reconstruct(study, nominal)
    scene = Scene(Screen(study, nothing, {}, Course(course, 0.0, np.ones(len(study.sd)))))
    families = [each for each in Library().proposals(scene) if each.kind != "hidden_input"]
    return [(each, int(number)) for each in families for number in np.flatnonzero(np.isfinite(each.log_priors))]


def fitted(study, hypothesis, runner):
    """The least chi-square over the edit's own constants."""
    layout, own = Layout(study, hypothesis), {each.name for each in hypothesis.unknowns}
    dynamics, parameters = layout.dynamics.on(runner), layout.parameters(hypothesis.edits[0].start)
    free = np.array([each.name in own for each in layout.unknowns])[layout.owner]
    start, sd = parameters[free], np.minimum(layout.prior.sd[free], np.where(layout.additive[free], np.inf, 1.0))

    def misfit(move):
        parameters[free] = start + (move - 1) * sd  # about 1, since scipy's differences and first step are relative
        try:
            values = study.misfit(dynamics.simulate(layout.values(parameters)).prediction)
        except SimulationError:
            values = np.full(len(study.sd), np.inf)
        return np.nan_to_num(values, nan=1e6).clip(-1e6, 1e6)

    if not free.any():
        return float((misfit(start) ** 2).sum())
    return 2 * least_squares(misfit, np.ones(free.sum()), diff_step=1e-3, ftol=1e-3, max_nfev=MOST_STEPS).cost


@np.errstate(all="ignore")
def fit_all(case, thinning):
    study, fits = Study(problem_of(case)), []
    everything = candidates(study)
    chosen = everything[::thinning]
    for first in range(0, len(chosen), BATCH):
        edits = [family.build(n, float(family.amplitudes[n])) for family, n in chosen[first : first + BATCH]]
        batch = [each for edit in edits if (each := Hypothesis(study.problem.model, (edit,))).is_possible]
        runner = study.system.compile([*study.system.fluxes, *(flux for each in batch for flux in each.fluxes)])
        fits += [(fitted(study, each, runner), str(each.edits[0].key)) for each in batch]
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
