"""Single glands on the prostate map, each with the model's own reading, before any correction."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import label

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.fields import Box, FieldMap
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.maps import EPITHELIUM_LEVEL, FragmentMap, map_fragment
from urolens.pipeline.review import UNCOUNTED, Point, Review, apply_review

SMALLEST_GLAND_UM2 = 150
"""About one cell."""

Window = tuple[slice, ...]


class Gland(NamedTuple):
    """Connected epithelium of one class."""

    probabilities: Floats
    rings_um: list[Floats]
    """Its outer outline, (vertices, 2). There is none for a spot that lies in no gland."""


def glands_in(fields: FieldMap, box: Box) -> Iterator[Gland]:
    """Those that reach into a box, the largest first, so that none hides another."""
    layout = fields.layout
    low_um, high_um = box.corners_um()[::2]
    is_near = ((layout.centres_um > low_um) & (layout.centres_um < high_um)).all(axis=1)
    for number in np.unique(layout.fragments[is_near]).tolist():
        found = _map(fields, number)
        numbered = _number_glands(found)
        (left, top), (right, bottom) = (found.pixel_at(um).clip(0) for um in (low_um, high_um))
        glands, sizes_px = np.unique(numbered[top:bottom, left:right], return_counts=True)
        windows = ndimage.find_objects(numbered)
        for size_px, gland in sorted(zip(sizes_px, glands, strict=True), reverse=True):
            if gland and size_px * found.um_per_px.prod() >= SMALLEST_GLAND_UM2:
                yield _gland(found, numbered[windows[gland - 1]] == gland, windows[gland - 1])


def reading_at(fields: FieldMap, point_um: Point) -> Gland | None:
    """The gland under a point, its lumen included, or else the spot. None where nothing is read."""
    if (field := fields.layout.fields_at(np.array([point_um]))[0]) < 0:
        return None
    found = _map(fields, int(fields.layout.fragments[field]))
    column, row = found.pixel_at(np.array(point_um))
    numbered = _number_glands(found)
    around = []
    for gland, (rows, columns) in enumerate(ndimage.find_objects(numbered), 1):
        if rows.start <= row < rows.stop and columns.start <= column < columns.stop:
            own = numbered[rows, columns] == gland
            filled = ndimage.binary_fill_holes(own)
            if filled[row - rows.start, column - columns.start]:
                around.append((filled.sum(), _gland(found, own, (rows, columns))))
    if around:
        return min(around, key=lambda pair: pair[0])[1]
    if found.labels[row, column] == UNCOUNTED:
        return None
    spot = _gland(found, np.ones((1, 1), bool), np.s_[row : row + 1, column : column + 1])
    return spot._replace(rings_um=[])


def _map(fields: FieldMap, fragment: int) -> FragmentMap:
    return map_fragment(apply_review(PROSTATE, fields, Review()), fragment)


def _number_glands(found: FragmentMap) -> Ints:
    classes = (found.labels + 1) * (found.epithelium >= EPITHELIUM_LEVEL)
    return np.asarray(label(classes, connectivity=1))


def _gland(found: FragmentMap, own: Mask, window: Window) -> Gland:
    carcinoma, patterns = found.carcinoma[window][own], found.patterns[window][own]
    probabilities = np.append(1 - carcinoma.mean(), (carcinoma[:, None] * patterns).mean(axis=0))
    # At twice the size, a ring runs close to its pixels' edges.
    mask = own.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    rings, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corner_px = window[1].start, window[0].start
    rings_px = (cv2.approxPolyDP(ring, 1.2, closed=True)[:, 0] / 2 - 0.25 for ring in rings)
    return Gland(probabilities, [found.points_um(ring + corner_px) for ring in rings_px])
