"""A trigger `time == T` fires once at T, here and in plain roadrunner on the rewritten file."""

import libsbml
import numpy as np
import pytest
import roadrunner

from sbml_bden import read_model
from sbml_bden.model.triggers import with_firing_triggers
from sbml_bden.sbml.write import write_sbml
from sbml_bden.simulation import simulate

BASE = "A = 0; A -> ; 0 * A; B = 0; B' = 1; T = 1.3; dose = 2"
TIMES = [0, 1.1, 2.1, 4.1]
DOSES = {  # A at those times
    "at time == T: A = A + 1": [0, 0, 1, 1],
    "at T == time: A = A + 1": [0, 0, 1, 1],
    "clock := time; at clock == 2 * T: A = A + 1": [0, 0, 0, 1],
    "at time == 1 || T == time || time == 3: A = A + 1": [0, 1, 2, 3],
    "at time == T || time == 1.3: A = A + 1": [0, 0, 1, 1],
    "at time == 0 || time == T: A = A + 1": [0, 0, 1, 1],
    "at time == 0 || time == T, t0=false: A = A + 1": [1, 1, 2, 2],
    "at time == -T, t0=false: A = A + 1": [0, 0, 0, 0],
    "at time == 1 || B > 3: A = A + 1": [0, 1, 1, 2],
    "at time == T && B > 1: A = A + 1": [0, 0, 1, 1],
    "at time == T && B > 2: A = A + 1": [0, 0, 0, 0],
    "at (time == 1 || time == 3) && B > 2: A = A + 1": [0, 0, 0, 1],
    "at time == T && dose == 2: A = 5; at time == T && dose == 1: A = 7": [0, 0, 5, 5],
    "at time == T: A = A + 1, T = T + 1": [0, 0, 1, 3],
    "at 1 after time == T && dose > 1: A = A + 1": [0, 0, 0, 1],
}


def in_roadrunner(model):
    runner = roadrunner.RoadRunner(write_sbml(with_firing_triggers(model)))
    return np.array(runner.simulate(times=TIMES, selections=["[A]"]))[:, 0].tolist()


@pytest.mark.parametrize("event", DOSES)
def test_an_instant_fires_here_and_in_the_rewritten_file(event):
    model = read_model(f"{BASE}; {event}")
    assert simulate(model, TIMES)["A"].tolist() == pytest.approx(DOSES[event])
    assert in_roadrunner(model) == pytest.approx(DOSES[event])


@pytest.mark.parametrize("version", [1, 4])
def test_level_2(version):
    document = libsbml.readSBMLFromString(read_model(f"{BASE}; at time == 1 || time == T: A = A + 1").sbml)
    assert document.setLevelAndVersion(2, version, False)
    assert in_roadrunner(read_model(document)) == pytest.approx([0, 1, 2, 2])


def test_only_a_model_that_needs_it_changes():
    once = with_firing_triggers(read_model(f"{BASE}; E: at time == 1 || time == T: A = 1; F: at dose == 1: A = 2"))
    assert len(once.changes) == 1
    assert "trigger of E," in once.changes[0]
    assert with_firing_triggers(once) is once
