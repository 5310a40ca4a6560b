"""What is reported is what the files do, and no misfit passes as a fit."""

import numpy as np
import pandas as pd
import pytest
from plain import TIMES, chi2, conditions, measure

import sbml_bden
from sbml_bden import diagnose

LOOP = "up: U -> V; a * U; on: V -> W; b * V; back: W -> U; c * W; U = 8; V = 1; W = 0; a = 0.7; b = 0.35; c = 0.2"
BROKEN = LOOP.replace("back: W -> U; c * W; ", "")


def assert_honest(result, starts=({},)):
    top, files = result.explanations[0], {"nominal": result.problem.model.sbml, "corrected": result.corrected_sbml()}
    for side, text in files.items():
        if side == "corrected" or result.amended is None:
            assert result.chi2[side] == pytest.approx(chi2(text, result.fit, starts), rel=2e-3, abs=0.05)
    assert top.chi2 == result.chi2["corrected"] <= 1.000001 * (result.fit["nominal_residual"] ** 2).sum()
    assert result.explained or top.verdict != "none"
    assert result.rejected == (top.verdict != "none" or files["nominal"] != files["corrected"])
    assert ("nothing wrong" in str(result).splitlines()[0]) != result.rejected
    if result.explained:
        assert np.sort(result.fit["corrected_residual"] ** 2)[:-2].mean() < 9


def random_case(random):
    names = list("WXYZ")[: random.integers(2, 5)]
    pairs = [*zip(names, names[1:], strict=False), random.choice(names, 2, replace=False), (names[-1], "")]
    laws = ["k{n} * {a}", "k{n} * {a}^2 / 4", "3 * k{n} * {a} / (2 + {a})"]
    steps = [f"{a} -> {b}; {random.choice(laws).format(n=n, a=a)}" for n, (a, b) in enumerate(pairs)]
    values = [f"{name} = {random.uniform(1, 8):.3f}" for name in names]
    values += [f"k{n} = {random.uniform(0.1, 0.7):.3f}" for n in range(len(steps))]
    dose = [f"at time >= 5: W = W + {random.uniform(1, 4):.2f}"] * (random.random() < 0.3)
    right = "; ".join([f"species {', '.join(names)}", *steps, *values, *dose])
    faults = ["", "; k0 = 3", f"; -> {names[-1]}; 0.5", "; -> W; 2 * sin(time)^2", "; k0 = 0.05; k1 = 2; k2 = 1.5"]
    starts = ({"W": 5.0}, {"W": 1.0})[: random.integers(1, 3)]
    data = measure(right + random.choice(faults), names, noise=random.choice([0.01, 0.08]), starts=starts)
    match random.integers(6):
        case 0:
            data.loc[data["observable"] == "X", "value"] *= 40
        case 1:
            data["value"] = random.permutation(data["value"])
        case 2:
            data.loc[3, "value"] *= 100
    options = [{}, {"constants": {"k0": 0.5}}, {"protect": ["W"]}, {"candidates": []}, {"max_edits": 1}]
    options += [{"candidates": ["removal"], "forbid": ["hidden_input"]}, {"sampler": "den"}]
    return right, data.drop(columns=["sd"] * (random.random() < 0.5)), starts, random.choice(options)


@pytest.mark.parametrize("seed", range(30))
def test_random_problems_are_reported_honestly(seed):
    model, data, starts, options = random_case(np.random.default_rng(seed))
    assert_honest(diagnose(model, data, conditions=conditions(starts), **options), starts)


def test_a_constant_with_a_stated_sd_is_exported_and_listed():
    result = diagnose(LOOP, measure(f"{LOOP}; b = 0.6", "UVW"), constants={"b": 0.4})
    assert_honest(result)
    (estimate,) = result.explanations[0].constants
    assert (estimate.id, estimate.value, result.rejected) == ("b", pytest.approx(0.6, rel=0.03), True)


def test_a_constant_with_a_stated_sd_stays_if_it_is_right():
    assert not diagnose(LOOP, measure(LOOP, "UVW"), constants={"b": 0.4}).rejected


def test_an_instant_trigger_fires_in_the_export():
    data = measure(f"{LOOP}; at time >= 4: V = V + 3", "UVW")
    result = diagnose(f"{BROKEN}; at time == 4: V = V + 3", data)
    assert result.chi2["corrected"] == pytest.approx(chi2(result.corrected_sbml(), data), rel=1e-2)
    assert result.explained


def test_an_input_of_one_condition_alone_is_not_exported():
    starts = ({"U": 8, "dose": 0}, {"U": 8, "dose": 0}, {"U": 8, "dose": 4})
    data = measure(f"{LOOP}; dose = 0; -> V; dose * exp(-(time - 5)^2)", "UVW", starts=starts)
    result = diagnose(LOOP, data, conditions=conditions(starts).drop(columns="dose"))
    assert result.corrected_sbml() == result.problem.model.sbml
    assert result.chi2["corrected"] == result.chi2["nominal"]
    assert result.species["V"] > 0.5 and not result.explained


@pytest.mark.parametrize("factor", [3, 500])
def test_an_estimated_sd_hides_no_misfit_and_is_shown(factor):
    data = measure(LOOP, "UVW").drop(columns="sd")
    data.loc[data["observable"] == "W", "value"] *= factor
    result = diagnose(LOOP, data)
    assert result.explanations[0].verdict != "none" and result.rejected
    size = data.loc[data["observable"] == "U", "value"].mean()
    assert f"(mean value {size:.3g})" in str(result)


def test_an_observable_that_no_edit_can_move_is_named():
    data = measure(f"{LOOP}; -> Z; 0.1 * V; Z = 0", "UVWZ")
    result = diagnose(f"{LOOP}; Z = 0", data)
    assert result.explanations[0].verdict == "unexplained"
    assert "No edit can move Z" in str(result)


def test_a_prediction_of_zero_is_no_outlier_on_a_log_scale():
    data = pd.DataFrame({"time": TIMES, "A": 5 * np.exp(-0.1 * TIMES), "sd": 0.05})
    model = "A = 5; A -> ; 0.1 * A; at time > 11.5: A = 0"
    result = diagnose(model, data, noise="lognormal", candidates=["removal"], forbid=["hidden_input"])
    assert result.explanations[0].verdict == "unexplained"


def test_a_search_that_runs_out_of_effort_says_so(monkeypatch):
    monkeypatch.setattr("sbml_bden.search.loop.EFFORT", 20)
    result = diagnose(BROKEN, measure(LOOP, "UVW"))
    assert result.explanations[0].probability < 0.9 and max(result.species.values()) < 0.9
    assert not result.diagnostics["converged"] and "stopped before it was done" in str(result)


def test_only_what_fits_as_well_is_said_to():
    result = diagnose(BROKEN, measure(LOOP, "UVW", TIMES[::3], noise=0.15))
    tied = [each.chi2 for each in result.explanations if each.group == 0]
    assert len(tied) > 1 and max(abs(each - tied[0]) for each in tied) < 8.1


def test_a_law_names_a_species_whose_initial_value_was_refitted():
    top = diagnose(BROKEN, measure(f"{LOOP}; W = 6", "UVW")).explanations[0]
    assert "W" in [each.id for each in top.constants]
    assert "* W" in top.description


def test_the_mean_input_is_the_true_one():
    data = sbml_bden.simulate_measurements("gprotein", np.linspace(2.5, 25, 10), noise=0.05, seed=1)
    inputs = diagnose(sbml_bden.perturb.remove_reaction("gprotein", "hydrolysis"), data).hidden_inputs
    true = -0.11 * sbml_bden.simulate_measurements("gprotein", [10], ["Ga"], noise=1e-9)["value"].item()
    mean = inputs.query("name == 'Ga'")["mean"]
    assert 1.5 * true < mean.min() < 0.7 * true and mean.max() < -0.3 * true
