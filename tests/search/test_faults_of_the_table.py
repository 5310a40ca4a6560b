"""A slip in the table is named, and leaves the model alone; a fault of the model is not put down to the table."""

import numpy as np
import pandas as pd
import pytest
from plain import TIMES, chi2, conditions, measure

import sbml_bden
from sbml_bden import diagnose

LOOP = "up: U -> V; a * U; on: V -> W; b * V; back: W -> U; c * W; U = 8; V = 1; W = 0; a = 0.7; b = 0.35; c = 0.2"
BROKEN = LOOP.replace("back: W -> U; c * W; ", "")
STARTS = ({"U": 8.0}, {"U": 3.0})


def times(data, rows, factor, columns=("value", "sd")):
    return data.assign(**{name: data[name] * np.where(rows, factor, 1.0) for name in columns})


SLIPS = {
    "minutes": (lambda d: d.assign(time=60 * d.time), "time_unit", "divide by 60"),
    "days": (lambda d: d.assign(time=d.time / 24), "time_unit", "(days for hours): multiply by 24"),
    "nanomolar": (lambda d: times(d, d.observable == "V", 1000), "factor", "V in another unit"),
    "calibration": (lambda d: times(d, d.observable == "V", 0.3), "factor", "V on another scale"),
    "all millimolar": (lambda d: times(d, True, 1e-3), "factor", "every observable in another unit"),
    "swap": (lambda d: d.replace({"observable": {"U": "W", "W": "U"}}), "labels", "are swapped"),
    "decimals": (lambda d: times(d, d.index.isin([7, 40]), 100, ["value"]), "cells", "V at time 2.67273 in c0"),
    "pasted twice": (lambda d: pd.concat([d, d[10:30]]), "repeats", "repeats 20 of its values"),
}


@pytest.mark.parametrize("has_sd", [True, False])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_named_and_undone(slip, has_sd):
    spoil, kind, words = SLIPS[slip]
    clean = measure(LOOP, "UVW", starts=STARTS)
    result = diagnose(LOOP, spoil(clean).drop(columns=["sd"] * (not has_sd)), conditions=conditions(STARTS))
    top = result.explanations[0]
    assert (top.verdict, top.kinds, result.explained, result.rejected) == ("data", (kind,), True, True)
    assert words in top.description and top.probability > 0.9
    assert result.corrected_sbml() == result.problem.model.sbml
    amended, clean = (each.sort_values(["condition", "observable", "time"]) for each in (result.fit, clean))
    assert np.allclose(amended[["time", "value"]], clean[["time", "value"]], rtol=0.03)


def test_each_chi_square_is_of_its_own_table_and_both_tables_are_saved(tmp_path):
    given = times(clean := measure(LOOP, "UVW"), clean.observable == "W", 1000)
    untouched = given.copy()
    result = sbml_bden.load_result(diagnose(LOOP, given).save(tmp_path))
    assert result.chi2 == pytest.approx({"nominal": chi2(LOOP, given), "corrected": chi2(LOOP, clean)}, rel=1e-3)
    assert given.equals(untouched) and sorted(result.problem.measurements.value) == pytest.approx(sorted(given.value))
    assert not diagnose(LOOP, tmp_path / "tables" / "amended.csv").rejected
    assert "the table needs a look" in str(result)


def test_a_wild_value_is_left_out():
    data = measure(LOOP, "UVW")
    data.loc[13, "value"] = -999
    result = diagnose(LOOP, data)
    assert "(-999, left out)" in result.explanations[0].description and len(result.fit) == len(data) - 1


def test_curves_over_their_own_peaks():
    data = measure(LOOP, "UVW", starts=STARTS)
    data = times(data, True, 1 / data.groupby(["condition", "observable"])["value"].transform("max"))
    top = diagnose(LOOP, data, conditions=conditions(STARTS)).explanations[0]
    assert top.verdict == "data" and "a scale of its own for each" in top.description


def test_a_trough_sample_has_the_time_of_its_dose():
    model = f"{LOOP}; at time >= 4: U = U + 5; at time >= 8: U = U + 5"
    data = measure(model, "UV", np.arange(1, 13) - 1e-6)
    top = diagnose(model, data.assign(time=data.time.round())).explanations[0]
    assert top.verdict == "data" and "time 4, 8 were drawn just before" in top.description


@pytest.mark.parametrize("slip", ["minutes", "nanomolar", "swap", "decimals"])
def test_a_slip_and_a_missing_reaction_are_found_together(slip):
    spoil, kind, _ = SLIPS[slip]
    top = diagnose(BROKEN, spoil(measure(LOOP, "UVW", starts=STARTS)), conditions=conditions(STARTS)).explanations[0]
    assert (top.verdict, top.targets, top.kinds) == ("missing", {"W": -1, "U": 1}, ("reaction", kind))


def test_a_slip_among_guessed_constants():
    data = measure(f"{LOOP}; a = 0.2; b = 1.1; c = 0.5", "UVW", starts=STARTS)
    result = diagnose(LOOP, SLIPS["nanomolar"][0](data), conditions=conditions(STARTS))
    top = result.explanations[0]
    assert top.verdict == "data" and {e.id: e.value for e in top.constants}["b"] == pytest.approx(1.1, rel=0.1)


def test_replicates_that_agree_by_rounding_are_no_copies():
    data = pd.concat([measure(LOOP, "UVW", TIMES, seed=seed) for seed in range(3)]).round({"value": 1})
    assert data.duplicated().sum() > 15 and not diagnose(LOOP, data).rejected


def test_the_table_can_be_trusted():
    data = SLIPS["swap"][0](measure(LOOP, "UVW"))
    assert "data" not in [each.verdict for each in diagnose(LOOP, data, forbid=["data"], max_edits=1).explanations]


def test_replicates_of_one_sample_cannot_show_a_wrong_scale():
    data = pd.concat(measure(LOOP, "UVW", [6.0], seed=seed) for seed in range(5))
    result = diagnose(
        BROKEN, data, constants=dict.fromkeys("abUVW", "fixed"), candidates=["data"], forbid=["hidden_input"]
    )
    assert not any("factor" in each.kinds for each in result.explanations)
