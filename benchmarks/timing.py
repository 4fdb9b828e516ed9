"""What the benchmarks share, in our environment and in the peers'."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

REPEATS = 5


class Line(NamedTuple):
    """One row of the printed table."""

    work: str
    ours: str
    beside: str = ""
    ratio: str = ""


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """After one run that loads, compiles and fills the disk cache."""
    work()
    return statistics.median(seconds(work) for _ in range(repeats))
