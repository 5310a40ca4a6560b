"""The joint sampler: Geweke's (2004) test, and its stopping rule."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from sbml_bden.inference import sampler
from sbml_bden.inference.sampler import LinearModel, draw_prior, sample, step

CHAINS, SWEEPS = 4000, 25
DESIGN = np.random.default_rng(0).normal(0, 0.7, (5, 6))
MODEL = LinearModel(DESIGN, np.array([0, 0, 0, 1, 1, -1]), np.array([20.0, 20, 20, 4, 1]))


def draw_data(state, random):
    return state.coefficients @ DESIGN.T + random.standard_normal(state.precisions.shape) / np.sqrt(state.precisions)


def summaries(state):
    """Each marginal, and the increments in their own sds, which tie the coefficients to their scales."""
    whitened = state.coefficients[:, :5] * np.sqrt(state.increment_precisions(MODEL.members))
    return np.hstack([*vars(state).values(), whitened, state.tau2[:, :1] * state.lambda1[:, :1]])


def geweke(sweep):
    """The smallest p-value, times their number. A right sampler keeps chains that start from the prior in it."""
    random = np.random.default_rng(1)
    state = draw_prior(MODEL, CHAINS, random)
    for _ in range(SWEEPS):
        sweep(draw_data(state, random), state, random)
    values = stats.ks_2samp(summaries(state), summaries(draw_prior(MODEL, 5 * CHAINS, random)), method="asymp").pvalue
    return values.min() * len(values)


def test_geweke():
    assert geweke(lambda *arguments: step(MODEL, *arguments)) > 0.01


@pytest.mark.parametrize("fault", [{"design": 1.1 * DESIGN}, {"degrees": MODEL.degrees + 2}], ids=["design", "noise"])
def test_geweke_fails_for_a_wrong_likelihood(fault):
    assert geweke(lambda *arguments: step(replace(MODEL, **fault), *arguments)) < 1e-4


@pytest.mark.parametrize("name", ["LAMBDA1_RATE", "LAMBDA2_RATE", "INPUT_WIDTH"])
def test_geweke_fails_for_a_wrong_prior(name, monkeypatch):
    def sweep(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(sampler, name, 0.7 * getattr(sampler, name))
            step(MODEL, *arguments)

    assert geweke(sweep) < 1e-4


def test_every_part_of_the_state_moves():
    """Geweke's test would pass a sampler that stood still."""
    random = np.random.default_rng(2)
    state = draw_prior(MODEL, 500, random)
    start = {name: value.copy() for name, value in vars(state).items()}
    for _ in range(SWEEPS):
        step(MODEL, np.zeros(5), state, random)
    for name, value in vars(state).items():
        assert abs(stats.spearmanr(start[name].ravel(), value.ravel()).statistic) < 0.3, name


def test_with_constants_alone_and_normal_noise_it_is_ridge_regression():
    model = LinearModel(np.column_stack([DESIGN[:, :3], np.zeros(5)]), np.array([-1, -1, -1, 0]), np.full(5, 1e7))
    data, covariance = np.arange(5.0), np.linalg.inv(np.eye(3) + DESIGN[:, :3].T @ DESIGN[:, :3])
    random = np.random.default_rng(0)
    state = draw_prior(model, 20_000, random)
    step(model, data, state, random)
    np.testing.assert_allclose(state.coefficients[:, :3].mean(axis=0), covariance @ DESIGN[:, :3].T @ data, atol=0.02)
    np.testing.assert_allclose(np.cov(state.coefficients[:, :3].T), covariance, atol=0.02)


def test_it_runs_until_it_has_converged_and_says_if_it_has_not(monkeypatch):
    levels = np.triu(np.ones((12, 12)))
    truth = 3 * np.sin(np.linspace(0, np.pi, 12))
    model, random = LinearModel(3 * levels.T, np.zeros(12, int), np.full(12, 20.0)), np.random.default_rng(0)
    arguments = model, 3 * truth + random.standard_normal(12), np.ones(1), levels, random
    samples = sample(*arguments)
    assert samples.converged and samples.size >= 400
    assert np.abs((samples.coefficients @ levels).mean(axis=(0, 1)) - truth).max() < 1
    monkeypatch.setattr(sampler, "WANTED_SIZE", 10**6)
    monkeypatch.setattr(sampler, "MOST_DRAWS", 50)
    assert not sample(*arguments).converged
