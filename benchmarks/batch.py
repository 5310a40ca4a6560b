"""A batch of planted faults, run here and on a Dask cluster, with an interruption and a killed job.

    python benchmarks/batch.py ../shared/data/biomodels --jobs 100

The folder holds corpus.tar.xz and corpus.tsv. Each job is one of the smallest models with a reaction removed.
"""

import argparse
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import psutil

import sbml_bden
from sbml_bden import perturb


def write_jobs(corpus: Path, folder: Path, count: int) -> None:
    table = pd.read_csv(corpus / "corpus.tsv", sep="\t")
    small = table.query("roadrunner_simulates == 1 and ode_states >= 2 and reactions >= 2 and events == 0")
    with tarfile.open(corpus / "corpus.tar.xz") as archive:
        texts = {Path(each.name).stem: archive.extractfile(each).read() for each in archive if each.isfile()}
    rows, rng = [], np.random.default_rng(0)
    for name in small.sort_values(["ode_states", "reactions", "id"])["id"]:
        try:
            model = sbml_bden.read_model(texts[name].decode())
            data = sbml_bden.simulate_measurements(model, np.linspace(1, 10, 10))
            faulty = perturb.write_sbml(perturb.remove_reaction(model, str(rng.choice(list(model.reactions)))))
        except ValueError as error:
            print(f"no job from {name}: {error}")
            continue
        (folder / f"{name}.xml").write_text(faulty, encoding="utf-8")
        data.to_csv(folder / f"{name}.csv", index=False)
        rows.append((name, f"{name}.xml", f"{name}.csv"))
        if len(rows) == count:
            break
    pd.DataFrame(rows, columns=["name", "model", "data"]).to_csv(folder / "jobs.csv", index=False)


def start(folder: Path, out: str, *more: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "sbml_bden", "batch", "jobs.csv", "-o", out, "-q", "--timeout", "120", *more]
    return subprocess.Popen(command, cwd=folder)


def wait_for(count: int, out: Path, batch: subprocess.Popen) -> None:
    while batch.poll() is None and len(list(out.glob("*/job.json"))) < count:
        time.sleep(0.05)
    time.sleep(0.2)


def kill_a_job(parent: int) -> None:
    processes = psutil.Process(parent).children(recursive=True)
    next(each for each in processes if "import serve" in " ".join(each.cmdline())).kill()


def finish(label: str, batch: subprocess.Popen, out: Path, began: float) -> None:
    code, statuses = batch.wait(), pd.read_csv(out / "summary.csv")["status"].value_counts().to_dict()
    print(f"{label}: exit code {code}, {statuses}, {time.perf_counter() - began:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, cores = Path(name), ("-j", str(options.workers))
        here, there = folder / "here", folder / "there"
        write_jobs(options.corpus, folder, options.jobs)

        began, batch = time.perf_counter(), start(folder, "here", *cores)
        wait_for(options.jobs // 3, here, batch)
        batch.send_signal(signal.SIGINT)
        print(f"interrupted: exit code {batch.wait()}, {len(list(here.glob('*/job.json')))} jobs saved", flush=True)
        batch = start(folder, "here", *cores)
        wait_for(options.jobs // 2, here, batch)
        kill_a_job(batch.pid)
        finish("resumed, one job killed", batch, here, began)
        finish("run again", start(folder, "here", *cores), here, time.perf_counter())

        with distributed.LocalCluster(
            n_workers=options.workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            remote = ("--scheduler", cluster.scheduler_address)
            began, batch = time.perf_counter(), start(folder, "there", *remote)
            wait_for(options.jobs // 2, there, batch)
            kill_a_job(cluster.workers[0].pid)
            finish("on Dask, one job killed", batch, there, began)
            finish("on Dask again", start(folder, "there", *remote), there, time.perf_counter())

        names = {path.relative_to(out) for out in (here, there) for path in out.rglob("*") if path.is_file()}
        both = [each for each in names if (here / each).is_file() and (there / each).is_file()]
        same = sum((here / each).read_bytes() == (there / each).read_bytes() for each in both)
        print(f"{same} of {len(names)} files are the same, byte for byte")


if __name__ == "__main__":
    main()
