"""Independent pieces of one large diagnosis, side by side, with the same arithmetic on any number of cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

LARGE = 12_000  # states times nodes, from which compiled code outweighs the interpreter, which threads must share
MOST_THREADS = 4  # each holds a set of sensitivities
_threads: ContextVar[int] = ContextVar("threads", default=1)
_ONE_AT_A_TIME = threading.RLock()  # or a diagnosis would take another's limit on BLAS for the user's, and keep it


@contextmanager
def own_threads(size: int) -> Iterator[None]:
    """Take over as many threads as BLAS would use: on matrices this small, it only wastes them."""
    with _ONE_AT_A_TIME:
        blas = ThreadpoolController().select(user_api="blas")
        allowed = min((each["num_threads"] for each in blas.info()), default=1)
        token = _threads.set(min(allowed, MOST_THREADS) if size >= LARGE else 1)
        try:
            with blas.limit(limits=1):
                yield
        finally:
            _threads.reset(token)


def each(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    if _threads.get() == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(_threads.get()) as pool:
        return list(pool.map(np.errstate(all="ignore")(work), items))
