"""Roadrunner as we need it, whatever the user has set in `roadrunner.Config`, which we leave as it is."""

import os
from typing import Any

from ..sbml.loading import loaded
from ..sbml.silence import silence

# CVODE otherwise prints from C whenever a trial simulation fails.
os.environ.setdefault("SUNLOGGER_WARNING_FILENAME", os.devnull)
os.environ.setdefault("SUNLOGGER_ERROR_FILENAME", os.devnull)

from roadrunner import SelectionRecord  # noqa: E402

RESET = SelectionRecord.TIME | SelectionRecord.RATE | SelectionRecord.FLOATING
INTEGRATOR = {
    "stiff": True,
    "variable_step_size": False,
    "multiple_steps": False,
    "initial_time_step": 0.0,
    "minimum_time_step": 0.0,
}


def load(sbml: str) -> Any:
    runner = loaded(sbml)
    with silence:
        runner.setIntegrator("cvode")
        for name, value in INTEGRATOR.items():
            runner.integrator.setValue(name, value)
    return runner
