"""What the user has set in roadrunner neither affects a simulation nor is changed by one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from roadrunner import Config, Logger, RoadRunner

from sbml_bden import read_model
from sbml_bden.simulation import simulate

MODEL = read_model("A -> B; 2 * A; B -> A; 0.3 * B; A = 10; B = 0; at time > 1: A = A + 1")
TIMES = np.linspace(0, 5, 12)
SETTINGS = {
    "LOADSBMLOPTIONS_CONSERVED_MOIETIES": True,
    "LOADSBMLOPTIONS_READ_ONLY": True,
    "LOADSBMLOPTIONS_MUTABLE_INITIAL_CONDITIONS": False,
    "SIMULATEOPTIONS_DETERMINISTIC_VARIABLE_STEP": True,
    "SIMULATEOPTIONS_STIFF": False,
    "SIMULATEOPTIONS_STRUCTURED_RESULT": True,
    "SIMULATEOPTIONS_COPY_RESULT": False,
    "SIMULATEOPTIONS_INTEGRATOR": "gillespie",
    "SIMULATEOPTIONS_MINIMUM_TIMESTEP": 0.5,
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_global_setting(name):
    key, expected = getattr(Config, name), simulate(MODEL, TIMES)
    before = Config.getValue(key)
    Config.setValue(key, SETTINGS[name])
    try:
        assert simulate(MODEL, TIMES).equals(expected)
        assert Config.getValue(key) == SETTINGS[name]
    finally:
        Config.setValue(key, float(before) if isinstance(SETTINGS[name], float) else before)


@pytest.mark.parametrize("name", [name for name in SETTINGS if name.startswith("LOAD")])
def test_a_live_model_under_a_global_setting(name):
    key, model = getattr(Config, name), read_model("A -> B; k * A; B -> A; B; A = 10; B = 1; k = 2")
    before = Config.getValue(key)
    Config.setValue(key, SETTINGS[name])
    try:
        live = RoadRunner(model.sbml)
        live.simulate(0, 1, 3)
        assert read_model(live).initial == model.initial
    finally:
        Config.setValue(key, before)


def test_the_log_level_with_several_threads(capfd):
    before, expected = Logger.getLevel(), simulate(MODEL, TIMES)
    Logger.setLevel(Logger.LOG_INFORMATION)
    try:
        with ThreadPoolExecutor(4) as pool:
            courses = list(pool.map(lambda _: simulate(MODEL, TIMES), range(16)))
        assert Logger.getLevel() == Logger.LOG_INFORMATION
    finally:
        Logger.setLevel(before)
    assert all(each.equals(expected) for each in courses)
    assert capfd.readouterr() == ("", "")
