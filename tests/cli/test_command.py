import argparse
import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import sbml_bden
from sbml_bden import options
from sbml_bden.cli import main


def run(*arguments):
    return main([str(each) for each in arguments])


def test_help_loads_no_scientific_library():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "sbml_bden", "-h"], capture_output=True, text=True)
    assert done.returncode == 0 and "diagnose" in done.stdout and "sbml_bden.cli" in done.stderr
    assert not any(name in done.stderr for name in ("numpy", "libsbml", "roadrunner", "matplotlib"))


def test_every_public_name_exists():
    assert all(getattr(sbml_bden, name) for name in sbml_bden.__all__)
    assert not hasattr(sbml_bden, "diagnoze")


def test_the_demo_repairs_its_model_and_another_process_gives_the_same_bytes(tmp_path, capsys):
    first, second = tmp_path / "first", tmp_path / "second"
    assert run("demo", "-o", first) == 0
    assert "Gd" in capsys.readouterr().out
    result = json.loads((first / "result.json").read_text())
    assert result["explanations"][0]["targets"] == {"Ga": -1, "Gd": 1}
    assert result["chi2"]["corrected"] < 1.5 * result["points"] < result["chi2"]["nominal"] / 10
    subprocess.run([sys.executable, "-m", "sbml_bden", "demo", "-o", second], check=True, capture_output=True)
    for path in first.rglob("*.*"):
        assert path.read_bytes() == (second / path.relative_to(first)).read_bytes(), path.name


@pytest.mark.parametrize("data, check, code", [("fits", ["--check"], 0), ("decays", ["--check"], 3), ("decays", [], 0)])
def test_the_check_has_its_own_exit_code(files, tmp_path, data, check, code):
    assert run("diagnose", files / "model.ant", files / f"{data}.csv", "-o", tmp_path, "-q", *check) == code
    assert sbml_bden.load_result(tmp_path).rejected == (data == "decays")


@pytest.mark.parametrize(
    "model, data, more, message",
    [
        ("absent.xml", "fits.csv", [], "absent.xml"),
        ("model.ant", "absent.csv", [], "absent.csv"),
        ("fits.csv", "fits.csv", [], "fits.csv"),
        ("model.ant", "fits.csv", ["--seed", "one"], "seed cannot be 'one'"),
        ("model.ant", "fits.csv", ["--observables", "total=A+Z"], "'Z'"),
        ("model.ant", "fits.csv", ["--sampler", "gibbs"], "gibbs"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(files, tmp_path, capsys, model, data, more, message):
    assert run("diagnose", files / model, files / data, "-o", tmp_path / "out", "-q", *more) == 1
    error = capsys.readouterr().err
    assert error.startswith("error: ") and message in error
    assert not (tmp_path / "out").exists()


def test_diagnosing_a_corrected_file_in_place_is_refused(files, tmp_path, capsys):
    model = shutil.copy(files / "model.ant", tmp_path / "corrected.xml")
    assert run("diagnose", model, files / "decays.csv", "-o", tmp_path) == 1
    assert "would overwrite the input" in capsys.readouterr().err
    assert model.read_bytes() == (files / "model.ant").read_bytes()


def test_a_tie_comes_with_an_experiment_to_fill_in(files, tmp_path, capsys):
    # With B unmeasured, a faster conversion and a decay of A look the same.
    data = pd.read_csv(files / "fits.csv").query("observable == 'A'")
    data.assign(time=data["time"] / 1.5).to_csv(tmp_path / "only_a.csv", index=False)
    assert run("diagnose", files / "model.ant", tmp_path / "only_a.csv", "-o", tmp_path, "-q") == 0
    proposal = sbml_bden.load_result(tmp_path).next_experiment()
    assert proposal.description in capsys.readouterr().out
    assert proposal.description in (tmp_path / "report.html").read_text(encoding="utf-8")
    blank = pd.read_csv(tmp_path / "next_experiment/measurements.csv")
    assert "B" in set(blank["observable"]) and blank["value"].isna().all()


def test_a_table_of_scores_stands_for_a_network(files, tmp_path):
    (tmp_path / "scores.csv").write_text("regulator,A,B\nA,,0.9\nB,0.1,\n")
    keywords = options.with_network({"network": tmp_path / "scores.csv"})
    assert keywords["network"].scores.loc["A", "B"] == 0.9
    assert sbml_bden.diagnose(files / "model.ant", files / "decays.csv", **keywords).settings["network"]


def test_every_keyword_has_an_option():
    keywords = {
        *inspect.signature(sbml_bden.diagnose).parameters,
        *inspect.signature(sbml_bden.load_problem).parameters,
    }
    assert keywords - {"model", "data", "progress"} == set(options.OPTIONS)


@pytest.mark.parametrize(
    "arguments, keywords",
    [
        (
            ["--observables", "t=A + B", "--observables", "u=max(A, B)"],
            {"observables": {"t": "A + B", "u": "max(A, B)"}},
        ),
        (["--observables", "dose=1.csv"], {"observables": Path("dose=1.csv")}),
        (["--constants", "k=0.2", "--constants", "v=fixed"], {"constants": {"k": 0.2, "v": "fixed"}}),
        (["--unknown-scale", "--unknown-offset", "A,B"], {"unknown_scale": True, "unknown_offset": ["A", "B"]}),
        (["--unknown-scale", "shared"], {"unknown_scale": "shared"}),
        (["--candidates", "none"], {"candidates": []}),
        (["--candidates", "a=2,b"], {"candidates": {"a": 2.0, "b": 1.0}}),
        (["--extra", "A -> B; k*A", "--extra", "B -> ; k*B"], {"extra": ["A -> B; k*A", "B -> ; k*B"]}),
        (["--protect", "J1,J2", "--max-edits", "1"], {"protect": ["J1", "J2"], "max_edits": 1}),
    ],
)
def test_options_become_keywords(arguments, keywords):
    parser = argparse.ArgumentParser()
    options.add_options(parser)
    assert options.chosen(parser.parse_args(arguments)) == keywords
