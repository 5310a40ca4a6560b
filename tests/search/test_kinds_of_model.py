"""A fault is found, repaired and exported, whatever else the SBML file holds."""

import libsbml
import numpy as np
import pandas as pd
import pytest
import roadrunner

import sbml_bden
from sbml_bden import perturb

CHAIN = "first: A -> B; k1 * A; second: B -> C; k2 * B; A = 10; B = 0; C = 1; k1 = 0.8; k2 = 0.5"
TIMES = np.linspace(0.45, 9.45, 13)


def decaying(text, rate="0.3 * C"):
    """The true model and the faulty one."""
    return f"{text}\nC -> ; {rate}", text


def converted(text):
    document = libsbml.readSBMLFromString(sbml_bden.read_model(f"{text}; f = 2; g = 0.25").sbml)
    document.getModel().setConversionFactor("f")
    document.getModel().getSpecies("C").setConversionFactor("g")
    return libsbml.writeSBMLToString(document)


def at_level_2(text):
    document = libsbml.readSBMLFromString(sbml_bden.read_model(text).sbml)
    assert document.setLevelAndVersion(2, 4, False)
    return libsbml.writeSBMLToString(document)


RULES = "A' = -k1 * A; B' = k1 * A - k2 * B; A = 10; B = 0; C = 1; k1 = 0.8; k2 = 0.5; C' = k2 * B"
CASES = {
    "rate rules alone": (f"{RULES} - 0.3 * C", RULES),
    "a rate rule among reactions": (
        f"A -> B; k1 * A; B -> ; k2 * B; {RULES[34:]} - 0.3 * C",
        f"A -> B; k1 * A; B -> ; k2 * B; {RULES[34:]}",
    ),
    "doses": decaying(f"{CHAIN}; dose = 6; at time > 3: A = A + dose; at time > 7: A = A + dose"),
    "a dose at the start": decaying(f"{CHAIN}; at time >= 0, t0=false: B = B + 8"),
    "an event on a constant": decaying(f"{CHAIN}; at time > 3: k2 = 0.1"),
    "an event on a state's level": decaying(f"{CHAIN}; at A < 1: A = 8"),
    "two compartments": decaying(f"compartment u = 2, v = 5; species A in u, B in u, C in v; {CHAIN}", "0.3 * v * C"),
    "amounts": decaying(f"compartment v = 5; substanceOnly species A in v, B in v, C in v; {CHAIN}"),
    "growth": decaying(f"compartment v = 1; v' = 0.2; species A in v, B in v, C in v; {CHAIN}", "0.3 * v * C"),
    "a volume by a rule": decaying(
        f"compartment v; v := 1 + time / 5; species A in v, B in v, C in v; {CHAIN}", "0.3 * v * C"
    ),
    "conversion factors": tuple(map(converted, decaying(CHAIN, "1.2 * C"))),
    "level 2": tuple(map(at_level_2, decaying(CHAIN))),
    "tiny amounts": decaying(f"{CHAIN}; A = 1e-14; C = 1e-15"),
}


def unseen(sbml):
    """By roadrunner alone, from a start that is not in the data and for longer."""
    runner = roadrunner.RoadRunner(sbml)
    runner.integrator.absolute_tolerance = 1e-12
    runner["C"] = 2 * runner["A"]
    return np.array(runner.simulate(0, 14, 29, ["A", "B", "C"]))


def new_errors(sbml):
    document = libsbml.readSBMLFromString(sbml)
    document.checkConsistency()
    return document.getNumErrors(libsbml.LIBSBML_SEV_ERROR)


@pytest.mark.parametrize("kind", CASES)
def test_a_missing_decay_is_repaired(kind):
    true, faulty = (sbml_bden.read_model(each).sbml for each in CASES[kind])
    data = sbml_bden.simulate_measurements(true, TIMES, ["A", "B", "C"], noise=0.02)
    result = sbml_bden.diagnose(faulty, data)
    top, export = result.explanations[0], result.corrected_sbml()
    assert (top.verdict, top.targets, set(top.sources) - {"v"}) == ("missing", {"C": -1}, {"C"})
    assert result.chi2["corrected"] < 1.5 * len(data)
    assert not new_errors(export)
    assert (np.abs(unseen(export) - unseen(true)) < 0.03 * unseen(true).max(axis=0)).all()


@pytest.mark.parametrize("kind", CASES)
def test_a_right_model_comes_back_unchanged(kind):
    true = sbml_bden.read_model(CASES[kind][0]).sbml
    result = sbml_bden.diagnose(true, sbml_bden.simulate_measurements(true, TIMES, ["A", "B", "C"], noise=0.02))
    assert result.explanations[0].verdict == "none"
    assert result.corrected_sbml() == true


@pytest.mark.parametrize("kind", ["rate rules alone", "doses", "two compartments", "conversion factors"])
def test_a_hidden_input_is_recovered_in_the_states_own_units(kind):
    model = CASES[kind][0]
    true = perturb.add_hidden_input(model, "C", formula="2 * exp(-((time - 5) / 2)^2)")
    data = sbml_bden.simulate_measurements(true, TIMES, ["A", "B", "C"], noise=0.01)
    result = sbml_bden.diagnose(model, data, candidates=[])
    band = result.hidden_inputs.query("name == 'C' and time > 0.5")
    real = 2 * np.exp(-(((band["time"] - 5) / 2) ** 2))
    assert result.species["C"] > 0.95
    assert (band["mean"] - real).abs().max() < 0.4
    assert real.between(band["lower"], band["upper"]).mean() > 0.8
    assert result.diagnostics["converged"] and result.diagnostics["ess"] >= 400
    assert result.chi2["corrected"] < 1.5 * len(data)


def test_a_wrong_dose_is_a_wrong_constant():
    true = CASES["doses"][0]
    data = sbml_bden.simulate_measurements(true, TIMES, noise=0.02)
    top = sbml_bden.diagnose(perturb.set_parameter(true, "dose", 2), data).explanations[0]
    assert top.verdict == "parameter"
    assert top.model.initial["dose"] == pytest.approx(6, rel=0.03)


def test_conditions_that_set_a_dose():
    true, faulty = CASES["doses"]
    conditions = pd.DataFrame({"condition": ["none", "high"], "dose": [0, 20]})
    data = sbml_bden.simulate_measurements(true, TIMES, noise=0.02, conditions=conditions)
    result = sbml_bden.diagnose(faulty, data, conditions=conditions)
    assert result.explanations[0].targets == {"C": -1}
    assert (result.left_out["corrected"] < 2 * result.left_out["points"]).all()
