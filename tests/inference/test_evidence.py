"""Laplace's approximation and the noise model, against closed forms and quadrature."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from sbml_bden.inference import noise
from sbml_bden.inference.censoring import Limits
from sbml_bden.inference.correlation import correlate
from sbml_bden.inference.laplace import Prior, solve
from sbml_bden.inference.likelihood import Likelihood
from sbml_bden.inference.noise import Noise, NoiseFit
from sbml_bden.inference.relevance import first_scales

COUNT = 40
DESIGN = np.random.default_rng(0).normal(size=(COUNT, 12))
ERRORS = stats.norm.ppf((np.random.default_rng(1).permutation(COUNT) + 0.5) / COUNT)
STATED = Noise(np.full(COUNT, -1))


class Normal:
    """Noise for which Laplace's approximation is exact."""

    limits = Limits()

    def fit(self, residuals, spent=0.0):
        ones = np.ones(len(residuals))
        return NoiseFit(stats.norm.logpdf(residuals).sum(), 1.0, ones, ones, ones < 0)


def prior_of(sds, group=-1, **more):
    """With one shared scale, log-normal about 1 with the sd 2.5, if the parameters are in group 0."""
    one = np.ones(group + 1)
    return Prior(np.array(sds), np.zeros(len(sds), bool), np.full(len(sds), group), one, 2.5 * one, one, **more)


def solved(design, target, prior, kind):
    """Linearised anew at each mean, until the scales and the noise have settled."""
    position, verdict = np.zeros(design.shape[1]), kind.fit(ERRORS)
    for _ in range(10):
        found = solve(design, target - design @ position, position, prior, kind, verdict)
        position, prior, verdict = found.mean, found.prior, kind.fit(target - design @ found.mean, found.determined)
    return found


def marginal(target, sds):
    design = DESIGN[:, : len(sds)] * sds
    return stats.multivariate_normal.logpdf(target, cov=np.eye(COUNT) + design @ design.T)


def test_a_normal_linear_model_has_its_closed_form():
    sds, design = np.array([2.0, 0.3, 1e-3, 1.0]), DESIGN[:, :4]
    target, mean = design @ [3, -0.2, 0, 1] + ERRORS, np.array([1.0, 0, 0, -2])
    found = solved(design, target, prior_of(sds, mean=mean), Normal())
    gain = (design * sds**2).T @ np.linalg.inv(np.eye(COUNT) + (design * sds**2) @ design.T)
    assert found.log_evidence == pytest.approx(marginal(target - design @ mean, sds))
    np.testing.assert_allclose(found.mean, mean + gain @ (target - design @ mean), atol=1e-8)
    np.testing.assert_allclose(found.covariance, (np.eye(4) - gain @ design) * sds**2, atol=1e-8)
    assert found.determined == pytest.approx(np.trace(design @ gain))


@pytest.mark.parametrize("size", [0.2, 1.0, 10.0])
def test_a_hidden_inputs_scale_is_integrated_out(size):
    target = DESIGN @ np.random.default_rng(2).normal(0, size, 12) + ERRORS
    found = solved(DESIGN, target, prior_of(np.ones(12), 0), Normal())
    logs = np.linspace(-8, 6, 141)
    joint = [marginal(target, np.full(12, np.exp(each))) for each in logs] + stats.norm.logpdf(logs, 0, 2.5)
    assert found.log_evidence == pytest.approx(logsumexp(joint) + np.log(0.1), abs=0.5)


@pytest.mark.parametrize("factor", [1.0, 3.0])
def test_the_evidence_with_student_noise_of_uncertain_width(factor):
    """The sd is right, or else wider by a factor whose logarithm is exponential."""
    design, target = DESIGN[:, :1], 2 * DESIGN[:, 0] + factor * ERRORS
    found = solved(design, target, prior_of([3.0]), STATED)
    slopes, logs = np.linspace(-2, 6, 401), np.linspace(0.005, 2.995, 300)

    def given(log):
        fits = stats.t.logpdf(target - slopes[:, None] * design.T, noise.DEGREES, scale=np.exp(log)).sum(axis=1)
        return logsumexp(fits + stats.norm.logpdf(slopes, 0, 3)) + np.log(0.02) + COUNT * np.log1p(-noise.OUTLIER_SHARE)

    wider = logsumexp([given(each) for each in logs] + stats.expon.logpdf(logs, scale=noise.FACTOR_TAIL)) + np.log(0.01)
    exact = logsumexp([given(0.0), wider], b=[noise.SD_IS_RIGHT, 1 - noise.SD_IS_RIGHT])
    assert found.log_evidence == pytest.approx(exact, abs=0.4)
    assert STATED.fit(target - design @ found.mean, 1.0).factor == pytest.approx(factor, rel=0.12)


def test_one_gross_outlier_is_set_aside_and_many_are_a_misfit():
    one, many = STATED.fit(ERRORS + 60.0 * (np.arange(COUNT) < 1)), STATED.fit(ERRORS + 60.0 * (np.arange(COUNT) < 10))
    assert (one.factor, np.flatnonzero(one.outliers).tolist()) == (1, [0])
    assert one.weights[0] < 0.01
    assert many.factor > 10


def test_each_observable_gets_its_own_estimated_sd():
    groups = np.arange(400) % 2
    fit = Noise(groups).fit(np.random.default_rng(0).normal(0, 0.5 + 2.5 * groups))
    assert fit.scales[:2] == pytest.approx([0.5, 3], rel=0.15)


def test_only_the_most_useful_hidden_input_gets_a_scale():
    design = DESIGN.T.reshape(4, 3, COUNT)
    assert np.flatnonzero(first_scales([design], [[4, -3, 2] @ design[2] + ERRORS], 1)).tolist() == [2]


@pytest.mark.parametrize(("is_laplace", "density"), [(False, stats.norm), (True, stats.laplace)])
def test_a_stated_likelihood_has_the_likeliest_sd_within_its_bounds(is_laplace, density):
    groups, scale = np.arange(COUNT) // 20 - 1, density.fit(3 * ERRORS[20:], floc=0)[1]
    for upper in (np.inf, 2.0):
        likelihood = Likelihood(groups, np.full(COUNT, is_laplace), np.ones(COUNT), np.array([[0.0], [upper]]))
        expected = density.logpdf(3 * ERRORS, scale=np.where(groups < 0, 1.0, min(scale, upper))).sum()
        assert likelihood.fit(3 * ERRORS).score == pytest.approx(expected)


def test_laplace_noise_is_judged_by_its_own_density():
    errors = stats.laplace.ppf((np.arange(400) + 0.5) / 400, scale=np.sqrt(0.5))
    own, other = (Noise(np.full(400, -1), np.full(400, each)).fit(errors) for each in (True, False))
    assert own.score / 400 == pytest.approx(-stats.laplace.entropy(scale=np.sqrt(0.5)), abs=0.04)
    assert own.score > other.score + 3


def test_correlations_find_a_lag_and_its_sign():
    time = np.arange(41)
    pulse, earlier = (np.exp(-(((time - centre) / 3) ** 2)) for centre in (22, 17))
    found = correlate(pulse[None, None], np.array([-earlier, np.ones(41)])[:, None])
    assert found.plain[0] == pytest.approx([np.corrcoef(pulse, -earlier)[0, 1], 0])
    assert found.lag[0, 0] == 5
    assert found.cross[0, 0] < -0.95
