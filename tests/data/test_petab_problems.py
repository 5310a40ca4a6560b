import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import petab.v1 as petab
import pytest
import yaml
from petab.v1.math import sympify_petab

from sbml_bden.data import load_problem
from sbml_bden.data.petab_math import to_petab
from sbml_bden.data.petab_out import petab_files
from sbml_bden.data.problem import Uncertainty
from sbml_bden.errors import InputError
from sbml_bden.model.formula import times
from sbml_bden.model.model import Reaction
from sbml_bden.sbml.read import read_model
from sbml_bden.simulation import predict

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

SOUND = ["Bachmann", "Blasi", "Boehm", "Brannmark", "Bruno", "Crauste", "Elowitz", "Liu"]
FILES = {
    "problem.yaml": "format_version: 1\nparameter_file: p.tsv\nproblems:\n- condition_files: [c.tsv]\n"
    "  measurement_files: [m.tsv]\n  observable_files: [o.tsv]\n  sbml_files: [model.xml]\n",
    "c.tsv": "conditionId|A\nlow|2\nhigh|dose\n",
    "o.tsv": "observableId|observableFormula|noiseFormula\n"
    "seen|observableParameter1_seen * A|noiseParameter1_seen\nlogged|log(A**2)|0.1 * log(A^2)\n",
    "m.tsv": "observableId|simulationConditionId|time|measurement|observableParameters|noiseParameters\n"
    "seen|high|2|1|gain|sigma\nseen|low|2|1|1|0.3\nlogged|high|0|1||\n",
    "p.tsv": "parameterId|parameterScale|lowerBound|upperBound|nominalValue|estimate\n"
    "k|log10|0.01|1|0.5|1\ndose|lin|0|100|10|0\ngain|lin|-5|5|3|1\nsigma|log10|0.01|1|0.2|1\n",
}


@pytest.fixture
def small(tmp_path):
    def small(old="\0", new=""):
        (tmp_path / "model.xml").write_text(read_model("A = 1; k = 9; other = 1; J: A -> ; other * k * A").sbml)
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new).replace("|", "\t"))
        return tmp_path / "problem.yaml"

    return small


def saved(files, folder):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "problem.yaml"


def benchmark(shared, name):
    return next((shared / "data/petab/benchmarks").glob(f"{name}*/*.yaml"))


@pytest.mark.parametrize("case", [f"{number:04}" for number in range(1, 21)])
def test_the_petab_test_suite(shared, case):
    folder = shared / "data/petab/test-suite" / case
    solution = yaml.safe_load((folder / f"_{case}_solution.yaml").read_text())
    found = predict(load_problem(folder / f"_{case}.yaml"))
    expected = pd.read_csv(folder / "_simulations.tsv", sep="\t")["simulation"]
    np.testing.assert_allclose(found["simulation"], expected, atol=solution["tol_simulations"])
    assert (found["residual"] ** 2).sum() == pytest.approx(solution["chi2"], abs=solution["tol_chi2"])


@pytest.mark.parametrize("name", SOUND)
def test_benchmarks_match_their_reference_simulations(shared, name):
    path = benchmark(shared, name)
    keys = ["observableId", "simulationConditionId", "time"]
    rows, reference = (pd.read_csv(next(path.parent.glob(each)), sep="\t") for each in ("meas*.tsv", "simul*.tsv"))
    if len(reference) != len(rows):
        reference = rows[keys].merge(reference.drop_duplicates(keys), how="left")
    found = rows[keys].assign(simulation=predict(load_problem(path))["simulation"])
    found, reference = (each.sort_values([*keys, "simulation"]) for each in (found, reference))
    size = reference["simulation"].abs().groupby(reference["observableId"]).transform("max").to_numpy()
    np.testing.assert_allclose(found["simulation"] / size, reference["simulation"] / size, atol=1e-3)


def test_values_bounds_noise_and_formulas(small):
    problem = load_problem(small(), constants={"k": 0.1})
    assert problem.parameters == {"dose": 10, "gain": 3, "sigma": 0.2}
    assert problem.uncertainty["k"] == Uncertainty(0.1, 0.01, 1)
    assert problem.uncertainty["gain"] == Uncertainty(None, -5, 5, additive=True)
    assert problem.uncertainty["dose"].sd == problem.uncertainty["other"].sd == 0
    assert [each.name for each in problem.conditions] == ["high", "low"]
    found = predict(problem)
    np.testing.assert_allclose(found["simulation"], [30 / np.e, 2 / np.e, np.log(100)], rtol=1e-4)
    np.testing.assert_allclose(found["sd"], [0.2, 0.3, 0.1 * np.log(100)], rtol=1e-4)


@pytest.mark.parametrize("formula", ["log(A * 10, 10)", "log2(A - 6)", "log10(A) + log(exp(log(A, A)))"])
def test_logarithms_are_petabs(small, formula):
    assert predict(load_problem(small("log(A**2)", formula)))["simulation"][2] == pytest.approx(2)


@pytest.mark.parametrize(
    "formula",
    [
        "sign(A - 11) * abs(3 - A) / (2 * A)^2 - A / k / 4",
        "piecewise(A, A > 5 && !(k >= 1), 2, !(A == 3 && k != 1), 0) + piecewise(3, k < 0, 4)",
        "min(A, k) - max(A, 2) + pow(A, -k) + sqrt(A) + -A^2 + 2^3^k",
        "arccot(A) + sech(k) + coth(A) + arcsinh(A) + arccsc(A) + sec(k) + arccoth(A) + arcsech(k)",
        "abs(exp(A^k)) + log(A, 3) * (time + 1)",
    ],
)
def test_formulas_mean_what_the_library_says(small, formula):
    parsed = sympify_petab(formula)
    expected = float(parsed.subs({each: {"A": 10, "k": 0.5, "time": 0}[each.name] for each in parsed.free_symbols}))
    problem = load_problem(small("log(A**2)", formula))
    assert predict(problem)["simulation"][2] == pytest.approx(expected)
    again = load_problem(small("log(A**2)", to_petab(problem.observables[-1].formula)))
    assert predict(again)["simulation"][2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version: 1", "format_version: 3.0.0", "versions 1 and 2"),
        ("parameter_file", "other", "no parameter_file"),
        ("problems:", "problems: [", "not a PEtab problem"),
        ("[c.tsv]", "[gone.tsv]", "gone.tsv"),
        ("seen|low", "seen|lost", "lost"),
        ("seen|low", "unseen|low", "unseen"),
        ("low|2|1|", "low|2|high|", "PEtab measurements"),
        ("low|2|1|", "low|soon|1|", "measurements, row 3, column time: 'soon'"),
        ("|0.5|1", "|0,5|1", "parameters, row 2, column nominalValue"),
        ("low|2|1|", "low|-2|1|", "time of 0 or more"),
        ("|0.3\n", "|0\n", "must be above 0"),
        ("|10|0\n", "||0\n", "dose has no nominalValue"),
        ("log(A**2)", "A + Q", "Q"),
        ("log(A**2)", "__import__('os')", "PEtab observables"),
    ],
)
def test_refusals_name_the_cause(small, old, new, message):
    with pytest.raises(InputError, match=message):
        load_problem(small(old, new))


def test_a_value_may_stand_in_the_tables_alone(small, tmp_path):
    path = small("conditionId|A\nlow|2\nhigh|dose", "conditionId|A|other\nlow|2|1\nhigh|dose|2")
    blank = re.sub(r'(<parameter id="\w+") value="\d"', r"\1", (tmp_path / "model.xml").read_text())
    assert "value=" not in blank
    (tmp_path / "model.xml").write_text(blank)
    problem = load_problem(path)
    np.testing.assert_allclose(predict(problem)["simulation"][:2], [30 / np.e**2, 2 / np.e], rtol=1e-4)
    again = saved(petab_files(problem, problem.model, {}), tmp_path / "out")
    assert not petab.lint_problem(petab.Problem.from_yaml(again))


def test_no_other_tables_go_with_petab(small):
    with pytest.raises(InputError, match="its own measurements"):
        load_problem(small(), "data.csv")


def test_the_corrected_problem_is_valid_petab_and_predicts_the_same(small, tmp_path):
    problem = load_problem(small())
    corrected = replace(
        problem.model,
        initial={**problem.model.initial, "k": 2.0, "k_new": 0.25},
        reactions={**problem.model.reactions, "new": Reaction({"A": 1.0}, {}, times("k_new", "A"))},
    )
    path = saved(petab_files(problem, corrected, {"gain": 4.0}), tmp_path / "out")
    again = petab.Problem.from_yaml(path)
    assert not petab.lint_problem(again)
    assert again.parameter_df["nominalValue"].to_dict() == {"k": 2, "dose": 10, "gain": 4, "sigma": 0.2, "k_new": 0.25}
    assert predict(load_problem(path))["simulation"][0] == pytest.approx(40 * np.exp(-4.5), rel=1e-4)


@pytest.mark.parametrize("name", ["Boehm", "Brannmark", "Liu"])
def test_an_unchanged_benchmark_survives_the_round_trip(shared, tmp_path, name):
    problem = load_problem(benchmark(shared, name))
    path = saved(petab_files(problem, problem.model, {}), tmp_path / "out")
    assert not petab.lint_problem(petab.Problem.from_yaml(path))
    pd.testing.assert_frame_equal(predict(load_problem(path)), predict(problem), rtol=1e-6)


def test_reading_works_after_libsbml_then_tellurium(small):
    code = "import libsbml, tellurium, sys, sbml_bden; print(sbml_bden.load_problem(sys.argv[1]).parameters)"
    done = subprocess.run([sys.executable, "-c", code, small()], capture_output=True, text=True, timeout=120)
    assert "{'dose': 10.0, 'gain': 3.0, 'sigma': 0.2}" in done.stdout, done.stderr
