"""Open the image of a stored item, and only if it is still the one that was analysed."""

import math
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from urolens import blobs
from urolens.cases.database import StorageError
from urolens.cases.records import Geometry, Item, LinkedFile
from urolens.cases.results import load_thumbnail
from urolens.cases.store import Store
from urolens.pipeline.arrays import Rgb
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.discovery import content_hash
from urolens.pipeline.inputs.scale import is_plausible
from urolens.pipeline.inputs.slides import Slide, open_slide
from urolens.pipeline.tiling import size_um

NOMINAL_UM_PER_PX = 1.0
THUMBNAIL_PX = 320
MAX_THUMBNAIL_DIFFERENCE = 12
"""In grey levels, averaged over one of JPEG's blocks, whose mean its coding hardly changes."""


class ChangedFileError(UnreadableError):
    """Another image now lies where a linked one did."""

    @classmethod
    def of(cls, item: Item) -> "ChangedFileError":
        return cls(
            f"{item.title}: this file has changed since it was analysed, so its tissue is not "
            "shown. Put the original back, or add the file to a case again."
        )


def open_item(store: Store, item: Item) -> Slide:
    """Raises UnreadableError if its file is gone, or has changed since it was analysed."""
    stamp, known = file_stamp(store, item), item.linked_file
    is_suspect = item.is_linked and item.geometry and not (known and known.stamp == stamp)
    path, sha256 = store.source_path(item), known.sha256 if known else ""
    if is_suspect and sha256 and _content_hash(path, stamp) != sha256:
        raise ChangedFileError.of(item)
    with ExitStack() as opened:
        try:
            slide = opened.enter_context(open_as_item(path, item))
        except UnreadableError:
            if is_suspect:
                raise ChangedFileError.of(item) from None
            raise
        if is_suspect:
            if not (sha256 or _looks_as_before(store, item, slide)):
                raise ChangedFileError.of(item)
            _remember(store, item, LinkedFile(stamp=stamp, sha256=sha256))
        opened.pop_all()
    return slide


def open_as_item(path: Path, item: Item) -> Slide:
    """At the scale that the clinician stated, or else the file's own, or else their fallback.

    An image with none is opened too, to be looked at in pixels. It is never given a geometry.
    """
    given, prefer = item.stated_scale or item.fallback_scale, item.prefer_scale
    if settled := item.geometry.scale if item.geometry else item.stated_scale:
        prefer = "file" if settled.origin == "file" else "stated"
    if given and is_plausible(given.um_per_px):
        slide = open_slide(path, given.um_per_px, prefer_scale=prefer, scene=item.scene)
    else:
        slide = open_slide(path, NOMINAL_UM_PER_PX, prefer_scale="file", scene=item.scene)
    with ExitStack() as opened:
        opened.enter_context(slide)
        if item.crop_px:
            slide.crop(*item.crop_px)
        opened.pop_all()
    return slide


def fits_geometry(slide: Slide, geometry: Geometry) -> bool:
    has_same_scale = math.isclose(slide.um_per_px, geometry.scale.um_per_px, rel_tol=1e-4)
    return slide.size_px == geometry.size_px and has_same_scale


def file_stamp(store: Store, item: Item) -> tuple[int, int]:
    """Bytes, and the time of the last write. While these stay, so does the content."""
    path = store.source_path(item)
    try:
        states = [one.stat() for one in (path.iterdir() if path.is_dir() else [path])]
    except OSError:
        raise UnreadableError(
            f"The file of {item.title} has been moved or deleted from its folder."
        ) from None
    return sum(one.st_size for one in states), max((one.st_mtime_ns for one in states), default=0)


def remember_content(store: Store, item: Item) -> None:
    """So that a linked file that was only copied or restored is known again. It reads it all."""
    if known := item.linked_file:
        with suppress(UnreadableError):
            sha256 = content_hash(store.source_path(item))
            if file_stamp(store, item) == known.stamp:
                _remember(store, item, LinkedFile(stamp=known.stamp, sha256=sha256))


def thumbnail_of(slide: Slide) -> Rgb:
    return slide.survey(max(max(size_um(slide)) / THUMBNAIL_PX, slide.um_per_px))[0]


@lru_cache(maxsize=64)
def _content_hash(path: Path, _stamp: tuple[int, int]) -> str:
    return content_hash(path)


def _looks_as_before(store: Store, item: Item, slide: Slide) -> bool:
    """For a file whose content was never recorded, as its analysis did not end or came earlier."""
    assert item.geometry
    if not fits_geometry(slide, item.geometry):
        return False
    if (jpeg := load_thumbnail(store, item)) is None:
        return True  # Nothing of it has been read yet.
    before, now = blobs.decode_jpeg(jpeg), thumbnail_of(slide)
    blocks = max(1, now.shape[1] // 8), max(1, now.shape[0] // 8)
    means = [cv2.resize(rgb, blocks, interpolation=cv2.INTER_AREA) for rgb in (before, now)]
    return bool(np.max(cv2.absdiff(means[0], means[1]).mean(axis=2)) <= MAX_THUMBNAIL_DIFFERENCE)


def _remember(store: Store, item: Item, linked_file: LinkedFile) -> None:
    with suppress(StorageError), store.editing(Item, item.id) as stored:
        if stored.run == item.run:
            stored.linked_file = linked_file
