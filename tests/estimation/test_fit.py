import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import roadrunner
from scipy import stats

import sbml_bden
from sbml_bden import InputError
from sbml_bden.cli import main


def simulated(sbml, data):
    """(observable, time), by plain roadrunner."""
    return np.array(roadrunner.RoadRunner(sbml).simulate(times=[0, *data["time"].unique()], selections=["A", "B"]))[
        1:
    ].T


@pytest.mark.parametrize("has_sd", [True, False])
def test_the_likelihood_is_that_of_the_written_file(chain, rivals, has_sd):
    result = sbml_bden.fit(rivals["right"], chain if has_sd else chain.drop(columns="sd"))
    runner = roadrunner.RoadRunner(result.fitted_sbml())
    residuals = chain["value"].to_numpy().reshape(2, -1) - simulated(result.fitted_sbml(), chain)
    sd = np.full(2, 0.1) if has_sd else np.sqrt((residuals**2).mean(axis=1))
    assert result.log_likelihood == pytest.approx(stats.norm.logpdf(residuals.T, scale=sd).sum(), abs=0.01)
    assert result.fit["sd"].to_numpy() == pytest.approx(sd.repeat(12), rel=1e-3)
    assert list(result.constants) == ["id", "before", "value", "lower", "upper", "identifiable"]
    found = result.constants.set_index("id")
    assert found["before"].to_dict() == {"k1": 2, "k2": 0.1}
    assert found["value"].to_dict() == pytest.approx({"k1": runner["k1"], "k2": runner["k2"]})
    assert found["value"].to_dict() == pytest.approx({"k1": 0.8, "k2": 0.3}, rel=0.03)
    assert result.adequate and ("Estimated sd: A 0." in str(result)) != has_sd


def test_an_estimated_sd_does_not_hide_a_wrong_model(chain, rivals):
    result = sbml_bden.fit(rivals["stable"], chain.drop(columns="sd"))
    assert not result.adequate and "not adequate" in str(result) and "misses B" in str(result)


def test_a_broken_tie_is_told():
    time = np.linspace(0.5, 6, 10)
    data = pd.DataFrame({"time": time, "A": 5 - 3 * np.exp(-time), "sd": 0.05})
    assert "A no longer starts at rest" in str(sbml_bden.fit("A = 2; v = 4; k = 2; -> A; v; A -> ; k * A", data))


def test_a_scale_is_fitted_but_is_no_part_of_the_file(chain, rivals):
    result = sbml_bden.fit(rivals["right"], chain.assign(value=50 * chain["value"], sd=5), unknown_scale="shared")
    assert result.constants.set_index("id").loc["scale", "value"] == pytest.approx(50, rel=0.03)
    assert "does not hold scale" in str(result)


def test_a_model_with_nothing_to_fit_is_only_judged(chain, rivals, tmp_path):
    result = sbml_bden.fit(rivals["right"], chain, constants=dict.fromkeys(["k1", "k2", "A", "B"], "fixed"))
    assert result.constants.empty and not result.adequate
    assert (result.save(tmp_path) / "fitted.xml").read_text() == result.problem.model.sbml


def test_a_problem_takes_no_further_tables(chain, rivals):
    with pytest.raises(InputError, match="Give noise to load_problem"):
        sbml_bden.fit(sbml_bden.load_problem(rivals["right"], chain), noise="lognormal")


def test_the_command_gives_the_same_bytes_in_another_process(folder, capsys):
    assert main(["fit", "right.ant", "data.csv", "--check"]) == 0
    assert "The fit is adequate" in capsys.readouterr().out
    command = [sys.executable, "-m", "sbml_bden", "fit", "right.ant", "data.csv", "-o", "again"]
    subprocess.run(command, check=True, capture_output=True)
    first, again = (
        {path.relative_to(each).as_posix(): path.read_bytes() for path in each.rglob("*.*")}
        for each in (folder / "right_fit", folder / "again")
    )
    assert first == again and {"fitted.xml", "fit.html", "plots/starts.svg", "plots/profiles.svg"} < set(first)
    assert [each["id"] for each in json.loads(first["fit.json"])["constants"]] == ["k1", "k2"]
    assert main(["fit", "stable.ant", "data.csv", "--check"]) == 3


@pytest.mark.parametrize("as_problem", [False, True])
def test_saving_spares_the_input(folder, rivals, chain, as_problem):
    model = folder / "fitted.xml"
    model.write_text(text := sbml_bden.read_model(rivals["right"]).sbml)
    result = sbml_bden.fit(sbml_bden.load_problem(model, chain)) if as_problem else sbml_bden.fit(model, chain)
    with pytest.raises(InputError, match="would overwrite the input"):
        result.save(folder)
    assert model.read_text() == text and not (folder / "fit.json").exists()


def test_a_users_text_stays_text(chain, rivals):
    names = ["=1+1", "<script>x</script>"]
    data = pd.concat(chain.assign(condition=name) for name in names)
    files = sbml_bden.fit(rivals["right"], data, conditions=pd.DataFrame({"condition": names, "A": 10})).files()
    assert b"<script>" not in files["fit.html"] and b"&lt;script&gt;" in files["fit.html"]
    assert b"\n'=1+1," in files["tables/fitted_points.csv"]


def test_a_petab_problem_comes_back_with_its_constants_and_its_sd(tmp_path, chain, rivals):
    pytest.importorskip("petab")
    files = {
        "model.xml": sbml_bden.read_model(rivals["right"]).sbml,
        "conditions.tsv": "conditionId\tconditionName\nc\tc\n",
        "observables.tsv": "observableId\tobservableFormula\tnoiseFormula\nyA\tA\tsigma\nyB\tB\tsigma\n",
        "measurements.tsv": "observableId\tsimulationConditionId\ttime\tmeasurement\n"
        + "".join(f"y{row.observable}\tc\t{row.time}\t{row.value}\n" for row in chain.itertuples()),
        "parameters.tsv": "parameterId\tparameterScale\tlowerBound\tupperBound\tnominalValue\testimate\n"
        + "".join(f"{name}\tlog10\t0.001\t100\t1\t1\n" for name in ("k1", "k2", "sigma")),
        "problem.yaml": "format_version: 1\nparameter_file: parameters.tsv\nproblems:\n- sbml_files: [model.xml]\n"
        + "".join(f"  {kind}_files: [{kind}s.tsv]\n" for kind in ("condition", "observable", "measurement")),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = sbml_bden.fit(tmp_path / "problem.yaml")
    written = pd.read_csv(result.save(tmp_path / "out") / "petab/parameters.tsv", sep="\t", index_col=0)["nominalValue"]
    found = result.constants.set_index("id")
    assert written.to_dict() == pytest.approx(found["value"].to_dict())
    residuals = chain["value"] - simulated((tmp_path / "out/petab/model.xml").read_text(), chain).ravel()
    assert result.log_likelihood == pytest.approx(stats.norm.logpdf(residuals, scale=written["sigma"]).sum(), abs=0.01)
    ends = np.sqrt(residuals @ residuals / stats.chi2.ppf([0.975, 0.025], len(chain) - 2))
    assert found.loc["sigma", ["lower", "upper"]].tolist() == pytest.approx(ends, rel=0.01)


def test_an_observable_that_misfits_does_not_pass_for_an_understated_sd(chain, rivals):
    result = sbml_bden.fit(rivals["steady loss"], chain)
    assert not result.adequate
    assert sbml_bden.fit(rivals["right"], chain.assign(sd=0.05)).adequate
