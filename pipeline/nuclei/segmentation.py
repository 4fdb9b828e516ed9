"""Nuclei as a label image, by the learned segmenter or the watershed; their centres and outlines.

On a grid of half the image's side, the network says how much of each cell is nuclear and in which
direction that nucleus's centre lies. Cells that drift to the same place are one nucleus.
"""

from collections.abc import Callable
from itertools import product
from typing import Literal, TypeAlias

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.evidence import Outlines, Stage
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.models import Model
from urolens.pipeline.nuclei import stains
from urolens.pipeline.nuclei.kernels import compiled
from urolens.pipeline.nuclei.stains import StainProfile, measure_stain
from urolens.pipeline.nuclei.watershed import DEFAULT_RECIPE, watershed_nuclei

Method: TypeAlias = Literal["watershed", "learned"]

STRIDE_PX = 16
"""The sides of the network's input are multiples of this."""
TILE_PX, MARGIN_PX = 640, 64

MIN_COVER = 0.5
FRINGE_COVER = 0.2
"""Cells down to this cover join a nucleus, for its outline may pass through them."""
DRIFT_STEPS = 16
MIN_AREA_PX2 = 20

UM_PER_PX = 0.5
"""The scale at which both segmenters work."""
Segmenter: TypeAlias = Callable[[Rgb, StainProfile], Ints]
"""An image at UM_PER_PX to its label image: 0 outside nuclei, and one id from 1 for each."""
_NUCLEUS_COLOURS = np.array(
    [(0, 114, 178), (230, 159, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233), (213, 94, 0)],
    np.uint8,
)


def open_segmenter(method: Method, model: Model, *, thorough: bool = False) -> Segmenter:
    """The watershed, or the network that a model names."""
    if method == "watershed":
        return watershed_nuclei
    return LearnedSegmenter(model.encoders["segmenter"], thorough=thorough)


class LearnedSegmenter:
    """A `Segmenter`. A thorough one averages the image's four mirror images."""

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


def label_image(rgb: Rgb, um_per_px: float, segmenter: Segmenter) -> Ints:
    """Segment one whole image at any scale. The label image has the image's own size."""
    working = resample(rgb, um_per_px, UM_PER_PX)
    return resize_labels(segmenter(working, measure_stain([working])), rgb.shape[:2])


def resize_labels(labels: Ints, shape: tuple[int, ...]) -> Ints:
    """A label image at another (height, width), its edges rounded off where it is enlarged."""
    if labels.shape == shape:
        return labels
    resized = cv2.resize(
        labels.astype(np.float32), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    if shape[0] > 1.5 * labels.shape[0]:
        resized = cv2.medianBlur(resized, 3)
    return resized.astype(np.int32)


def locate_nuclei(labels: Ints, um_per_px: float = UM_PER_PX) -> tuple[Floats, Floats]:
    """The (n, 2) centres in µm from the top left corner and the (n,) areas in µm², by id."""
    sums = _pixel_sums(np.ascontiguousarray(labels, np.int32), int(labels.max()))
    sums = sums[sums[:, 2] > 0]
    return (sums[:, :2] / sums[:, 2:] + 0.5) * um_per_px, sums[:, 2] * um_per_px**2


def outline_nuclei(labels: Ints) -> Outlines:
    """One polygon for each nucleus, in the order of `locate_nuclei`."""
    polygons = []
    for nucleus, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is not None:
            inside = (labels[box] == nucleus).view(np.uint8)
            parts, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            corner = np.array([box[1].start, box[0].start])
            polygons.append((max(parts, key=len).reshape(-1, 2) + corner + 0.5) * UM_PER_PX)
    return Outlines("Nuclei", polygons)


def stage_pictures(rgb: Rgb, profile: StainProfile, labels: Ints) -> list[Stage]:
    """Each step from the stain to the nuclei, as pictures of the image's size."""
    colours = stains.normalised_palette(profile, DEFAULT_RECIPE.normalisation)
    amounts = stains.deconvolve(colours, DEFAULT_RECIPE.matrix)
    # The stains are drawn in their familiar hues, whichever matrix parted them.
    haematoxylin, eosin = map(stains.stain_colours, amounts.T, stains.STAIN_VECTORS["ruifrok"])
    palettes = {"Normalised stain": colours, "Haematoxylin": haematoxylin, "Eosin": eosin}
    stages = [
        Stage(title, stains.look_up((255 * palette).astype(np.uint8), rgb))
        for title, palette in palettes.items()
    ]
    inside = labels > 0
    mask, parted = np.full_like(rgb, 255), np.full_like(rgb, 255)
    mask[inside] = 40
    parted[inside] = _NUCLEUS_COLOURS[labels[inside] % len(_NUCLEUS_COLOURS)]
    return [*stages, Stage("Nuclear mask", mask), Stage("Separated nuclei", parted)]


@compiled
def _pixel_sums(labels: Ints, last_id: int) -> Floats:
    """For ids 1 to `last_id`: the sum of x, the sum of y and the number of pixels."""
    sums = np.zeros((last_id, 3))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                sums[labels[y, x] - 1, 0] += x
                sums[labels[y, x] - 1, 1] += y
                sums[labels[y, x] - 1, 2] += 1
    return sums
