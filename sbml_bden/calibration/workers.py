"""Climbs side by side in other processes, since roadrunner holds the interpreter while it integrates."""

import time
from collections.abc import Iterator, Sequence
from uuid import uuid4

import joblib
import numpy as np

from ..data.problem import Problem
from ..fitting.parameters import Parameter
from .climb import Landscape, Start, Summit
from .likelihood import StatedObjective

ALONE = 3.0  # seconds of climbing before other processes are started, which takes about as long

_compiled: dict[str, StatedObjective] = {}  # in a worker: the last problem that it was sent


class Workers:
    """Where a climb runs changes only how long it takes."""

    def __init__(self) -> None:
        self._name, self._begun = uuid4().hex, time.monotonic()

    def climb(self, landscape: Landscape, starts: Sequence[Start], rival: float) -> Iterator[Summit]:
        """In the order of the `starts`."""
        waiting, cores = list(starts), joblib.cpu_count()
        while waiting and (cores == 1 or time.monotonic() - self._begun < ALONE):
            yield landscape.climb(waiting.pop(0), rival)
        if waiting:
            task = self._name, landscape.objective.given_problem, landscape.parameters
            with joblib.parallel_config("loky", inner_max_num_threads=1):
                pool = joblib.Parallel(cores, return_as="generator", batch_size=1, max_nbytes=None)
            yield from pool(joblib.delayed(_climb)(*task, start, rival) for start in waiting)


@np.errstate(all="ignore")
def _climb(name: str, problem: Problem, parameters: Sequence[Parameter], start: Start, rival: float) -> Summit:
    if name not in _compiled:
        _compiled.clear()
        _compiled[name] = StatedObjective(problem)
    return Landscape(_compiled[name], parameters).climb(start, rival)
