"""The outermost layer of the search: it starts again where its fits show that the rows need other weights."""

from collections.abc import Sequence
from typing import NamedTuple

from ..fitting.objective import Objective
from ..fitting.weighting import MOST_WEIGHTINGS, better_weighting
from ..hypotheses.prior import Priors
from ..hypotheses.table import Table, TimeUnit
from ..progress import Progress
from .archive import Entrant, Fitted
from .loop import Search
from .tables import Reading, expected_of_slips, read_on


class _Restart(NamedTuple):
    first: Reading
    log_odds: float  # makes its scores comparable with those under the old weights


def search_readings(
    table: Table, objective: Objective, priors: Priors, seed: int | None, progress: Progress
) -> list[Reading]:
    """The weights are judged after the first pass, which spares most tables a long search with the wrong ones."""
    first = _first_pass(table, Search(objective, priors, seed, progress), [])
    for _ in range(MOST_WEIGHTINGS):
        again = _reweighed([first], is_final=False)
        if not again or again.first.score + again.log_odds < first.score:
            break
        first = again.first
    readings = read_on(first)
    for _ in range(MOST_WEIGHTINGS):
        if not (again := _reweighed(readings, is_final=True)):
            break
        others = read_on(again.first)
        if max(each.score for each in others) + again.log_odds < max(each.score for each in readings):
            break
        readings = others
    return readings


def _first_pass(table: Table, search: Search, known: Sequence[Fitted]) -> Reading:
    search.begin([Entrant(each.hypothesis, [each.start]) for each in known])
    search.look()
    return Reading.of(table, search)


def _witnesses(reading: Reading) -> list[Fitted]:
    """The leader may have an edit too many, which takes the largest noise for biology."""
    named = [each for each in reading.search.archive.ranked if not each.hypothesis.is_free]
    simpler = (next((each for each in named if len(each.hypothesis.faults) == count), named[0]) for count in (0, 1))
    return list(dict.fromkeys([named[0], *simpler]))


def _is_plain(fitted: Fitted) -> bool:
    return len(fitted.hypothesis.faults) < 2 and not fitted.hypothesis.precision.is_loose


def _reweighed(readings: Sequence[Reading], is_final: bool) -> _Restart | None:
    """The first of the `readings` is of the table as given, and another can speak for it if it has the same rows.

    Until the search `is_final`, a contrived fit may only stand in for a slip or an edit that is yet to be found.
    """
    given, best = readings[0], max(readings, key=lambda each: each.score)
    problem, search, found = given.table.problem, given.search, []
    if search.progress.is_stopped or search.is_written_out:
        return None
    for reading in (given, best)[: 1 + (best is not given)]:
        if len(reading.table.problem.measurements) == len(problem.measurements):
            for each in _witnesses(reading):
                behind = best.score - each.score - reading.log_odds
                if (is_final or _is_plain(each)) and (better := better_weighting(each.fit, behind)):
                    found.append((better.gain - behind, better.weighting, reading))
    if not found:
        return None
    gain, weighting, reading = max(found, key=lambda each: each[0])
    if not is_final and expected_of_slips(given) > best.score + gain:
        return None
    search.report("weighing the measurements anew")
    table, priors = Table(weighting.apply(problem)), search.archive.priors
    known = _witnesses(given if any(isinstance(each, TimeUnit) for each, _ in reading.table.faults) else reading)
    anew = Search(Objective(table.problem, priors.protected), priors, search.seed, search.progress)
    # The replicates' density is in the units of the table that this reading amended.
    faults = sum(fault.log_jacobian(own) for fault, own in reading.table.faults)
    averaged = 1 - len(table.problem.measurements) / len(problem.measurements)
    return _Restart(_first_pass(table, anew, known), weighting.log_prior + weighting.log_density + averaged * faults)
