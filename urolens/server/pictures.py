"""What the viewer and the galleries fetch of an item: tiles, overlays, points and thumbnails."""

import math
from urllib.parse import urlencode

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from urolens import workspace
from urolens.cases.records import Item, View
from urolens.cases.results import load_thumbnail
from urolens.pipeline.arrays import Floats, encode_jpeg, encode_png
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.fields import Box
from urolens.pipeline.overlays import OVERLAY_NAMES, colour_cams, draw_overlay
from urolens.pipeline.review import Reviewed
from urolens.server.urls import api_url

TILE_PX = 256
VIEW_PX = 480
MAX_PART_PX = 1200
MAX_PART_UM = 10_000
UNREADABLE_GREY = 200
NOT_KEPT = {"Cache-Control": "no-store"}
"""So that deleting a case leaves none of its tissue in the browser's cache."""


class _Query(BaseModel):
    cam_class: str = Field("", alias="class")
    field: NonNegativeInt | None = None
    cut_um: PositiveFloat | None = None


class _Part(BaseModel, allow_inf_nan=False):
    x_um: float = Field(ge=0)
    y_um: float = Field(ge=0)
    width_um: float = Field(ge=1, le=MAX_PART_UM)
    height_um: float = Field(ge=1, le=MAX_PART_UM)
    px: int = Field(ge=1, le=MAX_PART_PX)


def tissue_url(item_id: str, box: Box, longest_px: int) -> str:
    query = urlencode(
        {**{name: f"{um:.2f}" for name, um in box._asdict().items()}, "px": longest_px}
    )
    return api_url(f"items/{item_id}/tissue.jpg?{query}")


def routes() -> list[Route]:
    item = api_url("items/{item_id}")
    return [
        Route(item + "/tiles/{level:int}/{column:int}_{row:int}.jpg", tile),
        Route(item + "/overlays/{overlay}.png", overlay),
        Route(item + "/trees.json", trees),
        Route(item + "/outlines.json", outlines),
        Route(item + "/landmarks.json", landmarks),
        Route(item + "/view.jpg", view),
        Route(item + "/tissue.jpg", tissue),
        Route(item + "/thumbnail.jpg", thumbnail),
    ]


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
    """It spans the layout's extent. A heat map takes `?class=`, and `&field=` for one field's."""
    item, reviewed, query = _analysed(request)
    name, classes = request.path_params["overlay"], item.organ.classes
    cam_class = query.cam_class or classes[-1]
    if name not in OVERLAY_NAMES or cam_class not in classes:
        raise HTTPException(404)
    if name == "cam" and query.field is not None:
        close_up = workspace.current().library.close_up(item, query.field)
        rgba = colour_cams(close_up.cams, classes.index(cam_class))
    else:
        rgba = draw_overlay(reviewed, name, cam_class=cam_class)
    return Response(encode_png(rgba), media_type="image/png", headers=NOT_KEPT)


def trees(request: Request) -> Response:
    """The spanning trees of a patch or a `?field=`, as the ends of their edges on the image."""
    from urolens.pipeline.nuclei.trees import cluster_nuclei  # It loads the compiled kernels.

    item, _, query = _analysed(request)
    close_up = workspace.current().library.close_up(item, query.field)
    nuclei = close_up.evidence.nuclei
    if nuclei is None or not len(nuclei.centres_um):
        raise HTTPException(404)
    clusters, corner_um = cluster_nuclei(nuclei, query.cut_um), close_up.box[:2]
    points_um, edges = clusters.tree.points_um + corner_um, clusters.tree.edges
    content = {
        "box": close_up.box,
        "cut_um": clusters.cut_um,
        "nuclei_um": _listed(points_um),
        "intra_um": _listed(points_um[edges[clusters.kept]]),
        "inter_um": _listed(clusters.centres_um[clusters.between.edges] + corner_um),
    }
    return JSONResponse(content, headers=NOT_KEPT)


def outlines(request: Request) -> Response:
    """The outlined objects of a patch or a `?field=` on the image, for each `&name=` of a kind."""
    from urolens.figures.views import coloured_outlines

    item, _, query = _analysed(request)
    close_up = workspace.current().library.close_up(item, query.field)
    content = [
        {
            "key": (f"{kind.name}: {len(kind.polygons_um):,}", colour),
            "polygons_um": [_listed(polygon + close_up.box[:2]) for polygon in kind.polygons_um],
        }
        for kind, colour in coloured_outlines(close_up.evidence)
        if kind.name in request.query_params.getlist("name")
    ]
    return JSONResponse(content, headers=NOT_KEPT)


def landmarks(request: Request) -> Response:
    """The objects that a hot spot counts, as [x, y] in µm."""
    _, reviewed, _ = _analysed(request)
    return JSONResponse(_listed(reviewed.landmarks_um), headers=NOT_KEPT)


def view(request: Request) -> Response:
    """A small picture of the `?view=`, given as JSON."""
    from urolens.figures.views import draw_view  # The first page needs none of its libraries.

    try:
        wanted = View.model_validate_json(request.query_params.get("view", ""))
    except ValidationError:
        raise HTTPException(422) from None
    item = _item(request)
    if (wanted.field or 0) >= max(item.progress.total, 1):
        raise HTTPException(404)
    rgb = draw_view(workspace.current().library, item, wanted, VIEW_PX)
    return Response(encode_jpeg(rgb), media_type="image/jpeg", headers=NOT_KEPT)


def tissue(request: Request) -> Response:
    """Part of the image with nothing over it, as `tissue_url` names it."""
    try:
        part = _Part.model_validate(dict(request.query_params))
    except ValidationError:
        raise HTTPException(422) from None
    item, box = _item(request), Box(part.x_um, part.y_um, part.width_um, part.height_um)
    if not item.geometry or np.greater(box[:2], item.geometry.extent[2:]).any():
        raise HTTPException(404)
    rgb = workspace.current().library.picture(item, box, part.px)
    return Response(encode_jpeg(rgb), media_type="image/jpeg", headers=NOT_KEPT)


def thumbnail(request: Request) -> Response:
    jpeg = load_thumbnail(workspace.current().store, _item(request))
    if jpeg is None:
        raise HTTPException(404)
    return Response(jpeg, media_type="image/jpeg", headers=NOT_KEPT)


def _item(request: Request) -> Item:
    return workspace.current().store.get(Item, request.path_params["item_id"])


def _analysed(request: Request) -> tuple[Item, Reviewed, _Query]:
    item = _item(request)
    try:
        query = _Query.model_validate(dict(request.query_params))
    except ValidationError:
        raise HTTPException(422) from None
    reviewed = workspace.current().library.reviewed(item)
    if reviewed is None or (query.field or 0) >= len(reviewed.fields.layout):
        raise HTTPException(404)
    return item, reviewed, query


def _listed(points_um: Floats) -> object:
    return points_um.astype(float).round(2).tolist()
