"""Running parcels on this machine's cores or on a Dask cluster. Both yield outcomes as they come."""

import os
import queue
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed, wait

from ..errors import InputError
from .jobs import Parcel
from .worker import Failure, Outcome, Worker, run_on_cluster

Outcomes = Generator[tuple[str, Outcome], None, None]


def on_cores(parcels: Mapping[str, Parcel], timeout: float, count: int | None) -> Outcomes:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = [Worker() for _ in range(count or cores)]
    idle: queue.LifoQueue[Worker] = queue.LifoQueue()
    for worker in workers:
        idle.put(worker)

    def run(parcel: Parcel) -> Outcome:
        worker = idle.get()
        try:
            return worker.run(parcel, timeout)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(len(workers))
    names = {threads.submit(run, parcel): name for name, parcel in parcels.items()}
    try:
        for future in as_completed(names):
            yield names.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        while True:  # a thread may just be starting a process
            for worker in workers:
                worker.kill()
            if not wait([each for each in names if not each.cancelled()], timeout=0.05).not_done:
                break
        for worker in workers:
            worker.close()


def on_cluster(parcels: Mapping[str, Parcel], timeout: float, scheduler: str) -> Outcomes:
    try:
        import distributed
    except ModuleNotFoundError:
        raise InputError("--scheduler needs Dask: install sbml-bden with its `dask` extra.") from None

    with distributed.Client(scheduler, set_as_default=False) as client:
        names = {client.submit(run_on_cluster, each, timeout, pure=False): name for name, each in parcels.items()}
        for future in distributed.as_completed(names, loop=client.loop):
            outcome: Outcome
            try:
                outcome = future.result()
            except Exception as error:  # such as a lost machine, or one without this package
                outcome = Failure("crashed", f"The cluster could not run it: {type(error).__name__}: {error}")
            name = names.pop(future)
            future.release()
            yield name, outcome
