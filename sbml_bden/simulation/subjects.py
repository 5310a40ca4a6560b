"""A reaction that an edit adds varies between subjects as the model's own do. No exported file shows that."""

from dataclasses import replace

from ..data.problem import Problem
from ..model.formula import times
from ..model.model import Model

ADDED = "<factor on added reactions>"


def has_subjects(problem: Problem) -> bool:
    return any(each.added_factor for each in problem.conditions)


def with_added_factor(problem: Problem) -> Problem:
    """With `ADDED` as a parameter, which each subject sets to its own factor."""
    if not has_subjects(problem):
        return problem
    conditions = []
    for each in problem.conditions:
        own = {ADDED: each.added_factor}
        before = None if each.before is None else {**each.before, **own}
        conditions.append(replace(each, settings={**each.settings, **own}, before=before))
    return replace(problem, conditions=tuple(conditions), parameters={**problem.parameters, ADDED: 1.0})


def varied(model: Model, given: Model) -> Model:
    """With that factor on each reaction that the `given` model lacks."""
    added = {name: each for name, each in model.reactions.items() if name not in given.reactions}
    added = {name: replace(each, rate=times(ADDED, each.rate)) for name, each in added.items()}
    return replace(model, reactions={**model.reactions, **added})
