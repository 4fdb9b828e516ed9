"""Open the image of a stored item."""

from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.pipeline.errors import NoScaleError, UnreadableError
from urolens.pipeline.inputs.slides import Slide, open_slide

NOMINAL_UM_PER_PX = 1.0


def open_item(store: Store, item: Item) -> Slide:
    """At the scale that the clinician stated, or else the file's own."""
    path = store.source_path(item)
    if not path.exists():
        raise UnreadableError("The image file has been moved or deleted from its folder.")
    return open_slide(path, item.stated_scale.um_per_px if item.stated_scale else None)


def open_for_viewing(store: Store, item: Item) -> Slide:
    """Also an image with no scale, to be looked at in pixels and never measured."""
    try:
        return open_item(store, item)
    except NoScaleError:
        return open_slide(store.source_path(item), NOMINAL_UM_PER_PX)
