import gzip
import pickle
import shutil
import threading
import time
from pathlib import Path

import distributed
import pandas as pd
import psutil
import pytest

from sbml_bden import InputError, read_model
from sbml_bden.batch import jobs, run_batch, worker
from sbml_bden.cli import main

TABLE = "name,model,data,seed\nfits,model.ant,fits.csv,1\ndecays,model.ant,decays.csv,\n"
BROKEN = "lost,model.ant,absent.csv,\nswapped,fits.csv,fits.csv,\n"


@pytest.fixture(scope="module")
def finished(files, tmp_path_factory):
    folder = shutil.copytree(files, tmp_path_factory.mktemp("batch") / "work")
    (folder / "jobs.csv").write_text(TABLE + BROKEN)
    assert main(["batch", str(folder / "jobs.csv"), "-o", str(folder / "out"), "-q", "-j", "1", "--check"]) == 1
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "moved")
    (folder / "jobs.csv").write_text(TABLE)
    return folder


def test_a_bad_job_costs_only_itself(finished):
    summary = pd.read_csv(finished / "out/summary.csv", index_col="name")
    assert summary["status"].tolist() == ["done", "done", "failed", "failed"]
    assert summary["verdict"].tolist()[:2] == ["none", "missing"]
    assert "absent.csv does not exist" in summary["error"]["lost"]
    index = (finished / "out/index.html").read_text()
    assert 'href="./decays/report.html"' in index and "./lost/" not in index


def test_finished_jobs_are_skipped_and_still_checked(copy, capsys):
    before = (copy / "out/decays/result.json").stat().st_mtime_ns
    arguments = ["batch", str(copy / "jobs.csv"), "-o", str(copy / "out")]
    assert main(arguments) == 0
    assert "2 skipped" in capsys.readouterr().out
    assert main([*arguments, "--check"]) == 3
    assert (copy / "out/decays/result.json").stat().st_mtime_ns == before


@pytest.mark.parametrize("change", ["data", "option", "lost file", "force"])
def test_a_job_runs_again_when_it_must(copy, monkeypatch, change):
    monkeypatch.setattr(worker.Worker, "run", lambda *_: worker.Failure("failed", "ran"))
    if change == "data":
        shutil.copy(copy / "fits.csv", copy / "decays.csv")
    elif change == "lost file":
        (copy / "out/decays/report.html").unlink()
    seed = {"seed": 1} if change == "option" else {}
    summary = run_batch(copy / "jobs.csv", copy / "out", force=change == "force", **seed)
    assert summary["skipped"].tolist() == [change != "force", False]
    assert summary["error"][1] == "ran" and (copy / "out/decays/result.json").exists()


def test_a_crash_and_a_time_out_each_cost_one_job(files):
    parcel = jobs.pack({"model": files / "model.ant", "data": files / "decays.csv"})
    runner = worker.Worker()

    def kill_it_as_it_starts():
        while runner._process is None:
            time.sleep(0.01)
        runner.kill()

    threading.Thread(target=kill_it_as_it_starts).start()
    assert runner.run(parcel, 60) == worker.Failure("crashed", "Its process ended (Killed).")
    assert runner.run(parcel, 0.01).status == "timed out"
    assert "report.html" in runner.run(parcel, 300)
    process = runner._process.pid
    assert psutil.Process(process).environ()["OPENBLAS_NUM_THREADS"] == "1"
    assert runner.run(jobs.pack({"model": files / "fits.csv"}), 60).status == "failed"
    assert runner._process.pid == process
    assert runner.close() == 0


def test_a_dask_cluster_gives_the_same_bytes(copy):
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    ) as cluster:
        summary = run_batch(copy / "jobs.csv", copy / "dask", scheduler=cluster.scheduler_address)
    assert summary["status"].tolist() == ["done", "done"]
    for path in (copy / "out/fits").rglob("*.*"):
        assert path.read_bytes() == (copy / "dask" / path.relative_to(copy / "out")).read_bytes(), path.name


def test_a_parcel_holds_every_file_that_a_job_reads(tmp_path):
    texts = {
        "petab/problem.yaml": "parameter_file: p.tsv\nproblems:\n- sbml_files: [../models/top.xml]\n",
        "petab/p.tsv": "parameterId",
        "models/top.xml": '<comp:externalModelDefinition comp:id="a" comp:source="part.xml"/>',
        "models/part.xml": "<sbml/>",
    }
    for name, text in {**texts, "petab/other.tsv": ""}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    parcel = jobs.pack({"model": tmp_path / "petab/problem.yaml"})
    assert parcel.arguments() == {"model": Path("petab/problem.yaml")}
    assert parcel.files == {name: text.encode() for name, text in texts.items()}


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = "My jobs\r\n\r\nName;Model;Data;Max edits;Protect;Notes\r\n007;m.xml;d.csv;2;J1, J2;old\r\n;;;;;\r\n"
    (tmp_path / "jobs.csv").write_text(text, encoding="utf-8-sig", newline="")
    expected = {"model": tmp_path / "m.xml", "data": tmp_path / "d.csv", "max_edits": 2, "protect": ["J1", "J2"]}
    with pytest.warns(match="'Notes' is not an option"):
        assert jobs.read_jobs(tmp_path / "jobs.csv", {"seed": 4, "max_edits": 1}) == {"007": expected | {"seed": 4}}


@pytest.mark.parametrize(
    "text, message",
    [
        ("name,data\na,d.csv", "needs the columns name, model"),
        ("name,model,condition\na,m.xml,c.csv", "unknown column 'condition'"),
        ("name,model\na,m.xml\nA,m.xml", "row 3: another job is called A"),
        ("name,model\n../a,m.xml", "cannot name a job's folder"),
        ("name,model\nindex.html,m.xml", "cannot name a job's folder"),
        ("name,model,seed\na,m.xml,x", "row 2: seed cannot be 'x'"),
    ],
)
def test_a_bad_table_is_refused_before_anything_runs(tmp_path, text, message):
    (tmp_path / "jobs.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run_batch(tmp_path / "jobs.csv", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_table_of_jobs_is_not_overwritten_by_the_summary(tmp_path):
    (tmp_path / "summary.csv").write_text(TABLE)
    with pytest.raises(InputError, match="would overwrite the input"):
        run_batch(tmp_path / "summary.csv", tmp_path)


@pytest.mark.parametrize(
    "name, encode",
    [
        ("top.ant", str.encode),
        ("top.txt", lambda text: text.encode("utf-16")),
        ("top.ant.gz", lambda text: gzip.compress(text.encode())),
    ],
)
def test_a_parcel_holds_what_an_antimony_model_imports(tmp_path, name, encode):
    def module(name, part):
        return f"model {name}()\n x: {part}()\nend\n"

    files = {
        f"models/{name}": encode('import "lib/organ.txt"\n' + module("top", "organ")),
        "models/lib/organ.txt": ('import "cell"\n' + module("organ", "cell")).encode(),  # beside itself
        "models/lib/cell": ('import "../step.xml"\n' + module("cell", "step")).encode(),  # from models/
        "step.xml": read_model("model step()\n S -> ; S; S in c; c = 1\nend").sbml.encode(),
    }
    for path, content in {**files, "models/unused.ant": b""}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    assert read_model(tmp_path / "models" / name).states == ("x_x_x_S",)
    assert jobs.pack({"model": tmp_path / "models" / name}).files == files


def test_files_that_import_each_other_are_packed_once(tmp_path):
    (tmp_path / "a.ant").write_text('import "b.ant"')
    (tmp_path / "b.ant").write_text('import "a.ant"\nimport "absent.ant"')
    assert list(jobs.pack({"model": tmp_path / "a.ant"}).files) == ["a.ant", "b.ant"]


def test_a_parcel_holds_no_path_object(files):
    parcel = jobs.pack({"model": files / "model.ant", "data": files / "fits.csv", "seed": 2})
    assert b"pathlib" not in pickle.dumps(parcel)
    assert parcel.arguments() == {"model": Path("model.ant"), "data": Path("fits.csv"), "seed": 2}


def test_what_a_killed_save_left_in_a_finished_job_is_removed(copy):
    left = copy / "out/fits/.saving-k2x81"
    left.mkdir()
    (left / "0").write_text("half a file")
    assert run_batch(copy / "jobs.csv", copy / "out")["skipped"].all()
    assert not left.exists()
