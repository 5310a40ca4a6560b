"""The outer layer of the search: the table as given, and then as the likeliest of its own faults would amend it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from ..errors import InputError
from ..fitting.objective import Objective
from ..hypotheses.beliefs import ROUGH, TABLE_KINDS, VISIBLE
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.prior import Priors
from ..hypotheses.table import Factors, Table, TableFault, TimeUnit
from .amendments import Amendment, amendments, fitted_factors, time_units
from .archive import MARGIN, Entrant, Fitted
from .loop import Search, finished
from .start import Start

MOST_TABLES = 6  # amended ones, as each costs a search
ON_SPEC = 2  # of them may be tried although no fit so far bears them out


@dataclass(frozen=True)
class Reading:
    """One way to read the table, and the search for what is then wrong with the model."""

    table: Table
    search: Search
    log_odds: float  # turns its archive's scores into the log of prior times the density of the table as given

    @classmethod
    def of(cls, table: Table, search: Search) -> Self:
        priors, log_sd = search.archive.priors, search.archive.objective.log_sd
        faults = sum(_log_prior(fault, priors) + fault.log_jacobian(problem) for fault, problem in table.faults)
        return cls(table, search, faults - float(log_sd.sum()))

    @property
    def score(self) -> float:
        return self.search.archive.best.score + self.log_odds

    @property
    def of_given_structure(self) -> float:
        return self.log_odds + next(each.score for each in self.search.archive.ranked if not each.hypothesis.edits)


class _Lead(NamedTuple):
    table: Table  # before the fault
    fault: TableFault
    expected: float  # the reading's score
    gain: float  # of that, over the source
    source: Fitted


def read_on(first: Reading) -> list[Reading]:
    """The given table gets a whole search, unless after its first pass a slip alone makes the model fit well."""
    readings, is_doubted = [first], "data" in first.search.archive.priors.shares
    if is_doubted and not first.search.is_settled:
        near = (each for each in _leads(readings[0]) if not each.source.hypothesis.precision.is_loose)
        lead = max(near, key=lambda each: each.expected, default=None)
        if lead and lead.expected > readings[0].score + MARGIN:
            readings += [each for each in _begun(lead, readings[0]) if each.search.is_settled]
    for each in readings[1:]:
        each.search.look()
    readings[-1] = Reading.of(readings[-1].table, finished(readings[-1].search))
    leads, tried = list(_leads(readings[-1])) if is_doubted else [], set[tuple]()
    for _ in range(MOST_TABLES):
        best = max(readings, key=lambda each: each.score)
        if not (lead := _next([each for each in leads if _key(each) not in tried], best, len(tried) < ON_SPEC)):
            break
        tried.add(_key(lead))
        for reading in _begun(lead, best):
            is_hopeful = reading.of_given_structure > best.of_given_structure and not best.search.outlook.is_clean
            if is_hopeful or reading.score > best.score - MARGIN:
                reading.search.look()
                readings.append(reading)
            if reading.score > best.score:
                readings[-1] = reading = Reading.of(reading.table, finished(reading.search))
                _carry_back(reading, best)
                leads = [*_leads(reading), *(each for each in leads if each.expected > reading.score - MARGIN)]
    return readings


def expected_of_slips(reading: Reading) -> float:
    """The best score that its fits lead one to expect of an amended table."""
    is_doubted = "data" in reading.search.archive.priors.shares
    return max((each.expected for each in _leads(reading)), default=-math.inf) if is_doubted else -math.inf


def _log_prior(fault: TableFault, priors: Priors) -> float:
    return math.log(priors.shares["data"] * TABLE_KINDS[fault.kind]) + fault.log_prior


def _key(lead: _Lead) -> tuple:
    """A factor that was fitted along another course is no new idea, unless a search with it has corrected it."""
    fault = replace(lead.fault, log_prior=0.0)
    if isinstance(fault, Factors) and not fault.is_unit:
        return lead.table, fault.groups, lead.source.fit.variant.objective
    return lead.table, fault


def _leads(reading: Reading) -> Iterator[_Lead]:
    """From the leader, and from the best fits that have not bent the structure or the constants to suit the table."""
    archive, table = reading.search.archive, reading.table
    if archive.progress.is_stopped or reading.search.is_written_out:
        return
    nulls = {each.hypothesis.precision.is_loose: each for each in archive.ranked[::-1] if not each.hypothesis.edits}
    single = [each for each in archive.ranked if len(each.hypothesis.faults) == 1 and not each.hypothesis.is_free][:1]
    as_given = [archive.fits[Hypothesis()]] if Hypothesis() in archive.fits else []

    def leads(fitted: Fitted, found: list[Amendment], base: Table, refund: float = 0.0) -> Iterator[_Lead]:
        for fault, gain in found:
            if gain > VISIBLE**2 / 2 or refund:
                net = gain + _log_prior(fault, archive.priors) - refund
                yield _Lead(base, fault, fitted.score + reading.log_odds + net, net, fitted)

    for fitted in dict.fromkeys([archive.best, *single, *nulls.values(), *as_given]):
        yield from leads(fitted, amendments(fitted.fit), table)
        if isinstance(last := table.fault, Factors) and table.before:
            better = [
                each
                for each in fitted_factors(fitted.fit, last)
                if each.gain > 2 or each.fault.log_prior > last.log_prior + 1
            ]
            yield from leads(fitted, better, table.before, _log_prior(last, archive.priors))
    is_timed = any(each.periods or each.start for each in table.problem.conditions)  # in the same unit, presumably
    is_timed |= any(isinstance(fault, TimeUnit) for fault, _ in table.faults)
    is_typo = any(edit.verdict == "parameter" for edit in archive.best.hypothesis.edits)
    if as_given and not is_timed and (is_typo or not reading.search.is_settled):
        yield from leads(as_given[0], list(time_units(as_given[0].fit)), table)


def _next(leads: list[_Lead], best: Reading, on_spec: bool) -> _Lead | None:
    """One that may come to matter, or else a gross slip that may help more once an edit or the constants can follow.

    Of such slips, loose constants can hide only a unit of time.
    """
    lead = max(leads, key=lambda each: each.expected, default=None)
    if lead is None or lead.expected > best.score - MARGIN:
        return lead
    gross = [each for each in leads if not isinstance(each.fault, Factors) or each.fault.is_unit]
    gross = [each for each in gross if isinstance(each.fault, TimeUnit) or not best.search.outlook.is_clean]
    return max(gross, key=lambda each: each.gain, default=None) if on_spec and not best.search.is_settled else None


def _carry_back(winner: Reading, loser: Reading) -> None:
    """Or a second search's luck with the constants would be credited to its amendment."""
    if not isinstance(winner.table.fault, TimeUnit):
        known = (each for each in winner.search.archive.ranked[:3] if not each.hypothesis.is_free)
        loser.search.take_over([Entrant(each.hypothesis, [each.start]) for each in known])


def _begun(lead: _Lead, best: Reading) -> list[Reading]:
    """With the given structure and the leaders fitted to it; none if the model cannot be simulated over its times."""
    table, other = lead.table.plus(lead.fault), best.search
    if other.progress.is_stopped:
        return []
    named = (each for each in (lead.source, other.archive.best) if not each.hypothesis.is_free)
    known = [Entrant(each.hypothesis, [each.start]) for each in named]
    if isinstance(lead.fault, TimeUnit):  # their constants were those of the other unit
        known = [Entrant(each.hypothesis.at(ROUGH), [Start({})]) for each in known]
    other.report("trying an amended table")
    try:
        search = Search(
            Objective(table.problem, other.archive.priors.protected), other.archive.priors, other.seed, other.progress
        )
        search.begin(known)
    except InputError:
        return []
    return [Reading.of(table, search)]
