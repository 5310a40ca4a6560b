"""Faults of the table. Each amends the measurements, and leaves the model alone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..data.problem import Measurements, Problem, is_linear

MOST_NAMED = 4
MOMENT = 1e-6  # of a dose's time: how long before or after it a sample is taken to be drawn
TIME_UNITS = {  # by how many of the first make one of the second
    7.0: "days for weeks",
    24.0: "hours for days",
    60.0: "minutes for hours, or seconds for minutes",
    1000.0: "milliseconds for seconds",
    1440.0: "minutes for days",
    3600.0: "seconds for hours",
    86400.0: "seconds for days",
}


@dataclass(frozen=True)
class TableFault:
    """Rows are numbered as in the table that it amends."""

    kind: ClassVar[str]
    log_prior: float  # within its kind, with the Occam factor of what was fitted

    def amend(self, problem: Problem) -> Measurements:
        raise NotImplementedError

    def describe(self, problem: Problem) -> str:
        raise NotImplementedError

    def log_jacobian(self, problem: Problem) -> float:
        """What turns the log density of the amended values into that of the given ones."""
        return 0.0


def names(problem: Problem) -> np.ndarray:
    """(measurement,) its observable's."""
    return np.array([each.name for each in problem.observables])[problem.measurements.observable]


def _listed(items: Iterable[str]) -> str:
    every = list(dict.fromkeys(items))
    return ", ".join(every[:MOST_NAMED]) + f" and {len(every) - MOST_NAMED} more" * (len(every) > MOST_NAMED)


def _in_condition(problem: Problem, row: int) -> str:
    return f" in {problem.conditions[problem.measurements.condition[row]].name}" * (len(problem.conditions) > 1)


def _cell(problem: Problem, row: int) -> str:
    return f"{names(problem)[row]} at time {problem.measurements.time[row]:.6g}{_in_condition(problem, row)}"


def _undo(factor: float) -> str:
    return f"divide by {factor:.4g}" if factor > 1 else f"multiply by {1 / factor:.4g}"


@dataclass(frozen=True)
class TimeUnit(TableFault):
    kind = "time_unit"
    factor: float  # the table's times over the model's

    def amend(self, problem: Problem) -> Measurements:
        return replace(problem.measurements, time=problem.measurements.time / self.factor)

    def describe(self, problem: Problem) -> str:
        units = TIME_UNITS[round(max(self.factor, 1 / self.factor))]
        units = (
            units
            if self.factor > 1
            else ", or ".join(" for ".join(e.split(" for ")[::-1]) for e in units.split(", or "))
        )
        return f"the table's time is in another unit than the model's ({units}): {_undo(self.factor)}"


@dataclass(frozen=True)
class Factors(TableFault):
    """Each group of rows is too large by its own factor, and so are its sds."""

    kind = "factor"
    groups: tuple[tuple[int, ...], ...]
    factors: tuple[float, ...]
    share: float  # of its kind, that these groups have
    is_unit: bool = False  # whether the one factor is a power of ten, and so needed no fit

    def by_row(self, count: int) -> np.ndarray:
        factors = np.ones(count)
        for rows, factor in zip(self.groups, self.factors, strict=True):
            factors[list(rows)] = factor
        return factors

    def amend(self, problem: Problem) -> Measurements:
        given, factors = problem.measurements, self.by_row(len(problem.measurements))
        return replace(given, value=given.value / factors, sd=given.sd / np.where(is_linear(problem), factors, 1.0))

    def log_jacobian(self, problem: Problem) -> float:
        return -float(
            np.log(self.by_row(len(problem.measurements))) @ (is_linear(problem) & problem.measurements.is_measured)
        )

    def describe(self, problem: Problem) -> str:
        labels, condition = names(problem), problem.measurements.condition

        def place(rows: list[int]) -> str:
            own = set(labels[rows])
            is_one_condition = len(set(condition[rows])) == 1 < len(set(condition[np.isin(labels, list(own))]))
            return (own.pop() if len(own) == 1 else "every observable") + _in_condition(
                problem, rows[0]
            ) * is_one_condition

        places = [place(list(rows)) for rows in self.groups]
        if len(places) == 1:
            how = "in another unit" if self.is_unit else "on another scale"
            return f"the table has {places[0]} {how} than the model: {_undo(self.factors[0])}"
        fixes = _listed(f"{name} ({_undo(factor)})" for name, factor in zip(places, self.factors, strict=True))
        return f"the table has a scale of its own for each of {fixes}"


@dataclass(frozen=True)
class Labels(TableFault):
    """The rows under one observable's label are another's, and the reverse if they were `swapped`."""

    kind = "labels"
    given: int
    meant: int
    swapped: bool

    def amend(self, problem: Problem) -> Measurements:
        meant = np.arange(len(problem.observables))
        meant[self.given] = self.meant
        meant[self.meant] = self.given if self.swapped else self.meant
        return replace(problem.measurements, observable=meant[problem.measurements.observable])

    def describe(self, problem: Problem) -> str:
        given, meant = (problem.observables[each].name for each in (self.given, self.meant))
        if self.swapped:
            return f"the table's labels {given} and {meant} are swapped"
        return f"the table's values for {given} are those of {meant}"


@dataclass(frozen=True)
class Cells(TableFault):
    """A few mistyped values. Each is off by a power of ten, or else is beyond mending (None) and left out."""

    kind = "cells"
    rows: tuple[int, ...]
    factors: tuple[float | None, ...]

    def amend(self, problem: Problem) -> Measurements:
        value = problem.measurements.value.copy()
        value[list(self.rows)] /= [factor or np.nan for factor in self.factors]
        return replace(problem.measurements, value=value).only(~np.isnan(value))

    def log_jacobian(self, problem: Problem) -> float:
        """A value that is left out has the density of its logarithm in `log_prior`."""
        linear, size = is_linear(problem), np.abs(problem.measurements.value)
        size = np.where(size > 0, size, size.mean())
        return -sum(math.log(f or size[row]) for row, f in zip(self.rows, self.factors, strict=True) if linear[row])

    def describe(self, problem: Problem) -> str:
        value = problem.measurements.value
        cells = _listed(
            f"{_cell(problem, row)} ({value[row]:.4g}, "
            + (f"likely {value[row] / factor:.4g})" if factor else "left out)")
            for row, factor in zip(self.rows, self.factors, strict=True)
        )
        return f"mistyped in the table: {cells}"


@dataclass(frozen=True)
class Repeats(TableFault):
    """Copies of earlier rows. By chance each would have had to fall within the `resolution` of the written digits."""

    kind = "repeats"
    rows: tuple[int, ...]
    log_resolution: float  # of them all, on the scales where their noise is additive

    def amend(self, problem: Problem) -> Measurements:
        return problem.measurements.only(~np.isin(np.arange(len(problem.measurements)), self.rows))

    def log_jacobian(self, problem: Problem) -> float:
        return -self.log_resolution

    def describe(self, problem: Problem) -> str:
        cells = _listed(_cell(problem, row) for row in self.rows)
        return f"the table repeats {len(self.rows)} of its values, which now count once: {cells}"


@dataclass(frozen=True)
class Floor(TableFault):
    """Values beyond an assay's range that were written as one number, with no mark. As with `Repeats`, measured ones
    would each have had to fall within the resolution."""

    kind = "floor"
    rows: tuple[int, ...]
    limit: float
    side: int  # -1, or 1 for a ceiling
    log_resolution: float

    def amend(self, problem: Problem) -> Measurements:
        given, rows = problem.measurements, list(self.rows)
        value, censored = given.value.copy(), np.zeros(len(given), np.int8)
        censored += 0 if given.censored is None else given.censored
        value[rows], censored[rows] = self.limit, self.side
        return replace(given, value=value, censored=censored)

    def log_jacobian(self, problem: Problem) -> float:
        return -self.log_resolution

    def describe(self, problem: Problem) -> str:
        name, sign = ("floor", "<") if self.side < 0 else ("ceiling", ">")
        written, labels = problem.measurements.value[self.rows[0]], _listed(names(problem)[list(self.rows)])
        return (
            f"the table has a {name} at {written:.6g}, where {len(self.rows)} values of {labels} lie: "
            f"write them as {sign}{self.limit:.6g}"
        )


@dataclass(frozen=True)
class AroundDose(TableFault):
    """Samples that have the time of an event, but were drawn on its other side."""

    kind = "around_dose"
    rows: tuple[int, ...]
    before: bool

    def amend(self, problem: Problem) -> Measurements:
        time = problem.measurements.time.copy()
        time[list(self.rows)] *= 1 - MOMENT if self.before else 1 + MOMENT
        return replace(problem.measurements, time=time)

    def describe(self, problem: Problem) -> str:
        times = _listed(f"{each:.6g}" for each in np.unique(problem.measurements.time[list(self.rows)]))
        side, fix = ("before", "earlier") if self.before else ("after", "later")
        return f"the samples at time {times} were drawn just {side} the dose: give them a slightly {fix} time"


@dataclass(frozen=True, eq=False)
class Table:
    """A problem whose measurements are as given, or are those of the table `before` with one more fault amended."""

    problem: Problem
    fault: TableFault | None = None
    before: "Table | None" = None

    def plus(self, fault: TableFault) -> "Table":
        return Table(replace(self.problem, measurements=fault.amend(self.problem)), fault, self)

    @property
    def faults(self) -> list[tuple[TableFault, Problem]]:
        """Each with the problem that it amends."""
        return [*self.before.faults, (self.fault, self.before.problem)] if self.fault and self.before else []
