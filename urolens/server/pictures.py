"""The pictures that the viewer and the galleries fetch: tiles, overlays and thumbnails."""

import math

import numpy as np
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from pipeline.arrays import encode_jpeg, encode_png
from pipeline.errors import UnreadableError
from pipeline.overlays import OVERLAY_NAMES, draw_overlay
from urolens import workspace
from urolens.cases.records import Item
from urolens.cases.results import load_thumbnail

TILE_PX = 256
UNREADABLE_GREY = 200
NOT_KEPT = {"Cache-Control": "no-store"}
"""So that deleting a case leaves none of its tissue in the browser's cache."""


def tile(request: Request) -> Response:
    """Deep Zoom numbering: the last level is full size, and each before it is half the next."""
    slide = workspace.current().library.slide(_item(request))
    level, column, row = (request.path_params[name] for name in ("level", "column", "row"))
    last_level = math.ceil(math.log2(max(slide.size_px)))
    if level > last_level:
        raise HTTPException(404)
    step = 2 ** (last_level - level)
    corner = (column * TILE_PX * step, row * TILE_PX * step)
    width, height = (
        min(TILE_PX, -((start - side) // step))
        for side, start in zip(slide.size_px, corner, strict=True)
    )
    if min(width, height) <= 0:
        raise HTTPException(404)
    try:
        rgb = slide.read(corner, (width, height), slide.um_per_px * step)
    except UnreadableError:
        rgb = np.full((height, width, 3), UNREADABLE_GREY, np.uint8)
    return Response(encode_jpeg(rgb, quality=85), media_type="image/jpeg", headers=NOT_KEPT)


def overlay(request: Request) -> Response:
    """It spans the layout's extent. `?class=` picks the heat map's pattern."""
    item, name = _item(request), request.path_params["overlay"]
    cam_class = request.query_params.get("class", item.organ.classes[-1])
    reviewed = workspace.current().library.reviewed(item)
    if not reviewed or name not in OVERLAY_NAMES or cam_class not in item.organ.classes:
        raise HTTPException(404)
    rgba = draw_overlay(reviewed, name, cam_class=cam_class)
    return Response(encode_png(rgba), media_type="image/png", headers=NOT_KEPT)


def thumbnail(request: Request) -> Response:
    jpeg = load_thumbnail(workspace.current().store, _item(request))
    if jpeg is None:
        raise HTTPException(404)
    return Response(jpeg, media_type="image/jpeg", headers=NOT_KEPT)


def _item(request: Request) -> Item:
    return workspace.current().store.get(Item, request.path_params["item_id"])
