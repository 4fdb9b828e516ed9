"""Where the files of a run are analysed: in processes on this machine, or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from urolens.batch.task import Answer, Request
from urolens.gpus import claim_gpus
from urolens.isolation import Callback, Report, Worker, WorkerError
from urolens.pipeline.errors import DeviceError, UroLensError
from urolens.pipeline.parallel import THREADS_VARIABLE, core_count
from urolens.pipeline.summary import Summary

FILES_PER_WORKER = 8
"""A process takes a second to start, which fewer files would not earn back."""
MAX_WORKERS = 8
CLUSTER_TASKS_AHEAD = 256


@dataclass(frozen=True)
class Executor:
    analyse: Callable[[Path, Request, Report], Answer]
    """Blocks until the file is done; safe to call from `width` threads at once."""
    width: int


@contextmanager
def on_this_machine(file_count: int) -> Iterator[Executor]:
    """Few files get all cores each; many get a process a core, which Python's lock cannot slow."""
    claim_gpus()
    cores = core_count()
    width = max(1, min(cores, MAX_WORKERS, file_count // FILES_PER_WORKER))
    threads = {THREADS_VARIABLE: str(-(-cores // width))}
    workers = [Worker(environment=threads) for _ in range(width)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def analyse(path: Path, request: Request, report: Report) -> Answer:
        worker = idle.get()
        try:
            return _call(worker, path, request, report)
        finally:
            idle.put(worker)

    try:
        # Twice as many callers as workers: the next file is hashed while this one is analysed.
        yield Executor(analyse, 2 * width)
    finally:
        for worker in workers:
            worker.stop()


@contextmanager
def on_cluster(address: str) -> Iterator[Executor]:
    """The workers need UroLens installed, and the files under the same paths."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UroLensError('A cluster needs its extra: pip install ".[cluster]".') from None

    with Client(address, set_as_default=False) as client:

        def analyse(path: Path, request: Request, _report: Report) -> Answer:
            task = client.submit(_on_cluster_worker, path.resolve(), request, pure=False)
            try:
                answer: Answer = task.result()
            except KilledWorker:
                return Answer(Summary.of_failure(UroLensError("Each worker that tried it died.")))
            return answer

        yield Executor(analyse, CLUSTER_TASKS_AHEAD)


_cluster_thread = threading.local()


def _on_cluster_worker(path: Path, request: Request) -> Answer:
    """Each of Dask's threads keeps a process on one core, as a local run with many files does."""
    try:
        claim_gpus()
    except DeviceError as error:
        return Answer(Summary.of_failure(error))
    if not hasattr(_cluster_thread, "worker"):
        _cluster_thread.worker = Worker(environment={THREADS_VARIABLE: "1"})
    return _call(_cluster_thread.worker, path, request, lambda *_: None)


def _call(worker: Worker, path: Path, request: Request, report: Report) -> Answer:
    try:
        return worker.call(_analyse_file, path, request, Callback(report))
    except WorkerError as error:
        return Answer(Summary.of_failure(error))


def _analyse_file(path: Path, request: Request, report: Report) -> Answer:
    from urolens.batch.work import analyse_file  # Only a worker needs its libraries.

    return analyse_file(path, request, report)
