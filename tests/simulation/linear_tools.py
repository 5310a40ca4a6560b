"""Problems from Antimony, and differences of real simulations to hold their linearisation against."""

from dataclasses import replace

import numpy as np

from sbml_bden.data.problem import Condition, Measurements, Observable, Problem
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation.equations import plain_values
from sbml_bden.simulation.system import System


def problem_of(source, times, conditions=None, observables=None):
    model, conditions = read_model(source), conditions or [Condition("only")]
    observables = observables or {name: name for name in model.states}
    condition, observable, time = np.indices((len(conditions), len(observables), len(times))).reshape(3, -1)
    blank = np.full(len(time), np.nan)
    measurements = Measurements(condition, observable, np.array(times, float)[time], blank, blank)
    return Problem(model, tuple(Observable(*each) for each in observables.items()), tuple(conditions), measurements)


def system_of(problem):
    values = plain_values(problem)
    return System(problem, [name for name in values if values[name] and name not in problem.model.compartments])


def exactly(problem, model):
    """With the model compiled afresh, so that no machinery for variants is involved."""
    return System(replace(problem, model=model), tolerance=1e-11, checked=False).trajectory.prediction


def sizes(system):
    """(measurement,) the largest value of each one's observable."""
    which, size = system.problem.measurements.observable, np.abs(system.trajectory.prediction)
    return np.array([size[which == each].max() or 1.0 for each in which])


def relative_error(ours, real):
    assert np.linalg.norm(real) > 0
    return np.linalg.norm(ours - real) / np.linalg.norm(real)
