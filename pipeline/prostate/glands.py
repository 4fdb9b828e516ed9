"""Single glands on the prostate map, each with the model's own reading, before any correction."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import label

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.fields import FieldMap
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.maps import (
    EPITHELIUM_LEVEL,
    FragmentMap,
    map_fragment,
    map_fragments,
)
from urolens.pipeline.review import UNCOUNTED, Point, Review, apply_review

SMALLEST_GLAND_UM2 = 150
"""About one cell."""

Window = tuple[slice, ...]


class Gland(NamedTuple):
    """Connected epithelium of one class."""

    probabilities: Floats
    rings_um: list[Floats]
    """Its outer outline, (vertices, 2). There is none for a spot that lies in no gland."""


def list_glands(fields: FieldMap) -> list[Gland]:
    """Outer ones first, so that a drawing of them hides none."""
    glands = [
        _gland(found, own, window)
        for found in map_fragments(apply_review(PROSTATE, fields, Review()))
        for own, window in _pieces(found)
        if own.sum() * found.um_per_px.prod() >= SMALLEST_GLAND_UM2
    ]
    return sorted(glands, key=lambda gland: -np.ptp(gland.rings_um[0], axis=0).prod())


def reading_at(fields: FieldMap, point_um: Point) -> Gland | None:
    """The gland under a point, its lumen included, or else the spot. None where nothing is read."""
    if (field := fields.layout.fields_at(np.array([point_um]))[0]) < 0:
        return None
    reviewed = apply_review(PROSTATE, fields, Review())
    found = map_fragment(reviewed, int(fields.layout.fragments[field]))
    column, row = found.pixel_at(np.array(point_um))
    around = []
    for own, (rows, columns) in _pieces(found, around_px=(column, row)):
        filled = ndimage.binary_fill_holes(own)
        if filled[row - rows.start, column - columns.start]:
            around.append((filled.sum(), _gland(found, own, (rows, columns))))
    if around:
        return min(around, key=lambda pair: pair[0])[1]
    if found.labels[row, column] == UNCOUNTED:
        return None
    spot = _gland(found, np.ones((1, 1), bool), np.s_[row : row + 1, column : column + 1])
    return spot._replace(rings_um=[])


def _pieces(
    found: FragmentMap, around_px: tuple[int, int] | None = None
) -> Iterator[tuple[Mask, Window]]:
    """Each gland's pixels in its bounding box. With a column and row, only boxes that hold them."""
    numbered = label((found.labels + 1) * (found.epithelium >= EPITHELIUM_LEVEL), connectivity=1)
    for number, window in enumerate(ndimage.find_objects(numbered), 1):
        bounds = zip(around_px or (), window[::-1], strict=False)
        if all(side.start <= place < side.stop for place, side in bounds):
            yield numbered[window] == number, window


def _gland(found: FragmentMap, own: Mask, window: Window) -> Gland:
    carcinoma, patterns = found.carcinoma[window][own], found.patterns[window][own]
    probabilities = np.append(1 - carcinoma.mean(), (carcinoma[:, None] * patterns).mean(axis=0))
    # At twice the size, a ring runs close to its pixels' edges.
    mask = own.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    rings, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corner_px = window[1].start, window[0].start
    rings_px = (cv2.approxPolyDP(ring, 1.2, closed=True)[:, 0] / 2 - 0.25 for ring in rings)
    return Gland(probabilities, [found.points_um(ring + corner_px) for ring in rings_px])
