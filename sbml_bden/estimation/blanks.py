"""A PEtab problem whose nominal values are left blank, made ready for a diagnosis."""

from dataclasses import replace

from ..calibration.multistart import calibrate
from ..data.problem import Problem
from ..fitting.sds import plain_sigmas
from ..progress import Progress
from .export import export


def with_blanks_fitted(problem: Problem, seed: int | None, progress: Progress) -> Problem:
    """The values that were given stay as they are, since the diagnosis is to judge them."""
    sigmas = plain_sigmas(problem)
    if not any(each.blank and name not in sigmas for name, each in problem.uncertainty.items()):
        return problem
    held = {
        name: replace(each, sd=0.0)
        for name, each in problem.uncertainty.items()
        if not each.blank and name not in sigmas
    }
    blanks = replace(problem, uncertainty={**problem.uncertainty, **held})
    fitted = export(calibrate(blanks, seed, progress))
    return replace(problem, model=fitted.model, parameters=fitted.parameters)
