"""Gather the fields of many callers into large batches of a few fixed sizes.

Every new shape makes cuDNN plan its convolutions again, which costs far more than padding.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = list[NDArray[Any]]
Run: TypeAlias = Callable[[NDArray[Any], Sequence[str]], Arrays]
"""A batch, and the names of the outputs wanted. Each output has a row a field."""

BATCH_SIZES = (1, 16, 64, 256)
LARGEST_BATCH_VALUES = 12_000_000
"""So that a batch of large fields still fits a small card."""


class _Request(NamedTuple):
    fields: NDArray[Any]
    outputs: tuple[str, ...]
    answer: Future[Arrays]

    @property
    def kind(self) -> tuple[object, ...]:
        return self.fields.shape[1:], self.fields.dtype, self.outputs


class Batcher:
    """Nothing waits for a batch to fill: what came in while the card was busy goes in together."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._waiting: list[_Request] = []
        self._queueing, self._running = threading.Lock(), threading.Lock()

    def __call__(self, fields: NDArray[Any], outputs: Sequence[str]) -> Arrays:
        own = _Request(fields, tuple(outputs), Future())
        with self._queueing:
            self._waiting.append(own)
        with self._running:
            if not own.answer.done():
                with self._queueing:
                    alike = [one for one in self._waiting if one.kind == own.kind]
                    self._waiting = [one for one in self._waiting if one.kind != own.kind]
                self._answer(alike)
        return own.answer.result()

    def _answer(self, requests: Sequence[_Request]) -> None:
        try:
            fields = np.concatenate([request.fields for request in requests])
            columns = self._run_padded(fields, requests[0].outputs)
        except BaseException as error:  # noqa: BLE001  Each caller raises it.
            for request in requests:
                request.answer.set_exception(error)
            return
        ends = accumulate(len(request.fields) for request in requests)
        for request, end in zip(requests, ends, strict=True):
            request.answer.set_result([rows[end - len(request.fields) : end] for rows in columns])

    def _run_padded(self, fields: NDArray[Any], outputs: Sequence[str]) -> Arrays:
        sizes = [n for n in BATCH_SIZES if n == 1 or n * fields[0].size <= LARGEST_BATCH_VALUES]
        parts = []
        for first in range(0, len(fields), sizes[-1]):
            part = fields[first : first + sizes[-1]]
            size = next(size for size in sizes if size >= len(part))
            padded = part if size == len(part) else np.resize(part, (size, *part.shape[1:]))
            parts.append([rows[: len(part)] for rows in self.run(padded, outputs)])
        return [np.concatenate(column) for column in zip(*parts, strict=True)]
