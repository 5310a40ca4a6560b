"""Constants that are only guesses are fitted before the structure is blamed."""

import pickle

import numpy as np
import pytest
from plain import TIMES, chi2, conditions, course, measure
from scipy.optimize import least_squares

import sbml_bden
from sbml_bden import diagnose
from sbml_bden.fitting.objective import Objective
from sbml_bden.hypotheses.prior import Priors
from sbml_bden.progress import Progress
from sbml_bden.search.loop import Search

SIGNAL = "bind: L + R -> C; on * L * R; part: C -> L + R; off * C; enter: C -> I; into * C; L = 6; R = 3; C = 0; I = 0"
RECYCLING = "back: I -> R; out * I"
TRUE = {"on": 0.15, "off": 0.5, "into": 0.9, "out": 0.2}
STARTS = ({"L": 6}, {"L": 1.5})
OSCILLATOR = "-> X; a; X -> Y; b*X; 2 X + Y -> 3 X; c*X^2*Y; X -> ; d*X; a = 1; b = 3; c = 1; d = 1; X = 1; Y = 1"


def signal(recycling=True, **values):
    return "; ".join([SIGNAL, *[RECYCLING] * recycling, *(f"{k} = {v}" for k, v in (TRUE | values).items())])


@pytest.fixture(scope="module")
def data():
    return measure(signal(), "LCI", starts=STARTS, noise=0.03)


def run(model, table, **options):
    return diagnose(model, table, conditions=conditions(STARTS), **options)


@pytest.mark.parametrize(
    "guesses",
    [dict.fromkeys(TRUE, 1), {"on": 15, "off": 0.005, "into": 0.01, "out": 20}, dict.fromkeys(TRUE, 0)],
    ids=["all 1", "a hundredfold off", "left at 0"],
)
def test_a_right_structure_gets_its_constants(data, guesses):
    result = run(signal(**guesses), data.drop(columns="sd"))
    top = result.explanations[0]
    assert (top.verdict, result.explained, result.rejected) == ("none", True, True)
    assert chi2(result.corrected_sbml(), data, STARTS) < 1.4 * len(data)
    assert top.model.initial["out"] == pytest.approx(TRUE["out"], rel=0.15)


def test_a_missing_reaction_is_found_among_guesses(data):
    result = run(signal(recycling=False, on=0.9, off=0.1, into=0.2), data.drop(columns="sd"))
    (edit,) = result.explanations[0].edits
    assert (edit.targets, result.diagnostics["constants"]) == ({"I": -1, "R": 1}, "guessed")
    assert result.explanations[0].probability <= edit.probability + 1e-9
    band = result.hidden_inputs.query("name == 'I' and condition == 'c0' and time > 0.5")
    true = -TRUE["out"] * course(signal(), band["time"].to_numpy(), "I")[:, 0]
    assert np.abs(band["edit"] - true).max() < 0.15 * np.abs(true).max()
    assert band["edit"].between(band["lower"], band["upper"]).mean() > 0.9 and (band["edit"] != band["mean"]).all()


def test_constants_that_were_fitted_to_the_data_are_noticed(data):
    def residuals(logs):
        values = dict(zip(TRUE, np.exp(logs), strict=True))
        simulated = [course(signal(), TIMES, "LCI", start | values) for start in STARTS]
        return (np.ravel(simulated) - data["value"]) / data["sd"]

    best = np.exp(least_squares(residuals, np.log([*TRUE.values()]), diff_step=1e-4).x)
    result = run(signal(**dict(zip(TRUE, best, strict=True))), data)
    assert (result.diagnostics["constants"], result.rejected) == ("fitted", False)
    assert (
        run(signal(**dict(zip(TRUE, best * [1.1, 1, 0.9, 1], strict=True))), data).diagnostics["constants"] == "rough"
    )


def test_a_typo_in_an_oscillator_is_the_only_value_changed():
    table = measure(OSCILLATOR, "XY", np.linspace(1, 30, 30), noise=0.03)
    top = diagnose(f"{OSCILLATOR}; b = 0.3", table).explanations[0]
    assert [(each.id, each.value) for each in top.constants] == [("b", pytest.approx(3, rel=0.01))]


def test_an_oscillator_at_another_phase_is_not_blamed():
    table = measure(OSCILLATOR, "XY", np.linspace(1, 30, 30) + 3.5, noise=0.03)
    result = diagnose(OSCILLATOR, table.assign(time=table["time"] - 3.5))
    assert result.explanations[0].verdict in ("none", "parameter") and result.explained
    assert {each.id for each in result.explanations[0].constants} <= {"X", "Y"}


def test_a_model_that_explodes_at_its_own_constants_is_fitted(tmp_path):
    growth = "-> N; r * N^2; N -> ; m * N; N = 1; m = 0.5; r = {}"
    result = diagnose(growth.format(40), measure(growth.format(0.3), "N"))
    assert result.explained and result.explanations[0].model.initial["r"] == pytest.approx(0.3, rel=0.1)
    assert result.chi2["nominal"] == np.inf and "cannot be simulated at its own constants" in str(result)
    assert sbml_bden.load_result(result.save(tmp_path)).chi2 == result.chi2


def test_a_refit_says_which_ties_it_broke():
    model = "-> A; s; A -> ; d * A; -> B; p * A; B -> ; q * B; A = 4; B = 0; s = 2; d = 0.5; p = 0.3; q = 0.4"
    result = diagnose(model, measure(f"{model}; s = 0.5", "AB"))
    assert result.diagnostics["broken_ties"] == ["A no longer starts at rest"]
    assert "A no longer starts at rest" in str(result)


def test_a_hypothesis_is_data_whose_prior_does_not_depend_on_the_search(data):
    problem = sbml_bden.load_problem(signal(recycling=False), data, conditions=conditions(STARTS))
    with np.errstate(all="ignore"):
        search = Search(Objective(problem), Priors(problem), 0, Progress())
        search.begin()
        search.look()
        search.run()
        archive = search.archive
    fresh, copies = Priors(problem), pickle.loads(pickle.dumps(list(archive.fits)))
    assert len(copies) > 30 and set(copies) == set(archive.fits)
    for each in reversed(copies):
        assert archive.fits[each].log_prior == pytest.approx(fresh.log_prior(each) + archive.precisions[each.precision])


def test_a_wrong_half_life_is_no_missing_decay():
    model = "-> M; 2 - M * ln(2) / life; -> P; 0.5 * M; P -> ; 0.2 * P; M = 0; P = 0; life = {}"
    top = sbml_bden.diagnose(model.format(12.7), measure(model.format(2.5), "MP")).explanations[0]
    assert (top.verdict, [each.id for each in top.constants]) == ("parameter", ["life"])
