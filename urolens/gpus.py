"""Give each GPU to a process of its own, before any worker is started."""

import json
import os
import secrets
import threading
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Listener, arbitrary_address, default_family  # type: ignore[attr-defined]
from pathlib import Path

from urolens.isolation import Worker, WorkerError
from urolens.pipeline import device
from urolens.pipeline.gpu import owner

CHECK_EVERY_S = 2.0

_claiming = threading.Lock()
_served: set[int] = set()


def claim_gpus() -> None:
    """Workers inherit the outcome. Raises DeviceError if a GPU is asked for and none works."""
    with _claiming:
        if device.wanted_device() != "cpu" and owner.OWNERS_VARIABLE not in os.environ:
            _claim()


def _claim() -> None:
    driver = device.find_driver()
    if not (driver and driver.gpu_count):
        device.find_device()
        return
    secret, addresses, problem = secrets.token_hex(), [], ""
    for ordinal in range(driver.gpu_count):
        worker, address = Worker(), arbitrary_address(default_family)
        own = partial(_start, worker, ordinal, address, secret)
        if fault := own():
            problem = fault
            worker.stop()
        else:
            addresses.append(address)
            threading.Thread(target=_keep_alive, args=[own], daemon=True).start()
    if addresses:
        os.environ[owner.OWNERS_VARIABLE] = json.dumps([secret, *addresses])
    else:
        device.require_if_wanted(problem)
        os.environ[device.DEVICE_VARIABLE] = "cpu"  # Or each worker would open the card to see.


def _start(worker: Worker, ordinal: int, address: str, secret: str) -> str:
    return worker.call(_own, ordinal, address, secret)


def _keep_alive(own: partial[str]) -> None:
    """A call starts a worker that has died again."""
    while True:
        time.sleep(CHECK_EVERY_S)
        with suppress(WorkerError):
            own()


def _own(ordinal: int, address: str, secret: str) -> str:
    """In the card's process: start to serve it, or say why it cannot be used."""
    from urolens.pipeline.gpu.sessions import CudaGraph

    if ordinal in _served:
        return ""
    if problem := device.cuda_problem(ordinal):
        return problem
    if os.name == "posix":
        Path(address).unlink(missing_ok=True)
    listener = Listener(address, backlog=64, authkey=secret.encode())
    load = partial(CudaGraph, ordinal=ordinal)
    threading.Thread(target=owner.serve, args=[listener, load], daemon=True).start()
    _served.add(ordinal)
    return ""
