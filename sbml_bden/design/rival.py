"""What one explanation predicts for experiments that have not been done, and how far a refit could move that."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.problem import Measurements, Problem, Uncertainty
from ..findings import Explanation, Findings
from ..inference.laplace import inverse_root
from ..model.formula import TIME, Call, plus, times
from ..simulation.equations import plain_values
from ..simulation.system import System
from .menu import Menu

LEAST_ROUGHNESS = 0.05  # more data may show that constants are off which now look right
WIDEST = 1.5  # a constant's sd over its value
WAVES = 4
KEEP = -1.0  # on a dial: leave that lever as it is


class Forecast(NamedTuple):
    mean: np.ndarray  # (observable, time)
    spread: np.ndarray  # (observable, time, direction): one sd of each independent change of the constants


class Rival:
    """`repeats` are its forecasts for the menu's conditions; `levels` (lever, time) are those of the first."""

    def __init__(self, findings: Findings, explanation: Explanation, menu: Menu) -> None:
        self._menu, self._shape = menu, (len(menu.observables), len(menu.times))
        problem = replace(menu.problem, model=explanation.model, parameters=explanation.parameters)
        sds = _prior_sds(findings, explanation, problem)
        if "hidden_input" in explanation.kinds:
            problem, waves = _with_pliable_inputs(problem, findings.problem)
            sds |= dict.fromkeys(waves, 1.0)
        system = System(_with_everything(problem, menu), list(sds), checked=False)
        trajectory, count, spread = system.trajectory, len(problem.measurements), np.array(list(sds.values()))
        slopes = trajectory.linearised().sensitivities() * spread
        logged = np.array([each.scale != "lin" for each in problem.observables])[problem.measurements.observable]
        design = slopes[:count] / (menu.sd * np.where(logged, problem.measurements.value, 1.0))[:, None]
        root = inverse_root(design.T @ design).T
        self._root = root * spread[:, None]
        means = trajectory.prediction[count:].reshape(-1, *self._shape)
        spreads = (slopes[count:] @ root).reshape(*means.shape, len(sds))
        self.repeats = [Forecast(*each) for each in zip(means, spreads, strict=True)]
        self.levels = trajectory.evaluate(menu.levers)[:, system.grid.courses[0].main]
        self.work = system.grid.size / len(means) * len(trajectory.states) * (len(trajectory.states) + len(sds))
        self._system = System(
            _with_dials(problem, menu), [*sds, *map(_dial, menu.levers)], runner=system.nominal.runner, checked=False
        )

    def forecast(self, changes: Mapping[str, float]) -> Forecast:
        """For the first condition with some levers set. Raises `SimulationError` if the integrator gives up."""
        values, count = self._system.values.copy(), len(self._root)
        values[count:, 0] = [changes.get(name, KEEP) for name in self._menu.levers]
        trajectory = self._system.nominal.simulate(values)
        spread = trajectory.linearised().sensitivities()[:, :count] @ self._root
        return Forecast(trajectory.prediction.reshape(self._shape), spread.reshape(*self._shape, count))


def _prior_sds(findings: Findings, explanation: Explanation, problem: Problem) -> dict[str, float]:
    """In each constant's own units. Intervals count only loosely, as the data that gave them are applied again."""
    roughness = max(findings.diagnostics.get("constants_sd") or 0.0, LEAST_ROUGHNESS)
    fitted, sds = {each.id: each for each in explanation.constants}, {}
    for name, value in plain_values(problem).items():
        known = problem.uncertainty.get(name, Uncertainty())
        sd = (roughness if known.sd is None else known.sd) * (1.0 if known.additive else abs(value))
        if name in fitted:
            low, high = fitted[name].lower, fitted[name].upper
            sd = max(sd, min(high - low, WIDEST * abs(value)) if low * high > 0 else high - low)
        if 0 < sd < np.inf and name not in (*problem.model.compartments, *findings.settings.get("protect", ())):
            sds[name] = sd
    return sds


def _with_pliable_inputs(problem: Problem, original: Problem) -> tuple[Problem, list[str]]:
    """A hidden input of free shape is exported as numbers, but a refit could still bend it."""
    time = problem.measurements.time
    pace = float(np.pi / (time[np.isfinite(time)].max(initial=0.0) or 1.0))
    rules = dict(problem.model.rules)
    waves: list[str] = []
    for name in [name for name in rules if name not in original.model.rules]:
        own = [f"<{name} wave {wave}>" for wave in range(WAVES)]
        bends = (times(each, Call("cos", (times(wave * pace, TIME),))) for wave, each in enumerate(own))
        rules[name], waves = times(rules[name], plus(1.0, *bends)), waves + own
    parameters = {**problem.parameters, **dict.fromkeys(waves, 0.0)}
    return replace(problem, model=replace(problem.model, rules=rules), parameters=parameters), waves


def _with_everything(problem: Problem, menu: Menu) -> Problem:
    more = menu.everything(len(problem.conditions))
    more = replace(more, observable=more.observable + len(problem.observables))
    filled = (name for name, each in vars(more).items() if each is not None)
    measurements = Measurements(*(np.append(getattr(problem.measurements, e), getattr(more, e)) for e in filled))
    return replace(problem, observables=problem.observables + menu.observables, measurements=measurements)


def _dial(lever: str) -> str:
    return f"<{lever} dial>"


def _with_dials(problem: Problem, menu: Menu) -> Problem:
    """The first condition alone, with a constant for each lever, so that one system serves every perturbation."""
    base = problem.conditions[0]
    dialled = {
        name: Call("piecewise", (base.settings.get(name, name), Call("eq", (_dial(name), KEEP)), _dial(name)))
        for name in menu.levers
    }
    return replace(
        problem,
        observables=menu.observables,
        conditions=(replace(base, settings={**base.settings, **dialled}),),
        measurements=menu.everything(1),
        parameters={**problem.parameters, **dict.fromkeys(map(_dial, menu.levers), KEEP)},
    )
