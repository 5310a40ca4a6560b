"""Drafts are checked in plain roadrunner, against courses from scipy."""

import numpy as np
import pandas as pd
import pytest
import roadrunner
from scipy.integrate import odeint

import granger
import sbml_bden
from sbml_bden.cli import main

TIMES = np.linspace(0, 60, 31)


def cascade(held=None, level=0.0):
    """A activates B, which represses C, each through its protein. A rises from a low start, unless it is held."""

    def rates(state, _):
        (a, b, c), (first, second) = state[:3], state[3:]
        made = [3, 0.2 + 8 * first**2 / (15**2 + first**2), 0.1 + 3 / (1 + (second / 8) ** 2)]
        return np.r_[
            (made - np.array([0.1, 0.3, 0.2]) * [a, b, c]) * (np.arange(3) != held), 0.25 * (state[:2] - state[3:])
        ]

    start = np.where(np.arange(5) == held, level, [2.0, 1, 15, 2, 1])
    return pd.DataFrame(odeint(rates, start, TIMES)[:, :3], pd.Index(TIMES, name="time"), list("ABC"))


@pytest.fixture(scope="module")
def measured():
    rng, courses = np.random.default_rng(0), [cascade(), cascade(0, 4), cascade(1, 3)]
    series = [each * np.exp(rng.normal(0, 0.05, each.shape)) for each in courses]
    return granger.infer(series, driven=[[], ["A"], ["B"]]), series


def simulated(sbml, **settings):
    runner = roadrunner.RoadRunner(sbml)
    for name, value in settings.items():
        runner[name] = value
    return np.array(runner.simulate(times=TIMES, selections=["A", "B", "C"]))


def test_a_draft_has_the_true_wiring_and_predicts_an_unseen_knock_down(measured):
    draft = sbml_bden.draft_model(*measured)
    values = sbml_bden.read_model(draft).initial
    assert {name: value > 1 for name, value in values.items() if name[:4] == "fold"} == {
        "fold_A_B": True,
        "fold_B_C": False,
    }
    assert values["decay_A"] == pytest.approx(0.1, rel=0.15)
    np.testing.assert_allclose(simulated(draft), cascade(), rtol=0.15)
    np.testing.assert_allclose(simulated(draft, A=10, synthesis_A=0, decay_A=0), cascade(0, 10), rtol=0.25)


def test_logarithms_give_a_draft_of_the_levels(measured):
    series = [np.log2(each) for each in measured[1]]
    network = granger.infer(series, driven=measured[0].driven)
    np.testing.assert_allclose(simulated(sbml_bden.draft_model(network, series)), cascade(), rtol=0.15)


def test_guesses_are_named_and_can_be_left_out():
    series = [cascade() * np.exp(np.random.default_rng(seed).normal(0, 0.05, (31, 3))) for seed in range(2)]
    network = granger.infer(series, fdr=0.01)
    draft = sbml_bden.draft_model(network, series)
    guesses = draft.count(": a guess")
    assert guesses == sum(name[:4] == "fold" for name in sbml_bden.read_model(draft).initial) > 0
    assert "fold" not in sbml_bden.draft_model(network, series, candidates=False)


def test_any_gene_name_gives_valid_sbml_that_its_table_still_matches(measured):
    names = {"A": "p53 <mut>", "B": "cell", "C": "2-µ"}
    series = [each.rename(columns=names).assign(silent=0.0) for each in measured[1]]
    network = granger.infer(series, driven=[[], [names["A"]], [names["B"]]])
    problem = sbml_bden.load_problem(sbml_bden.draft_model(network, series), series[0])
    assert len(problem.observables) == 4


def test_series_that_are_not_the_networks_are_refused(measured):
    network, series = measured
    with pytest.raises(sbml_bden.InputError, match="lack 1 of the network's genes: C"):
        sbml_bden.draft_model(network, [each[["A", "B"]] for each in series])
    with pytest.raises(sbml_bden.InputError, match="3 experiments, but the series have 1"):
        sbml_bden.draft_model(network, series[0])
    with pytest.raises(sbml_bden.InputError, match="must come from granger.infer"):
        sbml_bden.draft_model(series, network)


def test_the_command_saves_a_draft(measured, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat(dict(zip(("WT", "lowA", "lowB"), measured[1], strict=True)), names=["strain"]).to_csv("genes.csv")
    (tmp_path / "driven.csv").write_text("experiment,gene\nlowA,A\nlowB,B\n")
    assert main(["network", "genes.csv", "--driven", "driven.csv", "--draft"]) == 0
    np.testing.assert_allclose(simulated((tmp_path / "genes_network/draft.xml").read_text()), cascade(), rtol=0.15)
