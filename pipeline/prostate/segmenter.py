"""The learned nuclei segmenter, and the choice between it and the watershed.

On a grid of half the image's side, the network says how much of each cell is nuclear and in which
direction that nucleus's centre lies. Cells that drift to the same place are one nucleus.
"""

from itertools import product
from typing import Literal, TypeAlias

import cv2
import numpy as np
from scipy.special import expit

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.models import Model
from urolens.pipeline.prostate.compiled import compiled
from urolens.pipeline.prostate.nuclei import Segmenter
from urolens.pipeline.prostate.stains import StainProfile
from urolens.pipeline.prostate.watershed import watershed_nuclei

Method: TypeAlias = Literal["watershed", "learned"]

STRIDE_PX = 16
"""The sides of the network's input are multiples of this."""
TILE_PX, MARGIN_PX = 640, 64

MIN_COVER = 0.5
FRINGE_COVER = 0.2
"""Cells down to this cover join a nucleus, for its outline may pass through them."""
DRIFT_STEPS = 16
MIN_AREA_PX2 = 20


def open_segmenter(method: Method, model: Model, *, thorough: bool = False) -> Segmenter:
    """The watershed, or the network that a model names."""
    if method == "watershed":
        return watershed_nuclei
    return LearnedSegmenter(model.encoders["segmenter"], thorough=thorough)


class LearnedSegmenter:
    """A `nuclei.Segmenter`. A thorough one averages the image's four mirror images."""

    def __init__(self, encoder: Encoder, *, thorough: bool = False) -> None:
        self._encoder = encoder
        self._mirrors = list(product((1, -1), repeat=2)) if thorough else [(1, 1)]

    def __call__(self, rgb: Rgb, profile: StainProfile) -> Ints:
        """The network reads raw colours, having seen many labs' looks, and needs no profile."""
        height, width = rgb.shape[:2]
        below, beside = -height % STRIDE_PX, -width % STRIDE_PX
        padded = np.pad(rgb, ((0, below), (0, beside), (0, 0)), mode="symmetric")
        maps = self._tiled_maps(padded)[: (height + 1) // 2, : (width + 1) // 2]
        return labels_from_maps(maps)[:height, :width]

    def _tiled_maps(self, rgb: Rgb) -> Floats:
        """(h/2, w/2, 3). Tiles overlap by the network's reach, so they leave no seam."""
        height, width = rgb.shape[:2]
        maps = np.empty((height // 2, width // 2, 3), np.float32)
        for top, left in product(range(0, height, TILE_PX), range(0, width, TILE_PX)):
            above, before = min(top, MARGIN_PX), min(left, MARGIN_PX)
            reach = TILE_PX + MARGIN_PX
            tile = self._maps(rgb[top - above : top + reach, left - before : left + reach])
            core = tile[above // 2 :, before // 2 :][: TILE_PX // 2, : TILE_PX // 2]
            maps[top // 2 :, left // 2 :][: TILE_PX // 2, : TILE_PX // 2] = core
        return maps

    def _maps(self, rgb: Rgb) -> Floats:
        views = []
        for down, across in self._mirrors:
            maps = self._encoder(np.ascontiguousarray(rgb[None, ::down, ::across]))["maps"]
            views.append(maps[0, ::down, ::across] * np.array([1, across, down], np.float32))
        return np.asarray(np.mean(views, axis=0))


def labels_from_maps(maps: Floats) -> Ints:
    """(h, w, 3) the cover's logit and x and y of the direction, to a label image (2h, 2w)."""
    cover = expit(maps[..., 0])
    rows, columns = np.nonzero(cover > FRINGE_COVER)
    end_rows, end_columns = _drift(np.ascontiguousarray(maps), rows, columns)
    sure = cover[rows, columns] > MIN_COVER
    landings = np.zeros(cover.shape, np.uint8)
    landings[end_rows[sure], end_columns[sure]] = 1
    count, places = cv2.connectedComponents(landings)
    ids = np.asarray(places, np.int32)[end_rows, end_columns]

    large = 4 * np.bincount(ids[sure], minlength=count) >= MIN_AREA_PX2
    coarse = np.zeros(cover.shape, np.int32)
    coarse[rows, columns] = (np.cumsum(large) * large)[ids]
    labels = cv2.resize(coarse, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    return np.asarray(labels * (cv2.resize(cover, None, fx=2, fy=2) > MIN_COVER))


@compiled
def _drift(maps: Floats, rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
    """The cell at which each given cell ends when it follows the interpolated directions."""
    last_y, last_x = maps.shape[0] - 1, maps.shape[1] - 1
    ys, xs = rows.astype(np.float32), columns.astype(np.float32)
    for _ in range(DRIFT_STEPS):
        for cell in range(len(rows)):
            top, left = int(ys[cell]), int(xs[cell])
            bottom, right = min(top + 1, last_y), min(left + 1, last_x)
            down, across = ys[cell] - top, xs[cell] - left
            for axis, positions, last in ((1, xs, last_x), (2, ys, last_y)):
                upper = maps[top, left, axis] * (1 - across) + maps[top, right, axis] * across
                lower = maps[bottom, left, axis] * (1 - across) + maps[bottom, right, axis] * across
                step = upper * (1 - down) + lower * down
                positions[cell] = min(max(positions[cell] + step, 0), last)
    return (ys + 0.5).astype(np.int64), (xs + 0.5).astype(np.int64)
