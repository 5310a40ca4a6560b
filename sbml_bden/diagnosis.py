"""The main job: a model and measurements in, ranked explanations out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .conclusion.readings import conclude, with_given_table
from .data.load import as_problem
from .errors import InputError
from .estimation.blanks import with_blanks_fitted
from .fitting.cores import own_threads
from .fitting.objective import Objective
from .hypotheses.prior import Priors
from .hypotheses.table import Table
from .progress import progress_line, stopped_by_ctrl_c
from .published import diagnose_as_published
from .result import Result
from .search.noise import search_readings


def diagnose(
    model: Any,
    data: Any = None,
    *,
    observables: Any = None,
    conditions: Any = None,
    inputs: Any = None,
    noise: Literal["normal", "lognormal"] | None = None,
    unknown_scale: Any = False,
    unknown_offset: Any = False,
    constants: Any = None,
    candidates: Sequence[str] | Mapping[str, float] | None = None,
    forbid: Sequence[str] = (),
    extra: Sequence[str] = (),
    protect: Sequence[str] = (),
    network: Any = None,
    max_edits: int | None = None,
    sampler: Literal["joint", "sequential", "den"] = "joint",
    seed: int | None = 0,
    progress: bool = False,
    time_limit: float | None = None,
) -> Result:
    """Find what is missing or wrong in a model, from time courses that it does not fit.

    `model` is a path, SBML or Antimony text, a libsbml, roadrunner or tellurium object, a BioModels id, a PEtab YAML
    file, or a `Problem`. `data` and the keywords up to `constants` are those of `load_problem` (docs/data.md).

    candidates: the kinds of edit to try, or weights for some kinds; `[]` leaves hidden inputs alone.
    forbid: kinds not to try.
    extra: reactions of your own, as "A -> B; k * A".
    protect: ids of the species, reactions and parameters that no edit may change.
    network: a gene network, whose links make the matching candidates likelier.
    max_edits: the most faults in one explanation; by default, as many as the evidence supports.
    sampler: "sequential" and "den" run the published methods instead.
    time_limit: seconds after which the search stops, as it does on Ctrl-C. The answer is then marked as unfinished.
    """
    if sampler not in ("joint", "sequential", "den"):
        raise InputError(f"There is no sampler {sampler!r}. Choose joint, sequential or den.")
    if seed is not None and seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if max_edits is not None and max_edits < 1:
        raise InputError(f"max_edits must be 1 or more, not {max_edits}.")
    if time_limit is not None and sampler != "joint":
        raise InputError(f"The {sampler} method has no answer until it ends. Leave out time_limit.")
    tables = {"observables": observables, "conditions": conditions, "inputs": inputs, "constants": constants}
    problem = as_problem(
        model, data, {**tables, "noise": noise, "unknown_scale": unknown_scale, "unknown_offset": unknown_offset}
    )
    forbid, extra, protect = ([each] if isinstance(each, str) else list(each) for each in (forbid, extra, protect))
    if not isinstance(candidates, Mapping | None):
        candidates = [candidates] if isinstance(candidates, str) else list(candidates)
    settings: dict[str, Any] = {"seed": seed, "sampler": sampler, "candidates": candidates, "forbid": forbid}
    settings |= {"extra": extra, "protect": protect, "max_edits": max_edits, "network": network is not None}
    settings |= {"noise": noise, "time_limit": time_limit}
    sources = [model, data, observables, conditions, inputs, constants]
    links = None if network is None else network.scores
    # Trial values overflow as a matter of course; whatever is not finite is rejected where it arises.
    with progress_line("simulating", progress, time_limit) as report, np.errstate(all="ignore"):
        with stopped_by_ctrl_c(report):
            problem = with_blanks_fitted(problem, seed, report)
        priors = Priors(problem, candidates, forbid, extra, protect, links, max_edits)
        problem = replace(problem, new_species=priors.new_species)
        objective = Objective(problem, priors.protected)
        if sampler != "joint":
            return Result(diagnose_as_published(objective, sampler, seed, settings, report=report), sources)
        with own_threads(objective.system.trajectory.states.size), stopped_by_ctrl_c(report):
            report("reconstructing the states")
            readings = search_readings(Table(problem), objective, priors, seed, report)
            return Result(with_given_table(conclude(readings, seed, settings, report.is_stopped), problem), sources)
