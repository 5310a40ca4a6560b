"""Degenerate models and data give a result that can be saved, or one message, and never a warning."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sbml_bden

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MODEL = "A = 10; B = 0; k = 0.5; A -> B; k * A"
TIME = np.array([0, 1, 2, 3, 4, 6, 8.0])
A = 10 * np.exp(-0.5 * TIME)
BLOT = {"unknown_scale": True, "unknown_offset": True}
# model, columns, keywords, and whether the data must reject the model (None: they cannot tell)
CASES = {
    "one point": (MODEL, {"time": [2], "A": [1], "sd": 0.1}, {}, True),
    "only time 0": (MODEL, {"time": [0], "A": [10], "sd": 0.1}, {}, False),
    "all equal": (MODEL, {"time": TIME, "A": 3, "B": 3}, {}, True),
    "all zero": (MODEL, {"time": TIME, "A": 0, "B": 0}, {}, True),
    "a blank blot": (MODEL, {"time": TIME, "A": 0, "B": 0}, BLOT, None),
    "a blot without noise": (MODEL, {"time": TIME, "A": 300 * A + 50}, BLOT, False),
    "only steady states": ("A = 0; -> A; 2; A -> ; A", {"time": np.inf, "A": [1, 1.02, 0.98], "sd": 0.02}, {}, True),
    "no free constant": ("A = 10; A -> ; 0.5 * A", {"time": TIME, "A": A}, {"constants": {"A": "fixed"}}, False),
    "only rate rules": ("A = 10; A' = -0.1 * A", {"time": TIME, "A": A, "sd": 0.1}, {}, True),
    "replicates, no sd": (MODEL, {"time": np.tile(TIME, 2), "A": np.append(A + 0.1, A - 0.1)}, {}, False),
}


@pytest.mark.parametrize("case", CASES)
def test_a_result_comes_out(case):
    model, columns, keywords, rejected = CASES[case]
    result = sbml_bden.diagnose(model, pd.DataFrame(columns), **keywords)
    assert rejected in (None, result.rejected)
    assert np.isfinite(result.chi2["corrected"])
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["explanations"]
    assert "A" in sbml_bden.read_model(result.corrected_sbml()).states


def test_runaway_growth_is_refused_rather_than_integrated_wrongly():
    with pytest.raises(sbml_bden.InputError, match=r"cannot be simulated .*A grows to .e\+13[89]"):
        sbml_bden.diagnose("A = 1; -> A; 40 * A", pd.DataFrame({"time": TIME, "A": A}))


def test_a_diagnosis_loads_no_slow_library_that_it_does_not_need():
    code = f"""
import sys, pandas, sbml_bden
sbml_bden.diagnose({MODEL!r}, pandas.DataFrame(dict(time=[1, 2], A=[6, 4])))
print(sorted(sys.modules.keys() & {{"tellurium", "petab", "sklearn", "roadrunner"}}))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['roadrunner']"
