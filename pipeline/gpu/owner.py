"""One process owns each card. The others read and prepare fields, and send them to it.

They talk over a local socket or named pipe, never the network, and prove that they know a secret.
"""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from queue import Empty, SimpleQueue
from typing import Any

from numpy.typing import NDArray

from urolens.pipeline.errors import DeviceError
from urolens.pipeline.gpu.batching import Arrays, Batcher, Run

OWNERS_VARIABLE = "UROLENS_GPU_OWNERS"
"""Set for the workers: the secret, and each owner's address."""


def serve(listener: Listener, load: Callable[[bytes], Run]) -> None:
    """Answer every caller until the listener is closed. A graph is loaded once, by its key."""
    graphs: dict[str, Batcher] = {}
    loading = threading.Lock()

    def batcher_for(key: str, connection: Connection) -> Batcher:
        with loading:
            connection.send(key not in graphs)
            if key not in graphs:
                graphs[key] = Batcher(load(connection.recv_bytes()))
            return graphs[key]

    def converse(connection: Connection) -> None:
        with connection, suppress(EOFError, OSError):
            try:
                batcher = batcher_for(connection.recv(), connection)
                while True:
                    request = connection.recv()
                    connection.send(batcher(*request) if request else str(batcher.run))
            except (EOFError, OSError):
                raise
            except Exception as error:  # noqa: BLE001  ONNX Runtime's errors share no base.
                connection.send(DeviceError.of_failure(error))

    with suppress(OSError):
        while True:
            with suppress(AuthenticationError, EOFError, ConnectionError):
                threading.Thread(target=converse, args=[listener.accept()], daemon=True).start()


class RemoteGraph:
    """A graph in an owner's process. Calls in progress each have a line, spread over the cards."""

    def __init__(self, graph: bytes) -> None:
        self._key, self._graph = hashlib.sha256(graph).hexdigest(), graph
        self._secret, *self._addresses = json.loads(os.environ[OWNERS_VARIABLE])
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._opened = os.getpid()

    def __call__(self, batch: NDArray[Any], outputs: Sequence[str]) -> Arrays:
        found: Arrays = self._ask(batch, list(outputs))
        return found

    def describe(self) -> str:
        """The form in which its owner runs it now."""
        return str(self._ask())

    def _ask(self, *request: object) -> Any:
        try:
            line = self._line()
            with suppress(ConnectionError):  # If it hung up, its answer says why.
                line.send(request)
            answer = line.recv()
        except (EOFError, OSError) as error:
            self._idle = SimpleQueue()
            raise DeviceError("The process that drives the GPU stopped. Try again.") from error
        if isinstance(answer, DeviceError):
            raise answer
        self._idle.put(line)
        return answer

    def _line(self) -> Connection:
        with suppress(Empty):
            return self._idle.get_nowait()
        self._opened += 1
        address = self._addresses[self._opened % len(self._addresses)]
        line = Client(address, authkey=self._secret.encode())
        line.send(self._key)
        if line.recv():
            line.send_bytes(self._graph)
        return line
