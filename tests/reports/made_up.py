"""Stored cases whose results are drawn by hand, so that no test depends on what a model says."""

from dataclasses import asdict

import numpy as np

from tests.fieldmaps import FIELD_UM, field_map
from tests.synthetic import draw_tissue, write_slide
from urolens import blobs
from urolens.cases import results
from urolens.cases.records import Geometry, Item, ModelUsed, Progress, Scale
from urolens.pipeline.evidence import Evidence, Measure, Nuclei, Outlines, Stage
from urolens.pipeline.fields import FieldMap, Layout, Readings, State
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.review import Review
from urolens.pipeline.scoring import summarise_slide
from urolens.pipeline.summary import Summary

MODEL = ModelUsed(
    title="Made-up model 7 (0123456789ab)",
    fingerprint="0123456789ab",
    learned_from="Learned from drawings.",
    performance="Quadratic κ 0.42 on drawings.",
    device="CPU",
)
SLIDE_UM_PER_PX = 2.0
CAPTIONS = {
    "Chinese": "前列腺腺癌，筛状结构，可见神经周围浸润。",  # noqa: RUF001
    "Japanese": "浸潤性の胞巣と簇出がみられる。",
    "Korean": "전립선 선암종, 신경 주위 침윤",
    "Cyrillic": "Крибриформные структуры",
    "Greek": "Διηθητικό πρότυπο ανάπτυξης",
    "Arabic": "سرطان البروستاتا بدرجة غليسون 4+3 في العينة",
}


def add_slide(store, case, drawing="001112222\n0011b", organ="prostate", *, buds_um=(), **changes):
    """`drawing` is as for `field_map`."""
    fields = field_map(drawing, len(ORGANS[organ].classes), buds_um=buds_um)
    size_px = tuple(round(side * FIELD_UM / SLIDE_UM_PER_PX) for side in fields.layout.grid)
    scale, count = Scale(um_per_px=SLIDE_UM_PER_PX, origin="file"), len(fields.layout)
    stored = {
        "geometry": Geometry(kind="slide", size_px=size_px, scale=scale),
        "original": summarise_slide(ORGANS[organ], fields, Review()),
        "progress": Progress(done=count, total=count),
    }
    item = _add(store, case, organ, fields, stored | changes)
    write_slide(store.source_path(item), draw_tissue(size_px, SLIDE_UM_PER_PX), SLIDE_UM_PER_PX)
    return item


def add_patch(store, case, pattern="G4", **changes):
    """256 µm across at an assumed scale. Its heat map is hot in the top left quarter alone."""
    organ = ORGANS["prostate"]
    one = np.ones(1, int)
    layout = Layout("patch", (256.0, 256.0), (1, 1), np.zeros((1, 2), int), 0.065 * one, one)
    readings = Readings.blank(1, 4, "patch", State.GRADED)
    readings.probabilities[0, organ.classes.index(pattern)] = 1
    readings.cams[0, organ.classes.index(pattern), :32, :32] = 1
    scale, rgb = Scale(um_per_px=1, origin="assumed"), draw_tissue()
    stored = {
        "geometry": Geometry(kind="patch", size_px=(256, 256), scale=scale),
        "stated_scale": scale,
        "original": Summary(
            status="graded",
            label=pattern,
            pattern=pattern,
            headline=organ.pattern(pattern).name,
            probabilities=dict(zip(organ.classes, readings.probabilities[0].tolist(), strict=True)),
        ),
    }
    item = _add(store, case, "prostate", FieldMap(layout, readings), stored | changes)
    write_slide(store.source_path(item), rgb, None, levels=1, compression="zlib")
    spreads = {key: [n, n + 1, n + 2, n + 3, n + 4] for n, key in enumerate(organ.classes)}
    evidence = Evidence(
        stages=[Stage("Stain", rgb)],
        outlines=[Outlines("Glands", [np.array([(160.0, 160), (220, 160), (220, 220)])])],
        measures=[Measure("Mean edge", 3.5, "µm", spreads), Measure("Nuclei", 150)],
        nuclei=Nuclei(np.random.default_rng(0).uniform(0, 256, (150, 2)), np.full(150, 30.0), 15),
    )
    store.put_blobs(
        item.id, {"evidence": blobs.encode(asdict(evidence))} | results.thumbnail_blob(rgb)
    )
    return item


def add_glands(store, item):
    """One in each field, from a half to seven eighths of the way across and down."""
    readings = results.load_fields(store, item).readings
    side_px = readings.epithelium.shape[-1]
    gland = slice(side_px // 2, 7 * side_px // 8)
    readings.epithelium[:, gland, gland] = 255
    store.put_blobs(item.id, results.readings_blob(readings, first_field=0))
    return item


def _add(store, case, organ, fields, changes):
    title = f"Image {len(store.items(case.id)) + 1}"
    stored = {"title": title, "source": "image.tiff", "stage": "done", "model": MODEL} | changes
    item = store.add(Item(case_id=case.id, organ_key=organ, **stored))
    readings = results.readings_blob(fields.readings, first_field=0)
    store.put_blobs(item.id, results.layout_blob(fields.layout) | readings)
    store.item_folder(item.id).mkdir()
    return item
