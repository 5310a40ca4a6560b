"""Roadrunner, loaded once with a model and many variants of it."""

import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..sbml.silence import silence
from . import settings
from .document import Document
from .equations import Equations
from .fluxes import Flux


class SimulationError(RuntimeError):
    """The integrator gave up, or the states are not finite."""


class Runner:
    def __init__(self, equations: Equations, fluxes: Iterable[Flux]) -> None:
        self.fluxes = {flux: place for place, flux in enumerate(dict.fromkeys(fluxes))}
        self.lock = threading.Lock()  # for whoever runs it
        document = Document(equations)
        text = document.text(list(self.fluxes))
        self.constants = list(document.constants)
        self._runner = settings.load(text)
        self._model: Any = self._runner.model
        self._integrator = self._runner.integrator
        self._size = len(equations.states)
        fired = [f"fired{number}" for number in range(len(equations.model.events))]
        with silence:
            self._runner.timeCourseSelections = [f"x{place}" for place in range(self._size)] + fired
        self._indices = np.arange(len(self.fluxes) + len(self.constants) + len(fired), dtype=np.int32)
        self._unfired = np.full(len(fired), -1.0)
        self._fires_at_start = not all(event.initially_true for event in equations.model.events.values())

    def tolerate(self, relative: float, absolute: np.ndarray, steps: int) -> None:
        with silence:
            self._integrator.relative_tolerance = relative
            self._integrator.absolute_tolerance = [float(each) for each in absolute]
            self._integrator.maximum_num_steps = steps

    def run(self, switches: np.ndarray, constants: np.ndarray, start: np.ndarray, times: list[float]) -> np.ndarray:
        """(state, then when each event last fired; time), at increasing `times` from 0."""
        if not np.isfinite(start).all():
            raise SimulationError("an initial value is not a finite number")
        try:
            with silence:
                self._model.reset(settings.RESET)
                self._integrator.maximum_time_step = times[-1] / 12  # or a model at rest would step over a pulse
                values = np.concatenate([switches, constants, self._unfired])
                self._model.setGlobalParameterValues(self._indices, values)
                self._model.setFloatingSpeciesAmounts(start)
                if len(self._unfired) > 1:
                    self._model.setRandomSeed(0)  # events of equal priority come in a random order
                if self._fires_at_start:
                    self._integrator.restart(0.0)  # fires them, now that the run's values are set
                table = np.array(self._runner.simulate(times=times))
        except RuntimeError as error:
            raise SimulationError(str(error).split(";")[0].split(" In ")[0]) from None
        course = table.view(float).reshape(len(times), -1).T  # the user may have asked for structured arrays
        if not np.isfinite(course).all():
            raise SimulationError("a state is not a finite number")
        return course
