"""Work in several threads leaves the settings of the process as the user had them."""

import gc
import locale
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import roadrunner

from sbml_bden import read_model, simulate_measurements

CHAIN = "".join(f"A{i} -> A{i + 1}; 0.37 * k{i} * A{i}; k{i} = 0.{i}1; A{i} = 1.5;" for i in range(10)) + "A10 = 0"


def test_the_locale_stays():
    sbml, before = read_model(CHAIN).sbml, locale.setlocale(locale.LC_ALL)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: simulate_measurements(sbml.replace("0.37", f"0.37{n}"), [1], ["A1"]), range(60)))
    assert locale.setlocale(locale.LC_ALL) == before


OVERLAPPING = """
import time
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from sbml_bden.fitting.cores import own_threads

def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

def work(seconds):
    with own_threads(1):
        time.sleep(seconds)
        return counts()

before = counts()
with ThreadPoolExecutor(2) as pool:
    inside = set().union(*pool.map(work, [0.1, 0.3, 0.3, 0.1]))
print(inside <= {1}, counts() == before)
"""


def test_blas_has_one_thread_in_each_diagnosis_and_all_of_them_afterwards():
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", OVERLAPPING], env=environment).split() == [b"True", b"True"]


def test_a_live_model_is_read_in_silence_at_any_log_level(capfd):
    live, level = roadrunner.RoadRunner(read_model(CHAIN).sbml), roadrunner.Logger.getLevel()
    gc.collect()  # earlier tests' models log when they are freed
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_DEBUG)
    try:
        read_model(live)
        assert roadrunner.Logger.getLevel() == roadrunner.Logger.LOG_DEBUG
    finally:
        roadrunner.Logger.setLevel(level)
    assert capfd.readouterr() == ("", "")
