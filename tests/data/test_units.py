"""Tables in other units than those that the model declares."""

import numpy as np
import pytest

from sbml_bden.errors import InputError
from sbml_bden.sbml.read import read_model
from sbml_bden.sbml.units import declared_units
from sbml_bden.simulation import predict
from tidytable.conversion import factor, is_known

MODEL = """
unit time_unit = 3600 second; unit substance = 1e-9 mole; unit volume = litre
unit nM = 1e-9 mole / litre; unit per_hour = 1 / (3600 second)
compartment c = 4; species A in c, B in c; substanceOnly species N in c
A = 10; B = 0; N = 8; k = 0.5; u = 0; free = 1; k has per_hour; u has nM
J: A -> B; c * k * A * free; -> A; c * u; N -> ; k * N
"""
LEVEL_2 = """<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model>{}
<listOfCompartments><compartment id="c" size="1"/></listOfCompartments>
<listOfSpecies><species id="A" compartment="c" initialConcentration="1"/></listOfSpecies></model></sbml>"""
MICROMOLE = """<listOfUnitDefinitions><unitDefinition id="substance"><listOfUnits><unit kind="mole" scale="-6"/>
</listOfUnits></unitDefinition></listOfUnitDefinitions>"""


@pytest.fixture(scope="module")
def model():
    return read_model(MODEL)


@pytest.mark.parametrize(
    ("unit", "target", "right"),
    [
        ("Minutes", "h", 1 / 60),
        ("hrs after EGF", "min", 60),
        ("µmol/L", "nM", 1e3),
        ("mM", "mmol/ml", 1e-3),
        ("uM·hr⁻¹", "nM/min", 1e3 / 60),
        ("M-1 s-1", "1/nM/h", 3600e-9),
        ("UM/MIN", "nM/min", 1e3),
        ("per min", "1/s", 1 / 60),
        ("ng/mL", "mg/l", 1e-3),
        ("molecules/cell", "mol", 1 / 6.02214076e23),
        ("10^6 cells/ml", "item/l", 1e9),
        ("s", "(2.5 s)", 0.4),
        ("cells", "mol", None),
        ("ng/ml", "nM", None),
        ("a.u.", "m", None),
        ("9^9^9^9 s", "s", None),
        ("__import__('os')", "s", None),
        ("(s", "s", None),
    ],
)
def test_factors(unit, target, right):
    assert factor(unit, target) == (right and pytest.approx(right, rel=1e-12, abs=0))


def test_brackets_may_hold_other_things():
    assert [is_known(each) for each in ("RFU", "OD600", "n = 3", "WT", "3", "western blot")] == [1, 1, 0, 0, 0, 0]


def test_what_a_file_declares(model):
    time, of, concentrations = declared_units(model.sbml)
    assert (time, concentrations["A"]) == ("h", "nM")
    assert [of.get(each) for each in ("N", "k", "u", "c", "free")] == ["nmol", "1/h", "nM", "l", None]
    assert declared_units(LEVEL_2.format("")) == ("", {"c": "l"}, {})
    assert declared_units(LEVEL_2.format(MICROMOLE)).concentrations == {"A": "µM"}


@pytest.mark.parametrize(
    "data",
    [
        "time (h),A (nM),sd\n0.5,2000,100\n2,30,4\n",
        "time (min),A (uM),sd\n30,2,0.1\n120,0.03,0.004\n",
        "time（min）,A［uM］,sd\n30,2,0.1\n120,0.03,0.004\n",
        "time,A (uM),sd\nmin,-,-\n30,2,0.1\n120,0.03,0.004\n",
        "TIME_MIN,A (UM),SD\n30,2,0.1\n120,0.03,0.004\n",
        "time,A,sd\nmin,µM,nM\n30,2,100\n120,0.03,4\n",
        "time,time unit,observable,value,sd,unit\n1800,s,A,2,0.1,uM\n2,hours,A,30,4,nmol/l\n",
        "time,unit,A [µM],CV\n30,min,2,0.05\n120,,0.03,0.13333333333\n",
        "time,observable,value,sd\n0.5,A (uM),2,0.1\n2,A (pM),30000,4000\n",
    ],
)
def test_measurements_are_converted(load, data):
    given = load(data).measurements
    np.testing.assert_allclose([given.time, given.value, given.sd], [[0.5, 2], [2000, 30], [100, 4]])


def test_the_notes_say_what_was_converted_and_what_was_not(load):
    assert load("time (h),A (nM)\n1,2\n").notes == ()
    assert load("time (min),A (uM),B (uM),N (blot),free (mM)\n1,2,3,4,5\n2,2,3,4,6\n").notes == (
        "Converted the time from min to h.",
        "Converted A, B from uM to nM.",
        "Not converted, as the model declares no unit to convert to: free (mM).",
        "'blot' is not a known unit, so N is taken to be in nmol.",
    )


def test_the_unit_tells_an_amount_from_a_concentration(load):
    problem = load("time,A (pmol),N (uM)\n0,1,1\n")
    assert problem.measurements.value.tolist() == [1e-3, 1e3]
    assert predict(problem)["simulation"].tolist() == pytest.approx([40, 2])
    assert predict(load("time,A,N\n0,1,1\n", conditions="A (nmol),N (nM)\n8,3\n"))["simulation"].tolist() == [2, 12]


def test_a_sum_has_the_unit_of_its_terms_but_another_formula_is_left_alone(load):
    formulas = {"total": "A + 2 * B + [N]", "micro": "A / 1000"}
    assert load("time,total (uM),micro (uM)\n1,2,2\n", observables=formulas).measurements.value.tolist() == [2000, 2]


def test_an_unknown_scale_takes_any_unit(load):
    data = "time,observable,value,unit\n1,A,2,ng/ml\n2,A,3,ug/ml\n1,B,5,a.u.\n"
    assert load(data, unknown_scale=True).measurements.value.tolist() == [2, 3000, 5]


def test_a_relative_sd_is_not_converted(load):
    assert load("time,A (uM),sd\n1,2,0.1\n", noise="lognormal").measurements.sd.tolist() == [0.1]


def test_the_other_tables_are_converted(load):
    problem = load(
        "time,A,k,k unit\n1,1,1,1/min\n1,1,60,1/h\n1,1,1,1/s\n",
        conditions="time (min),B (uM)\n0,1\n30,B + 2\n",
        inputs="time (d),u (uM)\n-1,0\n1,4\n",
        constants="constant,upper,unit\nA,0.02,uM\n",
    )
    slow, fast = problem.conditions
    assert (slow.name, slow.settings, fast.settings, slow.start) == ("k = 1 1/min", {"k": 60}, {"k": 3600}, -24)
    assert [each.time for each in slow.periods] == [0, 0.5]
    assert problem.uncertainty["A"].upper == 20
    doses = load(
        "time,B,u\n0,1,1\n0.5,1,2\n",
        conditions="time (min),B (uM),k\n0,1,0\n30,B + 2,\n",
        inputs="time (d),u (uM)\n0,0\n1,24\n",
    )
    assert predict(doses)["simulation"].tolist() == pytest.approx([1000, 0, 3000, 500])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("time (kg),A\n1,2\n", "the time is in kg, which cannot be converted to h"),
        ("time (generations),A\n1,2\n", "the time is in generations"),
        ("time,A (ng/ml)\n1,2\n", "A is in ng/ml, which cannot be converted to nM.*unknown_scale"),
        ("time,A,unit\n1,2,Mikromolar\n", "A is in Mikromolar"),
        ("time,A (a.u.)\n1,2\n", "A is in a.u."),
        ("time,A,unit\n1,2,nM\n2,2,mg\n", "row 3: A is in mg"),
        ("time,A,unit\n1,2,nM\n2,2,\n3,2,uM\n", "row 3: A is in nM or uM; give the unit on every row"),
        ("time (h),A,time unit\n1,2,min\n", "says min and time"),
        ("time,free,unit\n1,2,nM\n2,3,uM\n", "declares no unit for free"),
    ],
)
def test_refusals_name_the_cause(load, data, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        load(data)
