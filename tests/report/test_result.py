import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import roadrunner

import sbml_bden
from sbml_bden.report import names, words


def test_the_summary_names_the_fault_and_the_fit(chain):
    text = str(chain)
    assert text.startswith("Something is missing from the model")
    assert chain.explanations[0].description in text
    assert f"Chi-square goes from {chain.chi2['nominal']:,.0f} to" in text
    assert "Equations likely to be wrong: C (" in text


def test_the_dictionary_follows_the_documented_format(chain):
    found = json.loads(json.dumps(chain.to_dict(), allow_nan=False))
    assert found == chain.to_dict()
    assert found["format"] == 1 and found["rejected"] and found["points"] == 72
    top = found["explanations"][0]
    assert (top["verdict"], top["targets"], top["sources"]) == ("missing", {"C": -1}, ["C"])
    assert list(found["hidden_inputs"]) == [each.name for each in chain.problem.conditions]
    band = found["hidden_inputs"]["control"]["C"]
    rows = chain.hidden_inputs.query("condition == 'control' and name == 'C'")
    assert band == {column: rows[column].tolist() for column in ("time", "mean", "lower", "upper", "edit")}


def test_numbers_that_are_not_finite_become_null(chain):
    odd = {"r_hat": np.float64("nan"), "ess": np.array([1.0, np.inf]), "converged": np.False_}
    result = sbml_bden.Result(replace(chain.findings, diagnostics=odd))
    assert result.to_dict()["diagnostics"] == {"r_hat": None, "ess": [1.0, None], "converged": False}
    assert "did not converge" in str(result)


def test_a_model_that_no_edit_repairs_is_not_called_repaired(chain):
    assert "no edit that was tried repairs it" in str(sbml_bden.Result(replace(chain.findings, explained=False)))


def test_both_exports_simulate_the_true_system(chain):
    truth = 10 * 0.5 * (np.exp(-10) / 0.4 - np.exp(-5) / 0.15 + np.exp(-2) / 0.24)
    for text in (chain.corrected_sbml(), sbml_bden.read_model(chain.corrected_antimony()).sbml):
        assert roadrunner.RoadRunner(text).simulate(0, 10, 2, ["C"])[-1, 0] == pytest.approx(truth, rel=0.05)
    assert chain.corrected_sbml(1) != chain.corrected_sbml()
    with pytest.raises(sbml_bden.InputError, match="no explanation 999"):
        chain.corrected_sbml(999)


def test_the_corrected_model_loads_in_tellurium(saved):
    code = "import sys, sbml_bden; print(sbml_bden.load_result(sys.argv[1]).corrected_tellurium().getNumReactions())"
    assert subprocess.check_output([sys.executable, "-c", code, saved], text=True).split()[-1] == "3"


def test_a_notebook_shows_names_as_text(chain):
    html = chain._repr_html_()
    assert "&lt;b&gt;product" in html and "<b>" not in html


def test_a_result_can_be_sent_to_another_process(chain):
    assert pickle.loads(pickle.dumps(chain)).to_dict() == chain.to_dict()


def test_ties_are_grouped_and_said(chain):
    first, second = chain.explanations[:2]
    tied = [
        replace(first, probability=0.5, group=0, group_probability=0.8),
        replace(second, group=1),
        replace(second, group=0),
    ]
    findings = replace(chain.findings, explanations=tuple(tied))
    assert [[rank for rank, _ in group] for group in words.tie_groups(findings)] == [[1, 3], [2]]
    assert "cannot tell it from another explanation (together 0.80)" in words.confidence(findings)


def test_generated_ids_give_way_to_names_and_stay_beside_a_shared_one():
    model = sbml_bden.read_model("species_1 -> s2 + s3 + ERK; k; k = 1; species_1 = 1; s2 = 0; s3 = 0; ERK = 0")
    model = replace(model, names={"species_1": "Ras-GTP", "s2": "twin", "s3": "twin", "ERK": "kinase"})
    assert names.readable(model, "species_1 -> s2 + ERK at 1e-05") == '"Ras-GTP" -> "twin [s2]" + ERK at 1e-05'
