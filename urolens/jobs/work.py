"""What a worker process does with an item. Each step is saved, so any of them can be the last."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from urolens.cases import results
from urolens.cases.database import StorageError
from urolens.cases.images import open_for_viewing, open_item
from urolens.cases.records import Geometry, Item, ModelUsed, Progress, Scale, Stage
from urolens.cases.store import NotFoundError, Store
from urolens.catalogue import load_grader, model_folder
from urolens.isolation import Report
from urolens.pipeline.analysis import grade_patch
from urolens.pipeline.device import find_device
from urolens.pipeline.errors import NoScaleError, UroLensError
from urolens.pipeline.examination import Examination
from urolens.pipeline.fields import Layout, Readings
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.review import Review
from urolens.pipeline.scoring import summarise_slide
from urolens.pipeline.summary import Summary
from urolens.pipeline.tiling import kind_of, size_um
from urolens.settings import Settings

SAVE_EVERY_S = 0.7
THUMBNAIL_PX = 320


class _SupersededError(Exception):
    """The item was cancelled or started again while we worked on it."""


def warm_up(report: Report) -> None:
    """Load the shipped models and compile their kernels before the first patch comes."""
    for organ in ORGANS.values():
        grader = load_grader(organ)
        noise = np.random.default_rng(0).integers(256, size=(1, 256, 256, 3), dtype=np.uint8)
        profile = grader.profile(list(noise))
        grader.read(noise, profile)
        grader.explain(noise[0], profile)


def run_item(data_dir: Path, item_id: str, report: Report) -> str:
    """Take an item one stage on. Returns why the store could not be written, if it could not."""
    try:
        with suppress(_SupersededError, NotFoundError):
            _Job(data_dir, item_id).run()
    except StorageError as error:
        return str(error)
    return ""


class _Job:
    def __init__(self, data_dir: Path, item_id: str) -> None:
        self._models_dir = Settings(data_dir=data_dir).models_dir
        self._store = Store(data_dir)
        self._item = self._store.get(Item, item_id)

    def run(self) -> None:
        try:
            if self._item.stage == "queued":
                self._admit()
            elif self._item.is_busy:
                self._read_slide()
        except (StorageError, NotFoundError):
            raise
        except UroLensError as error:
            with self._saving("done") as item:
                item.original = Summary.of_failure(error)
                item.needs_scale = isinstance(error, NoScaleError)

    def _admit(self) -> None:
        """Open the file. A patch is graded at once; a slide joins the line of slides."""
        with self._open() as slide:
            stated = self._item.stated_scale if slide.scale_origin == "user" else None
            scale = stated or Scale(um_per_px=slide.um_per_px, origin="file")
            geometry = Geometry(kind=kind_of(slide), size_px=slide.size_px, scale=scale)
            is_slide = geometry.kind == "slide"
            with self._saving("waiting" if is_slide else "queued") as item:
                item.geometry = geometry
            if is_slide:
                return
            self._save_thumbnail(slide)
            examination = self._examine(slide)
            result = grade_patch(examination)
            blobs = {
                **results.layout_blob(result.fields.layout),
                **results.readings_blob(result.fields.readings, first_field=0),
            }
            with self._saving("done", blobs) as item:
                item.original, item.model = result.summary, self._model_used(examination)

    def _open(self) -> Slide:
        try:
            return open_item(self._store, self._item)
        except NoScaleError:
            if self._item.fallback_scale and not self._item.stated_scale:
                with self._saving("queued") as item:
                    item.stated_scale = item.fallback_scale
                return self._open()
            with open_for_viewing(self._store, self._item) as slide:
                self._save_thumbnail(slide)
            raise

    def _read_slide(self) -> None:
        with self._saving("running"):
            pass
        with open_item(self._store, self._item) as slide:
            self._save_thumbnail(slide)
            examination = self._start_or_resume(slide)
            first, total = self._item.progress.done, len(examination.layout)
            started = saved = time.monotonic()
            done, unsaved = first, []
            for part in examination.read_all(first):
                unsaved.append(part)
                done += len(part)
                if (now := time.monotonic()) - saved < SAVE_EVERY_S and done < total:
                    continue
                run = Readings.join(unsaved)
                blob = results.readings_blob(run, first_field=done - len(run))
                seconds_left = (now - started) / (done - first) * (total - done)
                with self._saving("running", blob) as item:
                    item.progress = Progress(done=done, total=total, seconds_left=seconds_left)
                saved, unsaved = now, []
        fields = results.load_fields(self._store, self._item)
        with self._saving("done") as item:
            assert fields is not None
            item.original = summarise_slide(
                item.organ, fields, Review(specimen=item.review.specimen)
            )
            if item.review.has_edits:
                item.corrected = summarise_slide(item.organ, fields, item.review)

    def _start_or_resume(self, slide: Slide) -> Examination:
        layout = results.load_layout(self._store, self._item)
        examination = self._examine(slide, layout)
        model = self._model_used(examination)
        if layout and self._item.model and self._item.model.fingerprint != model.fingerprint:
            raise UroLensError("The model has changed since this analysis began: run it again.")
        with self._saving("running", results.layout_blob(examination.layout)) as item:
            item.model, item.progress.total = model, len(examination.layout)
        return examination

    def _examine(self, slide: Slide, layout: Layout | None = None) -> Examination:
        organ = self._item.organ
        grader = load_grader(organ, model_folder(self._item.model_folder, self._models_dir))
        return Examination(slide, organ, grader, layout)

    @staticmethod
    def _model_used(examination: Examination) -> ModelUsed:
        return ModelUsed.of(examination.grader.model, find_device().name)

    def _save_thumbnail(self, slide: Slide) -> None:
        rgb, _ = slide.survey(max(size_um(slide)) / THUMBNAIL_PX)
        with self._saving(self._item.stage, results.thumbnail_blob(rgb)):
            pass

    @contextmanager
    def _saving(self, stage: Stage, blobs: dict[str, bytes] | None = None) -> Iterator[Item]:
        with self._store.editing(Item, self._item.id) as item:
            if item.run != self._item.run or not item.is_busy:
                raise _SupersededError
            self._store.put_blobs(item.id, blobs or {})
            item.stage = stage
            yield item
        self._item = item
