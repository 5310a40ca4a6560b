"""Plain tables, fitted from constants that are far off. The data are closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sbml_bden
from sbml_bden.calibration.multistart import calibrate
from sbml_bden.progress import Progress

TIMES = np.linspace(0.5, 10, 20)
CHAIN = "J1: A -> B; k1 * A; J2: B -> ; k2 * B; k1 = {}; k2 = {}; A = {}; B = {}"


def table(sd=0.05, **courses):
    rows = [(time, name, value) for name, each in courses.items() for time, value in zip(TIMES, each, strict=True)]
    data = pd.DataFrame(rows, columns=["time", "observable", "value"])
    return data.assign(value=data["value"] + np.random.default_rng(0).normal(0, sd, len(data)), sd=sd)


def chain(k1=0.8, k2=0.2, b=0.0):
    a = 10 * np.exp(-k1 * TIMES)
    return {"A": a, "B": b * np.exp(-k2 * TIMES) + k1 / (k1 - k2) * (10 * np.exp(-k2 * TIMES) - a)}


def fitted(model, data, **keywords):
    found = calibrate(sbml_bden.load_problem(model, data, **keywords), 0, Progress())
    return {name: each[0] for name, each in found.fit.values.items()}, found


@pytest.mark.parametrize("given", [(1, 1), (80, 0.002), (0, 0), (0.8, 0)])
def test_constants_are_found_and_right_initial_values_kept(given):
    values, _ = fitted(CHAIN.format(*given, 10, 0), table(**chain()))
    assert values == pytest.approx({"k1": 0.8, "k2": 0.2}, rel=0.02)


def test_a_zero_that_the_data_agree_with_stays():
    values, _ = fitted(CHAIN.format(1, 0, 10, 0), table(**chain(k2=0.0)))
    assert values == pytest.approx({"k1": 0.8}, rel=0.02)


@pytest.mark.parametrize(("given", "wanted"), [((3, 0), {"A": 10}), ((10, 0), {"B": 2})])
def test_only_the_wrong_initial_value_is_freed(given, wanted):
    values, _ = fitted(CHAIN.format(1, 1, *given), table(**chain(b=wanted.get("B", 0.0))))
    assert values == pytest.approx({"k1": 0.8, "k2": 0.2, **wanted}, rel=0.05)


def test_an_oscillator_finds_its_frequency_and_phase():
    data = table(x=2 * np.cos(1.7 * TIMES + 1))
    values, _ = fitted("x' = -w * y; y' = w * x; w = 0.1; x = 1; y = 1", data)
    assert values == pytest.approx({"w": 1.7, "x": 2 * np.cos(1), "y": 2 * np.sin(1)}, rel=0.05)


def test_what_the_user_knows_is_obeyed():
    known = pd.DataFrame(
        {"constant": ["k1", "k2", "A", "B"], "sd": ["free", 0, 0, 0], "upper": [0.7, None, None, None]}
    )
    values, _ = fitted(CHAIN.format(0.1, 0.3, 10, 0), table(**chain()), constants=known)
    assert values == pytest.approx({"k1": 0.7})


def test_without_sds_each_observable_has_its_likeliest():
    data = table(**chain())
    values, found = fitted(CHAIN.format(1, 1, 10, 0), data.drop(columns="sd"))
    errors = data["value"].to_numpy().reshape(2, -1) - list(chain(**values).values())
    expected = stats.norm.logpdf(errors, scale=np.sqrt((errors**2).mean(axis=1, keepdims=True))).sum()
    assert found.log_likelihood == pytest.approx(expected, abs=0.02)
    assert found.starts.max() == found.log_likelihood
