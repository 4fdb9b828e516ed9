"""Stored items opened for looking at: their pixels, field maps and evidence, briefly cached."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from urolens.cases import results
from urolens.cases.images import open_for_viewing
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.catalogue import load_grader, model_folder
from urolens.pipeline.analysis import grade_field
from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.examination import Examination
from urolens.pipeline.fields import Box, FieldMap
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.opinion import stored_opinion
from urolens.pipeline.review import Reviewed, apply_review
from urolens.pipeline.summary import Summary
from urolens.settings import Settings

CLOSE_UP_PX = 900


@dataclass(frozen=True)
class CloseUp:
    """A patch, or one field of a slide: what the same widgets and pictures show of either."""

    box: Box
    """Where it lies on the image. Positions in `evidence` are relative to its corner."""
    rgb: Rgb
    summary: Summary
    cams: Floats
    """(classes, h, w), spanning `box`."""
    evidence: Evidence


class Library:
    """Caches are keyed on the item and its run, so a new analysis never shows an old result."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._models_dir = Settings(data_dir=store.folder).models_dir
        self._slide = lru_cache(16)(self._open_slide)
        self._fields = lru_cache(8)(self._load_fields)
        self._examination = lru_cache(4)(self._examine)
        self._close_up = lru_cache(32)(self._look_closely)

    def slide(self, item: Item) -> Slide:
        return self._slide(item.id, item.run, item.stated_scale is None)

    def reviewed(self, item: Item) -> Reviewed | None:
        """The field map as far as it has been read, with the corrections applied."""
        fields = self._fields(
            item.id, item.run, item.stage, item.progress.total, item.progress.done
        )
        return apply_review(item.organ, fields, item.review) if fields else None

    def close_up(self, item: Item, field: int | None = None) -> CloseUp:
        """A graded patch as it was stored or, with `field`, one field of a slide."""
        return self._close_up(item.id, item.run, field)

    def picture(self, item: Item, box: Box, longest_px: int) -> Rgb:
        """Part of the image, with its longer side `longest_px`."""
        slide = self.slide(item)
        um_per_px = max(box.width_um, box.height_um) / longest_px
        width, height = (max(1, round(side_um / um_per_px)) for side_um in box[2:])
        corner = box.x_um / slide.um_per_px, box.y_um / slide.um_per_px
        return slide.read(corner, (width, height), um_per_px)

    def forget(self) -> None:
        """Let go of all files and results, as a deletion requires."""
        for cache in (self._close_up, self._examination, self._fields, self._slide):
            cache.cache_clear()

    def _open_slide(self, item_id: str, *_state: object) -> Slide:
        return open_for_viewing(self.store, self.store.get(Item, item_id))

    def _load_fields(self, item_id: str, *_state: object) -> FieldMap | None:
        return results.load_fields(self.store, self.store.get(Item, item_id))

    def _examine(self, item_id: str, _run: int) -> Examination | None:
        """With the item's model as it is today or, if that is gone, with the one that ships."""
        item = self.store.get(Item, item_id)
        for name in (item.model_folder, ""):
            try:
                grader = load_grader(item.organ, model_folder(name, self._models_dir))
            except UroLensError:
                continue
            layout = results.load_layout(self.store, item)
            return Examination(self.slide(item), item.organ, grader, layout)
        return None

    def _look_closely(self, item_id: str, run: int, field: int | None) -> CloseUp:
        item = self.store.get(Item, item_id)
        reviewed = self.reviewed(item)
        if reviewed is None:
            raise UroLensError("This image has not been analysed.")
        fields = reviewed.fields
        if field is None:
            box, cams = fields.layout.extent, fields.stitched_cams()
            summary, evidence = item.original, results.load_evidence(self.store, item)
            if not evidence and (examination := self._examination(item_id, run)):
                evidence = examination.explain()
        else:
            box, cams = fields.layout.box(field), fields.readings.cams[field]
            summary, evidence = stored_opinion(item.organ, fields.readings, field), None
            if summary.has_opinion and (examination := self._examination(item_id, run)):
                evidence = examination.explain(field)
                if not item.model or examination.grader.model.fingerprint != item.model.fingerprint:
                    evidence = evidence.of_tissue_alone()
                # A fresh reading has more detail, but an imported slide's pixels were re-encoded.
                elif (fresh := grade_field(examination, field)) and _agree(fresh[0], summary):
                    summary, cams = fresh
        if summary is None:
            raise UroLensError("This image has not been analysed.")
        rgb = self.picture(item, box, CLOSE_UP_PX)
        return CloseUp(box, rgb, summary, cams.astype(np.float32), evidence or Evidence())


def _agree(fresh: Summary, stored: Summary) -> bool:
    gaps = np.subtract(list(fresh.probabilities.values()), list(stored.probabilities.values()))
    return (fresh.label, fresh.status) == (stored.label, stored.status) and abs(gaps).max() < 0.01
