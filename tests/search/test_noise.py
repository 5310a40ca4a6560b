"""Noise as experiments have it. A correct model must not be blamed for it, and a real gap must still be found."""

import numpy as np
import pandas as pd
import pytest
from plain import measure
from scipy import stats

import sbml_bden
from sbml_bden.inference.scatter import smoothed_sds, within

CHAIN = "A -> B; k1*A; B -> C; k2*B; C -> ; k3*C; A=10; B=0; C=0; k1=0.9; k2=0.6; k3=0.7"
LOOP = CHAIN + "; C -> A; back*C; back=0.25"
TIMES = np.linspace(0.7, 8.4, 12)


def exact(model):
    return measure(model, "ABC", TIMES, noise=0.0).drop(columns=["sd", "condition"])


def proportional(model):
    table = exact(model)
    return table.assign(value=table.value * np.random.default_rng(0).normal(1, 0.1, len(table)))


def triplicates(model, shared=0.1):
    table, random = exact(model), np.random.default_rng(1)
    table = pd.concat([table.assign(value=random.normal(table.value, shared))] * 3)
    return table.assign(value=random.normal(table.value, 0.02))


def means_of_two(model):
    table = exact(model)
    values = np.random.default_rng(2).normal(table.value, 0.1, (2, len(table)))
    return table.assign(value=values.mean(axis=0), sem=stats.sem(values))


def is_accepted(result):
    return result.explanations[0].verdict == "none" and not result.rejected


def finds_the_loop(result):
    top = result.explanations[0]
    return result.explained and top.verdict == "missing" and top.targets == {"C": -1, "A": 1}


@pytest.mark.parametrize(
    ("table", "words"), [(proportional, "proportional"), (triplicates, "counts once"), (means_of_two, "smoothed")]
)
def test_the_noise_is_named_and_hides_no_gap(table, words):
    result = sbml_bden.diagnose(CHAIN, table(CHAIN))
    assert is_accepted(result) and words in str(result)
    assert finds_the_loop(sbml_bden.diagnose(CHAIN, table(LOOP)))


def test_a_fit_finds_the_share_that_the_noise_is_of_the_value():
    table = proportional(CHAIN)
    points = sbml_bden.fit(CHAIN, table).fit.query("fitted > 0.5")
    assert (points.sd / points.fitted).to_numpy() == pytest.approx(0.1, rel=0.5)
    assert (sbml_bden.fit(CHAIN, table, noise="normal").fit.groupby("observable").sd.nunique() == 1).all()


def test_independent_replicates_with_constant_noise_are_left_alone():
    result = sbml_bden.diagnose(CHAIN, table := triplicates(CHAIN, shared=0.0))
    assert is_accepted(result) and not result.to_dict()["notes"] and len(result.fit) == len(table)


def test_averaged_replicates_are_saved_beside_the_given_ones(tmp_path):
    table = triplicates(CHAIN)
    loaded = sbml_bden.load_result(sbml_bden.diagnose(CHAIN, table).save(tmp_path))
    assert loaded.problem.measurements.value == pytest.approx(table.value.to_numpy())
    assert loaded.amended.value == pytest.approx(table.value.groupby(level=0).mean().to_numpy())


def test_the_density_of_replicates_splits_into_their_means_and_the_rest():
    sample, sd = np.array([0, 0, 0, 1, 1, 2]), np.array([2.0, 2, 2, 3, 3, 1])
    values = np.random.default_rng(0).normal(0, sd)
    scatter = within(values, sample, sd)
    sd, counts = sd * np.sqrt(scatter.variance), np.bincount(sample)
    of_means = stats.norm.logpdf(np.bincount(sample, values) / counts, 0, sd[[0, 3, 5]] / np.sqrt(counts))
    assert scatter.log_density + of_means.sum() == pytest.approx(stats.norm.logpdf(values, 0, sd).sum())


def test_smoothing_recovers_the_sds_and_keeps_one_that_was_meant_to_be_large():
    value = np.geomspace(0.1, 10, 300)
    true = np.hypot(0.1 * value, 0.1)
    given = np.random.default_rng(0).normal(0, true, (3, 300)).std(axis=0, ddof=1)
    given[7] = true[7] = 1000.0
    assert smoothed_sds(given, value) == pytest.approx(true, rel=0.1)


def floored(model):
    table = measure(model, "ABC", TIMES, noise=0.02).drop(columns="condition")
    return table.assign(value=table.value.clip(lower=0.6))


def censored(model):
    return floored(model).astype({"value": object}).replace({"value": {0.6: "<0.6"}})


def on_plates(model):
    plates = [measure(model, "ABC", TIMES, seed=number).assign(plate=number) for number in range(3)]
    table = pd.concat(plates).drop(columns="sd")
    return table.assign(value=table.value * np.array([0.75, 1.0, 1.3])[table.plate])


def of_patients(model):
    constants = np.random.default_rng(0).lognormal(np.log([0.9, 0.6, 0.7, 0.25]), 0.25, (5, 4))
    names = [name for name in ("k1", "k2", "k3", "back") if name in model]
    starts = [dict(zip(names, each, strict=False)) for each in constants]
    return measure(model, "ABC", TIMES[::2], starts=starts).rename(columns={"condition": "patient"})


@pytest.mark.parametrize(
    ("table", "words"), [(censored, "below a limit"), (on_plates, "spread: batches"), (of_patients, "spread: ")]
)
def test_what_the_table_says_of_its_noise_is_used_and_hides_no_gap(table, words):
    result = sbml_bden.diagnose(CHAIN, table(CHAIN))
    assert is_accepted(result) and words in str(result)
    assert result.diagnostics["spreads"].get("constants", 0.25) == pytest.approx(0.25, rel=0.4)
    assert finds_the_loop(sbml_bden.diagnose(CHAIN, table(LOOP)))


def test_a_floor_is_amended_into_censored_values():
    result = sbml_bden.diagnose(CHAIN, table := floored(CHAIN))
    top = result.explanations[0]
    assert (top.verdict, top.kinds, result.explained) == ("data", ("floor",), True) and "<0.6" in top.description
    assert (result.amended.censored == -1).tolist() == (table.value == 0.6).tolist()
    assert finds_the_loop(sbml_bden.diagnose(CHAIN, floored(LOOP)))


def test_a_course_over_many_decades_gets_no_edit_for_its_few_large_values():
    model = "A -> B; k1*A; B -> ; k2*B; A=1e6; B=0; k1=2.5; k2=1.2"
    table = measure(model, "AB", np.arange(1, 13.0), noise=0.0).drop(columns="sd")
    table["value"] *= np.random.default_rng(17).normal(1, 0.1, len(table))
    assert is_accepted(sbml_bden.diagnose(model, table))
