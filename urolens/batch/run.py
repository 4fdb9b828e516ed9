"""One run of `urolens analyse`: its folder of results, which a later run picks up from."""

import csv
import hashlib
import io
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from importlib.metadata import version
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from urolens.batch.executors import Executor
from urolens.batch.rows import result_columns, result_row
from urolens.batch.task import Answer, Request
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.files import writing_whole
from urolens.pipeline.inputs.discovery import content_hash
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.summary import Summary
from urolens.tables import csv_bytes

ResultRow = dict[str, object]
RESULTS_FILE = "results.csv"
EXTRA_COLUMNS = ["um_per_px", "details", "model", "device"]


class Run:
    """A result is reused for the same content, model, options and release, under any name."""

    def __init__(self, out: Path, request: Request) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self._out, self._request = out, request
        self._conditions = json.dumps([{**asdict(request), "model_folder": ""}, version("urolens")])
        self._lock = threading.Lock()
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(out / ".lock", timeout=0))
            except Timeout:
                raise UroLensError(
                    "Another run is writing to this --out folder. Wait for it, or choose another."
                ) from None
            # A plain log, since a results folder is often on a network drive, where SQLite fails.
            self._log = held.enter_context((out / ".finished.jsonl").open("a+b"))
            self._finished = self._read_log()
            self._held = held.pop_all()

    def close(self) -> None:
        with self._lock:
            self._held.close()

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

    def write_results(self, rows: Sequence[ResultRow]) -> Path | None:
        """Write results.csv. An earlier one with other files is kept, and its new path returned."""
        path, kept = self._out / RESULTS_FILE, None
        content = csv_bytes(rows, result_columns(ORGANS[self._request.organ_key]) + EXTRA_COLUMNS)
        if path.exists() and _files_in(path.read_bytes()) - _files_in(content):
            names = (path.with_name(f"results.earlier-{number}.csv") for number in count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
        with writing_whole(path) as file:
            file.write(content)
        return kept

    def _read_log(self) -> dict[str, tuple[ResultRow, list[str]]]:
        finished = {}
        self._log.seek(0)
        for line in self._log:
            with suppress(ValueError):  # A line cut short only means that its file is done again.
                key, row, files = json.loads(line)
                finished[key] = row, files
        return finished

    def _recall(self, key: str) -> ResultRow | None:
        row, files = self._finished.get(key, ({}, []))
        whole = all((self._out / str(row["details"]) / name).exists() for name in files)
        return row if row and whole else None

    def _keep(self, key: str, path: Path, answer: Answer) -> ResultRow:
        details = f"{path.stem[:100]}-{key[:8]}" if answer.files else ""
        for name, content in answer.files.items():
            (self._out / details).mkdir(exist_ok=True)
            (self._out / details / name).write_bytes(content)
        row = self._row(path, answer, details=details)
        if answer.summary.status != "error":  # An error may pass: a full disk, a lost share.
            with self._lock:
                self._finished[key] = row, list(answer.files)
                self._log.write(b"\n" + json.dumps([key, row, list(answer.files)]).encode())
                self._log.flush()
        return row

    def _row(self, path: Path, answer: Answer, *, details: str) -> ResultRow:
        extras = [answer.um_per_px, details, self._request.model_fingerprint, answer.device]
        row = result_row(ORGANS[self._request.organ_key], str(path), answer.summary)
        return row | dict(zip(EXTRA_COLUMNS, extras, strict=True))


def _files_in(table: bytes) -> set[str]:
    rows = csv.reader(io.StringIO(table.decode("utf-8-sig", "replace"), newline=""))
    return {row[0] for row in rows if row}
