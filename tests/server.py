"""A real server in a process of its own, and a client for its routes."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import requests

from urolens.cases.records import Item
from urolens.cases.store import Store

UROLENS = str(Path(sys.executable).with_name("urolens"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=180):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def upload_body(files, **order):
    """`files` maps names to bytes."""
    listed = [{"name": name, "size": len(content)} for name, content in files.items()]
    return json.dumps({"order": order, "files": listed}).encode() + b"\n" + b"".join(files.values())


class Server:
    def __init__(self, folder, *arguments, prefix="", environment=None, command=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}{prefix}"
        self.data_dir, self.log = folder / "data", folder / "server.log"
        self._command = [*(command or [UROLENS]), *arguments]
        self._command.append(f"--server.port={self.port}" if command else f"--port={self.port}")
        self._environment = {
            **os.environ,
            "UROLENS_DATA_DIR": str(self.data_dir),
            **(environment or {}),
        }
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def store(self):
        return Store(self.data_dir)

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, cwd=self.log.parent, stdout=log, stderr=log
            )
        wait_for(self._is_up)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def upload(self, files, **order):
        """The ids of the new items."""
        response = requests.post(f"{self.url}/api/uploads", upload_body(files, **order))
        assert response.ok, response.text
        return response.json()["item_ids"]

    def finished(self, item_id):
        wait_for(lambda: not self.store.get(Item, item_id).is_busy)
        return self.store.get(Item, item_id)

    def has_loaded(self, library):
        return any(library in part.path for part in psutil.Process(self.process.pid).memory_maps())

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return requests.get(f"{self.url}/_stcore/health").ok
        except requests.ConnectionError:
            return False
