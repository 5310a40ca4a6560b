"""What the next experiment may measure and change, judged by what the user's own experiments did."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.problem import Measurements, Observable, Problem
from ..findings import Findings
from ..simulation.grid import rounded, thinned

MOST_CONDITIONS, MOST_OBSERVABLES, MOST_TIMES, MOST_SPECIES = 6, 20, 12, 24


@dataclass(frozen=True)
class Menu:
    """The `problem` holds the fullest conditions alone. Its first is the one to perturb."""

    problem: Problem
    sd: np.ndarray  # (measurement,) of the natural logarithm, where that is the scale
    observables: tuple[Observable, ...]  # the user's own, then the species that could be measured too
    known: int  # how many are the user's own
    usual: int  # and how many of those, from the first, an ordinary condition measures
    noise: np.ndarray  # (observable,) the usual sd; NaN for a new one
    share: np.ndarray  # (observable,) and that as a share of the observable's size
    times: np.ndarray
    schedules: np.ndarray  # (schedule, place among the times), the usual one first
    replicates: int
    levers: tuple[str, ...]  # the starting amounts and inputs that could be set, the most promising first

    def everything(self, conditions: int) -> Measurements:
        """Every observable at every time, in that order, for each condition."""
        condition, observable, time = np.indices((conditions, len(self.observables), len(self.times))).reshape(3, -1)
        blank = np.full(len(time), np.nan)
        return Measurements(condition, observable, self.times[time], blank, blank)


def is_settable(problem: Problem, name: str) -> bool:
    """The parameter that picks a condition's measured inputs is ours, not the file's."""
    return name in problem.model.initial and (name in problem.model.local or f'"{name}"' in problem.model.sbml)


def menu(findings: Findings) -> Menu:
    problem, sd = _fullest(findings)
    given = problem.measurements
    names = np.array([each.name for each in problem.observables])[given.observable]
    first = given.condition == 0
    suspects, measured = _suspects(findings), list(dict.fromkeys(names[first]))
    if len(measured) > MOST_OBSERVABLES:
        measured = [name for name in dict.fromkeys([*suspects, *measured]) if name in measured]
    own = list(dict.fromkeys([*measured, *names]))[: MOST_OBSERVABLES + MOST_SPECIES]
    observables = [problem.observables[given.observable[_first_row(names == name, first)]] for name in own]
    noise = np.array([np.median(sd[names == name]) for name in own])
    sizes = np.array([np.abs(given.value[names == name]).mean() for name in own])
    share = noise / np.where([each.scale == "lin" for each in observables], np.maximum(sizes, noise), 1.0)

    seen = {*names, *(each.formula for each in observables)}
    new = [name for name in suspects if name in problem.model.states and name not in seen][:MOST_SPECIES]
    count, points = int(first.sum()), len(set(zip(names[first], given.time[first], strict=True)))
    times = thinned(given.time[first], int(np.clip(points // len(measured), 2, MOST_TIMES)))
    start = max(each.start for each in problem.conditions)
    times = np.maximum(times, start)
    distinct, places = np.unique(schedules := _schedules(times, start), return_inverse=True)
    return Menu(
        problem=problem,
        sd=sd,
        observables=(*observables, *(Observable(name, name) for name in new)),
        known=len(own),
        usual=min(len(measured), MOST_OBSERVABLES),
        noise=np.append(noise, np.full(len(new), np.nan)),
        share=np.append(share, np.full(len(new), np.median(share))),
        times=distinct,
        schedules=places.reshape(schedules.shape),
        replicates=count // points,
        levers=tuple(_levers(problem, suspects)[:MOST_SPECIES]),
    )


def _first_row(rows: np.ndarray, preferred: np.ndarray) -> int:
    return int(np.argmax(rows * (1 + preferred)))


def _fullest(findings: Findings) -> tuple[Problem, np.ndarray]:
    problem, given = findings.amended_problem, findings.amended_problem.measurements
    counts = np.bincount(given.condition)
    kept = np.argsort(-counts, kind="stable")[: min(MOST_CONDITIONS, np.count_nonzero(counts))]
    rows, condition = np.nonzero(given.condition[:, None] == kept)
    measurements = Measurements(condition, given.observable[rows], given.time[rows], given.value[rows], given.sd[rows])
    sd = findings.fit["sd"].to_numpy() * np.where(findings.fit["scale"] == "log10", np.log(10), 1.0)
    return replace(problem, conditions=tuple(problem.conditions[n] for n in kept), measurements=measurements), sd[rows]


def _schedules(usual: np.ndarray, start: float) -> np.ndarray:
    """The usual times, the first quarter of their span, and its second half. A steady state stays one."""
    finite = np.isfinite(usual)
    first = start if usual[finite].max(initial=start) <= 0 else max(start, 0.0)
    end, even = usual[finite].max(initial=first), np.arange(1, len(usual) + 1) / max(finite.sum(), 1)
    others = [[float(f"{time:.3g}") for time in first + (end - first) * each] for each in (even / 4, (1 + even) / 2)]
    return np.array([usual, *(np.where(finite, rounded(np.clip(each, first, end)), usual) for each in others)])


def _suspects(findings: Findings) -> list[str]:
    """The states and species, those first that the explanations name."""
    model = findings.problem.model
    weights = dict.fromkeys([*model.states, *model.species], 0.0)
    for explanation in findings.explanations:
        for name in weights.keys() & {*explanation.targets, *explanation.sources}:
            weights[name] += explanation.probability
    return sorted(weights, key=lambda name: -weights[name])


def _levers(problem: Problem, suspects: list[str]) -> list[str]:
    """What the user's conditions set already, and starting amounts, unless pre-equilibration decides those."""
    base = problem.conditions[0]
    used = [name for each in problem.conditions for name, value in each.settings.items() if isinstance(value, float)]
    names = [name for name in dict.fromkeys([*suspects[:4], *used, *suspects]) if is_settable(problem, name)]
    names = [name for name in names if name not in problem.model.compartments]
    return [name for name in names if base.before is None or name in base.settings or name not in problem.model.states]
