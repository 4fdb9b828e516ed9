"""An item's bulky results, as the blobs that the store keeps and a case file carries."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TypeVar

from pydantic import TypeAdapter

from urolens import blobs
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.pipeline.arrays import Rgb, encode_jpeg
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import FieldMap, Layout, Readings

THUMBNAIL_QUALITY = 55
TREES_BLOB = "trees"
"""A cache of its tree features, which no case file carries."""

Stored = TypeVar("Stored")

LAYOUT, READINGS, EVIDENCE = TypeAdapter(Layout), TypeAdapter(Readings), TypeAdapter(Evidence)


def layout_blob(layout: Layout) -> dict[str, bytes]:
    return {"layout": blobs.encode(asdict(layout))}


def readings_blob(readings: Readings, *, first_field: int) -> dict[str, bytes]:
    return {readings_name(first_field): blobs.encode(asdict(readings))}


def readings_name(first_field: int) -> str:
    return f"readings-{first_field:08}"


def thumbnail_blob(rgb: Rgb) -> dict[str, bytes]:
    return {"thumbnail": encode_jpeg(rgb, quality=THUMBNAIL_QUALITY)}


def load_layout(store: Store, item: Item) -> Layout | None:
    return next(iter(_load(LAYOUT, store, item, "layout")), None)


def load_fields(store: Store, item: Item) -> FieldMap | None:
    """The map as far as it has been read."""
    layout = load_layout(store, item)
    parts = _load(READINGS, store, item, "readings")
    return FieldMap.assemble(layout, parts, len(item.organ.classes)) if layout else None


def load_evidence(store: Store, item: Item) -> Evidence | None:
    """Where it was stored with the result. Otherwise it is measured when it is asked for."""
    return next(iter(_load(EVIDENCE, store, item, "evidence")), None)


def load_thumbnail(store: Store, item: Item) -> bytes | None:
    """A JPEG, for any item that could be opened."""
    return store.blobs(item.id, "thumbnail").get("thumbnail")


def parse(kind: TypeAdapter[Stored], stored: Mapping[str, bytes]) -> list[Stored]:
    return [kind.validate_python(blobs.decode(blob)) for blob in stored.values()]


def _load(kind: TypeAdapter[Stored], store: Store, item: Item, prefix: str) -> list[Stored]:
    with store.reading():
        return parse(kind, store.blobs(item.id, prefix))
