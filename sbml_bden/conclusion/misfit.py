"""Where a model misses the data, and how noisy they were taken to be, as records and in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.problem import Problem
from ..fitting.local import Fit
from ..fitting.objective import SPREADS

MOST_NAMED = 4


def records(problem: Problem, misfits: np.ndarray) -> list[dict[str, Any]]:
    """For each observable among the `misfits` (measurement,): their conditions and times, and if any edit moves it."""
    model, measurements = problem.model, problem.measurements
    reacting = {name for each in model.reactions.values() for name in (*each.reactants, *each.products)}
    moving = {*model.states, *reacting}
    names = np.array([each.name for each in problem.observables])[measurements.observable]
    found = []
    for name in dict.fromkeys(names[misfits].tolist()):
        rows = misfits & (names == name)
        formulas = [problem.observables[each].formula for each in np.unique(measurements.observable[rows])]
        found.append(
            {
                "observable": name,
                "conditions": [problem.conditions[each].name for each in np.unique(measurements.condition[rows])],
                "times": np.unique(measurements.time[rows]).tolist(),
                "movable": any(moving.intersection(model.depends_on(each)) for each in formulas),
            }
        )
    return sorted(found, key=lambda each: each["movable"])


def describe(found: Sequence[dict[str, Any]]) -> str:
    def where(record: dict[str, Any]) -> str:
        times = [f"{each:.5g}" for each in record["times"]]
        when = ", ".join(times) if len(times) <= MOST_NAMED else f"{times[0]} to {times[-1]}"
        return f"{record['observable']} at time {when}"

    missed = "; ".join(map(where, found[:MOST_NAMED]))
    missed += f"; and {len(found) - MOST_NAMED} more observables" * (len(found) > MOST_NAMED)
    fixed = ", ".join(each["observable"] for each in found if not each["movable"])
    reason = f". No edit can move {fixed}: it rests on no species that has an equation" if fixed else ""
    return f"misses {missed}{reason}"


def spreads(fit: Fit) -> dict[str, float]:
    """The inferred sds of the logarithms of the subjects' values and of the batches' factors."""
    scales = zip(fit.variant.scales, fit.posterior.prior.scales.tolist(), strict=True)
    return {each.name: size for each, size in scales if each in SPREADS.values()}


def estimated_sds(fit: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """For each observable in these rows of the table of fit: its sd, that sd's scale, and its mean size."""
    return {
        str(name): {"sd": float(rows.sd.mean()), "scale": rows.scale.iloc[0], "size": float(rows.value.abs().mean())}
        for name, rows in fit.groupby("observable", sort=False)
    }
