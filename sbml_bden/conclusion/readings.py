"""One posterior over the readings of the table: the likeliest is checked, and the others' explanations join it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from ..data.problem import Problem
from ..findings import EditFinding, Explanation, Findings
from ..search.tables import Reading
from .assembly import assemble, explanations_of
from .explanations import MOST_EXPLANATIONS, NOTHING, pooled
from .files import simulate_file
from .last_check import check, scaled
from .weights import Weighed, affected, weigh

LEAST_SHARE = 0.005  # of an amended table whose explanations are listed


def conclude(readings: Sequence[Reading], seed: int | None, settings: Mapping[str, Any], is_stopped: bool) -> Findings:
    """The first reading is of the table as given. An amendment that still leaves the data unexplained is no answer."""
    weighed = [weigh(each.search.archive) for each in readings]
    totals = [
        r.log_odds + logsumexp([each.score for each in found]) for r, found in zip(readings, weighed, strict=True)
    ]
    shares = softmax(totals)
    top = int(np.argmax(shares * [sum(each.probability for each in pooled(found)[0]) for found in weighed]))
    search = readings[top].search
    search.report("sampling the hidden inputs")
    findings = check(search.archive.objective, assemble(search, weighed[top], seed, is_stopped), settings)
    if top and findings.explanations[0].verdict == "unexplained":
        return conclude(readings[:1], seed, settings, is_stopped)
    if len(readings) == 1 or findings.explanations[0].verdict == "unexplained":
        return findings
    ranked, species = list[Explanation](), dict.fromkeys(findings.species, 0.0)
    for number in dict.fromkeys([top, *range(len(readings))]):
        reading, found, share = readings[number], weighed[number], float(shares[number])
        if number in (0, top) or share > LEAST_SHARE:
            own, states = (findings.explanations, findings.species) if number == top else _unchecked(reading, found)
            groups = max((each.group + 1 for each in ranked), default=0)
            faults = _table_faults(reading, readings, shares)
            ranked += [_with_table(replace(scaled(each, share), group=each.group + groups), faults) for each in own]
            species = {name: p + share * states.get(name, 0.0) for name, p in species.items()}
    others = sorted(ranked[1:], key=lambda each: -round(each.probability, 9))[: MOST_EXPLANATIONS - 1]
    findings = replace(findings, explanations=(ranked[0], *others), species=species)
    return _as_amended(findings, readings[0], readings[top]) if top else findings


def with_given_table(findings: Findings, given: Problem) -> Findings:
    """Averaged replicates and smoothed sds are saved as an amended table, beside the user's own."""
    used, own = findings.amended_problem.measurements, given.measurements
    if np.array_equal([used.value, used.sd], [own.value, own.sd], equal_nan=True) and findings.amended is None:
        return findings
    return replace(findings, problem=replace(findings.problem, measurements=own), amended=used)


def _unchecked(reading: Reading, found: list[Weighed]) -> tuple[Sequence[Explanation], Mapping[str, float]]:
    return explanations_of(pooled(found)[:3]), affected(found, reading.search)


def _table_faults(reading: Reading, readings: Sequence[Reading], shares: np.ndarray) -> list[tuple[str, EditFinding]]:
    """With their kinds. A fault's probability is that of all readings with one of its kind."""
    found = []
    for fault, problem in reading.table.faults:
        alike = [any(other.kind == fault.kind for other, _ in each.table.faults) for each in readings]
        found.append((fault.kind, EditFinding(fault.describe(problem), {}, min(float(shares @ alike), 1.0))))
    return found


def _with_table(explanation: Explanation, faults: list[tuple[str, EditFinding]]) -> Explanation:
    """An edit of the structure keeps its verdict."""
    if not faults:
        return explanation
    kinds, edits = zip(*faults, strict=True)

    def told(words: str) -> str:
        return "; and ".join([*[words] * (words != NOTHING), *(e.description for e in edits)])

    return replace(
        explanation,
        verdict="data" if explanation.verdict in ("none", "parameter") else explanation.verdict,
        description=told(explanation.description),
        kinds=(*explanation.kinds, *kinds),
        variants={told(words): each for words, each in explanation.variants.items()},
        edits=(*explanation.edits, *edits),
    )


def _as_amended(findings: Findings, given: Reading, amended: Reading) -> Findings:
    """The nominal chi-square stays that of the user's own two files, with the sds that the amended table bears out."""
    objective, problem = given.search.archive.objective, given.table.problem
    fit, nominal = findings.fit, np.inf
    if objective.is_integrable:
        labels = [problem.observables[each].name for each in problem.measurements.observable]
        estimated = fit.groupby("observable")["sd"].mean().reindex(labels).to_numpy()
        sd = np.where((objective.noise.groups < 0) | np.isnan(estimated), objective.sd, estimated)
        parameters = {
            name: findings.explanations[0].parameters.get(name, v) for name, v in objective.problem.parameters.items()
        }
        prediction = simulate_file(objective, problem.model, parameters).prediction
        nominal = float(((objective.residuals(prediction) / sd) ** 2).sum())
    return replace(
        findings,
        problem=replace(findings.problem, measurements=problem.measurements),
        amended=amended.table.problem.measurements,
        chi2={**findings.chi2, "nominal": nominal},
        rejected=True,
    )
