"""The likelihood of censored values, against scipy's distributions."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import sbml_bden
from sbml_bden.inference.censoring import Limits
from sbml_bden.inference.noise import DEGREES, Noise


def test_a_fit_finds_the_tobit_estimate():
    times = np.linspace(0.2, 6, 30)
    value = np.random.default_rng(0).normal(10 * np.exp(-0.7 * times), 0.4)
    low, high = value < 1, value > 7

    def cost(logs):
        noise = stats.norm(10 * np.exp(-np.exp(logs[0]) * times), np.exp(logs[1]))
        return -np.select([low, high], [noise.logcdf(1), noise.logsf(7)], noise.logpdf(value)).sum()

    best = optimize.minimize(cost, [0.0, 0.0], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-9})
    table = {"time": times, "A": np.select([low, high], ["<1", ">7"], value.astype(str))}
    fitted = sbml_bden.fit("A -> ; k*A; A = 10; k = 3", pd.DataFrame(table), noise="normal")
    assert fitted.log_likelihood == pytest.approx(-best.fun, abs=0.01)
    assert [fitted.constants.value[0], fitted.fit.sd[0]] == pytest.approx(np.exp(best.x), rel=0.01)


def test_an_estimated_sd_is_not_shrunk_by_the_values_that_are_missing():
    noise = 2 * np.random.default_rng(0).standard_t(DEGREES, 4000)
    limits = Limits(-(noise < 0.5).astype(int), DEGREES)
    fit = Noise(np.zeros(len(noise), int), limits=limits).fit(limits.folded(noise.clip(0.5)))
    assert fit.scales == pytest.approx(2, rel=0.04)


@pytest.mark.parametrize("degrees", [DEGREES, np.inf])
def test_the_squares_pull_as_the_probabilities_do(degrees):
    residuals, sd = np.linspace(-9, 9, 12), np.full(12, 2.0)
    limits = Limits(np.tile([-1, 1], 6), degrees)
    weights, shifts = limits.as_squares(limits.folded(residuals), sd**-2)
    up, down = (stats.t.logcdf(-limits.side * (residuals - step) / sd, degrees) for step in (1e-6, -1e-6))
    assert weights * (residuals + shifts) == pytest.approx((up - down) / 2e-6, rel=1e-4)
