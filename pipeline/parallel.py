"""Run work on every core, in order, without reading ahead more than the cores can use."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


THREADS_VARIABLE = "UROLENS_THREADS"
CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
"""Where versions 2 and 1 of cgroups give a container's quota and its period."""


def core_count() -> int:
    """The cores that this process may use, which the user, a container or a cluster may limit."""
    if THREADS_VARIABLE in os.environ:
        return int(os.environ[THREADS_VARIABLE])
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # No such file, or "max".
            quota, period = map(int, " ".join((CGROUP / n).read_text() for n in names).split())
            if quota > 0:
                return min(cores or 1, math.ceil(quota / period))
    return cores or 1


def map_in_order(
    function: Callable[[Task], Outcome], tasks: Iterable[Task], *, threads: int | None = None
) -> Iterator[Outcome]:
    """Like `map`. Decoders, OpenCV and ONNX Runtime all release the GIL, so threads suffice."""
    threads = threads or core_count()
    running: deque[Future[Outcome]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for task in tasks:
            running.append(pool.submit(function, task))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl+C must not wait for a whole slide.
