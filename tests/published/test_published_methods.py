import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sbml_bden
from sbml_bden import perturb
from sbml_bden.conclusion import bands, tables
from sbml_bden.fitting.objective import Objective
from sbml_bden.inference.noise import DEGREES
from sbml_bden.published import chain, den, diagnose_as_published, sequential
from sbml_bden.published.classification import classify
from sbml_bden.published.driven import Driven, Stepper
from sbml_bden.simulation import predict

TIMES = np.linspace(0, 5, 6)
CHAIN = "A = 10; B = 0; C = 4; J1: A -> B; 0.3 * A; J2: C -> ; 0.2 * C"


def study_of(given, true, noise=0.01, times=TIMES, **tables):
    data = sbml_bden.simulate_measurements(true, times, noise=noise, **tables)
    return Objective(sbml_bden.load_problem(given, data, **tables))


def diagnose(objective, sampler, steps=30, seed=0):
    return sbml_bden.Result(diagnose_as_published(objective, sampler, seed, {"sampler": sampler}, steps))


def test_a_ramp_in_a_compartment_gives_its_closed_form():
    model = "compartment c = 4; species A in c = 2; A -> ; 0.5 * A * c"
    driven = Driven(study_of(model, model))
    levels = (driven.knots[:, None] / driven.units)[None]  # A' = t - A / 2
    assert driven.simulate(levels).prediction == pytest.approx(2 * TIMES - 4 + 6 * np.exp(-TIMES / 2), rel=1e-3)
    assert driven.shown(levels)[0] == pytest.approx(driven.system.grid.time[bands.shown_nodes(driven.system)])


@pytest.mark.parametrize(
    "more",
    [
        "u := sin(time); -> A; 3 * u",
        "-> A; piecewise(4, time > 2.5, 0)",
        "at time > 1.5: A = A + 5",
        "compartment c; c := 1 + time; species D in c = 1; D -> ; 0.1 * D",
    ],
)
def test_stepping_from_knot_to_knot_is_one_whole_simulation(more):
    conditions = pd.DataFrame({"condition": ["one", "two"], "A": [10, 3]})
    times = np.linspace(0, 5, 21)  # more than there are knots
    objective = study_of(f"{CHAIN}; {more}", f"{CHAIN}; {more}", times=times, conditions=conditions)
    driven = Driven(objective)
    levels = np.random.default_rng(0).normal(size=driven.shape)
    whole, stepper, seen = objective.residuals(driven.simulate(levels).prediction), Stepper(driven, 1), 0
    stepper.levels[:] = levels[1]
    for knot in range(1, len(driven.knots)):
        seen += len(rows := stepper.aim(knot))
        assert stepper.residuals() == pytest.approx(whole[rows], abs=5e-3)
        stepper.advance()
    assert seen == 20 * len(driven.states)


def test_the_chain_samples_the_documented_density():
    """With tau integrated out, the prior is a mixture of Laplace times Gaussian densities."""
    random, reach, grid = np.random.default_rng(0), 1.5, np.linspace(-4, 6, 501)
    lambda1, lambda2 = random.gamma(chain.SHAPE, 1 / chain.RATE, (2, 20_000, 1))
    sigma = np.sqrt(reach**2 / 2 / random.gamma(chain.VARIANCE_SHAPE, size=(20_000, 1)))
    exponent = np.sqrt(lambda1) * np.abs(grid) / sigma + lambda2 * grid**2 / (2 * sigma**2)
    density = (np.sqrt(lambda1 * lambda2) / sigma * np.exp(-exponent)).mean(axis=0) * stats.norm.pdf(grid, 1.5, 0.6)
    mean = np.average(grid, weights=density)
    draws = chain.sample_increments(lambda d: -0.5 * ((d[0] - 1.5) / 0.6) ** 2, 1, reach, 20_000, random)
    assert mean < 1.0  # far from the likelihood's own mean, so the prior is really tested
    assert draws.mean() == pytest.approx(mean, abs=0.04)
    assert draws.std() == pytest.approx(np.sqrt(np.average((grid - mean) ** 2, weights=density)), abs=0.03)


def test_the_variance_prior_is_the_bounded_maximum_likelihood():
    precision = np.random.default_rng(0).gamma(3, 1 / 2, 500)
    alpha, _, scale = stats.gamma.fit(precision, floc=0)
    assert sequential.variance_prior(precision**-0.5) == pytest.approx((alpha, 1 / scale))
    assert sequential.variance_prior(np.full(6, 2.0)) == pytest.approx((DEGREES / 2, 4 * DEGREES / 2))


def test_den_meets_the_elastic_nets_conditions_of_optimality():
    objective = study_of(CHAIN, f"{CHAIN}; -> C; 1")
    driven, penalty = Driven(objective), 50.0
    levels, trajectory = den.minimise(driven, penalty, np.zeros(driven.shape))
    flat, pull = levels.ravel(), objective.misfit(trajectory.prediction) @ driven.design(trajectory) / penalty
    active = flat != 0
    assert 0 < active.sum() < len(flat)
    expected = den.L1_SHARE * np.sign(flat) + (1 - den.L1_SHARE) * flat
    assert pull[active] == pytest.approx(expected[active], abs=0.05)
    assert np.abs(pull[~active]).max() <= den.L1_SHARE + 0.05


@pytest.mark.parametrize(
    ("target", "source", "factor", "expected"),
    [
        ("C", "A", 1, ("missing", 1, ("A",))),
        ("C", "A", -1, ("missing", -1, ("A",))),
        ("C", "C", 1, ("wrong", -1, ("C",))),
        ("C", "C", -1, ("missing", -1, ("C",))),
        ("B", "A", -1, ("wrong", 1, ("A",))),
        ("B", None, -1, ("exogenous", -1, ())),
    ],
)
def test_the_correlation_rule(target, source, factor, expected):
    system, names = study_of(CHAIN, CHAIN).system, ["A", "C"]
    table = bands.table(system, names, mean=bands.courses(system.trajectory, names)[:2])
    courses, _ = tables.even_courses(table, names)
    push = courses[names.index(source)] if source else 2 + np.sin(np.arange(tables.EVEN_POINTS))[None]
    assert classify(target, factor * push, names, courses, system.trajectory)[:3] == expected


@pytest.mark.parametrize("sampler", ["sequential", "den"])
def test_an_input_is_found_exported_and_saved(sampler, tmp_path):
    true = perturb.add_hidden_input(CHAIN, "C", formula="0.5 * time")
    objective = study_of(CHAIN, true)
    result = diagnose(objective, sampler, steps=100)
    assert result.explanations[0].targets == {"C": 1}
    band = result.hidden_inputs.query("name == 'C'")
    assert np.trapezoid(band["mean"], band["time"]) == pytest.approx(0.25 * 5**2, rel=0.1)
    exported = sbml_bden.read_model(result.corrected_sbml())
    assert exported.species["input_C"].held
    data = result.fit[["time", "observable", "value", "sd"]]
    chi2 = (predict(sbml_bden.load_problem(exported, data))["residual"] ** 2).sum()
    assert result.chi2["corrected"] == pytest.approx(chi2, rel=0.02)
    assert chi2 < 0.01 * result.chi2["nominal"]
    json.dumps(result.to_dict(), allow_nan=False)
    assert str(sbml_bden.load_result(result.save(tmp_path))) == str(result)


@pytest.mark.parametrize("sampler", ["sequential", "den"])
def test_a_model_that_fits_is_left_alone(sampler):
    result = diagnose(study_of(CHAIN, CHAIN), sampler, steps=5)
    assert [each.verdict for each in result.explanations] == ["none"]
    assert result.corrected_sbml() == perturb.write_sbml(sbml_bden.read_model(CHAIN))


def test_the_seed_fixes_the_draws():
    objective = study_of(CHAIN, f"{CHAIN}; -> C; 1")
    first, again, other = (diagnose(objective, "sequential", 10, seed).draws["C"] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_diagnose_dispatches_and_spares_protected_states():
    data = sbml_bden.simulate_measurements(f"{CHAIN}; A -> ; 0.2 * A", TIMES)
    assert sbml_bden.diagnose(CHAIN, data, sampler="den").species["A"] > 0.5
    assert sbml_bden.diagnose(CHAIN, data, sampler="den", protect=["A"]).species["A"] == 0


def test_steady_states_are_refused():
    data = pd.DataFrame({"time": [1, np.inf], "observable": "A", "value": [7.0, 0.1], "sd": 0.1})
    with pytest.raises(sbml_bden.InputError, match="steady states"):
        sbml_bden.diagnose(CHAIN, data, sampler="sequential")
