"""Laplace's approximation and the noise model, against closed forms and quadrature."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from sbml_bden.inference import laplace, noise
from sbml_bden.inference.correlation import correlate
from sbml_bden.inference.laplace import Prior, solve
from sbml_bden.inference.noise import Noise, NoiseFit
from sbml_bden.inference.relevance import sparse_fit

COUNT = 40
DESIGN = np.random.default_rng(0).normal(size=(COUNT, 12))
ERRORS = stats.norm.ppf((np.random.default_rng(1).permutation(COUNT) + 0.5) / COUNT)
STATED = Noise(np.full(COUNT, -1))


class Normal:
    """Noise for which Laplace's approximation is exact."""

    def fit(self, residuals, spent=0.0):
        ones = np.ones(len(residuals))
        return NoiseFit(stats.norm.logpdf(residuals).sum(), 1.0, ones, ones, ones < 0)


def solved(design, target, prior, kind):
    return solve(design, target, prior, kind, kind.fit(ERRORS), 30)


def marginal(target, sds):
    design = DESIGN[:, : len(sds)] * sds
    return stats.multivariate_normal.logpdf(target, cov=np.eye(COUNT) + design @ design.T)


def test_a_normal_linear_model_has_its_closed_form():
    sds, design = np.array([2.0, 0.3, 0.0, 1.0]), DESIGN[:, :4]
    target = design @ [3, -0.2, 0, 1] + ERRORS
    found = solved(design, target, Prior(sds, np.full(4, -1), np.ones(1)), Normal())
    gain = (design * sds**2).T @ np.linalg.inv(np.eye(COUNT) + (design * sds**2) @ design.T)
    assert found.evidence == pytest.approx(marginal(target, sds) + np.log(laplace.CONSTANTS_ARE_EXACT))
    np.testing.assert_allclose(found.mean, gain @ target, atol=1e-8)
    np.testing.assert_allclose(found.covariance, (np.eye(4) - gain @ design) * sds**2, atol=1e-8)
    assert found.spent == pytest.approx(np.trace(design @ gain))


@pytest.mark.parametrize("size", [0.2, 1.0, 10.0])
def test_a_hidden_inputs_scale_is_integrated_out(size):
    target = DESIGN @ np.random.default_rng(2).normal(0, size, 12) + ERRORS
    found = solved(DESIGN, target, Prior(np.ones(12), np.ones(12, int), np.ones(2)), Normal())
    logs = np.linspace(-8, 6, 141)
    joint = [marginal(target, np.full(12, np.exp(each))) for each in logs] + stats.norm.logpdf(
        logs, 0, laplace.INPUT_WIDTH
    )
    assert found.evidence == pytest.approx(logsumexp(joint) + np.log(0.1 * laplace.CONSTANTS_ARE_EXACT), abs=0.5)


@pytest.mark.parametrize("factor", [1.0, 3.0])
def test_the_evidence_with_student_noise_of_uncertain_width(factor):
    """The sd is right, or else wider by a factor whose logarithm is exponential."""
    design, target = DESIGN[:, :1], 2 * DESIGN[:, 0] + factor * ERRORS
    found = solved(design, target, Prior(np.array([3.0]), np.array([-1]), np.ones(1)), STATED)
    slopes, logs = np.linspace(-2, 6, 401), np.linspace(0.005, 2.995, 300)

    def given(log):
        fits = stats.t.logpdf(target - slopes[:, None] * design.T, noise.DEGREES, scale=np.exp(log)).sum(axis=1)
        return logsumexp(fits + stats.norm.logpdf(slopes, 0, 3)) + np.log(0.02) + COUNT * np.log1p(-noise.OUTLIER_SHARE)

    wider = logsumexp([given(each) for each in logs] + stats.expon.logpdf(logs, scale=noise.FACTOR_TAIL)) + np.log(0.01)
    exact = logsumexp([given(0.0), wider], b=[noise.SD_IS_RIGHT, 1 - noise.SD_IS_RIGHT])
    assert found.evidence == pytest.approx(exact + np.log(laplace.CONSTANTS_ARE_EXACT), abs=0.4)
    assert found.noise.factor == pytest.approx(factor, rel=0.12)


def test_one_gross_outlier_is_set_aside_and_many_are_a_misfit():
    one, many = STATED.fit(ERRORS + 60.0 * (np.arange(COUNT) < 1)), STATED.fit(ERRORS + 60.0 * (np.arange(COUNT) < 10))
    assert (one.factor, np.flatnonzero(one.outliers).tolist()) == (1, [0])
    assert one.weights[0] < 0.01
    assert many.factor > 10


def test_each_observable_gets_its_own_estimated_sd():
    groups = np.arange(400) % 2
    fit = Noise(groups).fit(np.random.default_rng(0).normal(0, 0.5 + 2.5 * groups))
    assert fit.scales[:2] == pytest.approx([0.5, 3], rel=0.15)


def test_only_the_needed_hidden_input_keeps_its_scale():
    design = DESIGN.T.reshape(4, 3, COUNT)
    (found,), scales = sparse_fit([design], [[4, -3, 2] @ design[2] + ERRORS], np.ones(4), np.full(4, 30.0), 20)
    assert found[2] == pytest.approx([4, -3, 2], abs=0.5)
    assert np.delete(scales, 2).max() < 0.1 * scales[2]


def test_correlations_find_a_lag_and_its_sign():
    time = np.arange(41)
    pulse, earlier = (np.exp(-(((time - centre) / 3) ** 2)) for centre in (22, 17))
    found = correlate(pulse[None, None], np.array([-earlier, np.ones(41)])[:, None])
    assert found.plain[0] == pytest.approx([np.corrcoef(pulse, -earlier)[0, 1], 0])
    assert found.lag[0, 0] == 5
    assert found.cross[0, 0] < -0.95
