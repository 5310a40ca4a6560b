"""Events as the SBML specification has them, against values worked out by hand."""

import pytest
from linear_tools import problem_of

from sbml_bden import read_model
from sbml_bden.data.problem import Condition
from sbml_bden.simulation import simulate
from sbml_bden.simulation.system import System

STILL, RULED = "S -> ; 0 * S", "S' = 1"
RESIZING = [  # the concentration of S at time 3, from 1 in a compartment of size 2
    (STILL, "at time > 1: c = 0.5", 4),
    (STILL, "at time > 1: c = 0.5, S = 3", 12),
    (STILL, "at time > 1: S = 3, c = 0.5", 12),
    (STILL, "at time > 1: c = 0.5; at 1 after time > 0.5: S = 3", 3),
    (STILL, "c' = 1; at 1 after time > 1: S = 5", 4),
    ("const S", "at time > 1: c = 0.5", 4),
    (RULED, "at time > 1: c = 0.5", 2 * 4 + 2),
    (RULED, "at time > 1: c = 0.5, S = 3", 3 * 4 + 2),
    (RULED, "at 1 after time > 1: c = 0.5", 3 * 4 + 1),
    (RULED, "at 1 after time > 1, fromTrigger=false: c = c / 4", 3 * 4 + 1),
    (RULED, "c' = 1; at time > 2: c = 1", 3 * 4 + 1),
    (RULED, "r = 1; c := 2 * r^2; at time > 1: r = 0.5", 2 * 4 + 2),
    (RULED, "at time > 1, priority=2: S = 5; at time > 1, priority=1: c = 1", 5 * 2 + 2),
]


@pytest.mark.parametrize(("law", "events", "expected"), RESIZING)
def test_a_new_size_keeps_the_amounts(law, events, expected):
    model = read_model(f"compartment c = 2; species S in c; S = 1; {law}; {events}")
    assert simulate(model, [3], ["S"])["S"].tolist() == pytest.approx([expected])


RIVALS = "at b < 1, t0=false, persistent={0}, priority=p: a = 1; at a < 1, t0=false, persistent={0}, priority=2: b = 1"


@pytest.mark.parametrize(("persistent", "expected"), [("false", [1, 0, 0, 1]), ("true", [1, 1, 1, 1])])
def test_an_event_at_the_start_cancels_one_that_is_not_persistent(persistent, expected):
    text = f"a = 0; b = 0; p = 3; x' = 1; x = 0; {RIVALS.format(persistent)}"
    problem = problem_of(text, [0], [Condition("first"), Condition("second", {"p": 1.0})], {"a": "a", "b": "b"})
    assert System(problem).trajectory.prediction.tolist() == expected


def test_a_tie_is_broken_the_same_way_in_every_run():
    text = f"a = 0; b = 0; p = 2; x' = 1; x = 0; {RIVALS.format('false')}"
    system = System(problem_of(text, [1], observables={"a": "a", "b": "b"}))
    outcomes = {tuple(system.nominal.simulate(system.values).prediction) for _ in range(20)}
    assert outcomes in ({(0, 1)}, {(1, 0)})


def test_events_at_the_start_set_each_other_off():
    model = read_model("x' = 0; x = 1; y = 0; at x > 0, t0=false: y = 2; at y > 1: x = 10 * y")
    assert simulate(model, [0, 1])["x"].tolist() == [20, 20]
