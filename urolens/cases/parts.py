"""Further images from an item's file: its other scenes, and crops."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from urolens.cases.database import storage_error
from urolens.cases.records import Case, Item
from urolens.cases.store import Store
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.multifile import slide_files
from urolens.pipeline.review import Review

INHERITED = {
    *("case_id", "original_name", "source", "provenance", "is_synthetic", "organ_key"),
    *("model_folder", "stated_scale", "fallback_scale", "prefer_scale", "held_back", "scene"),
}


@contextmanager
def adding_scenes(store: Store, item: Item, count: int) -> Iterator[None]:
    """A transaction that adds scenes 2 to `count`. In it, the caller makes `item` scene 1."""
    others = [_part_of(item, scene_title(item, n), scene=n) for n in range(2, count + 1)]
    with _sharing_files(store, item, others), store.transaction():
        yield
        for other in others:
            store.add(other)


def scene_title(item: Item, scene: int) -> str:
    return f"{item.title}, scene {scene}"


def add_crop(store: Store, item: Item, box_px: Sequence[float]) -> Item:
    """A new image of the case. `box_px` is left, top, right and bottom on the item as it shows."""
    assert item.geometry
    left, top, right, bottom = (
        min(max(round(edge), 0), side)
        for edge, side in zip(box_px, item.geometry.size_px * 2, strict=True)
    )
    if right <= left or bottom <= top:
        raise UroLensError("Draw the crop on the picture.")
    x, y = item.crop_px[:2] if item.crop_px else (0, 0)
    crop = _part_of(item, "", crop_px=(x + left, y + top, x + right, y + bottom))
    crop.stated_scale = item.geometry.scale
    with _sharing_files(store, item, [crop]), store.editing(Case, item.case_id) as case:
        case.images_added += 1
        crop.title = f"Image {case.images_added}, a crop of {item.title.split(',')[0]}"
        return store.add(crop)


def _part_of(item: Item, title: str, **changes: object) -> Item:
    own = {"title": title, "review": Review(specimen=item.review.specimen)}
    return Item.model_validate(item.model_dump(include=INHERITED) | own | changes)


@contextmanager
def _sharing_files(store: Store, item: Item, others: Sequence[Item]) -> Iterator[None]:
    """Each has its own link to every file, so that any of them can be deleted alone."""
    try:
        for file in [] if item.is_linked else slide_files(store.source_path(item)):
            for other in others:
                link = store.item_folder(other.id) / file.relative_to(store.item_folder(item.id))
                link.parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(file, link)
                except OSError:  # Network drives and exFAT have no links.
                    shutil.copyfile(file, link)
        yield
    except BaseException as error:
        store.remove_files([other.id for other in others])
        if isinstance(error, OSError):
            raise storage_error(error) from None
        raise
