"""Stored items opened for looking at: their pixels, field maps and evidence, briefly cached.

Decoders and networks run in the viewing process, so neither can stop the process that asks.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from urolens.cases import results, viewing
from urolens.cases.images import file_stamp
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.cases.viewing import Corner, Explanation, ImageKey
from urolens.isolation import VIEWER, Arguments, Result, WorkerCrashedError
from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.errors import UnreadableError, UroLensError
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import Box, FieldMap
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.opinion import stored_opinion
from urolens.pipeline.overlays import close_up_cams
from urolens.pipeline.review import Reviewed, apply_review
from urolens.pipeline.summary import Summary

CLOSE_UP_PX = 900

_second_try = threading.Lock()


def in_viewer(
    function: Callable[Arguments, Result],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Result:
    """A crash fails every call in progress, so each is tried again, one after another."""
    with suppress(WorkerCrashedError):
        return VIEWER.call(function, *arguments, **keywords)
    with _second_try:
        return VIEWER.call(function, *arguments, **keywords)


class RemoteSlide(Slide):
    """An image that is open in the viewing process."""

    def __init__(self, key: ImageKey) -> None:
        self.key = key
        self.size_px, self.um_per_px, self.is_flat = in_viewer(viewing.describe, key)

    def read(self, level0_xy: Corner, size_px: tuple[int, int], um_per_px: float) -> Rgb:
        try:
            return in_viewer(viewing.read, self.key, level0_xy, size_px, um_per_px)
        except WorkerCrashedError:
            raise UnreadableError("This part of the image stops its decoder.") from None

    def survey(
        self, um_per_px: float, level0_xy: Corner = (0, 0), size_px: tuple[int, int] | None = None
    ) -> tuple[Rgb, Mask]:
        return in_viewer(viewing.survey, self.key, um_per_px, level0_xy, size_px)


@dataclass(frozen=True)
class CloseUp:
    """A patch, or one field of a slide: what the same widgets and pictures show of either."""

    box: Box
    """Where it lies on the image. Positions in `evidence` are relative to its corner."""
    rgb: Rgb
    summary: Summary
    cams: Floats
    """(classes, h, w), spanning `box`."""
    explain: Callable[[], Explanation]

    @property
    def evidence(self) -> Evidence:
        """Measured when it is first asked for."""
        return self.explain().evidence


class Library:
    """Caches are keyed on the item and its run, so a new analysis never shows an old result."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._slide = lru_cache(256)(RemoteSlide)
        self._fields = lru_cache(8)(self._load_fields)
        self._close_up = lru_cache(16)(self._look_closely)
        self._explanation = lru_cache(8)(self._explain)

    def slide(self, item: Item) -> RemoteSlide:
        """Raises UnreadableError if its file is gone, or has changed since it was analysed."""
        stated_um_per_px = item.stated_scale.um_per_px if item.stated_scale else None
        stamp = file_stamp(self.store, item)
        return self._slide(ImageKey(self.store.folder, item.id, item.run, stated_um_per_px, stamp))

    def problem_with_file(self, item: Item) -> str:
        """Why a linked item's tissue cannot be shown, if it cannot."""
        try:
            known = item.linked_file.stamp if item.linked_file else None
            if item.is_linked and item.geometry and file_stamp(self.store, item) != known:
                self.slide(item)
        except UnreadableError as error:
            return str(error)
        return ""

    def reviewed(self, item: Item) -> Reviewed | None:
        """The field map as far as it has been read, with the corrections applied."""
        fields = self._fields(
            item.id, item.run, item.stage, item.progress.total, item.progress.done
        )
        return apply_review(item.organ, fields, item.review) if fields else None

    def close_up(self, item: Item, field: int | None = None) -> CloseUp:
        """A graded patch as it was stored or, with `field`, one field of a slide."""
        is_read = field is None or field < item.progress.done
        return self._close_up(self.slide(item).key, field, is_read)

    def picture(self, item: Item, box: Box, longest_px: int) -> Rgb:
        """Part of the image, with its longer side `longest_px`."""
        slide = self.slide(item)
        um_per_px = max(box.width_um, box.height_um) / longest_px
        width, height = (max(1, round(side_um / um_per_px)) for side_um in box[2:])
        corner = box.x_um / slide.um_per_px, box.y_um / slide.um_per_px
        return slide.read(corner, (width, height), um_per_px)

    def forget(self, item_ids: list[str]) -> None:
        """Let go of their files and results, as a deletion requires."""
        for cache in (self._explanation, self._close_up, self._fields, self._slide):
            cache.cache_clear()
        if VIEWER.has_started:
            in_viewer(viewing.close, item_ids)

    def _load_fields(self, item_id: str, *_state: object) -> FieldMap | None:
        return results.load_fields(self.store, self.store.get(Item, item_id))

    def _look_closely(self, key: ImageKey, field: int | None, _is_read: bool) -> CloseUp:
        item = self.store.get(Item, key.item_id)
        reviewed = self.reviewed(item)
        if reviewed is None:
            raise UroLensError("This image has not been analysed.")
        fields = reviewed.fields
        if field is None:
            box, cams, summary = fields.layout.extent, fields.stitched_cams(), item.original
        else:
            box, cams = fields.layout.box(field), fields.readings.cams[field]
            summary = stored_opinion(item.organ, fields.readings, field)
            # A fresh reading has more detail, but an imported slide's pixels were re-encoded.
            fresh = in_viewer(viewing.read_field, key, field) if summary.has_opinion else None
            if fresh and _agree(fresh[0], summary):
                summary, cams = fresh
        if summary is None:
            raise UroLensError("This image has not been analysed.")
        rgb = self.picture(item, box, CLOSE_UP_PX)
        explain = partial(self._explanation, key, field, summary.has_opinion)
        cams = close_up_cams(item.organ, fields.layout, cams.astype(np.float32), field)
        return CloseUp(box, rgb, summary, cams, explain)

    def _explain(self, key: ImageKey, field: int | None, has_opinion: bool) -> Explanation:
        stored = results.load_evidence(self.store, self.store.get(Item, key.item_id))
        if stored or not has_opinion:
            return Explanation(stored or Evidence())
        return in_viewer(viewing.explain, key, field)


def _agree(fresh: Summary, stored: Summary) -> bool:
    gaps = np.subtract(list(fresh.probabilities.values()), list(stored.probabilities.values()))
    return (fresh.label, fresh.status) == (stored.label, stored.status) and abs(gaps).max() < 0.01
