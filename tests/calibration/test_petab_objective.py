"""PEtab's objective on A -> B -> nothing, against its closed form maximised by scipy."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import sbml_bden
from sbml_bden.calibration import workers
from sbml_bden.calibration.likelihood import fitted_sigmas
from sbml_bden.calibration.multistart import calibrate
from sbml_bden.data.petab_out import petab_files
from sbml_bden.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

MODEL = "A = 10; B = 0; k = 1; J1: A -> B; k * A; J2: B -> ; 0.1 * B"
TIMES = np.linspace(0.25, 8, 32)
ERRORS = stats.norm.ppf((np.random.default_rng(1).permutation(32) + 0.5) / 32)
K, SIGMA = "k|log10|1e-4|1e3||1", "sigma|log10|1e-4|1e3||1"


def course(k):
    """Of B."""
    return 10 * k / (k - 0.1) * (np.exp(-0.1 * TIMES) - np.exp(-k * TIMES))


@pytest.fixture
def problem(tmp_path):
    def problem(values, rows, formula="B", noise="sigma", distribution="normal", scale="lin"):
        texts = {
            "c": "conditionId\nc",
            "o": "observableId|observableFormula|noiseFormula|noiseDistribution|observableTransformation\n"
            f"y|{formula}|{noise}|{distribution}|{scale}",
            "m": "observableId|simulationConditionId|time|measurement\n"
            + "\n".join(f"y|c|{time}|{value}" for time, value in zip(TIMES, values, strict=True)),
            "p": "parameterId|parameterScale|lowerBound|upperBound|nominalValue|estimate|objectivePriorType|"
            "objectivePriorParameters\n" + "\n".join(rows),
        }
        for name, text in texts.items():
            (tmp_path / f"{name}.tsv").write_text(text.replace("|", "\t"))
        (tmp_path / "model.xml").write_text(sbml_bden.read_model(MODEL).sbml.replace('id="k" value="1"', 'id="k"'))
        (tmp_path / "problem.yaml").write_text(
            "format_version: 1\nparameter_file: p.tsv\nproblems:\n- {condition_files: [c.tsv], "
            "measurement_files: [m.tsv], observable_files: [o.tsv], sbml_files: [model.xml]}\n"
        )
        return sbml_bden.load_problem(tmp_path / "problem.yaml")

    return problem


def calibrated(problem):
    found = calibrate(problem, 0, Progress())
    return found, {name: each[0] for name, each in found.fit.values.items()} | fitted_sigmas(found.fit)


def maximum(density, start):
    found = optimize.minimize(lambda each: -density(*each), start, method="Nelder-Mead", options={"fatol": 1e-8})
    return -found.fun, found.x


@pytest.mark.parametrize(("name", "density"), [("normal", stats.norm), ("laplace", stats.laplace)])
@pytest.mark.parametrize("scale", ["lin", "log10"])
def test_a_scale_an_offset_below_zero_and_a_sigma_from_blank_values(problem, name, density, scale):
    data = (300 * course(0.6) - 200) * (1 + 0.03 * ERRORS)
    rows = [K, SIGMA, "gain|log10|1e-8|1e8||1", "offset|lin|-1000|3000||1"]
    found, values = calibrated(problem(data, rows, "gain * B + offset", "2 * sigma", name, scale))
    seen, stretch = (np.log10, data * np.log(10)) if scale == "log10" else (np.asarray, 1.0)

    def exact(k, gain, offset, sigma):
        return (density.logpdf(seen(data), seen(gain * course(k) + offset), 2 * sigma) - np.log(stretch)).sum()

    own = [values[each] for each in ("k", "gain", "offset", "sigma")]
    assert found.log_likelihood == pytest.approx(exact(*own), abs=0.02)
    assert found.log_likelihood > maximum(exact, [0.6, 300, -200, own[3]])[0] - 0.1


def test_noise_that_grows_with_the_prediction(problem):
    data = course(0.6) + ERRORS * np.hypot(0.1, 0.01 * course(0.6) ** 2)
    rows = [K, SIGMA, "share|log10|1e-4|10||1"]
    found, values = calibrated(problem(data, rows, noise="sqrt(sigma^2 + (share * B^2)^2)"))

    def exact(k, sigma, share):
        return stats.norm.logpdf(data, course(k), np.hypot(sigma, share * course(k) ** 2)).sum()

    best, at = maximum(exact, [0.6, 0.1, 0.01])
    assert found.log_likelihood == pytest.approx(best, abs=0.01)
    assert values["k"] == pytest.approx(at[0], rel=3e-3)


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        ("normal|0.9;0.05", stats.norm(0.9, 0.05).logpdf),
        ("laplace|0.9;0.04", stats.laplace(0.9, 0.04).logpdf),
        ("logNormal|0;0.1", stats.lognorm(0.1).logpdf),
        ("parameterScaleNormal|0;0.03", lambda k: stats.norm(0, 0.03).logpdf(np.log10(k))),
        ("parameterScaleLaplace|0;0.03", lambda k: stats.laplace(0, 0.03).logpdf(np.log10(k))),
        ("uniform|0.8;2", stats.uniform(0.8, 1.2).logpdf),
    ],
)
def test_a_prior_moves_the_fit_and_is_left_out_of_the_likelihood(problem, prior, density):
    data = course(0.6) + ERRORS
    found, values = calibrated(problem(data, [f"{K}|{prior}"], noise="1"))
    _, (k,) = maximum(lambda k: stats.norm.logpdf(data, course(k)).sum() + density(k), [0.85])
    assert values["k"] == pytest.approx(k, rel=5e-3) and k > 0.65
    assert found.log_likelihood == pytest.approx(stats.norm.logpdf(data, course(values["k"])).sum(), abs=0.01)


@pytest.mark.parametrize("prior", ["normal|1;0", "uniform|2000;3000"])
def test_a_prior_that_allows_nothing_is_refused(problem, prior):
    with pytest.raises(sbml_bden.InputError, match="prior of k"):
        problem(course(0.6), [f"{K}|{prior}"], noise="1")


@pytest.mark.parametrize(("k", "sigma"), [("0.6", "50"), ("", "")])
def test_a_diagnosis_estimates_sigma_and_exports_it(problem, k, sigma):
    rows = [K.replace("||", f"|{k}|"), SIGMA.replace("||", f"|{sigma}|")]
    result = sbml_bden.diagnose(problem(course(0.6) + 0.1 * ERRORS, rows))
    top = result.explanations[0]
    text = petab_files(result.problem, top.model, top.parameters)["parameters.tsv"]
    values = pd.read_csv(io.StringIO(text), sep="\t", index_col=0)["nominalValue"]
    assert top.verdict == "none" and result.explained
    assert values.to_dict() == pytest.approx({"k": 0.6, "sigma": 0.1}, rel=0.1)


def test_other_processes_give_the_same_fit(problem, monkeypatch):
    given = problem(course(0.6) + 0.1 * ERRORS, [K, SIGMA, "gain|log10|1e-8|1e8||1"], "gain * B")
    monkeypatch.setattr(workers, "ALONE", 0.0)
    found = []
    for cores in (1, 2):
        monkeypatch.setattr(workers.joblib, "cpu_count", lambda cores=cores: cores)
        found.append(calibrate(given, 3, Progress()))
    np.testing.assert_array_equal(found[0].starts, found[1].starts)
    np.testing.assert_array_equal(found[0].fit.position, found[1].fit.position)
