"""Censored values in all their spellings, and the columns of batches and subjects."""

import pytest

from sbml_bden.sbml.read import read_model


@pytest.fixture(scope="module")
def model():
    return read_model("S -> P; k * S; S = 20; P = 0; k = 0.1; idle = 3")


@pytest.mark.parametrize(
    "table",
    [
        "time,S\n1,>15\n2,7\n3,<0.5\n",
        "time;S\n1;≥ 15\n2;7\n3;<= 0,5\n",
        "time,S,LLOQ,ULOQ\n1,ALQ,0.5,15\n2,7,,\n3,BLQ,,\n",
        "time,S,S_LOD\n1,>15,0.5\n2,7,0.5\n3,< LOD,0.5\n",
        "time,observable,value,detection limit,ULOQ\n1,S,16,0.5,15\n2,S,7,0.5,15\n3,S,0,0.5,15\n",
        "time,observable,value,BLQ,LLOQ\n1,S,>15,0,0.5\n2,S,7,0,0.5\n3,S,,1,0.5\n",
        "time,observable,value,cens\n1,S,15,-1\n2,S,7,0\n3,S,0.5,1\n",
        "time,observable,value,qualifier\n1,S,15,>\n2,S,7,=\n3,S,0.5,<\n",
        "time,S (uM),LLOQ (nM)\n1,>15,500\n2,7,500\n3,BQL,500\n",
    ],
)
def test_a_censored_value_stands_at_its_limit(load, table):
    problem = load(table)
    assert problem.measurements.value == pytest.approx([15, 7, 0.5])
    assert problem.measurements.censored.tolist() == [1, 0, -1]
    assert "Only known to be below a limit: 1 of the 3 values." in problem.notes


def test_a_limit_is_only_for_the_observable_that_it_names(load):
    problem = load("time,S,P,LLOQ P\n1,0.1,0.1,0.5\n2,7,3,0.5\n")
    assert problem.measurements.value.tolist() == [0.1, 0.5, 7, 3]


GELS = "time,S,P,Gel no\n1,18,2,1\n2,16,4,1\n1,36,4,2\n2,32,8,2\n"


@pytest.mark.parametrize(
    ("scale", "names"),
    [
        (True, {"scale_S_on_1", "scale_S_on_2", "scale_P_on_1", "scale_P_on_2"}),
        ("shared", {"scale_1", "scale_2"}),
        (["S"], {"scale_S_on_1", "scale_S_on_2", "factor_P_on_1", "factor_P_on_2"}),
    ],
)
def test_each_gel_has_its_own_scales(load, scale, names):
    assert set(load(GELS, unknown_scale=scale).parameters) == names


def test_subjects_vary_in_what_is_neither_fixed_nor_idle(load):
    table = "patient,time,S\nAnn,1,18\nAnn,2,16\nBo,1,17\nBo,2,15\n"
    assert [set(each.settings) for each in load(table).conditions] == [{"S", "k"}] * 2
    assert [set(each.settings) for each in load(table, constants={"k": "fixed"}).conditions] == [{"S"}] * 2


def test_animals_that_were_measured_once_are_replicates(load):
    problem = load("mouse,time,S\n1,1,18\n2,1,16\n3,2,17\n4,2,15\n")
    assert len(problem.conditions) == 1 and not problem.parameters
