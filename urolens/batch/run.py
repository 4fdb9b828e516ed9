"""One run of `urolens analyse`: its folder of results, which a later run picks up from."""

import csv
import hashlib
import io
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import NamedTuple, cast

from filelock import FileLock, Timeout

from urolens.batch.executors import Executor, on_cluster, on_this_machine
from urolens.batch.rows import Row, result_columns, result_row
from urolens.batch.task import Answer, Request
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.files import writing_whole
from urolens.pipeline.inputs.discovery import content_hash, find_inputs
from urolens.pipeline.inputs.regions import regions_beside
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.summary import Summary
from urolens.tables import csv_bytes

RESULTS_FILE, TREES_FILE = "results.csv", "trees.csv"


class Outcome(NamedTuple):
    rows: list[Row]
    """Each has the columns of results.csv and, under `trees`, the rows of its tree features."""
    earlier: list[Path]
    """Where the tables of other files, which were in the folder, are now."""


def find_images(paths: Sequence[Path], out: Path) -> list[Path]:
    """Without the overviews of an earlier run, and the GeoJSON that belongs to an image."""

    def is_result(path: Path) -> bool:
        return path.name == "overview.png" and path.resolve().parent.parent == out.resolve()

    found = [path for path in find_inputs(paths) if not is_result(path)]
    named = set(paths)
    regions = {regions_beside(path) for path in found if path in named and "json" not in path.name}
    if not found:
        raise UroLensError("There is no slide or picture in these folders.")
    return [path for path in found if path not in regions]


def analyse_files(
    images: Sequence[Path],
    request: Request,
    out: Path,
    *,
    scheduler: str = "",
    on_file: Callable[[], None] = lambda: None,
    on_fields: Callable[[Path, int, int], None] = lambda *_: None,
) -> Outcome:
    """Fill `out`, carrying on from what is there."""
    rows: list[Row] = []
    executor = on_cluster(scheduler) if scheduler else on_this_machine(len(images))
    with closing(Run(out, request)) as run, executor as running:
        for of_file in run.rows(images, running, on_fields):
            rows += of_file
            on_file()
        earlier = [run.write_table(RESULTS_FILE, rows, result_columns(request.organ))]
        if request.with_trees:
            earlier.append(run.write_table(TREES_FILE, *tree_table(rows)))
    return Outcome(rows, list(filter(None, earlier)))


def tree_table(results: Sequence[Row]) -> tuple[list[Row], list[str]]:
    """Its rows and columns. An image that could not be measured has one row, with the reason."""
    from urolens.batch.trees import MEANINGS

    rows = [
        {"file": result["file"], "scene": result["scene"], **row}
        for result in results
        for row in cast("list[Row]", result["trees"]) or [{"reason": result["reason"]}]
    ]
    return rows, ["file", "label", "reason", *MEANINGS, "scene"]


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
    ) -> Iterator[list[Row]]:
        """For each path in order, its row, or one for each of its scenes."""

        def rows_for(path: Path, request: Request, sha256: str = "") -> list[Row]:
            try:
                sha256 = sha256 or content_hash(path)
                key = self._key(sha256, request.regions_for(path), request.scene)
            except UroLensError as error:
                return [self._row(path, request, Answer(Summary.of_failure(error)), details="")]
            if row := self._recall(key):
                return [{**row, "file": str(path)}]
            answer = executor.analyse(path, request, lambda *at: on_fields(path, *at))
            if not answer.scene_count:
                return [self._keep(key, path, request, answer)]
            scenes = (replace(request, scene=n + 1) for n in range(answer.scene_count))
            return [row for scene in scenes for row in rows_for(path, scene, sha256)]

        return map_in_order(partial(rows_for, request=self._request), paths, threads=executor.width)

    def write_table(self, name: str, rows: Sequence[Row], columns: Sequence[str]) -> Path | None:
        """An earlier one with other files is kept, and its new path returned."""
        path, kept, content = self._out / name, None, csv_bytes(rows, columns)
        try:
            if path.exists() and _files_in(path.read_bytes()) - _files_in(content):
                names = (path.with_suffix(f".earlier-{number}.csv") for number in count(1))
                kept = path.rename(next(name for name in names if not name.exists()))
            with writing_whole(path) as file:
                file.write(content)
        except PermissionError:  # On Windows, while Excel shows it.
            raise UroLensError(
                f"{name} cannot be replaced. Close it in any other program, and run this again: "
                "the files that are done are not analysed a second time."
            ) from None
        return kept

    def _key(self, sha256: str, regions: Path | None, scene: int | None) -> str:
        content = f"{sha256}{content_hash(regions) if regions else ''}{scene or ''}"
        return hashlib.sha256((content + self._conditions).encode()).hexdigest()

    def _read_log(self) -> dict[str, tuple[Row, list[str]]]:
        finished = {}
        self._log.seek(0)
        for line in self._log:
            with suppress(ValueError):  # A line cut short only means that its file is done again.
                key, row, files = json.loads(line)
                finished[key] = row, files
        return finished

    def _recall(self, key: str) -> Row | None:
        row, files = self._finished.get(key, ({}, []))
        whole = all((self._out / str(row["details"]) / name).exists() for name in files)
        return row if row and whole else None

    def _keep(self, key: str, path: Path, request: Request, answer: Answer) -> Row:
        scene = f"-scene-{request.scene}" if request.scene else ""
        details = f"{path.stem[:100]}{scene}-{key[:8]}" if answer.files else ""
        for name, content in answer.files.items():
            (self._out / details).mkdir(exist_ok=True)
            (self._out / details / name).write_bytes(content)
        row = self._row(path, request, answer, details=details)
        if answer.summary.status != "error":  # An error may pass: a full disk, a lost share.
            with self._lock:
                self._finished[key] = row, list(answer.files)
                self._log.write(b"\n" + json.dumps([key, row, list(answer.files)]).encode())
                self._log.flush()
        return row

    def _row(self, path: Path, request: Request, answer: Answer, *, details: str) -> Row:
        row = result_row(request.organ, str(path), answer.summary) | answer.columns
        row |= {"details": details, "model": request.model_fingerprint, "scene": request.scene}
        return row | {"trees": answer.trees}


def _files_in(table: bytes) -> set[str]:
    rows = csv.reader(io.StringIO(table.decode("utf-8-sig", "replace"), newline=""))
    return {row[0] for row in rows if row}
