"""A stored slide's corrections to and from QuPath."""

from pathlib import Path

from urolens import qupath
from urolens.cases import viewing
from urolens.cases.library import Library, in_viewer
from urolens.cases.records import Item
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.review import Review, Reviewed
from urolens.workspace import Workspace


def export_geojson(library: Library, item_id: str) -> bytes:
    item, reviewed, pixel_um = _as_it_stands(library, item_id)
    return qupath.to_geojson(reviewed, item.summary.hot_spot if item.summary else None, pixel_um)


def apply_geojson(space: Workspace, item_id: str, file: Path) -> None:
    """Replace its corrections with those of a file, in one step. Its cores stay as grouped."""
    item, reviewed, pixel_um = _as_it_stands(space.library, item_id)
    layout, content = reviewed.fields.layout, qupath.read_file(file)
    found = qupath.from_geojson(content, item.organ, layout, pixel_um)
    if not found.has_edits:
        raise UroLensError("This GeoJSON holds no region or correction, so nothing was changed.")
    with space.correcting(item_id) as review:
        if space.store.get(Item, item_id).run != item.run:
            raise UroLensError("This slide has been analysed again. Apply the file once more.")
        for name in Review.model_fields.keys() - {"specimen", "cores"}:
            setattr(review, name, getattr(found, name))


def _as_it_stands(library: Library, item_id: str) -> tuple[Item, Reviewed, qupath.PixelSize]:
    item = library.store.get(Item, item_id)
    reviewed = library.reviewed(item) if item.is_slide and item.stage == "done" else None
    if item.is_hidden or not reviewed:
        raise UroLensError("This slide has no result to show.")
    return item, reviewed, in_viewer(viewing.file_pixel_um, library.slide(item).key)
