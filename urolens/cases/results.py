"""An item's bulky results, as the blobs that the store keeps."""

import zlib
from typing import TypeVar

from pydantic import TypeAdapter

from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.pipeline.arrays import Rgb, encode_jpeg
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import FieldMap, Layout, Readings

Stored = TypeVar("Stored")

_LAYOUT, _READINGS, _EVIDENCE = TypeAdapter(Layout), TypeAdapter(Readings), TypeAdapter(Evidence)


def layout_blob(layout: Layout) -> dict[str, bytes]:
    return {"layout": _pack(_LAYOUT, layout)}


def readings_blob(readings: Readings, *, first_field: int) -> dict[str, bytes]:
    return {f"readings-{first_field:08}": _pack(_READINGS, readings)}


def evidence_blob(evidence: Evidence) -> dict[str, bytes]:
    return {"evidence": _pack(_EVIDENCE, evidence)}


def thumbnail_blob(rgb: Rgb) -> dict[str, bytes]:
    return {"thumbnail": encode_jpeg(rgb)}


def load_layout(store: Store, item: Item) -> Layout | None:
    return next(iter(_load(_LAYOUT, store, item, "layout")), None)


def load_fields(store: Store, item: Item) -> FieldMap | None:
    """The map as far as it has been read."""
    layout = load_layout(store, item)
    parts = _load(_READINGS, store, item, "readings")
    return FieldMap.assemble(layout, parts, len(item.organ.classes)) if layout else None


def load_evidence(store: Store, item: Item) -> Evidence | None:
    """A patch's evidence. A slide's is measured a field at a time, when it is asked for."""
    return next(iter(_load(_EVIDENCE, store, item, "evidence")), None)


def load_thumbnail(store: Store, item: Item) -> bytes | None:
    """A JPEG, for any item that could be opened."""
    return store.blobs(item.id, "thumbnail").get("thumbnail")


def _pack(adapter: TypeAdapter[Stored], value: Stored) -> bytes:
    return zlib.compress(adapter.dump_json(value), level=1)


def _load(adapter: TypeAdapter[Stored], store: Store, item: Item, prefix: str) -> list[Stored]:
    blobs = store.blobs(item.id, prefix).values()
    return [adapter.validate_json(zlib.decompress(blob)) for blob in blobs]
