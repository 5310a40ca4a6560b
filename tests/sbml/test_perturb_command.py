import argparse
import math

import numpy as np
import pandas as pd
import pytest
from sbml_tools import DECAY
from scipy import stats

from sbml_bden import InputError, load_problem, perturb, simulate_measurements
from sbml_bden.commands import perturb as command
from sbml_bden.simulation import predict


def call(*words):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args([str(word) for word in words]))


def test_the_noise_is_normal_with_the_stated_sd():
    table = simulate_measurements(DECAY, [0, 2], ["A"], noise=0.1, replicates=1000, seed=1)
    assert table["sd"].tolist() == pytest.approx([0.1 * (10 + 10 / math.e) / 2] * 2000)
    assert stats.kstest((table["value"] - 10 * np.exp(-0.5 * table["time"])) / table["sd"], "norm").pvalue > 0.01
    assert table.equals(simulate_measurements(DECAY, [0, 2], ["A"], noise=0.1, replicates=1000, seed=1))
    assert not table.equals(simulate_measurements(DECAY, [0, 2], ["A"], noise=0.1, replicates=1000, seed=2))


def test_conditions_formulas_and_inputs():
    conditions = pd.DataFrame({"condition": ["low", "high"], "A": [1, None]})
    inputs = pd.DataFrame({"time": [0, 5], "k": [1, 1]})
    table = simulate_measurements(DECAY, [1], {"y": "2 * A"}, 0, conditions=conditions, inputs=inputs)
    assert table.drop(columns="value").to_dict("list") == {
        "time": [1, 1],
        "observable": ["y", "y"],
        "condition": ["low", "high"],
    }
    assert table["value"].tolist() == pytest.approx([2 / math.e, 20 / math.e])


def test_given_sds_and_a_species_that_stays_at_zero():
    assert simulate_measurements(DECAY, [1], noise={"A": 1, "B": 2})["sd"].tolist() == [1, 2]
    assert (simulate_measurements(f"{DECAY}; species C = 0", [0, 1])["sd"] > 0).all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"times": [float("nan")]}, "time"),
        ({"noise": -1}, "from 0 on"),
        ({"noise": {"A": 1}}, "for B too"),
        ({"replicates": 0}, "replicates"),
        ({"replicates": 2.5}, "replicates"),
        ({"observables": []}, "nothing to measure"),
        ({"observables": ["AA"]}, "did you mean A"),
        ({"conditions": pd.DataFrame({"kk": [1]})}, "did you mean k"),
    ],
)
def test_bad_designs_get_a_message(keywords, message):
    with pytest.raises(InputError, match=message):
        simulate_measurements(DECAY, **{"times": [0, 1], **keywords})


def test_the_command_makes_every_edit_in_order(tmp_path, capsys):
    words = [
        *("--add-species", "lost", 0.5),
        *("--add-reaction", "x4 -> 2 x1 + lost", "k * x4", "k=0.26"),
        *("--add-inhibitor", "added_reaction", "x2", 3, 2),
        *("--add-activator", "nuclear_import", "x1"),
        *("--remove-regulator", "phosphorylation", "u", 0.5),
        *("--scale-reaction", "x3 -> x4", 2),
        *("--add-hidden-input", "x2", "0:0, 5:0.1, 10:0", "light"),
        *("--add-hidden-input", "x3", "exp(-time)"),
        *("--hide-species", "x1"),
        *("--set-parameter", "k", 0.3),
        *("--remove-reaction", "dimerisation"),
    ]
    assert call("jakstat", *words, "--times", "0:60:50", "--observe", "pSTAT", "x4", "-o", tmp_path) == 0
    model = perturb.add_reaction(
        perturb.add_species("jakstat", "lost", 0.5), "x4 -> 2 x1 + lost", "k * x4", {"k": 0.26}
    )
    model = perturb.add_regulator(
        perturb.add_regulator(model, "added_reaction", "x2", -1, 3, 2), "nuclear_import", "x1", 1
    )
    model = perturb.scale_reaction(perturb.remove_regulator(model, "phosphorylation", "u", 0.5), "nuclear_import", 2)
    model = perturb.add_hidden_input(model, "x2", [0, 5, 10], [0, 0.1, 0], "light")
    model = perturb.hide_species(perturb.add_hidden_input(model, "x3", formula="exp(-time)"), "x1")
    model = perturb.remove_reaction(perturb.set_parameter(model, "k", 0.3), "dimerisation")
    assert (tmp_path / "perturbed.xml").read_text() == perturb.write_sbml(model)
    assert "changed k from 0.26 to 0.3" in capsys.readouterr().out
    residuals = predict(load_problem(tmp_path / "perturbed.xml", tmp_path / "measurements.csv"))["residual"]
    assert 60 < (residuals**2).sum() < 150  # chi-square with 100 degrees of freedom


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "nothing to do"),
        (["--noise", 0.1], "need --times"),
        (["--times", "0:60"], "FIRST:LAST:COUNT"),
        (["--set-parameter", "x1", "0,5"], "not a number"),
        (["--add-reaction", "x4 ->", "k", "k"], "k=0.5"),
        (["--set-parameter", "x1", 1, "--times", "1,2", "--observe", "pstats"], "did you mean pSTAT"),
    ],
)
def test_bad_commands_write_nothing(tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        call("jakstat", *words, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_never_overwrites_its_model(tmp_path):
    (tmp_path / "perturbed.xml").write_text(DECAY)
    with pytest.raises(InputError, match="overwrite"):
        call(tmp_path / "perturbed.xml", "--remove-reaction", "J", "-o", tmp_path)
    assert (tmp_path / "perturbed.xml").read_text() == DECAY
