"""Whether the parts of an imported case fit together, so that no page can trip over it later."""

import math
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import PureWindowsPath

import numpy as np
from PIL.Image import DecompressionBombError
from pydantic import TypeAdapter

from urolens import blobs
from urolens.cases import results
from urolens.cases.records import Case, Item, View
from urolens.cases.signout.text import plain_text
from urolens.cases.signout.totals import sign_outs
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import CAM_PX, MAP_PX, Artefact, Layout, Readings, State
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.summary import Summary
from urolens.pipeline.tiling import MASK_PX_PER_FIELD

MAX_GRID_FIELDS = 2_000_000
"""A whole glass has 150,000."""
MAX_LENGTH_UM = 1e7
OCCASION = re.compile("[0-9a-z-]+")
"""It becomes part of an address."""
MALFORMED = (
    *(ValueError, TypeError, LookupError, AttributeError, RecursionError),
    *(EOFError, OSError, MemoryError, zlib.error, DecompressionBombError),
)


def require(condition: object, what: str) -> None:
    if not condition:
        raise _damaged(what)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Whatever a decoder or an upgrade raises on a part that is not as it should be."""
    try:
        yield
    except MALFORMED:
        raise _damaged(what) from None


def _damaged(what: str) -> UnreadableError:
    return UnreadableError(f"This case file is damaged, in {what}. Nothing was imported.")


def check_case(case: Case, items: list[Item]) -> None:
    item_ids = {item.id for item in items}
    require(len(item_ids) == len(items), "its list of images")
    require(all(view.item_id in item_ids for view in case.views), "a view")
    require(all(map(OCCASION.fullmatch, case.conclusions)), "a conclusion")
    # An infinite number would be stored as null, and the record would never load again.
    require(all(_is_finite(record.model_dump()) for record in (case, *items)), "a number")
    for item in items:
        source = PureWindowsPath(item.source)  # Windows' rules are the wider ones.
        is_plain = source.name == item.source and not {":", "\0"} & set(item.source)
        require(is_plain and item.source not in ("", ".."), "the name of an image’s file")
        require(item.organ_key in ORGANS, "an image’s organ")
        require(not item.is_busy, "the state of an analysis")
    with reading("the report"):
        plain_text(sign_outs(case, items))


def check_item(item: Item, stored: dict[str, bytes], views: Iterable[View]) -> None:
    classes, review = set(item.organ.classes), item.review
    with reading("the results"):
        count = _check_blobs(item, dict(stored))
    for summary in filter(None, (item.original, item.corrected)):
        _check_summary(summary, classes, count)
    named_fields = [*review.relabelled, *review.rejected, *item.taught]
    require(all(0 <= index < count for index in named_fields), "the corrections")
    drawn = [region.pattern for region in review.regions if region.kind == "pattern"]
    require({*review.relabelled.values(), *drawn} <= classes, "the corrections")
    require(set(item.taught.values()) <= {"", *item.organ.labels}, "the labels")
    require(review.specimen in ("", *item.organ.specimens), "the kind of specimen")
    for view in views:
        require(view.field is None or 0 <= view.field < count, "a view")
        require(view.overlay != "cam" or view.cam_class in {"", *classes}, "a view")
        require(0 <= view.opacity <= 1, "a view")
        box = view.box
        require(not box or (min(box[2:]) >= 0.01 and max(map(abs, box)) < MAX_LENGTH_UM), "a view")


def _check_blobs(item: Item, unchecked: dict[str, bytes]) -> int:
    """Returns the number of fields."""

    def take(kind: TypeAdapter[results.Stored], name: str) -> list[results.Stored]:
        return results.parse(kind, {name: unchecked.pop(name)} if name in unchecked else {})

    if "thumbnail" in unchecked:
        require(_is_picture(blobs.decode_jpeg(unchecked.pop("thumbnail"))), "a thumbnail")
    unpacked_bytes = accumulate(len(blobs.inflate(blob)) for blob in unchecked.values())
    require(all(total < blobs.MAX_BYTES for total in unpacked_bytes), "the size of the results")
    for evidence in take(results.EVIDENCE, "evidence"):
        _check_evidence(evidence, set(item.organ.classes))
    count = read = 0
    for layout in take(results.LAYOUT, "layout"):
        require(item.geometry and item.geometry.kind == layout.kind, "the map of fields")
        _check_layout(layout)
        while parts := take(results.READINGS, results.readings_name(read)):
            _check_readings(parts[0], layout, len(item.organ.classes))
            read += len(parts[0])
        count = len(layout)
        require(read <= count, "the fields’ readings")
        is_resumable = item.stage == "stopped" and layout.kind == "slide"
        require(not is_resumable or item.progress.done == read, "the state of an analysis")
    require(not unchecked, "the results")
    return count


def _check_layout(layout: Layout) -> None:
    cells, what = layout.cells, "the map of fields"
    require(_holds(cells, "iu", None, 2) and len(cells), what)
    require(min(layout.grid) > 0 and math.prod(layout.grid) <= MAX_GRID_FIELDS, what)
    require(((cells >= 0) & (cells < layout.grid)).all(), what)
    require(all(1 <= side_um < MAX_LENGTH_UM for side_um in layout.field_um), what)
    require(_holds(layout.tissue_mm2, "f", len(cells)) and (layout.tissue_mm2 > 0).all(), what)
    require(_holds(layout.fragments, "iu", len(cells)), what)
    if (tissue := layout.tissue) is not None:
        side_px = MASK_PX_PER_FIELD[layout.kind]
        require(_holds(tissue, "b", len(cells), side_px, side_px), what)
    if (covered := layout.covered) is not None:
        width, height = np.multiply(layout.grid, MASK_PX_PER_FIELD[layout.kind]).tolist()
        require(_holds(covered, "u", height, width) and covered.max() <= max(Artefact), what)


def _check_readings(readings: Readings, layout: Layout, class_count: int) -> None:
    states, side_px, what = readings.states, CAM_PX[layout.kind], "the fields’ readings"
    require(_holds(states, "iu", None), what)
    require(np.isin(states, list(State)).all(), what)
    require(_holds(readings.probabilities, "f", len(states), class_count), what)
    require(_holds(readings.cams, "f", len(states), class_count, side_px, side_px), what)
    require(_holds(readings.epithelium, "u", len(states), *[MAP_PX[layout.kind]] * 2), what)
    require(_holds(readings.landmarks_um, "f", None, 2), what)
    require((abs(readings.landmarks_um) <= 2 * max(layout.extent)).all(), what)


def _check_summary(summary: Summary, classes: set[str], field_count: int) -> None:
    by_class = [summary.probabilities, summary.areas_mm2, summary.scored_mm2]
    by_class += [core.scored_mm2 for core in summary.core_scores]
    named = {key for part in (*by_class, *summary.readers.values()) for key in part}
    named |= {summary.pattern, *(field.pattern for field in summary.deciding)} - {""}
    require(named <= classes and summary.suggested_organ in ("", *ORGANS), "a summary")
    require(not summary.has_opinion or (summary.pattern and field_count), "a summary")
    require(all(0 <= field.index < field_count for field in summary.deciding), "a summary")


def _check_evidence(evidence: Evidence, classes: set[str]) -> None:
    polygons = [polygon for kind in evidence.outlines for polygon in kind.polygons_um]
    spreads = [spread for measure in evidence.measures for spread in measure.quantiles.items()]
    nuclei, what = evidence.nuclei, "the evidence"
    require(all(_is_picture(stage.rgb) for stage in evidence.stages), what)
    require(all(_holds(polygon, "f", None, 2) for polygon in polygons), what)
    require(all(key in classes and len(values) == 5 for key, values in spreads), what)
    require(all(_holds(vote, "f", len(classes)) for vote in evidence.votes.values()), what)
    require(not evidence.placement or _holds(evidence.placement.neighbours, "iu", None), what)
    if nuclei:
        require(_holds(nuclei.centres_um, "f", None, 2) and math.isfinite(nuclei.cut_um), what)
        require(_holds(nuclei.areas_um2, "fiu", len(nuclei.centres_um)), what)


def _holds(array: np.ndarray, kinds: str, *shape: int | None) -> bool:
    """Finite numbers of these NumPy kinds, in this shape. None is any length."""
    if array.dtype.kind not in kinds or array.ndim != len(shape):
        return False
    sides = zip(array.shape, shape, strict=True)
    return all(wanted in (None, side) for side, wanted in sides) and bool(np.isfinite(array).all())


def _is_picture(rgb: np.ndarray) -> bool:
    return rgb.dtype == np.uint8 and rgb.ndim == 3 and rgb.shape[2] == 3


def _is_finite(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_finite, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_finite, value))
    return not isinstance(value, float) or math.isfinite(value)
