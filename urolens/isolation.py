"""Run a function in a process of its own, so that a crash in a native decoder fails only that call.

`multiprocessing` would import `__main__` again, which under Streamlit is the page being shown.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from urolens.pipeline.errors import UnreadableError

Report = Callable[..., None]


class WorkerCrashedError(UnreadableError):
    """The process died during a call."""


class Worker:
    """A process that serves one call at a time. It is started again after a crash."""

    def __init__(self, *, niceness: int = 0, environment: Mapping[str, str] | None = None) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, str(niceness)]
        self._environment = {**os.environ, **(environment or {})}
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def call(self, function: str, *arguments: object, on_report: Report = lambda *_: None) -> Any:
        """Call `module:function(*arguments, report)`; what it reports comes to `on_report`."""
        if self._stopped:
            raise WorkerCrashedError("The analysis was stopped.")
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment
            )
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        try:
            pickle.dump((function, arguments), requests)
            requests.flush()
            while True:
                finished, value = pickle.load(replies)
                if finished:
                    return value
                on_report(*value)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
            raise WorkerCrashedError(
                "The analysis stopped unexpectedly: the file may be damaged, or memory ran out."
            ) from None

    def stop(self) -> None:
        """For good, from any thread: the call in progress and all later ones fail."""
        self._stopped = True
        if self._process:
            self._process.kill()


def _serve(niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    # An exception's message may hold a file name, which must stay out of the log.
    sys.excepthook = lambda kind, _, trace: print(
        *traceback.format_tb(trace), kind.__name__, sep="", file=sys.stderr
    )
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not land among the replies.
    calls: queue.SimpleQueue[tuple[str, tuple[object, ...]]] = queue.SimpleQueue()

    def listen() -> None:
        with os.fdopen(os.dup(0), "rb") as requests, suppress(EOFError):
            while True:
                calls.put(pickle.load(requests))
        os._exit(0)  # The parent is gone, even if it was killed.

    def reply(finished: bool, value: object) -> None:
        pickle.dump((finished, value), replies)
        replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments = calls.get()
        reply(True, resolve_name(function)(*arguments, lambda *value: reply(False, value)))


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
