"""A process that runs one job after another, so that the libraries are imported once, and that can be killed.

It is a plain subprocess because Dask's workers are daemons, which `multiprocessing` does not allow to have children.
"""

import contextlib
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from ..options import with_network
from .jobs import Parcel

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_local = threading.local()


class Failure(NamedTuple):
    status: str  # failed, crashed or timed out
    error: str


Outcome = dict[str, bytes] | Failure


class Worker:
    """Starts its process when a job needs it, and again after a job has killed it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, parcel: Parcel, timeout: float) -> Outcome:
        late = threading.Event()

        def give_up() -> None:
            late.set()
            self.kill()

        timer = threading.Timer(timeout, give_up)
        with tempfile.TemporaryDirectory(prefix="sbml-bden-") as folder:
            for name, content in parcel.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            try:
                process = self._ready()
                assert process.stdin and process.stdout
                timer.start()
                pickle.dump((folder, parcel.arguments(), timeout), process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                code = self.close()
                if late.is_set():
                    return Failure("timed out", f"It took more than {timeout:g} s; raise --timeout.")
                cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
                return Failure("crashed", f"Its process ended ({cause}).")
            finally:
                timer.cancel()
                if late.is_set():  # the answer may have come just before the kill
                    self.close()

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> int:
        """Let the process end, and return its exit code."""
        process, self._process = self._process, None
        if process is None:
            return 0
        process.communicate()
        return process.returncode

    def _ready(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
            environment = os.environ | dict.fromkeys(_ONE_THREAD, "1")
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
            assert self._process.stdout
            pickle.load(self._process.stdout)  # its imports do not count against the first job's time
        return self._process


def run_on_cluster(parcel: Parcel, timeout: float) -> Outcome:
    """Each thread of a Dask worker keeps a process, which ends when the worker's end of its pipe closes."""
    if not hasattr(_local, "worker"):
        _local.worker = Worker()
    return _local.worker.run(parcel, timeout)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the batch decides what an interruption stops
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the answers

    from ..diagnosis import diagnose
    from ..report import bundle  # noqa: F401  (imported before the clock starts)

    outcome: Outcome = {}
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(outcome, answers)
            answers.flush()
            folder, arguments, timeout = pickle.load(sys.stdin.buffer)
            faulthandler.dump_traceback_later(timeout + 60, exit=True)  # in case the batch itself has been killed
            try:
                with contextlib.chdir(folder):  # messages then name the files as the user does
                    outcome = diagnose(**with_network(arguments)).files()
            except Exception as error:
                expected = isinstance(error, ValueError | OSError)
                outcome = Failure("failed", str(error) if expected else f"{type(error).__name__}: {error}")
            faulthandler.cancel_dump_traceback_later()
