"""Roadrunner as we need it, whatever the user has set in `roadrunner.Config`, which we leave as it is."""

import os
import threading
from typing import Any

# CVODE otherwise prints from C whenever a trial simulation fails.
os.environ.setdefault("SUNLOGGER_WARNING_FILENAME", os.devnull)
os.environ.setdefault("SUNLOGGER_ERROR_FILENAME", os.devnull)

from roadrunner import LoadSBMLOptions, Logger, RoadRunner, SelectionRecord  # noqa: E402

RESET = SelectionRecord.TIME | SelectionRecord.RATE | SelectionRecord.FLOATING
INTEGRATOR = {
    "stiff": True,
    "variable_step_size": False,
    "multiple_steps": False,
    "initial_time_step": 0.0,
    "minimum_time_step": 0.0,
}


class _Silence:
    """The log level belongs to the whole process: the first thread in lowers it, and the last one out restores it."""

    def __init__(self) -> None:
        self._lock, self._inside, self._level = threading.Lock(), 0, Logger.LOG_FATAL

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._level = Logger.getLevel()
                Logger.setLevel(Logger.LOG_FATAL)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside and Logger.getLevel() == Logger.LOG_FATAL:  # or else the user has just set another
                Logger.setLevel(self._level)


silence = _Silence()


def load(sbml: str) -> Any:
    options = LoadSBMLOptions()
    options.loadFlags = 0
    options.modelGeneratorOpt = options.LLJIT | options.NONE  # the compiler, and how much it optimises
    options.modelGeneratorOpt |= options.MUTABLE_INITIAL_CONDITIONS | options.LLVM_SYMBOL_CACHE
    options.recompile = True  # or roadrunner keeps every model that it has ever compiled
    with silence:
        runner = RoadRunner(sbml, options)
        runner.setIntegrator("cvode")
        for name, value in INTEGRATOR.items():
            runner.integrator.setValue(name, value)
    return runner
