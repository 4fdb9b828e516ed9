"""Call functions in another process, so that a crash in native code cannot stop this one.

`multiprocessing` would import `__main__` again, which under Streamlit is the page being shown.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from queue import SimpleQueue
from typing import Any, Literal, ParamSpec, TypeVar

from urolens.pipeline.errors import UroLensError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Report = Callable[..., None]
Reply = tuple[Literal["report", "result", "error", "crash"], Any]

LOW_PRIORITY_NICENESS = 15
KILLED = -9


class WorkerError(UroLensError):
    """A call failed in a way that says nothing about its input."""


class WorkerCrashedError(WorkerError):
    """The process died during a call."""


@dataclass(frozen=True)
class Callback:
    """An argument that stays with the caller: the worker's calls to it are sent back."""

    function: Report

    def __call__(self, *values: object) -> None:
        self.function(*values)

    def __reduce__(self) -> tuple[Callable[[], Report], tuple[()]]:
        return _reporter, ()


class Worker:
    """A process that starts with the first call, and again after a crash.

    Calls from several threads run side by side in it.
    """

    def __init__(
        self, *, low_priority: bool = False, environment: Mapping[str, str] | None = None
    ) -> None:
        self._low_priority, self._environment = low_priority, environment or {}
        self._lock = threading.Lock()
        self._process: _Process | None = None
        self._stopped = False

    def call(
        self,
        function: Callable[Arguments, Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """A UroLensError is raised here as it was there; any other becomes a WorkerError."""
        request = pickle.dumps((function, arguments, keywords))
        with self._lock:
            if self._stopped:
                raise WorkerCrashedError("The analysis was stopped.")
            if self._process is None or not self._process.is_alive:
                self._process = _Process(self._low_priority, self._environment)
            process = self._process
        replies = process.send(request)
        while (reply := replies.get())[0] == "report":
            next(one for one in arguments if isinstance(one, Callback))(*reply[1])
        kind, value = reply
        if kind == "crash":
            raise WorkerCrashedError(value)
        if kind == "error":
            raise _rebuilt(*value)
        result: Result = pickle.loads(value)
        return result

    @property
    def has_started(self) -> bool:
        return self._process is not None and self._process.is_alive

    def stop(self) -> None:
        """For good, from any thread: the calls in progress and all later ones fail."""
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.kill()


VIEWER = Worker()
"""The one process that decodes and measures whatever is being looked at."""


class _Process:
    """One life of a worker, with the calls that await its replies."""

    def __init__(self, low_priority: bool, environment: Mapping[str, str]) -> None:
        code = f"from {__name__} import serve; serve(low_priority={low_priority})"
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **environment},
            creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0) * low_priority,
        )
        self._numbers = count()
        self._waiting: dict[int, SimpleQueue[Reply]] = {}
        self._sending = threading.Lock()
        self._cause_of_death = ""
        threading.Thread(target=self._pass_on_replies, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return not self._cause_of_death and self._child.poll() is None

    def send(self, request: bytes) -> SimpleQueue[Reply]:
        replies: SimpleQueue[Reply] = SimpleQueue()
        assert self._child.stdin
        with self._sending:
            if self._cause_of_death:
                replies.put(("crash", self._cause_of_death))
                return replies
            self._waiting[number := next(self._numbers)] = replies
            with suppress(OSError):  # A dead child's pipe: EPIPE, or on Windows EINVAL.
                pickle.dump((number, request), self._child.stdin)
                self._child.stdin.flush()
        return replies

    def kill(self) -> None:
        self._child.kill()

    def _pass_on_replies(self) -> None:
        assert self._child.stdin
        assert self._child.stdout
        with self._child.stdout, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._pass_on(*pickle.load(self._child.stdout))
        self.kill()
        status = self._child.wait()
        with self._sending, suppress(OSError), self._child.stdin:
            self._cause_of_death = _explain_exit(status)
            for replies in self._waiting.values():
                replies.put(("crash", self._cause_of_death))

    def _pass_on(self, number: int, reply: Reply) -> None:
        (self._waiting[number] if reply[0] == "report" else self._waiting.pop(number)).put(reply)


def _explain_exit(status: int) -> str:
    if status == KILLED:
        return "The analysis stopped unexpectedly: the system ended it, perhaps for lack of memory."
    return (
        "The analysis stopped unexpectedly, in a library that reads images or runs the model. "
        "If other images work, this one may be damaged; if not, run `urolens doctor`."
    )


def _rebuilt(kind: type[UroLensError], message: str, attributes: dict[str, Any]) -> UroLensError:
    """Pickle would call the constructor, whose arguments differ from one error to the next."""
    error = kind.__new__(kind, message)
    vars(error).update(attributes)
    return error


# What follows runs in the worker.

_report: ContextVar[Report] = ContextVar("report")


def _reporter() -> Report:
    return _report.get()


def serve(*, low_priority: bool) -> None:
    if low_priority and hasattr(os, "nice"):
        os.nice(LOW_PRIORITY_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows a library that is being loaded looks at standard input, and waits for as long as
    # another thread reads it (numpy issue 24290). And what it prints must not join the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    importing, replying = threading.Lock(), threading.Lock()

    def answer(number: int, request: bytes) -> None:
        def send(*reply: object) -> None:
            with replying:
                pickle.dump((number, reply), replies)
                replies.flush()

        _report.set(lambda *values: send("report", values))
        try:
            with importing:
                function, arguments, keywords = pickle.loads(request)
            send("result", pickle.dumps(function(*arguments, **keywords)))
        except BaseException as error:  # noqa: BLE001  The caller must never be left waiting.
            told = error if isinstance(error, UroLensError) else _unexpected(error)
            send("error", (type(told), str(told), vars(told)))

    try:
        while True:
            threading.Thread(target=answer, args=pickle.load(requests)).start()
    finally:
        os._exit(0)  # The parent is gone, even if it was killed.


def _unexpected(error: BaseException) -> WorkerError:
    # Its message may hold a file name, which must stay out of the log and off the page.
    name = type(error).__name__
    print(*traceback.format_tb(error.__traceback__), name, sep="", file=sys.stderr, flush=True)
    if isinstance(error, MemoryError):
        return WorkerError("Memory ran out. Close other programs, and try again.")
    if isinstance(error, OSError) and error.strerror:
        return WorkerError(f"The system reported a fault: {error.strerror}.")
    return WorkerError(
        f"UroLens met an error of its own ({name}), which is no fault of the image. "
        "The details are in its log; `urolens doctor` checks the installation."
    )
