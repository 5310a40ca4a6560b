import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import granger
from granger.bayesian import discoveries
from granger.terms import Steps

TRUE = {("A", "B", 1), ("B", "C", -1)}


def edges(network):
    return set(network.edges[["source", "target", "sign"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("lag", [1, 2, 4])
def test_finds_edges_signs_and_lags(chain, lag):
    network = granger.infer(chain(lag=lag))
    assert edges(network) == TRUE
    assert (network.lags.loc["A", "B"], network.lags.loc["B", "C"], network.max_lag) == (1, lag, lag)
    assert network.scores.loc["A", "B"] > 10 * network.scores.loc["B", "A"]
    assert not np.diag(network.scores).any()


def test_max_lag_is_a_limit(chain):
    assert granger.infer(chain(lag=4), max_lag=2).lags.to_numpy().max() <= 2


def test_same_seed_and_other_units_give_the_same_scores(chain):
    series = chain()
    rescaled = (series * [1e-9, 1, 5, 1e12, 2]).set_axis(series.index * 0.1 + 7)
    pd.testing.assert_frame_equal(granger.infer(series).scores, granger.infer(series).scores)
    pd.testing.assert_frame_equal(granger.infer(series).scores, granger.infer(rescaled).scores, atol=0.02)


@pytest.mark.parametrize("method", granger.METHODS)
def test_gaps_and_constant_genes(chain, method):
    series = chain(250)
    series = series.mask(np.random.default_rng(0).random(series.shape) < 0.1).assign(zero=0.0, unmeasured=np.nan)
    network = granger.infer(series, method)
    assert network.constant == ("zero", "unmeasured")
    assert edges(network) >= TRUE
    assert np.isfinite(network.scores).all(axis=None)
    assert not network.scores.loc[["zero", "unmeasured"]].any(axis=None) and not network.scores["zero"].any()


def test_only_constant_genes_give_no_edges():
    assert granger.infer(np.ones((10, 3))).edges.empty


def test_uneven_steps(chain):
    series = chain(300).sample(200, random_state=0)
    found = edges(granger.infer(series))
    assert found >= TRUE and found <= TRUE | {("A", "C", -1)}  # over a long step, A does reach C


def test_no_step_joins_two_experiments():
    pairs = [[1, 2], [9, 8], [3, 4], [5, 7], [6, 6]]
    series = granger.as_series([pd.DataFrame({"A": pair, "B": -1}) for pair in pairs])
    steps = Steps(series, series.values)
    np.testing.assert_allclose(np.column_stack([steps.before[:, 0], steps.after[:, 0]]) * 8 + 1, pairs)


def test_shifts_between_experiments_are_not_edges(chain):
    rng = np.random.default_rng(0)
    assert edges(granger.infer([chain(30, seed=seed) + rng.normal(0, 3, 5) for seed in range(8)])) == TRUE


@pytest.mark.parametrize("method", granger.METHODS)
def test_only_allowed_regulators_have_targets(chain, method):
    network = granger.infer(chain(), method, regulators=["B", "D"])
    assert ("B", "C", -1) in edges(network)
    assert not network.scores.loc[["A", "C", "E"]].any(axis=None)


@pytest.mark.parametrize("method", ["bayesian", "glg"])
def test_a_driven_gene_regulates_but_is_no_target(chain, method):
    network = granger.infer([chain(), chain(seed=1)], method, driven=[["B"], ["B", "D"]])
    assert ("B", "C", -1) in edges(network)
    assert not network.scores["B"].any()


def test_screening_keeps_the_edges_among_many_genes(chain):
    others = pd.DataFrame(np.random.default_rng(1).standard_normal((150, 320)))
    network = granger.infer(chain().join(others))
    assert edges(network) >= TRUE and len(network.edges) <= 4
    assert (network.scores > 0).to_numpy().mean() > 0.99


@pytest.mark.parametrize(("memory", "common"), [(0, 0), (0.8, 0), (0, 2), (0.8, 2)])
def test_noise_gives_at_most_one_edge(memory, common):
    rng = np.random.default_rng(1)
    draws = (rng.standard_normal((47, 10)) + common * rng.standard_normal((47, 1)) for _ in range(8))
    assert np.mean([len(granger.infer(lfilter([1], [1, -memory], draw, axis=0)).edges) for draw in draws]) <= 1


def test_cut_off_bounds_the_expected_share_of_false_edges():
    probabilities = np.array([0.7, 1.0, 0.85, 0.6, 0.4, 0.95])
    assert discoveries(probabilities, 0.1).tolist() == [False, True, True, False, False, True]
    assert discoveries(probabilities, 0.9).sum() == 5


@pytest.mark.parametrize(
    ("points", "settings", "message"),
    [
        (4, {}, "Too few time points.* 3 steps"),
        (7, {"method": "glg"}, "Too few time points for max_lag=3"),
        (30, {"method": "lasso"}, "choose from bayesian, glg"),
        (30, {"max_lag": 0}, "max_lag must be"),
        (30, {"fdr": 5}, "between 0 and 1"),
        (30, {"regulators": ["Ax"]}, "Ax .did you mean A"),
        (30, {"regulators": []}, "empty"),
        (30, {"driven": [["A"], ["B"]]}, "2 lists of genes, but the series have 1"),
    ],
)
def test_bad_input_is_named(chain, points, settings, message):
    with pytest.raises(ValueError, match=message):
        granger.infer(chain(points), **settings)


@pytest.mark.parametrize(("size", "target"), [(10, 0.68), (100, 0.45)])
def test_dream4(shared, size, target):
    folder, scores = shared / "data/networks/dream4", []
    for number in (1, 2):
        network = granger.infer(folder / f"insilico_size{size}_{number}_timeseries.tsv")
        truth = pd.read_csv(folder / f"DREAM4_GoldStandard_InSilico_Size{size}_{number}.tsv", sep="\t", header=None)
        scores.append(granger.evaluate(network, truth)["aupr"])
    assert np.mean(scores) >= target


def test_short_real_series_are_no_worse_than_by_the_papers_method(shared):
    paths = [
        shared / "data/networks" / name for name in ("hela/series.csv", "irma/switch_on.csv", "irma/switch_off.csv")
    ]

    def total(method):
        truths = (pd.read_csv(path.with_name("edges.csv")) for path in paths)
        return sum(granger.evaluate(granger.infer(path, method), next(truths))["aupr"] for path in paths)

    assert total("bayesian") >= total("glg")


def test_import_loads_no_heavy_library():
    code = "import sys, granger; assert not {'numpy', 'sklearn', 'numba', 'sbml_bden'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
