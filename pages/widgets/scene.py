"""An item as the viewer needs it described. Nothing here names the original file."""

import zlib
from typing import Any
from urllib.parse import urlencode

from urolens import workspace
from urolens.cases.records import Item
from urolens.figures.views import HOT_SPOT_COLOUR, RELABELLED, region_keys
from urolens.pipeline.fields import Layout
from urolens.pipeline.overlays import (
    HEAT_COLOURS,
    LEFT_OUT_KEY,
    OVERLAY_NAMES,
    Overlay,
    greying,
    is_smooth,
    legend,
)
from urolens.server.pictures import TILE_PX
from urolens.server.urls import api_url

Json = dict[str, Any]

HEAT_STOPS = ", ".join("rgb({} {} {})".format(*colour) for colour in HEAT_COLOURS[63::48])
"""For a CSS gradient."""


def describe_image(item: Item, *, in_pixels: bool = False) -> Json:
    """Its tiles and scale. In pixels, the viewer's µm stand for them and no length is claimed."""
    geometry = item.geometry
    scale = None if in_pixels or not geometry else geometry.scale
    return {
        "tiles_url": api_url(f"items/{item.id}/tiles"),
        "tile_px": TILE_PX,
        "size_px": (geometry or workspace.current().library.slide(item)).size_px,
        "um_per_px": scale.um_per_px if scale else 1,
        "scale_origin": scale.origin if scale else "unknown",
    }


def describe_overlays(item: Item, layout: Layout, *, field: int | None = None) -> list[Json]:
    """Every overlay on offer, with a heat map for each pattern: of one `field`, if given."""
    choices: list[tuple[Overlay, str]] = [
        (name, cam_class)
        for name in OVERLAY_NAMES
        for cam_class in (item.organ.classes if name == "cam" else [""])
    ]
    return [_describe_overlay(item, layout, *choice, field) for choice in choices]


def describe_corrections(item: Item, layout: Layout) -> Json:
    keys = region_keys(item.organ)
    return {
        "relabelled": [layout.box(index) for index in item.review.relabelled],
        "rejected": [layout.box(index) for index in sorted(item.review.rejected)],
        "regions": [
            region.model_dump() | {"key": keys[region.kind, region.pattern]}
            for region in item.review.regions
        ],
        "keys": {"relabelled": RELABELLED, "rejected": LEFT_OUT_KEY},
    }


def describe_hot_spot(item: Item) -> Json | None:
    if not (item.summary and item.summary.hot_spot):
        return None
    return item.summary.hot_spot.model_dump() | {
        "moved": item.review.hot_spot_um is not None,
        "key": (item.organ.landmark_name, HOT_SPOT_COLOUR),
        "landmarks_url": result_url(item, "landmarks.json"),
    }


def result_url(item: Item, path: str, **query: object) -> str:
    """The address changes whenever the result does, which tells the viewer to fetch it again."""
    state = item.model_dump_json(include={"run", "stage", "review"})
    given = {name: value for name, value in query.items() if value not in (None, "")}
    given["revision"] = zlib.crc32(state.encode())
    return api_url(f"items/{item.id}/{path}?{urlencode(given, doseq=True)}")


def _describe_overlay(
    item: Item, layout: Layout, name: Overlay, cam_class: str, field: int | None
) -> Json:
    label, field = OVERLAY_NAMES[name], field if cam_class else None
    url = result_url(item, f"overlays/{name}.png", field=field, **{"class": cam_class})
    return {
        "name": name,
        "cam_class": cam_class,
        "label": f"{label}: {item.organ.pattern(cam_class).name}" if cam_class else label,
        "url": None if name == "none" else url,
        "smooth": is_smooth(item.organ, name),
        "greying": greying(item.organ, name),
        "box": layout.extent if field is None else layout.box(field),
        "legend": _heat_legend(item, cam_class) if cam_class else legend(item.organ, name),
    }


def _heat_legend(item: Item, cam_class: str) -> list[tuple[str, str]]:
    name = f"{item.organ.pattern(cam_class).name}: weak to strong evidence"
    return [(name, f"linear-gradient(to right, {HEAT_STOPS})")]
