"""One run of `urolens analyse`: its folder of results, which a later run picks up from."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from urolens.batch.executors import Executor
from urolens.batch.rows import result_row
from urolens.batch.task import Answer, Request
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.discovery import content_hash
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.summary import Summary

ResultRow = dict[str, object]
EXTRA_COLUMNS = ["um_per_px", "details", "model", "device"]


class Run:
    """A result is reused for the same content, model, options and release, under any name."""

    def __init__(self, out: Path, request: Request) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self._out, self._request = out, request
        self._conditions = json.dumps([{**asdict(request), "model_folder": ""}, version("urolens")])
        self._lock = threading.Lock()
        self._finished = sqlite3.connect(
            out / ".finished.sqlite", check_same_thread=False, isolation_level=None
        )
        # A row lost in a power cut only means that its file is analysed again.
        self._finished.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS finished (key TEXT PRIMARY KEY, row TEXT NOT NULL)"
        )

    def close(self) -> None:
        self._finished.close()

    def rows(
        self, paths: Sequence[Path], executor: Executor, on_fields: Callable[[Path, int, int], None]
    ) -> Iterator[ResultRow]:
        """A row for each path, in order."""

        def row_for(path: Path) -> ResultRow:
            try:
                key = hashlib.sha256((content_hash(path) + self._conditions).encode()).hexdigest()
            except UroLensError as error:
                return self._row(path, Answer(Summary.of_failure(error)), details="")
            if row := self._recall(key):
                return {**row, "file": str(path)}
            answer = executor.analyse(path, self._request, lambda *at: on_fields(path, *at))
            return self._keep(key, path, answer)

        return map_in_order(row_for, paths, threads=executor.width)

    def _recall(self, key: str) -> ResultRow | None:
        with self._lock:
            found = self._finished.execute("SELECT row FROM finished WHERE key = ?", [key])
            row, files = json.loads(next(found, ["[null, []]"])[0])
        whole = all((self._out / row["details"] / name).exists() for name in files)
        return dict(row) if row and whole else None

    def _keep(self, key: str, path: Path, answer: Answer) -> ResultRow:
        details = f"{path.stem[:100]}-{key[:8]}" if answer.files else ""
        for name, content in answer.files.items():
            (self._out / details).mkdir(exist_ok=True)
            (self._out / details / name).write_bytes(content)
        row = self._row(path, answer, details=details)
        if answer.summary.status != "error":  # An error may pass: a full disk, a lost share.
            with self._lock:
                stored = json.dumps([row, list(answer.files)])
                self._finished.execute("REPLACE INTO finished VALUES (?, ?)", [key, stored])
        return row

    def _row(self, path: Path, answer: Answer, *, details: str) -> ResultRow:
        extras = [answer.um_per_px, details, self._request.model_fingerprint, answer.device]
        row = result_row(ORGANS[self._request.organ_key], str(path), answer.summary)
        return row | dict(zip(EXTRA_COLUMNS, extras, strict=True))
