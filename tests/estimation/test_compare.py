import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import sbml_bden
from sbml_bden import InputError
from sbml_bden.cli import main

STARTS = {"A": "fixed", "B": "fixed"}


@pytest.mark.parametrize("has_sd", [True, False])
def test_the_true_model_beats_a_smaller_and_a_larger_one(chain, rivals, has_sd):
    table = sbml_bden.compare(rivals, chain if has_sd else chain.drop(columns="sd"), constants=STARTS)
    assert list(table) == ["probability", "log_evidence", "aicc", "bic", "adequate"]
    assert list(table.index[:2]) == ["right", "reversible"] == list(table.index[table["adequate"]])
    assert table["probability"].sum() == pytest.approx(1) and table["bic"].idxmin() == "right"


def test_the_scores_match_quadrature_and_their_formulas(chain):
    data, slopes = chain.query("observable == 'A'"), np.linspace(-0.5, 0.5, 2001)
    models = {"near": "A = 10; k = 1; A -> ; k * A", "far": "A = 10; k = 50; unused = 3; A -> ; k * A"}
    table = sbml_bden.compare(models, data)
    courses = 10 * np.exp(-np.outer(np.exp(slopes), data["time"]))
    heights = stats.norm.logpdf(data["value"].to_numpy() - courses, scale=0.1).sum(axis=1)
    for name, guess in (("near", 1), ("far", 50)):
        prior = stats.t.logpdf(slopes - np.log(guess), 4, scale=np.log(10))
        assert table.loc[name, "log_evidence"] == pytest.approx(special.logsumexp(heights + prior, b=5e-4), abs=0.4)
    deviance = -2 * heights.max()
    assert table["bic"].tolist() == pytest.approx([deviance + np.log(12)] * 2, abs=0.05)
    assert table["aicc"].tolist() == pytest.approx([deviance + 2 + 4 / 10] * 2, abs=0.05)


def test_a_model_that_needs_another_initial_value_says_so_and_pays_for_it(chain, rivals):
    models = {"right": rivals["right"], "half": rivals["right"].replace("A = 10", "A = 5")}
    with pytest.warns(UserWarning, match="Model 'half': The data asked for other values of A too"):
        table = sbml_bden.compare(models, chain)
    assert table["adequate"].all() and table.loc["right", "probability"] > 0.99
    assert not sbml_bden.compare(models, chain, constants=STARTS).loc["half", "adequate"]


def test_bad_input_names_the_model(chain, rivals):
    right = rivals["right"]
    logged = sbml_bden.load_problem(right, chain.assign(value=chain["value"].abs()), noise="lognormal")
    for models, data, message in (
        ({"one": right}, chain, "two models or more, not only 'one'"),
        ([right, right], chain, "with their names"),
        ({"one": right, "short": "A = 10; k = 1; A -> ; k * A"}, chain, "(?s)^Model 'short': .*'B'"),
        ({"one": right, "still": "k = 1; A := k; B := k"}, chain, "^Model 'still': No species"),
        ({"one": right, "two": right}, None, "^Models 'one', 'two': There are no measurements"),
        ({"one": sbml_bden.load_problem(right, chain), "two": logged}, None, "'one' and 'two' do not have the same"),
    ):
        with pytest.raises(InputError, match=message):
            sbml_bden.compare(models, data)


def test_the_command_ranks_and_saves(folder, capsys):
    assert main(["compare", "stable.ant", "mine=right.ant", "data.csv", "-o", "out", "--check"]) == 0
    assert capsys.readouterr().out.startswith("mine is the most probable of these models, and it is adequate.")
    assert pd.read_csv("out/comparison.csv")["model"].tolist() == ["mine", "stable"]


def test_the_command_says_if_none_is_adequate(folder, capsys):
    assert main(["compare", "stable.ant", "wrong loss.ant", "data.csv", "--check"]) == 3
    assert capsys.readouterr().out.startswith("None of these models is adequate")
