"""Compiled code is cached outside the installed package, or not at all."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import numba
from granger.compiled import compiled

@compiled()
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()), numba.config.CACHE_DIR)
"""


def run_twice(folder, **variables):
    """The second run's answer, its number of cache hits and numba's setting; and the folders that hold a cache."""
    (folder / "package").mkdir()
    (folder / "package/script.py").write_text(SCRIPT)
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(folder / "home"), "XDG_CACHE_HOME": str(folder / "home/cache"), **variables}
    for _ in range(2):
        printed = subprocess.check_output([sys.executable, folder / "package/script.py"], env=environment, text=True)
    return printed.split(), {path.relative_to(folder).parts[0] for path in folder.rglob("*.nbi")}


@pytest.mark.skipif(os.name == "nt", reason="Windows does not take the cache folder from the environment")
@pytest.mark.parametrize("writable", [True, False])
def test_the_cache_is_in_the_home_folder_or_nowhere(tmp_path, writable):
    if not writable:
        (tmp_path / "home").write_text("unlike a folder's permissions, this stops an administrator too")
    assert run_twice(tmp_path) == ((["42", "1"], {"home"}) if writable else (["42", "0"], set()))


def test_the_users_own_cache_folder_wins(tmp_path):
    own = str(tmp_path / "own")
    assert run_twice(tmp_path, NUMBA_CACHE_DIR=own) == (["42", "1", own], {"own"})


def test_no_module_asks_numba_for_its_own_cache():
    root = Path(__file__).parents[1]
    sources = [path for package in ("granger", "sbml_bden") for path in (root / package).rglob("*.py")]
    assert [path.name for path in sources if "cache=True" in path.read_text(encoding="utf-8")] == ["compiled.py"]
