"""A meeting of eight whole slides, exported from the command line."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import Line, median_seconds
from tests.browser.steps import REAL_SLIDES
from tests.server import UROLENS, Server
from urolens.cases.records import Meeting


def exporting(data: Path, scratch: Path) -> Iterator[Line]:
    with Server(scratch) as server:
        items = [
            server.finished(*server.upload({"slide.tiff": (data / name).read_bytes()}, organ=organ))
            for organ, name in 4 * list(REAL_SLIDES.items())
        ]
        meeting = server.store.add(Meeting(title="Board", case_ids=[one.case_id for one in items]))
    for suffix in ("pptx", "pdf", "html"):
        out = scratch / f"meeting.{suffix}"
        command = [UROLENS, "export", meeting.id, f"--out={out}", f"--data-dir={server.data_dir}"]
        elapsed_s = median_seconds(partial(_export, command, out), 1)
        yield Line(f"Eight slide cases to .{suffix}, command line", f"{elapsed_s:.1f} s")


def _export(command: list[str], out: Path) -> None:
    out.unlink(missing_ok=True)
    subprocess.check_output(command)
