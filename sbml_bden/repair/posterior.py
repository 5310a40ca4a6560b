"""From fitted hypotheses to probabilities: one posterior over nothing wrong, the edits and the hidden inputs."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, softmax

from ..findings import Verdict
from ..simulation.runner import SimulationError
from .directions import Located
from .hypothesis import Edit
from .layout import Layout
from .pushes import targets
from .refit import Fit

REPORTED_MARGIN = 10.0
FEWEST, MOST = 8, 60
UNEXPLORED = 0.005
CLEARLY_OFF = 0.65  # in a constant's logarithm
VISIBLE = 4.0  # sds by which a fault must move the predictions, taken together, to be one that these data show


@dataclass(frozen=True)
class Account:
    """One fitted hypothesis, as an account of the data."""

    fit: Fit
    probability: float
    verdict: Verdict
    targets: dict[str, int]
    sources: tuple[str, ...]


def _effect(fit: Fit, edit: Edit) -> float:
    """How far the predictions move without the edit, in sds."""
    own = {unknown.name for unknown in edit.unknowns}
    try:
        layout = Layout(fit.study, fit.hypothesis.without(edit))
        values = layout.values(layout.parameters({name: v for name, v in fit.values.items() if name not in own}))
        misfit = fit.study.misfit(layout.dynamics.on(fit.layout.dynamics.runner).simulate(values).prediction)
    except (SimulationError, KeyError):  # the latter: a flux that was not compiled
        return np.inf
    return float(np.nan_to_num(np.linalg.norm((misfit - fit.misfit) / fit.noise.scales), nan=np.inf))


def _distinctness(fit: Fit) -> float:
    """Log odds against calling a value wrong that is only a little off: that is what rough constants stand for."""
    ratios = [
        fit.values[unknown.name][0] / unknown.centre
        for edit in fit.hypothesis.edits
        for unknown in edit.unknowns
        if edit.kind == "parameter"
    ]
    return float(np.log(1.3 - 1.27 * np.exp(-((np.log(ratios) / CLEARLY_OFF) ** 4))).sum())


def accounts(ranked: list[Fit]) -> list[Account]:
    """Most probable first."""
    fits = [
        fit
        for place, fit in enumerate(ranked[:MOST])
        if place < FEWEST or fit.score > ranked[0].score - REPORTED_MARGIN
    ]
    fits += [fit for fit in ranked if not fit.hypothesis.edits and fit not in fits]
    effects = [np.array([_effect(fit, edit) for edit in fit.hypothesis.edits]) for fit in fits]
    scores = [
        fit.score + _distinctness(fit) + log_ndtr(each - VISIBLE).sum() for fit, each in zip(fits, effects, strict=True)
    ]
    found = []
    for fit, each, probability in zip(fits, effects, softmax(scores), strict=True):
        edits = [fit.hypothesis.edits[place] for place in np.argsort(-each, kind="stable")]
        signs: dict[str, int] = {}
        for edit in edits:
            signs = targets(fit, edit) | signs
        sources = tuple(dict.fromkeys(source for edit in edits for source in edit.sources))
        found.append(Account(fit, float(probability), edits[0].verdict if edits else "none", signs, sources))
    return sorted(found, key=lambda account: -round(account.probability, 9))


def affected(found: list[Account], located: Located, protected: Collection[str]) -> dict[str, float]:
    """Each state's probability that its equation is wrong.

    Not every candidate was refitted. A small share stands for the others, and goes where the screen located the error.
    """
    own = found[0].fit.hypothesis.original.states
    screened = dict(zip(own, softmax(located.scores / 2) @ (located.directions != 0), strict=False))
    screened |= dict.fromkeys(protected, 0.0)
    fitted = dict.fromkeys(own, 0.0)
    for each in found:
        fitted |= {name: fitted.get(name, 0.0) + each.probability for name in each.targets}
    return {
        name: min(1.0, (1 - UNEXPLORED) * share + UNEXPLORED * float(np.nan_to_num(screened.get(name, 0.0))))
        for name, share in fitted.items()
    }
