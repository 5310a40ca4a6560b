"""Experiments of several periods, against closed forms: as we simulate them, and as their PEtab and SED-ML do."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from math import exp

import numpy as np
import pandas as pd
import pytest
from petab.v2 import Problem as Petab

import sbml_bden
from sbml_bden.data.periods import timed_rows
from sbml_bden.data.petab_out import petab_files
from sbml_bden.design.experiment import write_up
from sbml_bden.errors import InputError
from sbml_bden.report.sedml import sedml_files
from sbml_bden.simulation import predict
from sbml_bden.simulation.system import System

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

TANK = "J: -> A; v + u; L: A -> ; k * A; A = 0; v = 0; u = 0; k = 0.5"
FED = TANK.replace("v = 0", "v = 1")


def towards(level, start, time, k=0.5):
    return level + (start - level) * exp(-k * time)


# Name: the model, the tables, and the measurements' right values. The tables' own values are placeholders.
CASES = {
    "named rest": (
        FED,
        {"data": "condition,preequilibrationConditionId,time,A\non,off,0,1\non,off,2,1\nblank,off,2,1\n",
         "conditions": "condition,u\noff,1\non,4\nblank,\n"},
        [4, towards(10, 4, 2), towards(2, 4, 2)],
    ),
    "dose series after a rest": (
        FED,
        {"data": "time,observable,value,u,preequilibration\n2,A,1,1,yes\n2,A,1,3,yes\n2,A,1,3,no\n"},
        [towards(4, 2, 2), towards(8, 2, 2), towards(8, 0, 2)],
    ),
    "rest, pre-treatment, stimulus, washout": (
        FED,
        {"data": "time,A,dose\n-1,1,2\n1,1,2\n4,1,2\ninf,1,2\n1,1,5\n",
         "conditions": "time,k,u\nrest,0.25,\n-2,1,\n0,,dose\n3,,0\n"},
        [towards(1, 4, 1, 1), towards(3, towards(1, 4, 2, 1), 1, 1),
         towards(1, towards(3, towards(1, 4, 2, 1), 3, 1), 1, 1), 1, towards(6, towards(1, 4, 2, 1), 1, 1)],
    ),
    "further doses": (
        TANK,
        {"data": "condition,time,A\na,1,1\na,2,1\na,4,1\nb,4,1\n",
         "conditions": "condition,time,A\na,0,10\na,2,A + 10\na,4,A + 10\nb,3,6\n"},
        [10 * exp(-0.5), 10 + 10 / np.e, 10 + 10 / np.e + 10 / np.e**2, 6 * exp(-0.5)],
    ),
    "bolus on a rested state, in PEtab's columns": (
        FED,
        {"data": "observableId,experimentId,time,measurement,noiseParameters\nA,e,0,1,0.1\nA,e,2,1,0.1\n",
         "conditions": "experimentId,time,targetId,targetValue\ne,-inf,u,1\ne,0,A,A + 3\ne,0,k,1\n"},
        [7, towards(2, 7, 2, 1)],
    ),
    "input before time 0": (
        TANK,
        {"data": "time,A\n-3,1\n2,1\n", "inputs": "time,u\n-6,1\n0,1\n0,0\n"},
        [towards(2, 0, 3), towards(2, 0, 6) / np.e],
    ),
    "the clock waits during a rest": (
        FED + "; at time >= 1: A = A + 5",
        {"data": "condition,time,A,rest\na,0,1,yes\na,2,1,yes\nb,2,1,yes\n",
         "inputs": "condition,time,u\na,0,0\na,0,2\nb,0,1\n"},
        [2, towards(6, 2, 2) + 5 * exp(-0.5), 4 + 5 * exp(-0.5)],
    ),
    "the model's time is the tables'": (
        TANK + "; at time >= 0.1: A = 3",
        {"data": "time,A\n-0.2,1\n0.1,1\n0.4,1\n"},
        [0, 3, 3 * exp(-0.15)],
    ),
    "an event remembers the rest": (
        FED + "; n = 0; at A > 1: n = n + 1; at u > 0: n = n + 10",
        {"data": "time,observable,value,u,rest\n1,n,1,0,yes\n1,n,1,2,yes\n"},
        [1, 11],
    ),
    "a new volume keeps concentrations": (
        "compartment c = 2; species A in c; substanceOnly species N in c; A = 4; N = 6; A -> ; c * A / 2; N -> ; N / 2",
        {"data": "time,A,N\n2,1,1\n", "conditions": "time,c\n1,5\n"},
        [4 / np.e, 6 / np.e],
    ),
    "initial assignments follow the first values": (
        "-> A; v; A -> ; A / 2; v = 2 * w; A = w; w = 1",
        {"data": "condition,time,A\na,2,1\nb,2,1\n",
         "conditions": "condition,w,preequilibration\na,3,\nb,3,a2\na2,2,\n"},
        [towards(12, 3, 2), towards(12, 8, 2)],
    ),
}  # fmt: skip


def load(model, tables, **keywords):
    frames = {name: pd.read_csv(io.StringIO(text), dtype=str) for name, text in tables.items()}
    return sbml_bden.load_problem(model, **frames, **keywords)


def write(files, folder):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@pytest.fixture(scope="module")
def problems():
    return {name: load(model, tables) for name, (model, tables, _) in CASES.items()}


@pytest.mark.parametrize("name", CASES)
def test_our_simulation_and_the_petab_export(problems, name, tmp_path):
    problem, right = problems[name], CASES[name][2]
    np.testing.assert_allclose(predict(problem)["simulation"], right, atol=1e-6)
    write(petab_files(problem, problem.model, {}), tmp_path)
    assert not Petab.from_yaml(tmp_path / "problem.yaml").validate().has_errors()
    again = sbml_bden.load_problem(tmp_path / "problem.yaml")
    np.testing.assert_allclose(predict(again)["simulation"], right, atol=1e-6)


@pytest.mark.parametrize("name", [name for name, (_, tables, _) in CASES.items() if "inputs" not in tables])
def test_a_protocol_can_be_written_as_a_table_again(problems, name):
    problem, given = problems[name], problems[name].measurements
    conditions = pd.DataFrame([row for each in problem.conditions for row in timed_rows(problem.model, each)])
    data = pd.DataFrame({"time": given.time, "value": 1.0})
    data["condition"] = [problem.conditions[each].name for each in given.condition]
    data["observable"] = [problem.observables[each].name for each in given.observable]
    again = sbml_bden.load_problem(problem.model, data, conditions=conditions)
    np.testing.assert_allclose(predict(again)["simulation"], CASES[name][2], atol=1e-6)


RUN_SEDML = """
import json, pathlib, sys, libsedml
from tellurium.sedml.tesedml import SEDMLCodeFactory
found = {}
for path in pathlib.Path(sys.argv[1]).glob("*/protocol/protocol.sedml"):
    document = libsedml.readSedMLFromFile(str(path))
    assert not document.getNumErrors(), document.getErrorLog().toString()
    run = SEDMLCodeFactory(str(path), workingDir=str(path.parent), createOutputs=False).executePython()
    found[path.parts[-3]] = {name: values.ravel().tolist() for name, values in run["dataGenerators"].items()}
pathlib.Path(sys.argv[1], "found.json").write_text(json.dumps(found))
"""


def test_tellurium_runs_the_sedml_to_the_same_values(problems, tmp_path):
    for number, problem in enumerate(problems.values()):
        write(sedml_files(problem, problem.model, {}), tmp_path / str(number))
    done = subprocess.run([sys.executable, "-c", RUN_SEDML, tmp_path], capture_output=True, text=True, timeout=300)
    assert not done.returncode, done.stderr
    found = json.loads((tmp_path / "found.json").read_text())
    for number, (name, problem) in enumerate(problems.items()):
        curves, given, values = found[str(number)], problem.measurements, []
        for condition, observable, time in zip(given.condition, given.observable, given.time, strict=True):
            task = f"condition_{condition + 1}_{'course' if np.isfinite(time) else 'steady_state'}"
            nearest = np.abs(np.array(curves[f"{task}_time"]) - min(time, 1e30)).argmin()
            values.append(curves[f"{task}_observed_{problem.observables[observable].name}"][nearest])
        np.testing.assert_allclose(values, CASES[name][2], atol=1e-4, err_msg=name)


@pytest.mark.parametrize(
    "name", ["rest, pre-treatment, stimulus, washout", "further doses", "the clock waits during a rest"]
)
def test_sensitivities_pass_through_the_periods(problems, name):
    problem = problems[name]
    system = System(problem, ["k", "v"])
    for column, constant in enumerate("kv"):
        initial = problem.model.initial
        sides = [replace(problem.model, initial={**initial, constant: initial[constant] + h}) for h in (-1e-4, 1e-4)]
        low, high = (predict(replace(problem, model=each))["simulation"] for each in sides)
        ours = system.trajectory.linearised().sensitivities()[:, column]
        np.testing.assert_allclose(ours, (high - low) / 2e-4, rtol=0.01, atol=0.005)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"conditions": "time,A\n2,+10\n"}, r"write 10 to set A, or A \+10 to add"),
        ({"conditions": "time,A\n2,1\n2,3\n"}, "A is set twice at once"),
        ({"conditions": "time,A\ninf,1\n"}, "needs a finite time"),
        ({"conditions": "time,u\n0,high\n"}, "'high' is not in the model.*nor a column"),
        ({"conditions": "time,u\n0,1 +\n"}, "column u: Cannot read the formula"),
        ({"conditions": "time,dose\n1,5\n"}, "dose only gives the initial value of B"),
        ({"data": "time,A,dose,rest\n1,1,2,yes\n1,1,3,yes\n"}, "dose only gives the initial value of B"),
        ({"data": "time,A,rest\n1,1,yes\n", "conditions": "time,u\n-inf,1\n"}, "two rests"),
        ({"data": "time,A,rest\n1,1,a\n", "conditions": "condition,time,u\na,0,1\na,1,2\n"}, "can have no time"),
        ({"data": "time,A,u\n1,1,0\n2,1,0\n3,1,1\n4,1,1\n"}, "u changes as time goes on"),
        ({"data": "time,A,u\n1,1,0\n1,1,2\n", "conditions": "time,u\n0,2\n"}, "table of conditions says otherwise"),
        ({"conditions": "time,u\n1,2\n", "inputs": "time,u\n0,1\n"}, "both a measured input"),
    ],
)
def test_refusals_name_the_cause(tables, message):
    with pytest.raises(InputError, match=message):
        load(TANK + "; dose = 1; B = 2 * dose; B -> A; B", {"data": "time,A\n3,1\n", **tables})


def test_a_formula_that_petab_lacks_costs_only_that_export():
    problem = load(TANK, {"data": "time,A\n3,1\n", "conditions": "time,A\n1,floor(A + 2.5)\n"})
    with pytest.warns(UserWarning, match="no floor"):
        assert petab_files(problem, problem.model, {}) == {}
    assert timed_rows(problem.model, problem.conditions[0])[1]["A"] == "floor(A + 2.5)"


def test_a_rest_that_never_ends_is_named():
    with pytest.raises(InputError, match="steady state before the start"):
        predict(load("-> A; 1; A = 0", {"data": "time,A,rest\n3,1,yes\n"}))


def test_a_column_may_repeat_the_protocol():
    tables = {"data": "time,A,u\n1,1,0\n2,1,0\n3,1,1\n4,1,1\n", "conditions": "time,u\n2,1\n"}
    assert predict(load(TANK, tables))["simulation"].tolist() == pytest.approx(
        [0, 0, towards(2, 0, 1), towards(2, 0, 2)], abs=1e-6
    )


def test_a_diagnosis_keeps_the_tables_clock(tmp_path):
    draft = "-> A; 1 + u; A -> B; 0.6 * A; B -> ; 0.4 * B; A = 0; B = 0; u = 0"
    conditions = pd.DataFrame({"time": ["rest", -4, 0, 3], "u": [0, 2, 0, None], "A": [None, None, None, "A + 4"]})
    times = [-4, -3, -2, -1, 0, 1, 2, 4, 5, 6, 8]
    data = sbml_bden.simulate_measurements(draft + "; B -> A; 0.5 * B", times, noise=0.01, conditions=conditions)
    result = sbml_bden.diagnose(draft, data, conditions=conditions)
    assert (result.explanations[0].targets, result.explained) == ({"B": -1, "A": 1}, True)
    assert result.states["time"].agg(["min", "max"]).tolist() == pytest.approx([-4, 8])
    assert "starts at time -4" in str(result)
    folder = result.save(tmp_path / "out")
    assert sbml_bden.load_result(folder).problem.conditions == result.problem.conditions
    exported = predict(sbml_bden.load_problem(folder / "petab/problem.yaml"))
    assert (exported["residual"] ** 2).sum() == pytest.approx(result.chi2["corrected"], rel=0.01)


def test_a_proposed_experiment_keeps_the_protocol(problems):
    problem = problems["bolus on a rested state, in PEtab's columns"]
    proposal = write_up(problem, problem.conditions[0], {"v": 3.0}, ["A"], np.array([2.0]), 1, 1.0)
    again = sbml_bden.load_problem(problem.model, proposal.measurements.assign(value=1), conditions=proposal.conditions)
    assert predict(again)["simulation"].tolist() == pytest.approx([towards(4, 7, 2, 1)])
