"""Climbs side by side in other processes, since roadrunner holds the interpreter while it integrates."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from multiprocessing import parent_process
from uuid import uuid4

import joblib
import numpy as np

from ..data.problem import Problem
from ..fitting.parameters import Parameter
from ..progress import Progress
from .climb import Landscape, Start, Summit
from .likelihood import StatedObjective

ALONE = 3.0  # seconds of climbing before other processes are started, which takes about as long

_compiled: dict[str, StatedObjective] = {}  # in a worker: the last problem that it was sent


class Workers:
    """Where a climb runs changes only how long it takes."""

    def __init__(self, progress: Progress) -> None:
        self._name, self._begun, self._progress = uuid4().hex, time.monotonic(), progress

    def climb(self, landscape: Landscape, starts: Sequence[Start], rival: float) -> Iterator[Summit]:
        """In the order of the `starts`."""
        waiting, cores = list(starts), joblib.cpu_count()
        while waiting and (cores == 1 or self._progress.is_stopped or time.monotonic() - self._begun < ALONE):
            yield (summit := landscape.climb(waiting.pop(0), rival))
            if self._progress.is_stopped and max(summit.score, rival) > -np.inf:
                return
        if waiting:
            task = self._name, landscape.objective.given_problem, landscape.parameters
            with joblib.parallel_config("loky", inner_max_num_threads=1):
                pool = joblib.Parallel(
                    cores, return_as="generator", batch_size=1, pre_dispatch="n_jobs + 1", max_nbytes=None
                )
            # Once the fit is stopped, no further climb is handed out, and those under way are waited for.
            jobs = (joblib.delayed(_climb)(*task, each, rival) for each in waiting if not self._progress.is_stopped)
            try:
                yield from pool(jobs)
            except BrokenExecutor:  # Ctrl-C also reaches a worker that is still starting
                if not self._progress.is_stopped:
                    raise


@np.errstate(all="ignore")
def _climb(name: str, problem: Problem, parameters: Sequence[Parameter], start: Start, rival: float) -> Summit:
    if parent_process() and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the fit decides what Ctrl-C stops
    if name not in _compiled:
        _compiled.clear()
        _compiled[name] = StatedObjective(problem)
    return Landscape(_compiled[name], parameters).climb(start, rival)
