"""The server under its largest inputs: a 5 GB upload, and a 100,000 px slide being viewed."""

import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import requests
import skimage.data

from benchmarks.scaling import tree_megabytes
from benchmarks.timing import Line, seconds
from tests.server import Server
from tests.synthetic import write_sparse_slide
from urolens.cases.records import Item

SIDE_PX = 100_000
LAST_LEVEL = 17
UPLOAD_MEGABYTES = 5000


def serving(_data: Path, scratch: Path) -> Iterator[Line]:
    with Server(scratch) as server:
        yield _view_while_analysing(server, scratch / "huge.tiff")
        yield _upload(server)


def _view_while_analysing(server: Server, path: Path) -> Line:
    """The slide is all tissue and has no pyramid. Tiles are asked for at random, at four zooms."""
    write_sparse_slide(path, skimage.data.immunohistochemistry(), 0.5, (SIDE_PX, SIDE_PX))
    process, store, random = (
        psutil.Process(server.process.pid),
        server.store,
        np.random.default_rng(0),
    )
    started, peak_mb, latencies_s = time.perf_counter(), 0.0, []
    (item_id,) = server.upload({path.name: path.read_bytes()}, organ="bladder")
    with requests.Session() as browser:
        while (item := store.get(Item, item_id)).is_busy:
            zoom_out = random.integers(4)
            column, row = random.integers(SIDE_PX // (256 << zoom_out), size=2)
            tile = f"items/{item_id}/tiles/{LAST_LEVEL - zoom_out}/{column}_{row}.jpg"
            latencies_s.append(seconds(partial(browser.get, f"{server.url}/api/{tile}")))
            peak_mb = max(peak_mb, tree_megabytes(process))
            time.sleep(0.1)
    assert item.original is not None
    assert item.original.has_opinion, item.original.reasons
    return Line(
        "100,000 × 100,000 px slide in the dashboard, viewed meanwhile",
        f"{item.progress.total:,} fields in {time.perf_counter() - started:.0f} s, "
        f"{peak_mb:.0f} MB; 95% of tiles within {np.percentile(latencies_s, 95) * 1000:.0f} ms",
    )


def _upload(server: Server) -> Line:
    process, megabyte, memory = psutil.Process(server.process.pid), bytes(10**6), []

    def body() -> Iterator[bytes]:
        files = [{"name": "large.svs", "size": UPLOAD_MEGABYTES * len(megabyte)}]
        yield json.dumps({"order": {"organ": "bladder"}, "files": files}).encode() + b"\n"
        for _ in range(UPLOAD_MEGABYTES):
            memory.append(process.memory_info().rss)
            yield megabyte

    elapsed_s = seconds(
        lambda: requests.post(f"{server.url}/api/uploads", body()).raise_for_status()
    )
    added_mb = (max(memory) - memory[0]) / 1e6
    return Line("5 GB upload", f"{elapsed_s:.0f} s, {added_mb:.0f} MB added to the server")
