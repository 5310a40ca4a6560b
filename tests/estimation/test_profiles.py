"""Intervals against profiles that scipy computes from closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import sbml_bden
from sbml_bden import Uncertainty

TIME = np.linspace(0.25, 3, 12)
RISE = "A = 0; v = 3; k = 1; -> A; v; A -> ; k * A"


def rise(v, k):
    return v / k * (1 - np.exp(-k * TIME))


def measured(course, sd):
    noise = np.random.default_rng(3).standard_normal(len(TIME))
    return pd.DataFrame({"time": TIME, "A": course + 0.8 * sd * noise / noise.std(), "sd": sd})


def constants(model, data, **keywords):
    return sbml_bden.fit(model, data, **keywords).constants.set_index("id")


def test_a_skewed_interval_is_that_of_the_true_profile():
    data = measured(rise(2, 1), 0.3)

    def profile(log_k):
        def misfit(log_v):
            return -stats.norm.logpdf(data["A"], rise(np.exp(log_v), np.exp(log_k)), 0.3).sum()

        return optimize.minimize_scalar(misfit, bounds=(-3, 5), method="bounded").fun

    best = optimize.minimize_scalar(profile, bounds=(-3, 3), method="bounded")
    ends = [optimize.brentq(lambda x: profile(x) - best.fun - 1.92, best.x, best.x + side) for side in (-4, 4)]
    found = constants(RISE, data).loc["k"]
    assert np.log([found.lower, found.upper]) == pytest.approx(ends, abs=0.03) and found.identifiable
    assert abs(np.mean(ends) - best.x) > 0.06  # so Laplace's symmetric interval would have failed


def test_of_a_product_neither_factor_is_determined_unless_the_other_is_known():
    model, data = RISE.replace("; v;", "; v * u;") + "; u = 1", measured(rise(2, 1), 0.02)
    found = constants(model, data)
    assert found["identifiable"].to_dict() == {"v": False, "k": True, "u": False}
    assert found.loc["v", ["lower", "upper"]].tolist() == [0, np.inf]
    found = constants(model, data, constants={"u": 0.2}).loc["v"]
    assert np.log(found.upper / found.lower) == pytest.approx(2 * 1.96 * 0.2, rel=0.1)


def test_a_rate_too_fast_to_see_has_only_a_lower_end():
    result = sbml_bden.fit("A = 0; k = 5; -> A; k * (2 - A)", measured(np.full(len(TIME), 2.0), 0.05))
    (found,) = result.constants.itertuples()
    assert 5 < found.lower < 30 and found.upper == np.inf and not found.identifiable
    assert "at least" in str(result) and "do not determine k" in str(result)


def test_an_interval_stops_at_a_bound():
    found = constants(RISE, measured(rise(2, 1), 0.3), constants={"k": Uncertainty(lower=0.9)}).loc["k"]
    assert found.lower == pytest.approx(0.9) and found.upper < 3 and not found.identifiable


def test_a_negative_constant_has_its_ends_in_order():
    found = constants("A = 0; v = -1; A' = v", measured(-2 * TIME, 0.1)).loc["v"]
    assert found.lower < found.value < found.upper < 0
    assert found.upper - found.lower == pytest.approx(2 * 1.96 * 0.1 / np.linalg.norm(TIME), rel=0.1)


def test_with_an_estimated_sd_a_line_gets_students_intervals():
    data = measured(5 + 2 * TIME, 0.3)[::2].drop(columns="sd")
    line = stats.linregress(data["time"], data["A"])
    found = constants("x = 0; x' = 1; a = 1; b = 1; A := a + b * x", data).loc["b"]
    ends = stats.t.interval(0.95, len(data) - 2, line.slope, line.stderr)
    assert [found.lower, found.upper] == pytest.approx(ends, abs=0.1 * line.stderr)


def test_two_points_with_no_sd_do_not_determine_two_constants():
    result = sbml_bden.fit(RISE, measured(rise(2, 1), 0.01)[::6].drop(columns="sd"))
    assert not result.constants["identifiable"].any() and "no more measurements than" in str(result)


def test_profiles_wait_until_they_are_needed():
    result = sbml_bden.fit(RISE, measured(rise(2, 1), 0.1))
    assert np.isfinite(result.log_likelihood) and result.fitted_sbml() and "profiles" not in vars(result)
