from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from petab.v2 import Problem as Petab
from scipy import stats

import sbml_bden
from sbml_bden.data.petab_out import petab_files
from sbml_bden.errors import InputError
from sbml_bden.model.edits import add_reaction
from sbml_bden.model.formula import times
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation import predict

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

WITHOUT_DYNAMICS = ("0024", "0025")
FILES = {
    "problem.yaml": "format_version: 2.0.0\nmodel_files: {m: {location: model.xml, language: sbml}}\n"
    "parameter_files: [p.tsv]\ncondition_files: [c.tsv]\nexperiment_files: [e.tsv]\n"
    "measurement_files: [m.tsv]\nobservable_files: [o.tsv]\n",
    "c.tsv": "conditionId|targetId|targetValue\nfed|u|2\nfed|w|3\nfed|gain|1\nmore|w|100\nmore|gain|2 * gain\n",
    "e.tsv": "experimentId|time|conditionId\nrun|-inf|fed\nrun|1|\nrun|2|more\nshift|-inf|fed\nshift|0|more\n",
    "o.tsv": "observableId|observableFormula|noiseFormula|noiseDistribution\nseen|gain * A|sigma|log-laplace\n",
    "m.tsv": "modelId|observableId|experimentId|time|measurement\n"
    "m|seen|run|1.5|9\nm|seen|run|3|21\nm|seen|shift|1|20\n",
    "p.tsv": "parameterId|lowerBound|upperBound|nominalValue|estimate|priorDistribution|priorParameters\n"
    "k|0.01|10|0.5|true|gamma|3;0.2\nsigma|0.01|1|0.2|true||\n",
}


@pytest.fixture
def small(tmp_path):
    def small(old="\0", new=""):
        model = read_model("-> A; u + v; A -> ; k * A; A = 0; k = 9; u = 0; w = 0; v = w")
        (tmp_path / "model.xml").write_text(model.sbml)
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new).replace("|", "\t"))
        return tmp_path / "problem.yaml"

    return small


@pytest.mark.parametrize("case", [f"{number:04}" for number in range(1, 33) if number != 19])
def test_the_petab_test_suite(shared, case):
    folder = shared / "data/petab/test-suite-v2" / case
    if case in WITHOUT_DYNAMICS:
        with pytest.raises(InputError, match="no species and no rules"):
            sbml_bden.load_problem(folder / f"_{case}.yaml")
        return
    solution = yaml.safe_load((folder / f"_{case}_solution.yaml").read_text())
    problem = sbml_bden.load_problem(folder / f"_{case}.yaml")
    found, given = predict(problem), problem.measurements
    expected = pd.read_csv(folder / "_simulations.tsv", sep="\t")["simulation"]
    np.testing.assert_allclose(found["simulation"], expected, atol=solution["tol_simulations"])
    logged = np.array([each.scale == "log" for each in problem.observables])[given.observable]
    densities = stats.norm.logpdf(found["residual"]) - np.log(found["sd"] * np.where(logged, given.value, 1.0))
    assert densities.sum() == pytest.approx(solution["llh"], abs=solution["tol_llh"])


def test_changes_last_and_initial_assignments_are_made_once(small):
    problem = sbml_bden.load_problem(small())
    assert predict(problem)["simulation"].tolist() == pytest.approx([10, 20, 20])
    assert {(each.scale, each.distribution) for each in problem.observables} == {("log", "laplace")}


def test_a_prior_of_another_kind_is_matched_and_said_to_be(small):
    problem = sbml_bden.load_problem(small())
    ours, theirs = (
        stats.lognorm(problem.uncertainty["k"].sd, scale=problem.uncertainty["k"].mean),
        stats.gamma(3, 0, 0.2),
    )
    np.testing.assert_allclose(ours.ppf([0.25, 0.5, 0.75]), theirs.ppf([0.25, 0.5, 0.75]), rtol=0.04)
    assert "gamma prior of k" in problem.notes[0]


def test_the_corrected_problem_is_valid_and_stays_version_2(small, tmp_path):
    problem = sbml_bden.load_problem(small())
    model = replace(problem.model, initial={**problem.model.initial, "k": 0.75})
    model = add_reaction(model, {"A": 1}, {}, times("k_new", "A"), {"k_new": 0.25})
    (folder := tmp_path / "out").mkdir()
    for name, text in petab_files(problem, model, {"sigma": 0.3}).items():
        (folder / name).write_text(text, encoding="utf-8")
    again = Petab.from_yaml(folder / "problem.yaml")
    assert not again.validate().has_errors()
    assert {each.id: each.nominal_value for each in again.parameters} == {"k": 0.75, "sigma": 0.3, "k_new": 0.25}
    assert predict(sbml_bden.load_problem(folder / "problem.yaml"))["simulation"].tolist() == pytest.approx([5, 10, 10])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("language: sbml", "language: pysb", "model in pysb"),
        ("model_files", "models", "no model_files"),
        ("{m: {", "{other: {location: model.xml, language: sbml}, m: {", "one model"),
        ("seen|shift", "seen|lost", "lost"),
        ("shift|0|more", "shift|0|less", "less"),
        ("run|1.5", "run|0.5", "each row of run needs a time of 1 or more"),
        ("run|1.5", "run|soon", "row 2, column time: 'soon'"),
        ("0.5|true", "0.5|1", "estimate"),
        ("experimentId|time|cond", "experiment|time|cond", "experiments: 'experimentId' is missing"),
        ("3;0.2", "3", "gamma prior of k needs 2 numbers"),
        ("2 * gain", "A", "sets gain, which must then be a parameter of the model"),
        ("gain * A", "gain * * A", "PEtab observables"),
        ("fed|u|2", "fed|u|2\nfed|u|3", "sets a target twice"),
    ],
)
def test_refusals_name_the_cause(small, old, new, message):
    with pytest.raises(InputError, match=message):
        sbml_bden.load_problem(small(old, new))
