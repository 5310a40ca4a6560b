"""How a problem is written down changes no finding."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm

import sbml_bden

SPECIES = ("A", "B", "C")
TIMES = np.array([0.5, 1, 2, 3, 5, 8])
SEEDS = [0, 1]


def measurements(seed):
    """Of A -> B -> C with a return C -> A, which the model lacks."""
    rates = np.array([[-0.8, 0, 0.25], [0.8, -0.5, 0], [0, 0.5, -0.25]])
    values = np.array([expm(rates * time) @ [10, 1, 0.5] for time in TIMES])
    values += np.random.default_rng(seed).normal(0, 0.05, values.shape)
    wide = pd.DataFrame(values, columns=SPECIES).assign(time=TIMES)
    return wide.melt("time", var_name="observable").assign(sd=0.05)


def diagnose(data, ids=SPECIES, amount=1.0, time=1.0):
    """The findings in the original ids, of the problem in other ids and units."""
    a, b, c = ids
    model = f"{a} -> {b}; k_{a} * {a}; {b} -> {c}; k_{b} * {b}; k_{a} = {0.8 / time}; k_{b} = {0.5 / time}; "
    model += f"{a} = {10 * amount}; {b} = {amount}; {c} = {0.5 * amount}"
    data = data.assign(
        observable=data["observable"].map(dict(zip(SPECIES, ids, strict=True))),
        time=data["time"] * time,
        value=data["value"] * amount,
        sd=data["sd"] * amount,
    )
    found, back = sbml_bden.diagnose(model, data, seed=0).to_dict(), dict(zip(ids, SPECIES, strict=True))
    top = found["explanations"][0]
    return {
        "top": (top["verdict"], {back[s]: n for s, n in top["targets"].items()}, [back[s] for s in top["sources"]]),
        "probabilities": [top["probability"], *(found["species"][name] for name in ids)],
        "chi2": [found["chi2"]["nominal"], found["chi2"]["corrected"]],
    }


@pytest.fixture(scope="module", params=SEEDS)
def case(request):
    data = measurements(request.param)
    return data, diagnose(data), np.random.default_rng(request.param)


def assert_same(found, expected):
    assert found["top"] == expected["top"] == ("missing", {"C": -1, "A": 1}, ["C"])
    assert found["probabilities"] == pytest.approx(expected["probabilities"], abs=0.03)
    assert found["chi2"] == pytest.approx(expected["chi2"], rel=0.01)


def test_renaming_ids(case):
    data, expected, random = case
    assert_same(diagnose(data, ids=random.choice(["z9", "T", "_x", "Erk", "ERK", "a"], 3, False).tolist()), expected)


def test_reordering_rows(case):
    data, expected, random = case
    assert_same(diagnose(data.sample(frac=1, random_state=random)), expected)


def test_changing_units(case):
    data, expected, random = case
    assert_same(diagnose(data, amount=10 ** random.uniform(-12, 12), time=10 ** random.uniform(-4, 4)), expected)
