"""What the viewing process does for a `Library`: it decodes pixels, and measures evidence.

It keeps the images that were looked at last open, up to a number of bytes.
"""

import math
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from urolens.cases import results
from urolens.cases.images import fits_geometry, open_as_item, open_item
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.cases.transfer import pixels
from urolens.catalogue import load_grader, model_folder
from urolens.pipeline.analysis import grade_field
from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.errors import ModelError, RefusedError
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.examination import Examination
from urolens.pipeline.inputs.levels import CACHE_BYTES
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.summary import Summary
from urolens.settings import Settings

OPEN_BYTES = 400 * 10**6
"""An image that is larger by itself is the only one kept."""
OPEN_IMAGES = 16
BYTES_A_PIXEL = 4
OTHER_MODEL = (
    "The model that gave this result is no longer at hand. These measurements are by today's "
    "model, without its votes or reference ranges."
)

Corner = tuple[float, float]


class ImageKey(NamedTuple):
    """Changes with the item's analysis and with its file, so nothing older is ever shown."""

    data_dir: Path
    item_id: str
    run: int
    stated_um_per_px: float | None
    file_stamp: tuple[int, int]


class Explanation(NamedTuple):
    evidence: Evidence
    note: str = ""
    """Why there is less than usual."""


def describe(key: ImageKey) -> tuple[tuple[int, int], float, bool]:
    """Its size, its scale, and whether it is a flat picture."""
    with _images.using(key) as image:
        return image.slide.size_px, image.slide.um_per_px, image.slide.is_flat


def file_pixel_um(key: ImageKey) -> tuple[float, float]:
    with _images.using(key) as image:
        return image.slide.file_pixel_um


def read(key: ImageKey, level0_xy: Corner, size_px: tuple[int, int], um_per_px: float) -> Rgb:
    with _images.using(key) as image:
        return image.slide.read(level0_xy, size_px, um_per_px)


def survey(
    key: ImageKey, um_per_px: float, level0_xy: Corner, size_px: tuple[int, int] | None
) -> tuple[Rgb, Mask]:
    with _images.using(key) as image:
        return image.slide.survey(um_per_px, level0_xy, size_px)


def is_image_of(path: Path, item: Item) -> bool:
    """Whether a file that is not stored yet has the item's size and scale."""
    assert item.geometry
    with open_as_item(path, item) as slide:
        return fits_geometry(slide, item.geometry)


def write_clean_copy(key: ImageKey, source: Path, folder: Path) -> Path:
    with _images.using(key) as image:
        return pixels.write_clean_copy(image.slide, source, folder)


def read_field(key: ImageKey, index: int) -> tuple[Summary, Floats] | None:
    """In more detail than was stored, if the model that read the slide is at hand."""
    with _images.using(key) as image, suppress(ModelError, RefusedError):
        examination, is_own_model = image.examine()
        return grade_field(examination, index) if is_own_model else None
    return None


def explain(key: ImageKey, index: int | None) -> Explanation:
    """The evidence in one field or, with no index, in a patch."""
    with _images.using(key) as image:
        try:
            examination, is_own_model = image.examine()
            evidence = examination.explain(index)
        except (ModelError, RefusedError) as error:
            return Explanation(Evidence(), f"Nothing could be measured. {error}")
    if is_own_model:
        return Explanation(evidence)
    return Explanation(evidence.of_tissue_alone(), OTHER_MODEL)


def close(item_ids: list[str]) -> None:
    """Returns once their files are let go."""
    _images.close(set(item_ids))


def warm_up() -> None:
    """Load the shipped models and their kernels before the first evidence is asked for."""
    noise = np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8)
    for organ in ORGANS.values():
        with suppress(ModelError):  # The first real image will say what is wrong.
            with _loading_model:
                grader = load_grader(organ)
            grader.explain(noise, grader.profile([noise]))


@dataclass
class _OpenImage:
    store: Store
    item: Item
    slide: Slide
    users: int = 0
    _examination: Examination | None = None
    _examining: threading.Lock = field(default_factory=threading.Lock)

    @property
    def held_bytes(self) -> int:
        """At most: all of a flat picture, and a slide's cache of tiles."""
        whole = BYTES_A_PIXEL * math.prod(self.slide.size_px)
        return whole if self.slide.is_flat else min(whole, CACHE_BYTES)

    def examine(self) -> tuple[Examination, bool]:
        """With the item's own model or, if that is gone, the one that ships; and which it is."""
        item = self.store.get(Item, self.item.id)
        models_dir = Settings(data_dir=self.store.folder).models_dir
        with _loading_model:
            try:
                grader = load_grader(item.organ, model_folder(item.model_folder, models_dir))
            except ModelError:
                grader = load_grader(item.organ)
        with self._examining:
            if self._examination is None or self._examination.grader is not grader:
                layout = results.load_layout(self.store, item)
                self._examination = Examination(self.slide, item.organ, grader, layout)
            is_own_model = bool(item.model and item.model.fingerprint == grader.model.fingerprint)
            return self._examination, is_own_model


class _OpenImages:
    """Each is decoded once, however many ask for it together, and never closed while in use."""

    def __init__(self) -> None:
        self._open: OrderedDict[ImageKey, _OpenImage] = OrderedDict()
        self._changed = threading.Condition()
        self._opening = threading.Lock()

    @contextmanager
    def using(self, key: ImageKey) -> Iterator[_OpenImage]:
        if (image := self._take(key)) is None:
            with self._opening:  # One at a time, so that each has room.
                image = self._take(key) or self._add(key)
        try:
            yield image
        finally:
            with self._changed:
                image.users -= 1
                self._changed.notify_all()

    def close(self, item_ids: set[str]) -> None:
        with self._opening, self._changed:
            keys = [key for key in self._open if key.item_id in item_ids]
            for image in [self._open.pop(key) for key in keys]:
                while image.users:
                    self._changed.wait()
                image.slide.close()

    def _take(self, key: ImageKey) -> _OpenImage | None:
        with self._changed:
            if image := self._open.get(key):
                self._open.move_to_end(key)
                image.users += 1
            return image

    def _add(self, key: ImageKey) -> _OpenImage:
        store = Store(key.data_dir)
        item = store.get(Item, key.item_id)
        # Room is made first, before it is known whether this is a flat picture.
        whole = BYTES_A_PIXEL * math.prod(item.geometry.size_px) if item.geometry else math.inf
        self._make_room(min(whole, OPEN_BYTES // 2))
        image = _OpenImage(store, item, open_item(store, item), users=1)
        self._make_room(image.held_bytes)
        with self._changed:
            self._open[key] = image
        return image

    def _make_room(self, needed_bytes: float) -> None:
        with self._changed:
            for key in [key for key, image in self._open.items() if not image.users]:
                held_bytes = sum(image.held_bytes for image in self._open.values())
                if held_bytes + needed_bytes > OPEN_BYTES or len(self._open) >= OPEN_IMAGES:
                    self._open.pop(key).slide.close()


_images = _OpenImages()
_loading_model = threading.Lock()
