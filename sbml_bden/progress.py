"""What a long job is doing, on one line of the terminal, and whether it has been told to stop."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from .errors import InputError


class Progress:
    """Call it with each new stage. A job that `is_stopped` starts nothing new, and returns the best that it has."""

    def __init__(self, line: tqdm | None = None, time_limit: float | None = None) -> None:
        self._line, self._end = line, math.inf if time_limit is None else time.monotonic() + time_limit
        self.subject = ""  # stands before each stage

    def __call__(self, stage: str, best: Callable[[], str] | None = None) -> None:
        """`best` words the best answer so far, if anyone is there to read it."""
        if self._line is not None and not self._line.disable:
            words = f"{self.subject}{stage}" + (f"; best so far: {best()}" if best else "")
            self._line.set_description_str("".join(filter(str.isprintable, words)), refresh=False)
            self._line.update()

    @property
    def is_stopped(self) -> bool:
        return time.monotonic() >= self._end

    def stop(self) -> None:
        self._end = -math.inf


@contextmanager
def progress_line(first: str, shown: bool, time_limit: float | None = None) -> Iterator[Progress]:
    """A job that ends within a second shows nothing."""
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"time_limit must be a number of seconds over 0, not {time_limit}.")
    with tqdm(desc=first, disable=not shown, delay=1, miniters=0, leave=False, bar_format="{elapsed} {desc}") as line:
        yield Progress(line, time_limit)


@contextmanager
def stopped_by_ctrl_c(progress: Progress) -> Iterator[None]:
    """The first Ctrl-C stops the job, and a second abandons it. A program with a handler of its own keeps that."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        progress.stop()

    is_ours = threading.current_thread() is threading.main_thread()
    if is_ours := is_ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
