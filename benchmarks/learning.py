"""Adapting to 500 labels, and a search among 100,000 labelled fields."""

import csv
import math
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import Line, median_seconds, seconds
from tests.browser.steps import REAL_SLIDES
from tests.cases.working import upload
from tests.learning.lab import adapted
from tests.server import wait_for
from urolens.cases.library import in_viewer
from urolens.cases.records import Case, Item, new_identifier
from urolens.learning.lab_models import LabModels
from urolens.learning.similar import Found, find_similar
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.review import Region
from urolens.settings import Settings
from urolens.tables import csv_bytes
from urolens.workspace import Workspace

LABELS = 500
FIELDS = 100_000


def adapting(data: Path, scratch: Path) -> Iterator[Line]:
    space, folder = Workspace(Settings(data_dir=scratch)), data / "gleason"
    with (folder / "labels.csv").open(encoding="utf-8") as table:
        every = list(csv.DictReader(table))
    rows = [every[row] for row in np.random.default_rng(0).permutation(len(every))[:LABELS]]
    files = {f"{n}{Path(row['file']).suffix}": row for n, row in enumerate(rows)}
    contents = {name: (folder / row["file"]).read_bytes() for name, row in files.items()}
    contents["labels.csv"] = csv_bytes([row | {"file": name} for name, row in files.items()])
    upload(space, contents, organ="prostate", labelled=True)
    for work in ("and find nuclei for the ensemble", "again"):
        started = time.process_time()
        elapsed_s = seconds(lambda: adapted(space, LabModels(space, PROSTATE)))
        yield Line(
            f"Adapt to {LABELS} labels, with cross-validation, {work}",
            f"{elapsed_s:.1f} s; {time.process_time() - started:.1f} s of processor time",
        )


def similar(data: Path, scratch: Path) -> Iterator[Line]:
    space = Workspace(Settings(data_dir=scratch))
    slide = _biopsy(space, data)
    assert slide.geometry
    everywhere = 2 * slide.geometry.extent.corners_um()
    slide.review.regions = [Region(kind="pattern", polygon_um=everywhere.tolist(), pattern="G4")]
    slides = math.ceil(FIELDS / slide.progress.total)
    _copy(space, slide, slides)

    def search() -> Found:
        return in_viewer(find_similar, scratch, slide.id, 0)

    first_s = seconds(lambda: wait_for(lambda: not search().unread_images, timeout_s=1800))
    yield Line(
        f"Similar tissue among {search().searched:,} fields of {slides:,} slides",
        f"{median_seconds(search):.2f} s; {first_s:.0f} s to index them all, once",
    )


def _biopsy(space: Workspace, data: Path) -> Item:
    files = {"biopsy.tiff": (data / REAL_SLIDES["prostate"]).read_bytes()}
    slide: Item = upload(space, files, organ="prostate")[0]
    return slide


def _copy(space: Workspace, item: Item, times: int) -> None:
    """Each into a case of its own, with its results and features."""
    store, blobs = space.store, space.store.blobs(item.id)
    with store.transaction():
        for _ in range(times):
            case = store.add(Case(alias="Copy"))
            copy = store.add(item.model_copy(update={"id": new_identifier(), "case_id": case.id}))
            store.put_blobs(copy.id, blobs)
            shutil.copytree(
                store.features / item.id, store.features / copy.id, copy_function=os.link
            )
