"""Published measurements and curated files, end to end."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import roadrunner

import sbml_bden
from sbml_bden import biomodels, perturb


def chi2_of(sbml, data):
    """By roadrunner on the file alone."""
    runner, times = roadrunner.RoadRunner(sbml), np.union1d(data["time"], [0])
    runner.integrator.maximum_time_step = times[-1] / 100
    names, species = list(data["observable"].unique()), runner.model.getFloatingSpeciesIds()
    keys = [f"[{name}]" if name in species else name for name in names]
    course = pd.DataFrame(runner.simulate(times=times.tolist(), selections=keys), times, names).stack()
    return (
        ((data["value"] - course[list(zip(data["time"], data["observable"], strict=True))].values) / data["sd"]) ** 2
    ).sum()


@pytest.fixture(scope="module")
def measured(shared):
    return shared / "data" / "measured"


@pytest.fixture(scope="module")
def jakstat(measured):
    return sbml_bden.diagnose("jakstat", measured / "jakstat.csv", inputs=measured / "jakstat_input.csv")


def test_jakstat_gets_its_nuclear_export_back(jakstat, measured):
    place, best = next((n, each) for n, each in enumerate(jakstat.explanations) if each.verdict in ("missing", "wrong"))
    assert jakstat.species["x1"] >= 0.95
    assert jakstat.chi2["nominal"] == pytest.approx(4041, rel=0.01)
    assert place < 2
    assert (best.verdict, best.targets["x4"], best.targets["x1"]) == ("missing", -1, 1)
    assert "2 x1" in best.description
    chi2 = chi2_of(jakstat.corrected_sbml(place), pd.read_csv(measured / "jakstat.csv"))
    assert chi2 <= 60
    assert chi2 == pytest.approx(best.chi2, rel=0.02)


def test_the_command_finds_the_same(jakstat, measured, tmp_path):
    tables = [measured / "jakstat.csv", "--inputs", measured / "jakstat_input.csv"]
    command = [sys.executable, "-m", "sbml_bden", "diagnose", biomodels.path("jakstat"), *tables, "-o", tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    saved = json.loads((tmp_path / "result.json").read_text())
    assert saved["species"] == pytest.approx(jakstat.species)
    assert saved["explanations"][0]["description"] == jakstat.explanations[0].description
    assert (tmp_path / "corrected.xml").read_text() == jakstat.corrected_sbml()


@pytest.mark.parametrize(
    ("number", "name", "equation", "targets"),
    [
        ("072", "gprotein", "Ga -> Gd", {"Ga": -1, "Gd": 1}),
        ("545", "uvb", "UVR8D -> 2 UVR8M", {"UVR8D": -1, "UVR8M": 1}),
    ],
    ids=["072", "545"],
)
def test_a_curated_file_gets_a_removed_reaction_back(shared, number, name, equation, targets):
    true, entry = shared / "data" / "biomodels" / f"BIOMD0000000{number}.xml", biomodels.load(name)
    times = entry.horizon * np.array([0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1])
    data = sbml_bden.simulate_measurements(true, times, entry.observables, noise=0.025)
    faulty = perturb.write_sbml(perturb.remove_reaction(true, equation))
    result = sbml_bden.diagnose(faulty, data)
    assert result.explanations[0].verdict == "missing"
    assert result.explanations[0].targets == targets
    assert chi2_of(result.corrected_sbml(), data) < 1.5 * len(data) < 0.1 * chi2_of(faulty, data)


def test_pinene_gets_the_dimers_back_reaction(measured):
    """The intact model misses pyronene too, so a pair of edits fits better, but must not be claimed as sure."""
    result = sbml_bden.diagnose(perturb.remove_reaction("pinene", "dimer -> alloocimene"), measured / "pinene.csv")
    single = next(each for each in result.explanations if len(each.edits) == 1)
    assert single.targets == {"dimer": -1, "alloocimene": 1}
    assert single is result.explanations[0] or result.explanations[0].probability < 0.9
    assert ((result.fit["value"] - result.fit["corrected"]) ** 2).sum() < 22


def test_uvb_has_its_two_planted_errors_in_the_best_group(shared, measured):
    result = sbml_bden.diagnose(shared / "data" / "biomodels" / "BIOMD0000000545.xml", measured / "uvb_synthetic.csv")
    group = [each for each in result.explanations if each.group == result.explanations[0].group]
    assert any({"CDCS", "HY5"} <= each.targets.keys() for each in group)


def test_epor_gets_recycling_back_or_no_confident_other_repair(shared, measured):
    model = perturb.remove_reaction(shared / "data" / "biomodels" / "BIOMD0000000271.xml", "Epo_EpoRi -> Epo + EpoR")
    observables = {"Epo_surface": "Epo_EpoR"}
    result = sbml_bden.diagnose(model, measured / "epor.csv", observables=observables, unknown_scale="shared")
    top = result.explanations[0]
    is_recycling = top.targets == {"Epo_EpoRi": -1, "Epo": 1, "EpoR": 1}
    assert is_recycling or top.verdict == "none" or top.probability < 0.9
