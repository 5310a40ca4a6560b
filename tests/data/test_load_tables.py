import hashlib

import numpy as np
import pandas as pd
import pytest

from sbml_bden.data import load_problem, measurements
from sbml_bden.data.problem import Uncertainty
from sbml_bden.errors import InputError
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation import predict

MODEL = """
compartment c = 4; species A in c, B in c, $G in c; substanceOnly species N in c
A = 10; B = 0; G = 0; N = 8; k = 0.5; u = 0; T = 3; twice := 2 * A
decay: A -> ; c * k * A
feed: -> B; c * (u + G)
loss: N -> ; k * N
A is "Active kinase"; B is "Ca (free)"
"""
LONG = "time,observable,value,sd\n2,A,3.5,0.1\n2,B,1.5,0.2\n4,A,1.25,0.3\n"
TWO = "condition,time,B\nhigh,2,1\nlow,2,1\nhigh,4,1\n"


@pytest.fixture(scope="module")
def model():
    return read_model(MODEL)


def entries(problem):
    m = problem.measurements
    return list(zip([problem.observables[each].name for each in m.observable], m.time, m.value, m.sd, strict=True))


def simulated(problem):
    return predict(problem)["simulation"].to_list()


@pytest.mark.parametrize(
    "data",
    [
        LONG,
        LONG.upper(),
        LONG.lower(),
        LONG + "6,B,,\n\n8,A,n/a,0.1\n",
        "Blot 7\n\n" + LONG.replace(",", ";").replace(".", ","),
        LONG.replace(",A,", ",active kinase,").replace(",B,", ",Ca (free),"),
        "notes,Species,Time (min),Mean (nM),SEM\nblurred,A,2,3.5,0.1\n,B,2,1.5,0.2\n,A,4,1.25,0.3\n",
        "time,A,A_sd,B,sd(B),remark\n2,3.5,0.1,1.5,0.2,fine\n4,1.25,0.3,,,lost B\n",
        "t [s],A (nM),A (sd),Ca (free) (nM),B SD (nM)\n2,3.5,0.1,1.5,0.2\n4,1.25,0.3,,\n",
        "# Time\t[Active kinase]\tA.sd\t[Ca (free)]\tB.sd\n2\t3.5\t0.1\t1.5\t0.2\n4\t1.25\t0.3\n",
        pd.DataFrame({"observable": list("ABA"), "value": [3.5, 1.5, 1.25], "sd": [0.1, 0.2, 0.3]}).set_axis(
            pd.Index([2, 2, 4], name="time")
        ),
    ],
)
def test_every_layout_gives_the_same_measurements(load, data):
    problem = load(data)
    assert entries(problem) == [("A", 2, 3.5, 0.1), ("B", 2, 1.5, 0.2), ("A", 4, 1.25, 0.3)]
    assert [each.name for each in problem.conditions] == ["default"]


def test_replicates_and_gaps(load):
    expected = [("A", 2, 1), ("A", 2, 2), ("A", 4, 3)]
    for data in ("time,A rep1,A (replicate 2)\n2,1,2\n4,,3\n", "time,replicate,A\n2,1,1\n2,2,2\n4,1,\n4,2,3\n"):
        problem = load(data)
        assert [entry[:3] for entry in entries(problem)] == expected
        assert np.isnan(problem.measurements.sd).all()


def test_a_models_own_id_is_never_taken_for_a_column_with_a_role(load):
    assert entries(load("t,T\n1,3\n"))[0][:3] == ("T", 1, 3)
    with pytest.raises(InputError, match="no column called time"):
        load("T,A\n1,3\n")


def test_late_repeated_unsorted_and_infinite_times(load):
    problem = load("time,A\n4,1\n2,1\n2,1\ninf,1\n")
    assert simulated(problem) == pytest.approx([1.353, 3.679, 3.679, 0], abs=1e-3)


def test_brackets_mean_concentration(load):
    problem = load("time,N,[N],both,twice,decay\n2,1,1,1,1,1\n", observables={"both": "[N] + 2*N"})
    amount = 8 / np.e
    assert simulated(problem) == pytest.approx([amount, amount / 4, 2.25 * amount, 20 / np.e, 20 / np.e], rel=1e-4)
    assert simulated(load("time,N\n0,1\n", conditions="[N]_0\n5\n")) == pytest.approx([20])


def test_conditions_come_in_the_datas_order_and_blanks_keep_the_models_values(load):
    problem = load(
        "condition,time,A\nFast,2,1\n1.0,2,1\nrest,2,1\n",
        conditions="Doses\ncondition,k (1/s),Active kinase,note\nrest,,,as is\nunused,9,9,\n1,,20,\nfast,1,,\n",
    )
    assert [each.name for each in problem.conditions] == ["fast", "1", "rest"]
    assert simulated(problem) == pytest.approx([10 / np.e**2, 20 / np.e, 10 / np.e], rel=1e-4)
    assert load(TWO, conditions=pd.DataFrame({"u": [1, 2]}, index=["low", "high"])).conditions[0].settings == {"u": 2}


@pytest.mark.parametrize(
    ("inputs", "integral"),
    [
        ("time,u\n0,0\n2,2\n", [2, 6]),
        ("time,u,G\n2,2,\n0,0,1\n1,,1\n", [4, 10]),
        ("time,u\n0,0\n3,0\n3,5\n9,5\n", [0, 5]),
        ("time,replicate,u\n0,1,0\n0,2,2\n4,1,1\n4,2,1\n", [2, 4]),
    ],
)
def test_measured_inputs(load, inputs, integral):
    problem = load("time,B\n2,1\n4,1\n", inputs=inputs)
    assert simulated(problem) == pytest.approx(integral, abs=1e-3)
    assert "u" not in problem.model.initial and "u follows" in problem.model.changes[0]


def test_a_long_input_with_a_step_in_the_middle(load):
    time = np.concatenate([np.linspace(0, 2, 150), np.linspace(2, 4, 150)])
    problem = load("time,B\n2,1\n4,1\n", inputs=pd.DataFrame({"time": time, "u": time + 5 * (np.arange(300) >= 150)}))
    assert simulated(problem) == pytest.approx([2, 18], abs=1e-3)


def test_inputs_for_each_condition(load):
    problem = load(TWO + "none,2,1\n", inputs="condition,time,u\nlow,0,1\nHigh,0,0\nHigh,4,8\n")
    assert simulated(problem) == pytest.approx([4, 2, 16, 0], abs=1e-3)
    assert problem.uncertainty == {"input_condition": Uncertainty(sd=0)}


def test_a_measured_species_stops_being_a_state(load):
    problem = load("time,twice\n1,1\n", inputs="time,A\n0,0\n2,6\n")
    assert "A" not in problem.model.states
    assert simulated(problem) == pytest.approx([6])


def test_unknown_scales_and_offsets(load):
    assert load(LONG, unknown_scale="shared").unknown_scales == {"A": ("scale", None), "B": ("scale", None)}
    problem = load(LONG, unknown_scale=["active kinase"], unknown_offset=True)
    assert problem.unknown_scales == {"A": ("scale_A", "offset_A"), "B": ("scale_B", "offset_B")}
    assert problem.uncertainty["scale_B"].sd == 0 and "scale_A" not in problem.uncertainty
    problem.parameters.update(scale_A=3.0, offset_A=1.0)
    assert simulated(problem)[0] == pytest.approx(30 / np.e + 1, rel=1e-4)


def test_lognormal_noise(load):
    residual = predict(load("time,A,sd\n0,20,0.1\n", noise="lognormal"))["residual"]
    assert abs(residual[0]) == pytest.approx(np.log(2) / 0.1)


def test_constants(load):
    expected = {"k": Uncertainty(0.2), "u": Uncertainty(0), "A": Uncertainty(None, 5, 20)}
    assert load(LONG, constants={"k": 0.2, "u": "fixed", "Active kinase": expected["A"]}).uncertainty == expected
    assert load(LONG, constants="constant;sd;lower;upper\nk;0,2\nu;Fixed\nA;;5;20\n").uncertainty == expected


def test_checksums(load, tmp_path):
    checksums = load(LONG, observables="observable,formula\nsum,A + B\n").checksums
    assert set(checksums) == {"model", "data", "observables"}
    assert checksums["data"] == hashlib.sha256((tmp_path / "data.csv").read_bytes()).hexdigest()


def test_all_problems_are_reported_at_once(load):
    with pytest.raises(InputError) as caught:
        load(
            "time,observable,value,sd\n1,twise,1,1\n2,A,high,1\n-inf,A,1,1\n,A,1,1\n3,A,1,0\n",
            conditions="kk\n1\n",
            observables={"sum": "A + decays"},
        )
    message = str(caught.value)
    assert message.startswith("7 problems")
    for part in ("mean twice?", "row 3, column value: 'high'", "row 4", "row 5", "row 6", "mean k?", "mean decay?"):
        assert part in message


@pytest.mark.parametrize(
    ("data", "more", "message"),
    [
        (None, {}, "no measurements"),
        ("time,A,A\n1,2,3\n", {}, "A is there 2 times"),
        ("time,A\n1,\n", {}, "no measured value"),
        ("time,observable\n1,A\n", {}, "needs one called value"),
        ("time,[k]\n1,2\n", {}, "not in the model"),
        ("time,A (WT),A (KO)\n1,2,3\n", {}, "are both A"),
        ("time,A (log2)\n1,2\n", {}, "logarithms"),
        ("time,A,B_sd\n1,2,3\n", {}, "sd of B"),
        ("time,A,strain\n1,2,WT\n2,2,WT\n1,3,KO\n2,3,KO\n", {}, "the column strain tells rows apart"),
        ("time,A,conditon\n1,2,low\n", {}, "rename it condition"),
        ("time,A\n1,0\n", {"noise": "lognormal"}, "row 2: log-normal"),
        ("time,A,sd\n1,0.3,0.1\n2,0.1,1.7e-17\n", {}, "row 3: an sd must be above 0"),
        (LONG, {"noise": "poisson"}, "noise must be"),
        (LONG, {"observables": {"x": "__import__('os')"}}, "Cannot read the formula"),
        (LONG, {"unknown_scale": ["N"]}, "'N' is not measured"),
        (LONG, {"constants": {"k": -1}}, "0 or more"),
        (LONG, {"constants": {"twice": 0}}, "not a constant"),
        (LONG, {"constants": {"k": Uncertainty(lower=1)}}, "outside its bounds"),
        (LONG, {"conditions": "condition,k\na,1\nb,2\n"}, "need a column called condition"),
        (LONG, {"conditions": "twice\n1\n"}, "computes twice"),
        (LONG, {"conditions": "u\n1\n", "inputs": "time,u\n0,1\n"}, "both a measured input"),
        (LONG, {"inputs": "time,decay\n0,1\n"}, "is a reaction"),
        (LONG, {"inputs": "time\n0\n"}, "no measured input"),
        (LONG, {"inputs": "time,u\n0,1\n1,1\n0,2\n1,2\n"}, "repeats its times"),
        ("time (h),A\n1,1\n", {"inputs": "time (min),u\n0,1\n"}, "min follows h in data.csv"),
        (TWO, {}, "nothing says how they differ"),
        (TWO, {"conditions": "condition,k\nhigh,1\nlo,2\n"}, r"'low' is not in .*did you mean lo\?"),
        (TWO, {"conditions": "condition,k\nhigh,1\nlow,2\nlow,3\n"}, "low is there twice"),
        (TWO, {"inputs": "condition,time,A\nhigh,0,1\n"}, "no values in the condition low"),
    ],
)
def test_refusals_name_the_cause(load, data, more, message):
    with pytest.raises(InputError, match=message):
        load(data, **more)


def test_letter_case_that_could_mean_two_ids_is_refused():
    model = "ERK = 1; Erk = 2; ERK -> Erk; ERK"
    assert load_problem(model, pd.DataFrame({"time": [1], "Erk": [1]})).observables[0].formula == "Erk"
    with pytest.raises(InputError, match="could be ERK or Erk"):
        load_problem(model, pd.DataFrame({"time": [1], "erk": [1]}))


def test_limit_on_measurements(load, monkeypatch):
    monkeypatch.setattr(measurements, "MAX_MEASUREMENTS", 2)
    with pytest.raises(InputError, match="the limit is 2"):
        load(LONG)
