"""Steady states at other constants than the pilot run's, against s / k for inflow s and decay k."""

import numpy as np
import pytest

from sbml_bden.data.problem import Condition, Measurements, Observable, Problem
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation.runner import SimulationError
from sbml_bden.simulation.system import System


def system(time, before):
    rows = Measurements(np.zeros(1, int), np.zeros(1, int), np.array([time]), np.ones(1), np.ones(1))
    model = read_model("A = 0; s = 2; k = 1; -> A; s; A -> ; k * A")
    return System(Problem(model, (Observable("A", "A"),), (Condition("c", {}, before),), rows), ["k"])


@pytest.mark.parametrize("k", [1.0, 1e-2, 1e-6])
@pytest.mark.parametrize(("time", "before"), [(1.0, {}), (np.inf, None)])
def test_a_slower_model_gets_the_time_that_it_needs(time, before, k):
    trajectory = system(time, before).nominal.simulate(np.array([[k]]))
    assert trajectory.prediction[0] == pytest.approx(2 / k, rel=1e-3)
    assert trajectory.linearised().sensitivities()[0, 0] == pytest.approx(-2 / k**2, rel=1e-2)


def test_endless_growth_is_no_steady_state():
    with pytest.raises(SimulationError, match="no steady state"):
        system(1.0, {}).nominal.simulate(np.zeros((1, 1)))
