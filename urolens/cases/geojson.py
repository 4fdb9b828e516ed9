"""A stored slide's corrections to and from QuPath."""

from urolens import qupath
from urolens.cases import viewing
from urolens.cases.library import Library, in_viewer
from urolens.cases.records import Item
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.review import Review, Reviewed


def export_geojson(library: Library, item_id: str) -> bytes:
    item, reviewed, pixel_um = _as_it_stands(library, item_id)
    return qupath.to_geojson(reviewed, item.summary.hot_spot if item.summary else None, pixel_um)


def apply_geojson(library: Library, item_id: str, content: bytes, review: Review) -> None:
    """Replace the corrections of `review`, which is being edited, with those of a file."""
    item, reviewed, pixel_um = _as_it_stands(library, item_id)
    found = qupath.from_geojson(content, item.organ, reviewed.fields.layout, pixel_um, onto=review)
    if found == Review(specimen=review.specimen, cores=review.cores):
        raise UroLensError("This GeoJSON holds no region or correction, so nothing was changed.")
    for name, value in found:
        setattr(review, name, value)


def _as_it_stands(library: Library, item_id: str) -> tuple[Item, Reviewed, qupath.PixelSize]:
    item = library.store.get(Item, item_id)
    if item.is_hidden or item.stage != "done" or not (reviewed := library.reviewed(item)):
        raise UroLensError("This slide has no result to show.")
    return item, reviewed, in_viewer(viewing.file_pixel_um, library.slide(item).key)
