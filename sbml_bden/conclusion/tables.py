"""The findings' tables of fit and correlation."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..data.problem import marks
from ..fitting.objective import Objective
from ..inference.correlation import correlate

MOST_CORRELATED, LEAST_LIKELY = 6, 0.02
EVEN_POINTS = 41


def fit_table(objective: Objective, sd: np.ndarray, nominal: np.ndarray, corrected: np.ndarray) -> pd.DataFrame:
    problem, measurements = objective.problem, objective.problem.measurements
    table = pd.DataFrame(
        {
            "condition": [problem.conditions[each].name for each in measurements.condition],
            "time": measurements.time,
            "observable": [problem.observables[each].name for each in measurements.observable],
            "value": measurements.value,
            "sd": sd,
            "scale": [problem.observables[each].scale for each in measurements.observable],
            "nominal": nominal,
            "corrected": corrected,
            "nominal_residual": objective.residuals(nominal) / sd,
            "corrected_residual": objective.residuals(corrected) / sd,
        }
    )
    return table.assign(**marks(problem))


def left_out_table(fit: pd.DataFrame, residuals: np.ndarray | None) -> pd.DataFrame:
    """Each condition's chi-square in the table of `fit`, and with these `residuals`; no rows without them."""
    squares = pd.DataFrame(
        {
            "points": 1,
            "nominal": fit["nominal_residual"] ** 2,
            "corrected": np.square(0.0 if residuals is None else residuals),
        }
    )
    return (
        squares.groupby(fit["condition"], sort=False)
        .sum(min_count=1)
        .reset_index()
        .iloc[: 0 if residuals is None else None]
    )


def even_courses(table: pd.DataFrame, names: Sequence[str]) -> tuple[np.ndarray, float]:
    """The means (name, condition, time) at even times, and the step between those."""
    condition, time, mean = (table[column].to_numpy() for column in ("condition", "time", "mean"))
    even, courses = np.linspace(time.min(), time.max(), EVEN_POINTS), []
    for each in dict.fromkeys(condition):
        times, means = (column[condition == each].reshape(len(names), -1) for column in (time, mean))
        courses.append([np.interp(even, times[0], row) for row in means])
    return np.array(courses).swapaxes(0, 1), float(even[1] - even[0])


def correlation_table(inputs: pd.DataFrame, states: pd.DataFrame, species: Mapping[str, float]) -> pd.DataFrame:
    """Of the likely hidden inputs, with every state and with each other."""
    names, rows = list(species), []
    likely = sorted((name for name in names if species[name] > LEAST_LIKELY), key=lambda name: -round(species[name], 6))
    likely = likely[:MOST_CORRELATED]
    if likely:
        (pushes, step), (courses, _) = even_courses(inputs, names), even_courses(states, names)
        pushes = pushes[[names.index(name) for name in likely]]
        for kind, partners, others in (("state", names, courses), ("input", likely, pushes)):
            found = correlate(pushes, others)
            rows += [
                (name, partner, kind, found.plain[i, j], found.cross[i, j], found.lag[i, j] * step)
                for i, name in enumerate(likely)
                for j, partner in enumerate(partners)
                if kind == "state" or i != j
            ]
    return pd.DataFrame(rows, columns=["input", "partner", "partner_kind", "correlation", "cross_correlation", "lag"])
