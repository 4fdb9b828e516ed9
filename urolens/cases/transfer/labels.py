"""The clinician's labels as training data: a zip of patches and the table that names them."""

import zipfile
from collections.abc import Generator, Iterator, Sequence

from urolens.cases.library import Library
from urolens.cases.records import Item
from urolens.cases.transfer.packing import Pipe
from urolens.learning.labels import labels_of
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.fields import Box
from urolens.tables import csv_bytes

COLUMNS = ["file", "label", "group", "um_per_px"]
FINEST_UM_PER_PX = 0.5


def labelled_boxes(library: Library, item: Item) -> Iterator[tuple[str, Box, str]]:
    """The name, place and label of each labelled field, or of a patch with an own opinion."""
    if item.geometry is None:
        return
    if item.geometry.kind == "patch" and item.own_opinion in item.organ.labels:
        yield item.id, item.geometry.extent, item.own_opinion
    for label in labels_of(library.store, item):
        if label.field is not None:
            yield f"{item.id}-{label.field}", label.box, label.key


def pack_labels(library: Library, items: Sequence[Item]) -> Generator[bytes, None, None]:
    """A folder an organ, each with a `labels.csv` that `urolens train` reads. A case is a group.

    The zip comes a patch at a time. A file that is gone is refused before the first.
    """
    for item in items:
        if item.is_linked and any(labelled_boxes(library, item)):
            library.slide(item)
    return _chunks(library, items)


def _chunks(library: Library, items: Sequence[Item]) -> Generator[bytes, None, None]:
    rows: dict[str, list[dict[str, object]]] = {}
    pipe = Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for item in items:
            for name, box, label in labelled_boxes(library, item):
                longest_um = max(box.width_um, box.height_um)
                side_px = round(longest_um / max(library.slide(item).um_per_px, FINEST_UM_PER_PX))
                file = f"patches/{name}.png"
                png = encode_png(library.picture(item, box, side_px))
                archive.writestr(f"{item.organ_key}/{file}", png)
                values = [file, label, f"case-{item.case_id}", f"{longest_um / side_px:.5f}"]
                rows.setdefault(item.organ_key, []).append(dict(zip(COLUMNS, values, strict=True)))
                yield pipe.drain()
        for organ_key, table in rows.items():
            archive.writestr(f"{organ_key}/labels.csv", csv_bytes(table))
    yield pipe.drain()
