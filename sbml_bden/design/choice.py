"""The search for the best experiment: each condition again, each change of one lever, and then a second change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..findings import Findings
from ..simulation.runner import SimulationError
from . import information
from .experiment import Experiment, write_up
from .menu import Menu, menu
from .rival import Forecast, Rival

MOST_RIVALS, LEAST_LIKELY = 8, 0.005
LARGE_MODEL, FEWEST_RIVALS = 40, 4  # states
MOST_CHANGES, FEWEST_CHANGES, WORK = 24, 4, 5e7  # the work of all forecasts, as `Rival.work` counts it
RAISED = 3.0  # times the highest level reached so far
MOST_NEW_SPECIES = 2
WORTH_THE_TROUBLE = 1.03  # the merit by which another change, assay or schedule must beat doing without
LEAST_GAIN = 0.02  # bits


@dataclass(frozen=True)
class Plan:
    condition: int
    changes: Mapping[str, float]
    observables: list[int]
    schedule: np.ndarray
    means: np.ndarray  # (rival, point), in sds
    spreads: list[np.ndarray]
    merit: float  # less the trouble


def next_experiment(findings: Findings, seed: int = 0) -> Experiment | None:
    """None if one explanation has no rival, or if no experiment of the usual size would tell them apart."""
    most = MOST_RIVALS if len(findings.problem.model.states) <= LARGE_MODEL else FEWEST_RIVALS
    likely = [each for each in findings.explanations[:most] if each.probability > LEAST_LIKELY]
    if len(likely) < 2:
        return None
    with np.errstate(all="ignore"):
        offer, rivals, chances = menu(findings), [], []
        for explanation in likely:
            with suppress(InputError, np.linalg.LinAlgError):  # one that cannot be simulated predicts nothing
                rivals.append(Rival(findings, explanation, offer))
                chances.append(explanation.probability)
        if len(rivals) < 2:
            return None
        search = _Search(offer, rivals, np.array(chances) / sum(chances))
        plan = search.best()
    if plan is None:
        return None
    gain = information.expected_bits(plan.means, plan.spreads, search.chances, np.random.default_rng(seed))
    if gain < LEAST_GAIN:
        return None
    names, times = [offer.observables[each].name for each in sorted(plan.observables)], offer.times[plan.schedule]
    base = offer.problem.conditions[plan.condition]
    return write_up(findings.problem, base, plan.changes, names, times, offer.replicates, gain)


class _Search:
    def __init__(self, offer: Menu, rivals: Sequence[Rival], chances: np.ndarray) -> None:
        self.menu, self.rivals, self.chances = offer, rivals, chances
        self._logged = np.array([each.scale != "lin" for each in offer.observables])
        size = self._size([rival.repeats[0] for rival in rivals])
        size = np.where(size > 0, size, np.median(size[size > 0]) if size.any() else 1.0)
        self._usual_size, self._noise = size, np.where(np.isnan(offer.noise), offer.share * size, offer.noise)

    def best(self) -> Plan | None:
        repeats = zip(*(rival.repeats for rival in self.rivals), strict=True)
        plans = [plan for number, each in enumerate(repeats) if (plan := self._plan(number, {}, each))]
        affordable = int(np.clip(WORK / sum(rival.work for rival in self.rivals), FEWEST_CHANGES, MOST_CHANGES))
        singles = sorted(self._perturbed(list(self._changes())[:affordable]), key=lambda plan: -plan.merit)
        others = [each.changes for each in singles if each.changes.keys() != singles[0].changes.keys()]
        doubles = self._perturbed({**singles[0].changes, **each} for each in others[: affordable // 2])
        return max([*plans, *singles, *doubles], key=lambda plan: plan.merit, default=None)

    def _changes(self) -> Iterator[dict[str, float]]:
        levels = self.rivals[0].levels
        peaks = np.abs(levels).max(axis=1)
        typical = np.median(peaks[peaks > 0]) if peaks.any() else 1.0
        for name, start, peak in zip(self.menu.levers, levels[:, 0], peaks, strict=True):
            used = [each.settings.get(name) for each in self.menu.problem.conditions]
            highest = max([peak, *(each for each in used if isinstance(each, float))]) or typical
            yield {name: float(f"{RAISED * highest:.2g}")}
            if abs(start) > 0.05 * peak:
                yield {name: 0.0}

    def _perturbed(self, changes: Iterable[Mapping[str, float]]) -> Iterator[Plan]:
        for each in changes:
            with suppress(SimulationError):
                if plan := self._plan(0, each, [rival.forecast(each) for rival in self.rivals]):
                    yield plan

    def _size(self, forecasts: Sequence[Forecast]) -> np.ndarray:
        return self.chances @ np.abs([each.mean[:, self.menu.schedules[0]] for each in forecasts]).mean(axis=2)

    def _in_sds(self, forecasts: Sequence[Forecast]) -> list[Forecast]:
        """The noise is never less than it was, and grows with what is measured."""
        sd = np.where(self._logged, self._noise, np.maximum(self._noise, self.menu.share * self._size(forecasts)))
        sd, logged, scaled = sd[:, None] / np.sqrt(self.menu.replicates), self._logged[:, None], []
        for mean, spread in forecasts:
            seen = np.maximum(mean, 1e-3 * self._usual_size[:, None])  # no assay has an endless range
            unit = sd * np.where(logged, seen, 1.0)
            scaled.append(Forecast(np.where(logged, np.log(seen), mean) / sd, spread / unit[:, :, None]))
        return scaled

    def _plan(self, condition: int, changes: Mapping[str, float], forecasts: Sequence[Forecast]) -> Plan | None:
        """Times and species are chosen as if all points were independent, and the choice is then judged jointly."""
        forecasts = self._in_sds(forecasts)
        means = np.array([each.mean for each in forecasts])
        variances = 1 + np.array([(each.spread**2).sum(axis=2) for each in forecasts])
        if not np.isfinite(means).all() or not variances.max() < 1e12:
            return None
        apart = ((means - means[:, None]) ** 2 / (4 * (variances + variances[:, None]))).transpose(3, 2, 0, 1)
        by_schedule = apart[self.menu.schedules].sum(axis=1)
        merits = information.merit(by_schedule[:, : self.menu.usual].sum(axis=1), self.chances)
        merits[0] *= WORTH_THE_TROUBLE
        number = int(merits.argmax())
        chosen, schedule = self._observables(by_schedule[number]), self.menu.schedules[number]
        points, count = np.ix_(chosen, schedule), len(chosen) * len(schedule)
        means = np.array([each.mean[points].ravel() for each in forecasts])
        spreads = [each.spread[points].reshape(count, each.spread.shape[2]) for each in forecasts]
        merit = float(information.merit(information.distances(means, spreads), self.chances))
        trouble = len(changes) + sum(each >= self.menu.known for each in chosen)
        return Plan(condition, changes, chosen, schedule, means, spreads, merit / WORTH_THE_TROUBLE**trouble)

    def _observables(self, apart: np.ndarray) -> list[int]:
        """The usual ones, a few of them swapped for others. `apart` is (observable, rival, rival)."""
        chosen = list(range(self.menu.usual))
        for _ in range(min(MOST_NEW_SPECIES, len(apart) - len(chosen))):
            others, total = [each for each in range(len(apart)) if each not in chosen], apart[chosen].sum(axis=0)
            new = others[int(information.merit(total + apart[others], self.chances).argmax())]
            merits = information.merit(total + apart[new] - apart[chosen], self.chances)
            if merits.max() <= WORTH_THE_TROUBLE * information.merit(total, self.chances):
                break
            chosen[int(merits.argmax())] = new
        return chosen
