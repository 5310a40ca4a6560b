from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import sbml_bden
from sbml_bden import perturb
from sbml_bden.design import information, next_experiment
from sbml_bden.design.menu import menu
from sbml_bden.design.rival import Rival
from sbml_bden.simulation import simulate

# A and B decay alike, so the data cannot say which of them makes C.
TWINS = "compartment c = 2; species A in c, B in c, C in c; A -> ; k * A; B -> ; k * B; C -> ; d * C\n"
TWINS += "A = 4; B = 4; C = 0; k = 1; d = 0.6"
TIMES = [0.5, 1, 2, 4, 7, 10]


@pytest.fixture(scope="module")
def true():
    return perturb.add_reaction(TWINS, "A -> C", "q * A", {"q": 0.6})


def tie(result, *models):
    """Findings with exactly these rivals, equally likely and without fitted constants."""
    rivals = (replace(result.explanations[0], model=m, probability=1 / len(models), constants=()) for m in models)
    return replace(result.findings, explanations=tuple(rivals))


@pytest.fixture(scope="module")
def data(true):
    return sbml_bden.simulate_measurements(true, TIMES, ["C"], noise=0.03)


@pytest.fixture(scope="module")
def tied(data):
    return sbml_bden.diagnose(TWINS, data)


def test_expected_bits_match_the_integral():
    means, spreads, chances = np.array([[0.0], [2.0]]), [np.zeros((1, 1)), np.ones((1, 1))], np.array([0.3, 0.7])
    parts = [stats.norm(0, 1), stats.norm(2, np.sqrt(2))]

    def surprise(y):
        density = chances @ [each.pdf(y) for each in parts]
        return -density * np.log(density)

    bits = (integrate.quad(surprise, -12, 14)[0] - chances @ [each.entropy() for each in parts]) / np.log(2)
    assert information.expected_bits(means, spreads, chances, np.random.default_rng(0)) == pytest.approx(bits, abs=0.03)


def test_a_difference_that_a_refit_absorbs_is_worth_nothing():
    means, chances, random = np.array([[0.0, 0.0], [30.0, 30.0]]), np.full(2, 0.5), np.random.default_rng(0)
    along, across = [np.array([[1e3], [1e3]])] * 2, [np.array([[1e3], [-1e3]])] * 2
    assert information.expected_bits(means, along, chances, random) < 0.01
    assert information.expected_bits(means, across, chances, random) == pytest.approx(1)
    assert information.distances(means, across)[0, 1] == pytest.approx(2 * 30**2 / 8)


def test_a_forecast_is_the_perturbed_simulation(tied):
    offer = menu(tied.findings)
    rival = Rival(tied.findings, tied.explanations[0], offer)
    names = [each.name for each in offer.observables]
    for changes in ({}, {"A": 0.0}, {"B": 9.0, "C": 1.0}):
        expected = simulate(tied.explanations[0].model, offer.times, names, changes).to_numpy().T
        np.testing.assert_allclose(rival.forecast(changes).mean, expected, atol=1e-3)
    np.testing.assert_allclose(rival.forecast({}).spread, rival.repeats[0].spread, atol=1e-3)


def test_the_filled_in_tables_settle_the_tie(true, data, tied):
    assert tied.explanations[0].probability < 0.6
    experiment, rounds = tied.next_experiment(), []
    assert len(experiment.measurements) == len(data)
    assert experiment.measurements["value"].isna().all()
    for name, rows in experiment.measurements.groupby("condition"):
        condition = experiment.conditions[experiment.conditions["condition"] == name]
        design = rows["time"].unique(), rows["observable"].unique().tolist()
        rounds.append(sbml_bden.simulate_measurements(true, *design, noise=0.03, conditions=condition, seed=1))
    both = pd.concat([data.assign(condition="default"), *rounds])
    top = sbml_bden.diagnose(TWINS, both, conditions=experiment.conditions).explanations[0]
    assert top.sources == ("A",)
    assert top.probability > tied.explanations[0].probability + 0.2


def test_rivals_that_only_a_perturbation_separates(tied):
    rivals = (perturb.add_reaction(TWINS, f"{name} -> {name} + C", f"0.5 * {name}") for name in "AB")
    experiment = next_experiment(tie(tied, *rivals))
    assert experiment.gain == pytest.approx(1, abs=0.05)
    new = experiment.conditions.set_index("condition").loc["next_1"].dropna()
    assert new.get("A", 4) != new.get("B", 4)
    assert all(f"{name} starting at {value:g}" in experiment.description for name, value in new.items())


def test_rivals_that_only_another_species_separates(tied):
    experiment = next_experiment(tie(tied, sbml_bden.read_model(TWINS), perturb.add_reaction(TWINS, "B -> ", "3 * B")))
    assert set(experiment.measurements["observable"]) == {"B"}


def test_nothing_is_proposed_without_a_rival_that_differs(tied, true):
    assert next_experiment(tie(tied, true)) is None
    assert next_experiment(tie(tied, true, true)) is None


def test_a_loaded_result_proposes_the_same(tied, tmp_path):
    experiment, again = tied.next_experiment(), sbml_bden.load_result(tied.save(tmp_path)).next_experiment()
    assert (again.description, again.gain) == (experiment.description, pytest.approx(experiment.gain))
    assert pd.read_csv(tmp_path / "next_experiment" / "measurements.csv").shape == experiment.measurements.shape


def test_conditions_replicates_inputs_and_log_scales_carry_over():
    model = "substanceOnly species A in c, B in c, C in c; compartment c = 2; A -> ; u * A; B -> ; u * B; C -> ; C\n"
    model += "A = 4; B = 4; C = 1; u = 1"
    conditions = pd.DataFrame({"condition": ["low", "high"], "[A]": [1.0, 3.0], "[B]": [1.0, 3.0]})
    inputs = pd.DataFrame({"condition": ["low", "low", "high", "high"], "time": [0, 4] * 2, "u": [0, 1, 1, 0.5]})
    true = perturb.add_reaction(model, "A -> A + C", "A")
    data = sbml_bden.simulate_measurements(true, [1, 2, 3, 4], ["C"], 0.02, 2, conditions, inputs=inputs)
    tables = {"conditions": conditions, "inputs": inputs, "noise": "lognormal"}
    result = sbml_bden.diagnose(model, data.assign(sd=0.03), **tables)
    rivals = (perturb.add_reaction(result.problem.model, f"{name} -> {name} + C", name) for name in "AB")
    experiment = next_experiment(tie(result, *rivals))
    assert set(experiment.conditions) <= {"condition", "A", "B", "C"}
    assert experiment.conditions["A"].tolist()[:2] == pytest.approx([2, 6])
    assert experiment.measurements["replicate"].value_counts().to_dict() == {1: 4, 2: 4}
    assert "measured inputs of low" in experiment.description


def test_after_pre_equilibration_only_what_the_conditions_set_is_changed(shared):
    result = sbml_bden.diagnose(shared / "data/petab/test-suite/0009/_0009.yaml")
    model = result.problem.model
    findings = tie(result, model, perturb.scale_reaction(model, next(iter(model.reactions)), 3))
    assert result.problem.conditions[0].before is not None
    assert menu(findings).levers == tuple(result.problem.conditions[0].settings)
    rival = Rival(findings, findings.explanations[0], menu(findings))
    np.testing.assert_allclose(rival.forecast({}).mean, rival.repeats[0].mean, rtol=1e-3)
