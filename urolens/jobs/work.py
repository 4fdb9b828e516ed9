"""What a worker process does with an item. Each step is saved, so any of them can be the last."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from urolens import qupath
from urolens.cases import features, history, images, results
from urolens.cases.database import StorageError
from urolens.cases.features import FeatureCache, has_same_fields
from urolens.cases.parts import adding_scenes, scene_title
from urolens.cases.records import (
    Case,
    EarlierResult,
    Geometry,
    Item,
    LinkedFile,
    ModelUsed,
    Progress,
    Scale,
    Stage,
)
from urolens.cases.scoring import score_slide, start_afresh
from urolens.cases.store import NotFoundError, Store
from urolens.catalogue import load_grader, model_folder
from urolens.pipeline.analysis import score_features
from urolens.pipeline.device import find_device
from urolens.pipeline.errors import (
    ModelError,
    NoScaleError,
    SeveralScenesError,
    UnreadableError,
    UroLensError,
)
from urolens.pipeline.examination import Encoded, Examination, read_features
from urolens.pipeline.fields import FieldMap, Layout, Readings
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.scale import choose_scale
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.quality import check_image
from urolens.pipeline.quality.artefacts import find_artefacts
from urolens.pipeline.review import Review
from urolens.pipeline.summary import Summary
from urolens.pipeline.tiling import kind_of
from urolens.settings import Settings

SAVE_EVERY_S = 0.7
OTHER_FIELDS = (
    "This model reads fields of another size than those that were corrected on this slide. "
    "Add the slide to the case again to use it."
)
REGIONS_OF_SCENES = (
    "The file holds several scenes, and its GeoJSON does not say on which it was drawn. Try again "
    "reads each scene; then apply the GeoJSON to the right one, under QuPath."
)

_loading_model = threading.Lock()


class _SupersededError(Exception):
    """The item was cancelled or started again while we worked on it."""


def warm_up(data_dir: Path) -> None:
    """Load the shipped models and compile their kernels before the first patch comes."""
    noise = np.random.default_rng(0).integers(256, size=(1, 256, 256, 3), dtype=np.uint8)
    with suppress(UroLensError):  # Noise is refused, but only once the checks have run.
        find_artefacts(noise[0], 1)
        check_image(list(noise), 1, "H&E")
    for organ in ORGANS.values():
        with suppress(ModelError):
            with _loading_model:
                grader = load_grader(organ)
            grader.read(noise, grader.profile(list(noise)))
    features.trim(Store(data_dir))


def run_item(data_dir: Path, item: Item) -> None:
    """Take an item one stage on. Only a StorageError is raised: other faults are its result."""
    with suppress(_SupersededError, NotFoundError):
        _Job(data_dir, item).run()


class _Job:
    def __init__(self, data_dir: Path, item: Item) -> None:
        self._models_dir = Settings(data_dir=data_dir).models_dir
        self._store = Store(data_dir)
        self._item = item

    def run(self) -> None:
        try:
            if self._item.stage == "queued":
                try:
                    self._admit()
                except SeveralScenesError as error:
                    self._split(error)
            elif self._item.is_busy:
                self._read_slide()
            elif self._item.wanted_model is not None:
                self._score_again(self._item.wanted_model)
        except (StorageError, NotFoundError):
            raise
        except UroLensError as error:
            with self._saving(self._item.stage) as item:
                item.fail(Summary.of_failure(error))
                item.needs_scale = isinstance(error, NoScaleError)

    def _admit(self) -> None:
        """Open the file. A patch is graded at once; a slide joins the line of slides."""
        stamp = images.file_stamp(self._store, self._item)
        with images.open_item(self._store, self._item) as slide:
            scale = self._scale_of(slide)
            geometry = Geometry(kind=kind_of(slide), size_px=slide.size_px, scale=scale)
            if scale.origin != "file":
                geometry.file_um_per_px = slide.own_um_per_px
            is_slide = geometry.kind == "slide"
            thumbnail = {} if is_slide else results.thumbnail_blob(images.thumbnail_of(slide))
            with self._saving("waiting" if is_slide else "queued", thumbnail) as item:
                item.geometry = geometry
                item.stated_scale = scale if slide.scale_origin == "stated" else None
                item.linked_file = LinkedFile(stamp=stamp) if item.is_linked else None
            if not is_slide:
                self._grade_patch(slide)

    def _split(self, scenes: SeveralScenesError) -> None:
        """Become the file's first scene, and queue the others."""
        if self._store.get(Case, self._item.case_id).is_lab_check:
            raise scenes  # Its one label cannot stand for each of them.
        if (regions := self._store.regions_path(self._item)).exists():
            regions.unlink()
            raise UnreadableError(REGIONS_OF_SCENES)
        with adding_scenes(self._store, self._item, scenes.count), self._saving("queued") as item:
            item.scene, item.title = 1, scene_title(item, 1)

    def _scale_of(self, slide: Slide) -> Scale:
        if slide.scale_origin == "file" and not self._item.stated_scale:
            return Scale(um_per_px=slide.um_per_px, origin="file")
        given = self._item.stated_scale or self._item.fallback_scale
        try:
            stated = given.um_per_px if given else None
            choose_scale(None, stated, is_flat=slide.is_flat, prefer=None)
        except NoScaleError:
            self._save_thumbnail(slide)
            raise
        assert given
        return given

    def _grade_patch(self, slide: Slide) -> None:
        grader = self._grader(self._item.model_folder)
        examination = Examination(slide, self._item.organ, grader)
        layout = examination.layout
        encoded = examination.encode(range(len(layout)))
        result = score_features(grader, layout, encoded)
        blobs = results.layout_blob(layout)
        blobs |= results.readings_blob(result.fields.readings, first_field=0)
        with self._saving("done", blobs) as item:
            item.original, item.model = self._of_patch(result.summary), _model_used(grader)
        self._cache(grader, layout).save(encoded, first_field=0)
        images.remember_content(self._store, self._item)

    def _read_slide(self) -> None:
        with self._saving("running"):
            pass
        stamp = images.file_stamp(self._store, self._item)
        with images.open_item(self._store, self._item) as slide:
            self._save_thumbnail(slide)
            self._read_fields(self._start_or_resume(slide))
        if self._item.is_linked and images.file_stamp(self._store, self._item) != stamp:
            raise images.ChangedFileError.of(self._item)
        fields = results.load_fields(self._store, self._item)
        assert fields is not None
        with self._saving("done") as item:
            score_slide(item, fields)
        images.remember_content(self._store, self._item)

    def _start_or_resume(self, slide: Slide) -> Examination:
        """A model that has changed meanwhile reads all fields again; corrections keep theirs."""
        grader, began_with = self._grader(self._item.model_folder), self._item.model
        has_changed = began_with and began_with.fingerprint != grader.model.fingerprint
        layout = results.load_layout(self._store, self._item)
        if has_changed and not self._item.review.has_edits:
            layout = None
        elif layout and not has_same_fields(grader, layout):
            raise ModelError(OTHER_FIELDS)
        examination = Examination(slide, self._item.organ, grader, layout)
        dropped = None if layout or self._item.review.has_edits else self._regions(examination)
        with self._saving("running", results.layout_blob(examination.layout)) as item:
            if dropped:
                history.note_step(self._store, item.id, item.review, dropped)
                item.review = dropped.model_copy(update={"specimen": item.review.specimen})
            if has_changed:
                self._store.clear_blobs(item.id, "readings")
                item.progress, item.run = Progress(), item.run + 1
            item.model, item.progress.total = _model_used(grader), len(examination.layout)
        return examination

    def _regions(self, examination: Examination) -> Review | None:
        """Those of the GeoJSON that came with a slide."""
        if not (path := self._store.regions_path(self._item)).exists():
            return None
        organ, layout, slide = examination.organ, examination.layout, examination.slide
        try:
            content = qupath.read_file(path)
            return qupath.from_geojson(content, organ, layout, slide.file_pixel_um)
        except UnreadableError as error:
            path.unlink()
            raise UnreadableError(
                f"{error} Try again reads the whole slide; then apply a mended file under QuPath."
            ) from error

    def _of_patch(self, summary: Summary) -> Summary:
        has_regions = self._store.regions_path(self._item).exists()
        return qupath.without_regions(summary) if has_regions else summary

    def _read_fields(self, examination: Examination) -> None:
        grader, layout = examination.grader, examination.layout
        cache, first, total = self._cache(grader, layout), self._item.progress.done, len(layout)
        started = saved = time.monotonic()
        done = first
        encoded: list[Encoded] = []
        parts: list[Readings] = []
        for run, readings in examination.read_with_features(first):
            parts.append(readings)
            encoded += run
            done += len(run)
            if (now := time.monotonic()) - saved < SAVE_EVERY_S and done < total:
                continue
            cache.save(encoded, first_field=done - len(encoded))
            blob = results.readings_blob(Readings.join(parts), first_field=done - len(encoded))
            seconds_left = (now - started) / (done - first) * (total - done)
            with self._saving("running", blob) as item:
                item.progress = Progress(done=done, total=total, seconds_left=seconds_left)
            saved, encoded, parts = now, [], []

    def _score_again(self, model: str) -> None:
        """From its features. The old result stands until the new one replaces it, in one step."""
        grader, layout = self._grader(model), results.load_layout(self._store, self._item)
        assert layout is not None
        if not has_same_fields(grader, layout):
            with self._saving("done") as item:
                if item.review.has_edits:
                    raise ModelError(OTHER_FIELDS)
                item.earlier.append(EarlierResult.of(item, replaced_for="model"))
                item.model_folder = model
                start_afresh(self._store, item)
            return
        runs, summary = self._cache(grader, layout).runs(), None
        if self._item.is_slide:
            fields = FieldMap(layout, read_features(grader, layout, runs))
        else:
            result = score_features(grader, layout, [one for run in runs for one in run])
            fields, summary = result.fields, self._of_patch(result.summary)
        readings = results.readings_blob(fields.readings, first_field=0)
        with self._saving("done") as item:
            for stale in ("readings", "evidence"):
                self._store.clear_blobs(item.id, stale)
            self._store.put_blobs(item.id, readings)
            item.earlier.append(EarlierResult.of(item, replaced_for="model"))
            item.model, item.model_folder, item.wanted_model = _model_used(grader), model, None
            item.run, item.original = item.run + 1, summary
            if item.is_slide:
                score_slide(item, fields)

    def _grader(self, model: str) -> Grader[Any]:
        with _loading_model:
            return load_grader(self._item.organ, model_folder(model, self._models_dir))

    def _cache(self, grader: Grader[Any], layout: Layout) -> FeatureCache:
        return FeatureCache(self._store, self._item, grader, layout)

    def _save_thumbnail(self, slide: Slide) -> None:
        with self._saving(self._item.stage, results.thumbnail_blob(images.thumbnail_of(slide))):
            pass

    @contextmanager
    def _saving(self, stage: Stage, blobs: dict[str, bytes] | None = None) -> Iterator[Item]:
        with self._store.editing(Item, self._item.id) as item:
            ours = self._item.run, self._item.is_busy, self._item.wanted_model
            if (item.run, item.is_busy, item.wanted_model) != ours:
                raise _SupersededError
            self._store.put_blobs(item.id, blobs or {})
            item.stage = stage
            yield item
        self._item = item


def _model_used(grader: Grader[Any]) -> ModelUsed:
    return ModelUsed.of(grader.model, find_device().name)
