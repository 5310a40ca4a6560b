import numpy as np
import pytest
from scipy.signal import lfilter

from sbml_bden.inference.convergence import effective_size, r_hat


def autoregressive(memory, chains=8, draws=4000):
    noise = np.random.default_rng(0).standard_normal((chains, draws + 500, 3))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=1)[:, 500:]


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.9])
def test_the_effective_size_of_an_autoregression(memory):
    draws = autoregressive(memory)
    assert effective_size(draws) == pytest.approx(32_000 * (1 - memory) / (1 + memory), rel=0.15)
    assert r_hat(draws) == pytest.approx(1, abs=0.01)


def test_chains_that_disagree():
    draws = autoregressive(0.0) + np.tile([-1.0, 1.0], 4)[:, None, None]
    assert r_hat(draws) == pytest.approx(np.sqrt(1 + 16 / 15), rel=0.02)
    assert (effective_size(draws) < 50).all()


def test_a_drift_that_all_chains_share():
    assert (r_hat(autoregressive(0.0) + np.linspace(0, 2, 4000)[:, None]) > 1.08).all()


def test_it_agrees_with_arviz():
    arviz = pytest.importorskip("arviz")
    draws = autoregressive(0.8, 4, 300)[:, :, :1]
    assert effective_size(draws)[0] == pytest.approx(float(arviz.ess(draws[:, :, 0], method="mean")), rel=0.05)
    assert r_hat(draws)[0] == pytest.approx(float(arviz.rhat(draws[:, :, 0], method="split")))
