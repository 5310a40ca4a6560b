"""Measurement noise, scales, and courses too alike to choose between."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

import granger
from granger.kinetics import PERSISTENCE, WEIGHT, filter_of, pull_back, whiten

RING = {("A", "B", -1), ("B", "C", -1), ("C", "A", -1)}


def edges(table):
    return set(table[["source", "target", "sign"]].itertuples(index=False, name=None))


def test_the_filter_gives_the_likelihood_of_the_joint_normal():
    rng, (memory, molecular, drift) = np.random.default_rng(0), (0.7, 0.5, 0.3)
    elapsed, fresh = np.array([1, 2, 0.5, 1, 3]), np.arange(5) == 0
    kept, lasting = memory**elapsed, PERSISTENCE**elapsed
    # Each quantity as a row of weights on independent standard normals.
    normals = iter(np.eye(17))
    noise, hidden, changes = next(normals), drift**0.5 * next(normals), []
    for keeps, lasts in zip(kept, lasting, strict=True):
        added = (molecular * (1 - keeps**2) / (1 - memory**2)) ** 0.5 * next(normals)
        changes.append((1 - keeps) / (1 - memory) * hidden + added - keeps * noise + (noise := next(normals)))
        hidden = lasts * hidden + (drift * (1 - lasts**2)) ** 0.5 * next(normals)
    steps = filter_of(np.log([memory / (1 - memory), molecular, drift]), elapsed, fresh, np.ones(5))
    first, second = rng.standard_normal((2, 5))
    surprises = whiten(first[None], steps, fresh)[0]
    ours = np.log(steps[WEIGHT]).sum() - surprises @ surprises / 2 - 2.5 * np.log(2 * np.pi)
    assert ours == pytest.approx(multivariate_normal(cov=np.inner(changes, changes)).logpdf(first))
    assert first @ pull_back(second, steps, fresh) == pytest.approx(surprises @ second)


def test_a_noisy_gene_is_not_explained_by_its_own_target():
    rng = np.random.default_rng(0)
    slow = lfilter([1], [1, -0.9], rng.standard_normal(400))
    follower = lfilter([0, 1], [1, -0.3], slow)
    measured = np.column_stack([slow, follower]) + rng.normal(0, [1.5, 0.3], (400, 2))
    probabilities = granger.infer(pd.DataFrame(measured, columns=["A", "B"])).probabilities
    assert probabilities.loc["A", "B"] > 0.9 and probabilities.loc["B", "A"] < 0.5


def ring(rng, held=None):
    """A ring of three repressors with hidden proteins, on its limit cycle. One mRNA may be held low from time 0."""

    def rates(state, _, free):
        return np.r_[free * (0.5 + 100 / (1 + np.roll(state[3:], 1) ** 2.5) - state[:3]), (state[:3] - state[3:]) / 2]

    start = odeint(rates, [1, 0, 0, 5, 0, 1], np.linspace(0, 100, 50), (1,))[-1]
    free, times = np.arange(3) != held, np.arange(24) * 1.5
    levels = odeint(rates, np.r_[np.where(free, start[:3], 0.5), start[3:]], times, (free,))[:, :3]
    return pd.DataFrame(levels * np.exp(rng.normal(0, 0.15, levels.shape)), times, list("ABC"))


def test_one_cycle_leaves_ties_and_the_advised_knock_downs_decide():
    rng = np.random.default_rng(0)
    free = [ring(rng) for _ in range(3)]
    network = granger.infer(free)
    assert network.edges.empty and network.probabilities.max(axis=None) < 0.8
    assert edges(network.ties) >= RING and "knock down" in str(network)
    advised = list(network.ties["knock_down"].unique())
    more = [ring(rng, "ABC".index(gene)) for gene in advised]
    decided = granger.infer(free + more, driven=[[]] * 3 + [[gene] for gene in advised])
    assert edges(decided.edges) <= RING and len(decided.edges)


def test_regulators_with_one_course_are_a_tie(chain):
    series = chain()
    network = granger.infer(series.assign(twin=series["A"]))
    assert edges(network.edges) == {("B", "C", -1)}
    assert edges(network.ties) == {("A", "B", 1), ("twin", "B", 1)} and network.ties["tie"].nunique() == 1


@pytest.mark.parametrize("noise", ["relative", "counting"])
def test_counts_levels_and_logarithms_give_one_network(chain, noise):
    rates = 2000 * np.exp(chain(60) / 2)
    counts = rates.round() if noise == "relative" else rates.map(np.random.default_rng(0).poisson)
    forms = {"counts": counts, "levels": counts * 0.37, "log2": np.log2(counts)}
    networks = {name: granger.infer(values) for name, values in forms.items()}
    networks["log10"] = granger.infer(np.log10(counts), scale="log10")
    for name, network in networks.items():
        assert network.scale == name
        pd.testing.assert_frame_equal(network.scores, networks["counts"].scores, atol=0.01)
    with pytest.raises(ValueError, match="so they are not log2"):
        granger.infer(counts, scale="log2")
