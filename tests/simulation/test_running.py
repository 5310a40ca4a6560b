"""What the integrator gets wrong unless it is handled with care."""

import math
import subprocess
import sys

import numpy as np
import pytest
from linear_tools import problem_of, system_of

from sbml_bden import InputError, load_problem, read_model
from sbml_bden.data.problem import Condition
from sbml_bden.model.formula import interpolation
from sbml_bden.simulation import predict, simulate
from sbml_bden.simulation.system import System

EVENTS = {  # A at times 0 and 2, from 10
    "at time == T: A = A + 5; T = 1.3": [10, 15],
    "at time == 1 || 1.5 == time: A = A + 5": [10, 20],
    "at time == 0, t0=false: A = A + 5": [15, 15],
    "at time >= 0, t0=false: A = A + dose; dose = 5": [15, 15],
    "at time >= 0: A = A + 5": [10, 10],
    "at time > 0: A = A + 5": [10, 15],
    "at A > 5, t0=false: A = A + 5": [15, 15],
    "at A < 5, t0=false: A = A + 5": [10, 10],
    "at 0.5 after time >= 0, t0=false: A = A + 5": [10, 15],
    "at 1.5 after time >= 1: A = A + 5": [10, 10],  # and must not be pending in the next run
    "at time > 1, priority=1: A = 2 * A; at time > 1, priority=2, fromTrigger=false: A = 1": [10, 20],
}


@pytest.mark.parametrize("event", EVENTS)
def test_events_fire_when_they_should_in_every_run(event):
    system = System(problem_of(f"A = 10; A -> ; 0 * A; {event}", [0, 2]))
    for _ in range(2):
        assert system.nominal.simulate(system.values).prediction == pytest.approx(EVENTS[event])


def test_a_parameter_that_an_event_changed_is_restored():
    system = system_of(problem_of("A = 10; k = 0.1; A -> ; k * A; at time > 2: k = 1", [4]))
    runs = [system.nominal.simulate(system.values).prediction[0] for _ in range(2)]
    assert runs == pytest.approx([1.108] * 2, abs=1e-3)


def test_a_condition_reaches_an_initial_assignment_and_an_event_at_the_start():
    text = "dose = 3; A = 2 * dose; A -> ; 0.5 * A; at dose > 4, t0=false: A = A + 1"
    problem = problem_of(text, [0], [Condition("high", {"dose": 5.0}), Condition("as given")])
    assert System(problem).trajectory.prediction == pytest.approx([11, 6])


def test_pre_equilibration_carries_over_what_the_condition_does_not_set():
    conditions = [Condition("a", {"s": 0.0}, {"s": 4.0}), Condition("b", {"A": 1.0}, {"s": 4.0})]
    problem = problem_of("-> A; s; A -> B; 2 * A; B -> ; B; A = 0; B = 0; s = 1", [0, np.inf], conditions)
    assert predict(problem)["simulation"].tolist() == pytest.approx([2, 0, 4, 0, 1, 0.5, 4, 1], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "time", "expected"),
    [
        ("A = 0; -> A; 1e-13; A -> ; 0.5 * A", 4, 2e-13 * (1 - math.exp(-2))),
        ("A = 0; -> A; 1e-13; A -> ; 0.5 * A; B = 6e17; B -> ; B", 4, 2e-13 * (1 - math.exp(-2))),
        ("A' = 5 * A; A = 6.7", 9.73, 6.7 * math.exp(5 * 9.73)),
        ("A' = 5 * A + 5; A = 0", 9.73, math.expm1(5 * 9.73)),
        ("A' = 4 * (time - 4) * A; A = 1", 8, 1.0),  # through a trough of 1e-14
        ("A = 0; -> A; exp(-((time - 7) / 0.3)^2)", 10, 0.3 * math.sqrt(math.pi)),
        ("A = 0; x = 0; x' = 1 - x; A' = piecewise(1, x > 0.5, 0)", 2, 2 - math.log(2)),
    ],
    ids=["tiny", "tiny beside huge", "growth", "growth from nothing", "trough", "pulse at rest", "threshold"],
)
def test_awkward_scales_at_the_fitting_tolerance_and_in_tables(text, time, expected):
    problem = problem_of(text, [time], observables={"A": "A"})
    assert System(problem).trajectory.prediction == pytest.approx([expected], rel=1e-2, abs=0)
    assert simulate(problem.model, [time])["A"].tolist() == pytest.approx([expected], rel=1e-4, abs=0)


def test_the_tolerance_is_tightened_for_a_model_that_needs_it(shared):
    problem = load_problem(next((shared / "data/petab/benchmarks/Crauste_CellSystems2017").glob("*.yaml")))
    exact = predict(problem)
    gaps = [
        (System(problem, checked=each).trajectory.prediction - exact["simulation"]) / exact["sd"] for each in (1, 0)
    ]
    assert gaps[0].abs().max() < 0.3 < gaps[1].abs().max()


def test_a_model_that_fails_at_the_usual_tolerance_gets_a_tighter_one():
    """At 1e-6 the integrator loses A in the trough, from where it explodes or comes back too early."""
    problem = problem_of("A' = 4 * (time - 4) * A * (1 - A); A = 0.5; B = 0; B' = A", [6, 8])
    assert System(problem).trajectory.prediction[:2] == pytest.approx([math.exp(-24), 0.5], rel=1e-2, abs=0)


def test_a_long_interpolation_is_the_straight_lines():
    knots, values = np.linspace(0, 10, 200), np.random.default_rng(0).normal(size=200)
    at = np.linspace(0, 11, 40)
    course = simulate(read_model("A' = 1; A = 0"), at, {"u": interpolation(knots.tolist(), values.tolist())})
    np.testing.assert_allclose(course["u"], np.interp(at, knots, values), atol=1e-9)


def test_a_model_that_explodes_gets_a_message():
    with pytest.raises(InputError, match="cannot be simulated up to the last measurement"):
        simulate(read_model("A' = A^2; A = 1"), [2])


def test_failed_trials_print_nothing():
    script = """
import numpy as np
from sbml_bden import read_model
from sbml_bden.simulation.ensemble import Ensemble
from sbml_bden.simulation.runner import SimulationError

ensemble = Ensemble(read_model("A' = k * A^2 + ln(A - s); A = 1; k = 0.6; s = 0.4"), np.array([1.0]), ["k", "s"])
for values in ([50.0, 0.5], [0.6, 2.0], [0.0, 0.99]):
    try:
        ensemble.run(np.array(values))
    except SimulationError:
        print("failed")
"""
    for first in ("", "import roadrunner"):
        done = subprocess.run([sys.executable, "-c", first + script], capture_output=True, text=True, check=True)
        assert (done.stdout, done.stderr) == ("failed\n" * 3, "")
