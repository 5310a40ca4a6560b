"""From the archive to probabilities: one posterior over nothing wrong, the edits and the hidden inputs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, softmax

from ..findings import Verdict
from ..hypotheses.beliefs import ABSORBED, CLEARLY_OFF, MISSED, VISIBLE
from ..hypotheses.constants import WrongValue
from ..hypotheses.hypothesis import Fault, Hypothesis
from ..hypotheses.prior import Priors
from ..search.archive import Archive, Fitted
from ..search.loop import Search
from ..search.moves import FEW_FAULTS
from .effects import Undone

REPORTED_MARGIN = 10.0
FEWEST, MOST = 12, 100
UNEXPLORED = 0.005


class FittedFault(NamedTuple):
    edits: Fault
    size: float  # of its effect on the predictions, in sds
    targets: dict[str, int]
    trust: float  # the probability that the search missed no other fault that would do as well in its place

    @property
    def verdict(self) -> Verdict:
        return self.edits[0].verdict


@dataclass(frozen=True)
class Weighed:
    fitted: Fitted
    score: float  # the log of prior times evidence
    probability: float
    faults: list[FittedFault]  # those of structure first, and of those the largest

    @property
    def verdict(self) -> Verdict:
        return self.faults[0].verdict if self.faults else "none"

    @property
    def targets(self) -> dict[str, int]:
        return {name: sign for fault in reversed(self.faults) for name, sign in fault.targets.items()}

    @property
    def sources(self) -> tuple[str, ...]:
        edits = (edit for fault in self.faults for edit in fault.edits)
        return tuple(dict.fromkeys(name for edit in edits for name in edit.sources(self.fitted.revision.given)))


def _trust(priors: Priors, hypothesis: Hypothesis, fault: Fault) -> float:
    """Of several faults some may be stand-ins: the more likely so, the more there are and the more contrived."""
    odds = (len(hypothesis.faults) - 1) * MISSED * np.exp(priors.of_ordinary_fault - priors.of_edit(fault[0]))
    return 1 / (1 + min(float(odds), 1.0))


def _faults(priors: Priors, fitted: Fitted) -> list[FittedFault]:
    undone = [(edits, Undone(fitted, edits)) for edits in fitted.hypothesis.faults]
    found = [FittedFault(edits, e.size(), e.targets(), _trust(priors, fitted.hypothesis, edits)) for edits, e in undone]
    return sorted(found, key=lambda fault: (fault.verdict == "parameter", -fault.size))


def _log_prior_of_size(archive: Archive, fitted: Fitted, fault: FittedFault) -> float:
    """The part of the prior that keeps a fault apart from none (Johnson and Rossell 2010): it is one that these data
    can show, most often even to a modeller who refits loose constants; and a typo is more than rough."""
    edit, rest, total = fault.edits[0], fitted.hypothesis.without(fault.edits), float(log_ndtr(fault.size - VISIBLE))
    if fitted.hypothesis.precision.is_loose and rest in archive.fits:
        left = np.sqrt(2 * max(fitted.log_likelihood - archive.fits[rest].log_likelihood, 0.0))
        total += max(float(log_ndtr(left - VISIBLE)), np.log(ABSORBED))
    if isinstance(edit, WrongValue) and edit.given and not edit.is_initial:
        off = np.log(fitted.fit.values[edit.name][0] / edit.given)
        total += np.log(1.3 - 1.27 * np.exp(-((off / CLEARLY_OFF) ** 4)))  # of mean 1 under the typo's prior
    return total


def _unexplored(archive: Archive, best: Fitted) -> float:
    """The odds, against the best hypothesis, of an ordinary edit that the search missed and that would fit as well.

    Among loose constants the search does miss some, and a contrived winner is the usual sign of it.
    """
    if not best.hypothesis.edits or not best.hypothesis.precision.is_loose:
        return 0.0
    return min(MISSED * np.exp(archive.priors.of_ordinary_fault - archive.priors.log_prior(best.hypothesis)), 1.0)


def weigh(archive: Archive) -> list[Weighed]:
    """Most probable first. The probabilities leave room for what the search may have missed."""
    ranked = archive.ranked
    least = ranked[0].score - REPORTED_MARGIN
    most = MOST * FEW_FAULTS // max(len(ranked[0].hypothesis.faults), FEW_FAULTS)  # each fault costs a simulation
    fits = [each for place, each in enumerate(ranked[:most]) if place < FEWEST or each.score > least]
    fits += [each for each in ranked if not each.hypothesis.edits and each not in fits]
    fits += [each for each in ranked if each.hypothesis.is_free and each not in fits][:1]
    faults = [_faults(archive.priors, each) for each in fits]
    scores = [
        each.score + sum(_log_prior_of_size(archive, each, fault) for fault in own)
        for each, own in zip(fits, faults, strict=True)
    ]
    probabilities, best = softmax(scores), int(np.argmax(scores))
    probabilities /= 1 + probabilities[best] * _unexplored(archive, fits[best])
    found = map(Weighed, fits, scores, probabilities.tolist(), faults)
    return sorted(found, key=lambda each: -round(each.probability, 9))


def affected(found: list[Weighed], search: Search) -> dict[str, float]:
    """Each state's probability that its equation is wrong.

    Not every candidate was refitted. A small share stands for the others, and goes where the screen located the error.
    """
    archive, located, own = search.archive, search.looks.located, found[0].fitted.revision.given.states
    chances = softmax((located.scores + located.log_priors) / 2) @ (located.directions != 0) if located else []
    screened = dict(zip(own, np.nan_to_num(chances).tolist(), strict=False)) | dict.fromkeys(
        archive.priors.protected, 0.0
    )
    fitted = dict.fromkeys(own, 0.0)
    for each in found:
        fitted |= {name: fitted.get(name, 0.0) + each.probability for name in each.targets}
    return {name: min(1.0, (1 - UNEXPLORED) * p + UNEXPLORED * screened.get(name, 0.0)) for name, p in fitted.items()}
