"""A proposed experiment, in words and as the tables that `diagnose` reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pandas as pd

from ..data.conditions import DEFAULT
from ..data.periods import is_timed, timed_rows
from ..data.problem import Condition, Problem
from ..model.formula import Formula, text
from ..simulation import simulate
from .menu import is_settable


@dataclass(frozen=True, repr=False)
class Experiment:
    description: str
    gain: float  # the bits that it is expected to tell about which explanation is right
    conditions: pd.DataFrame  # the present conditions, and the new one if there is one
    measurements: pd.DataFrame  # the new rows, with `value` and `sd` left blank

    def __repr__(self) -> str:
        return f"{self.description} Expected gain: {self.gain:.2f} bits."


def write_up(
    problem: Problem,
    base: Condition,
    changes: Mapping[str, float],
    observables: Sequence[str],
    times: np.ndarray,
    replicates: int,
    gain: float,
) -> Experiment:
    subject, base = base.subject, base.group or base
    problem = replace(
        problem, conditions=tuple({(e.group or e).name: e.group or e for e in problem.conditions}.values())
    )
    rows = {each.name: _cells(problem, each.settings) for each in problem.conditions}
    is_only, name = list(rows) == [DEFAULT], base.name
    action = "Repeat the experiment" if is_only else f"Repeat the condition {base.name}"
    action += f" in subject {subject}" * bool(subject)
    if changes:
        name = next(each for number in count(1) if (each := f"next_{number}") not in rows)
        rows[name] = {**rows[base.name], **changes}
        verbs = {each: "starting at" if each in problem.model.states else "set to" for each in changes}
        action += " with " + _listed([f"{each} {verbs[each]} {value:g}" for each, value in changes.items()])
    when = _listed([f"{time:g}" if np.isfinite(time) else "the steady state" for time in times])
    at = "" if np.isinf(times[0]) else "times " if len(times) > 1 else "time "
    description = f"{action}, and measure {_listed(observables)} at {at}{when}"
    description += f", in {replicates} replicates." if replicates > 1 else "."
    if changes and not problem.petab and not all(is_settable(problem, each) for each in base.settings):
        description += f" Give it the measured inputs of {base.name}."
    if is_only:
        description += f" In the tables, the present data are the condition {DEFAULT}."
    keys = {"condition": [name], "observable": observables, "time": times, "replicate": range(1, replicates + 1)}
    blank = pd.MultiIndex.from_product(list(keys.values()), names=list(keys)).to_frame(index=False)
    columns = ["condition", "time", "observable", "value", "sd"] + ["replicate"] * (replicates > 1)
    if subject:
        blank, columns = blank.assign(subject=subject), [*columns, "subject"]
    conditions = pd.DataFrame([{"condition": label, **cells} for label, cells in rows.items()])
    if is_timed(problem) and not problem.petab:
        every = [
            *problem.conditions,
            *[replace(base, name=name, settings={**base.settings, **changes})] * bool(changes),
        ]
        conditions = pd.DataFrame([row for each in every for row in timed_rows(problem.model, each)])
        conditions = conditions[["condition", "time", *(each for each in conditions if is_settable(problem, each))]]
    return Experiment(description, gain, conditions, blank.reindex(columns=columns))


def _cells(problem: Problem, settings: Mapping[str, Formula]) -> dict[str, float | str]:
    """A table's `[A]` became a formula as it was read, and goes back as A's own value. PEtab's cells may be ids."""
    cells = {name: value if isinstance(value, float) else text(value) for name, value in settings.items()}
    if problem.petab:
        return cells
    if formulas := [name for name, value in cells.items() if isinstance(value, str)]:
        cells |= simulate(problem.model, [0.0], formulas, settings).iloc[0].to_dict()
    return {name: value for name, value in cells.items() if is_settable(problem, name)}


def _listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
