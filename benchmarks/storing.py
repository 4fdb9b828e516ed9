"""What stored results cost: the disk that many patches take, and a slide under another head."""

import csv
import random
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import requests

from benchmarks.timing import Line, median_seconds, seconds
from tests.changed_models import changed_model
from tests.server import Server, wait_for
from tests.synthetic import draw_tissue, write_sparse_slide
from urolens.cases.intake import Order
from urolens.cases.records import Item
from urolens.pipeline.inputs.slides import open_slide
from urolens.settings import Settings
from urolens.workspace import Workspace

PATCHES = 1100
SLIDE_PX = 28_672, 28_160
"""202 mm² at 0.5 µm/px."""
PATIENCE_S = 3600


def storing(data: Path, scratch: Path, count: int = PATCHES) -> Iterator[Line]:
    with (data / "gleason/labels.csv").open() as table:
        rows = random.Random(0).sample(list(csv.DictReader(table)), count)
    rows.sort(key=lambda row: row["um_per_px"])
    with Server(scratch) as server:
        store, case_id = server.store, None
        for um_per_px, alike in groupby(rows, key=lambda row: float(row["um_per_px"])):
            files = {row["file"]: (data / "gleason" / row["file"]).read_bytes() for row in alike}
            scale = {"um_per_px": um_per_px, "origin": "entered"}
            ids = server.upload(files, organ="prostate", case_id=case_id, fallback_scale=scale)
            case_id = [server.finished(item_id) for item_id in ids][-1].case_id
        case_file = requests.get(f"{server.url}/api/cases/{case_id}/file")
        case_file.raise_for_status()
    database_mb, features_mb = _megabytes(store.folder / "cases.sqlite"), _megabytes(store.features)
    patches = f"{count:,} prostate patches of {_megabytes(store.folder / 'items'):.0f} MB"
    yield Line(f"{patches}: database and features", f"{database_mb:.1f} + {features_mb:.1f} MB")
    yield Line(f"{patches}: case file", f"{len(case_file.content) / 1e6:.1f} MB")


def rescoring(data: Path, scratch: Path, size_px: tuple[int, int] = SLIDE_PX) -> Iterator[Line]:
    """Each slide is all tissue, and repeats one tile: of synthetic nests, or of real glands."""
    with open_slide(min((data / "gleason/zurich/G4").iterdir()), 0.23) as patch:
        glands = patch.read((0, 0), (336, 336), 0.5)
    space = Workspace(Settings(data_dir=scratch / "data"))
    space.jobs.start()
    try:
        for organ, tile in (
            ("bladder", draw_tissue((1024, 1024), 0.5, stain="IHC")),
            ("prostate", glands),
        ):
            write_sparse_slide(scratch / f"{organ}.tiff", tile, 0.5, size_px)
            (item,) = space.link_in([scratch / f"{organ}.tiff"], Order(organ=organ))
            yield _score_again(space, item, area_mm2=size_px[0] * size_px[1] / 4e6)
    finally:
        space.jobs.stop()


def _score_again(space: Workspace, item: Item, *, area_mm2: float) -> Line:
    stored, model = partial(space.store.get, Item, item.id), item.organ_key
    wait_for(lambda: not stored().is_busy, PATIENCE_S)
    changed_model(item.organ_key, space.settings.models_dir / model)

    def score() -> None:
        space.score_again([item.id], model)
        wait_for(lambda: stored().wanted_model is None)

    first_s, later_s = seconds(score), median_seconds(score)
    assert stored().model_folder == model, stored()
    features_mb = _megabytes(space.store.features / item.id)
    return Line(
        f"{item.organ.name} slide of {area_mm2:.0f} mm² under another head",
        f"{later_s:.1f} s, at first {first_s:.1f} s; features of {features_mb:.0f} MB",
    )


def _megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6
