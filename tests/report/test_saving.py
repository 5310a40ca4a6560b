import io
import json
import os
import shutil
import subprocess
import sys
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import sbml_bden
from sbml_bden.findings import Findings
from sbml_bden.report import draws, encoding, folder


def contents(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def test_a_saved_result_loads_in_full(chain, saved):
    loaded = sbml_bden.load_result(saved)
    for name in (each.name for each in fields(Findings)):
        ours, theirs = getattr(chain, name), getattr(loaded, name)
        if isinstance(ours, pd.DataFrame):
            pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs, check_dtype=False, check_exact=True)
        elif name == "problem":
            np.testing.assert_equal(vars(ours.measurements), vars(theirs.measurements))
            assert replace(ours, measurements=None) == replace(theirs, measurements=None)
        else:
            np.testing.assert_equal(ours, theirs)
    assert loaded.corrected_sbml(1) == chain.corrected_sbml(1)
    assert {name: (saved / name).read_bytes() for name in loaded.files()} == loaded.files()


def test_values_that_json_lacks_survive(chain):
    fit = chain.fit.head(3).assign(time=[0, np.inf, np.nan], flag=[True, False, True])
    findings = replace(chain.findings, fit=fit, diagnostics={"float": -np.inf, "map": [(1, 2)]})
    text = json.dumps(encoding.encode_findings(findings), allow_nan=False)
    loaded = encoding.decode_findings(json.loads(text), {})
    pd.testing.assert_frame_equal(loaded.fit, fit)
    assert loaded.diagnostics == findings.diagnostics


def test_a_result_saved_in_format_1_still_loads():
    result = sbml_bden.load_result(Path(__file__).with_name("format_1.omex"))
    assert result.explanations[0].targets == {"B": -1}
    assert len(sbml_bden.read_model(result.corrected_sbml()).reactions) == 2
    assert result.draws and "report.html" in result.files()


def test_what_cannot_be_loaded_says_why(saved, tmp_path):
    with pytest.raises(sbml_bden.InputError, match="does not exist"):
        sbml_bden.load_result(tmp_path)
    path = tmp_path / "diagnosis.omex"
    path.write_bytes((saved / "diagnosis.omex").read_bytes()[:5000])
    with pytest.raises(sbml_bden.InputError, match="damaged"):
        sbml_bden.load_result(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("findings.json", '{"format": 2}')
    with pytest.raises(sbml_bden.InputError, match="format 2.*upgrade"):
        sbml_bden.load_result(path)


def test_arviz_reads_the_draws(chain, saved):
    with warnings.catch_warnings(action="ignore"):
        import arviz

    posterior = arviz.from_netcdf(saved / "draws.nc").posterior
    assert {each.attrs["long_name"] for each in posterior.data_vars.values()} == set(chain.draws)
    for each in posterior.data_vars.values():
        assert each.dims[:2] == ("chain", "draw")
        np.testing.assert_array_equal(each, chain.draws[each.attrs["long_name"]])


def test_draws_keep_any_name_and_number_of_knots():
    given = {"chain": np.ones((2, 3, 4)), "a/b": np.zeros((2, 3, 5)), "a%2Fb": np.ones((2, 3, 4))}
    np.testing.assert_equal(draws.read_draws(draws.write_draws(given)), given)


def test_the_combine_archive_lists_all_that_it_holds(chain, saved):
    with zipfile.ZipFile(saved / "diagnosis.omex") as archive:
        listed = {each.get("location") for each in ElementTree.fromstring(archive.read("manifest.xml"))}
        assert listed == {".", *(f"./{name}" for name in archive.namelist() if name != "manifest.xml")}
        assert archive.read("original.xml").decode() == chain.problem.model.sbml
        assert archive.read("corrected.xml").decode() == chain.corrected_sbml()
        assert archive.read("report.html") == (saved / "report.html").read_bytes()
        data = pd.read_csv(io.BytesIO(archive.read("data/measurements.csv")))
    np.testing.assert_allclose(data["value"], chain.problem.measurements.value)


def test_a_spreadsheet_runs_no_name_as_a_formula(saved):
    table = pd.read_csv(saved / "tables" / "fit.csv")
    assert {name[:5] for name in table["condition"]} == {"contr", "'=1+1"}
    assert table["corrected_residual"].min() < 0


@pytest.mark.parametrize("knows_paths", [True, False])
def test_saving_refuses_to_replace_an_input(chain, saved, tmp_path, knows_paths):
    out = shutil.copytree(saved, tmp_path / "out")
    (out / "corrected.xml").write_text(chain.problem.model.sbml, newline="")
    (out / "result.json").unlink()
    (tmp_path / "link.xml").symlink_to(out / "corrected.xml")
    before = contents(out)
    with pytest.raises(sbml_bden.InputError, match="would overwrite the input"):
        sbml_bden.Result(chain.findings, [tmp_path / "link.xml"] if knows_paths else None).save(out)
    assert contents(out) == before


def test_only_our_own_stale_files_are_removed(tmp_path):
    old = {"a": b"1", "plots/old": b"2", "edited": b"3", "input": b"4"}
    folder.write_folder(tmp_path, old, [])
    (tmp_path / "edited").write_bytes(b"filled in")
    (tmp_path / "notes").write_bytes(b"mine")
    folder.write_folder(tmp_path, {"a": b"5"}, [tmp_path / "input"])
    left = contents(tmp_path)
    del left[folder.LEDGER]
    assert left == {"a": b"5", "edited": b"filled in", "notes": b"mine", "input": b"4"}


def test_a_file_in_the_way_is_kept(tmp_path):
    (tmp_path / "report.html").write_bytes(b"mine")
    with pytest.warns(match="kept as report.kept-1.html"):
        folder.write_folder(tmp_path, {"report.html": b"ours"}, [])
    assert (tmp_path / "report.kept-1.html").read_bytes() == b"mine"


@pytest.mark.parametrize("call, after", [("fsync", 1), *(("replace", step) for step in range(4))])
def test_an_interruption_leaves_every_file_whole(tmp_path, monkeypatch, call, after):
    old, new = {"a": b"old a", "b": b"old b"}, {"a": b"new a", "b": b"new b"}
    folder.write_folder(tmp_path, old, [])
    real, calls = getattr(os, call), iter(range(99))

    def interrupted(*arguments):
        if next(calls) >= after:
            raise KeyboardInterrupt
        real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, call, interrupted)
        folder.write_folder(tmp_path, new, [])
    left = contents(tmp_path)
    assert left.keys() == {"a", "b", folder.LEDGER} and all(left[name] in (old[name], new[name]) for name in old)
    untouched = call == "fsync" or after == 0
    assert folder.is_whole(tmp_path, old) == untouched and (not untouched or old.items() <= left.items())
    folder.write_folder(tmp_path, new, [])
    assert contents(tmp_path).keys() == left.keys() and folder.is_whole(tmp_path, new)


def test_a_petab_problem_is_saved_as_petab_again(shared, tmp_path):
    index = next((shared / "data/petab/test-suite").rglob("_0002.yaml"))
    result = sbml_bden.diagnose(index, max_edits=1)
    (saved,) = result.save(tmp_path).glob("petab/*.yaml")
    again = sbml_bden.load_problem(saved)
    assert again.model.reactions.keys() == result.explanations[0].model.reactions.keys()
    np.testing.assert_array_equal(again.measurements.value, result.problem.measurements.value)


# Saves, and stops at the given renaming until its input is closed.
PAUSED_SAVE = """
import itertools, os, pathlib, sys
from sbml_bden.report.folder import write_folder

def replace(*paths, real=os.replace, calls=itertools.count()):
    if next(calls) == int(sys.argv[2]):
        print("paused", flush=True)
        sys.stdin.read()
    real(*paths)

os.replace = replace
write_folder(pathlib.Path(sys.argv[1]), {"a": b"1", "plots/b": b"2"}, [], *sys.argv[3:])
"""


def paused_save(*arguments):
    command = [sys.executable, "-c", PAUSED_SAVE, *map(str, arguments)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "paused\n"
    return process


@pytest.mark.parametrize("step", range(4))
def test_a_killed_save_leaves_nothing_after_the_next(tmp_path, step):
    (tmp_path / ".saving-mine").mkdir()
    (tmp_path / ".saving-mine/notes").write_text("the user's own")
    with paused_save(tmp_path, step) as process:
        process.kill()
    folder.write_folder(tmp_path, {"a": b"3"}, [])
    assert {path.name for path in tmp_path.rglob("*")} == {"a", folder.LEDGER, ".saving-mine", "notes"}


def test_a_save_that_still_runs_is_left_alone(tmp_path):
    with paused_save(tmp_path, 1, ".other.json") as process:
        folder.write_folder(tmp_path, {"c": b"3"}, [])
    assert process.returncode == 0
    assert contents(tmp_path).keys() == {"a", "plots/b", "c", folder.LEDGER, ".other.json"}


def test_threads_that_save_in_one_folder_leave_one_whole_result(tmp_path):
    def save(number):
        folder.write_folder(tmp_path, dict.fromkeys("abcdef", bytes([number])), [])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(8)))
    left = contents(tmp_path)
    assert left.keys() == {*"abcdef", folder.LEDGER} and len({left[name] for name in "abcdef"}) == 1


def test_neither_threads_nor_the_users_plot_settings_change_a_report(chain, saved):
    users = {"savefig.bbox": "tight", "axes.grid": True, "lines.linewidth": 9, "font.size": 30}
    with matplotlib.rc_context(users), ThreadPoolExecutor(3) as pool:
        before = dict(matplotlib.rcParams.find_all("^(?!backend)"))
        reports = list(pool.map(lambda _: chain.files(), range(3)))
        assert dict(matplotlib.rcParams.find_all("^(?!backend)")) == before
    for files in reports:
        assert [name for name, content in files.items() if content != (saved / name).read_bytes()] == []
