"""Calls into a worker process, and whatever can go wrong with them."""

import errno
import operator
import os
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from urolens.isolation import Callback, Worker, WorkerCrashedError, WorkerError
from urolens.pipeline.errors import WrongStainError
from urolens.pipeline.summary import Summary


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.stop()


def test_a_call_does_not_wait_for_another(worker):
    with ThreadPoolExecutor(1) as beside:
        slow = beside.submit(worker.call, time.sleep, 600)
        assert worker.call(os.getpid) != os.getpid()
        worker.stop()
        with pytest.raises(WorkerCrashedError):
            slow.result()


def test_progress_comes_back(worker):
    reports = []
    worker.call(operator.call, Callback(lambda *values: reports.append(values)), 1, 2)
    assert reports == [(1, 2)]


def test_our_errors_arrive_as_they_were(worker):
    with pytest.raises(WrongStainError, match=r"^Brown\.$") as caught:
        worker.call(exec, "raise kind('Brown.', 'bladder')", {"kind": WrongStainError})
    assert caught.value.suggested_organ == "bladder"


def test_an_unexpected_error_blames_no_file_and_names_none(capfd, worker):
    process = worker.call(os.getpid)
    with pytest.raises(WorkerError, match=r"ValueError.* no fault of the image") as caught:
        worker.call(int, "Jane Roe.svs")
    log = capfd.readouterr().err
    assert "ValueError" in log
    assert "Roe" not in log + str(caught.value)
    assert Summary.of_failure(caught.value).headline == "Not analysed"
    assert worker.call(os.getpid) == process


@pytest.mark.parametrize(("cause", "words"), [("SIGSEGV", "a library"), ("SIGKILL", "memory")])
def test_a_crash_fails_the_call_and_the_next_works(worker, cause, words):
    with pytest.raises(WorkerCrashedError, match=words):
        worker.call(signal.raise_signal, getattr(signal, cause))
    assert worker.call(abs, -1) == 1


def test_no_library_can_touch_the_pipes(worker):
    """On Windows, importing NumPy hangs while a thread reads standard input."""
    assert os.path.samestat(worker.call(os.fstat, 0), Path(os.devnull).stat())
    worker.call(os.write, 1, b"noise")
    assert worker.call(abs, -1) == 1


def test_a_broken_pipe_as_windows_reports_it(worker, monkeypatch):
    process = worker.call(os.getpid)

    def write_to_the_dead(*_):
        os.kill(process, signal.SIGKILL)
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(pickle, "dump", write_to_the_dead)
    with pytest.raises(WorkerCrashedError):
        worker.call(abs, -1)
