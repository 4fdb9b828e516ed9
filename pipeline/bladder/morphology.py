"""The stained objects of a field, measured: nests, strands and candidate buds."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np
from scipy.ndimage import find_objects

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.bladder.chromogen import UM_PER_PX
from urolens.pipeline.bladder.objects import SMALLEST_OBJECT_UM2, Objects

Kind: TypeAlias = Literal["nest", "strand", "bud", "fragment"]
"""A fragment is cut by the field's edge, and too little of it shows to tell what it belongs to."""

SMALLEST_BUD_UM2 = SMALLEST_OBJECT_UM2
LARGEST_BUD_UM2 = 700.0
"""About four cells of 15 µm."""
MAX_BUD_LENGTH_UM = 60.0
MIN_NEST_WIDTH_UM = 42.0
"""About three cells abreast."""
WIDTH_STEPS_PX = (3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 25, 29, 35, 41)


@dataclass(frozen=True)
class Island:
    """One connected stained object."""

    kind: Kind
    outline_um: Floats
    """(vertices, 2), x and y."""
    area_um2: float
    width_um: float
    """The diameter of the largest circle that fits inside."""


def find_islands(tumour: Objects) -> list[Island]:
    """Outline, measure and name each object."""
    widths_um = _inscribed_px(tumour.mask) * UM_PER_PX
    buds = _buds(tumour)
    islands = []
    for index, box in enumerate(find_objects(tumour.of_pixel), 1):
        if not (area_um2 := float(tumour.areas_um2[index])):
            continue
        inside = tumour.of_pixel[box] == index
        corner = (box[1].start, box[0].start)
        (outline,), _ = cv2.findContours(
            inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner
        )
        width_um = float(widths_um[box][inside].max())
        kind: Kind = "nest" if width_um >= MIN_NEST_WIDTH_UM else "strand"
        if index in buds:
            kind = "bud"
        elif tumour.is_cut[index] and area_um2 <= LARGEST_BUD_UM2:
            kind = "fragment"
        islands.append(Island(kind, (outline[:, 0] + 0.5) * UM_PER_PX, area_um2, width_um))
    return islands


def bud_centres_um(tumour: Objects) -> Floats:
    """(n, 2) x and y of the candidate buds."""
    return np.reshape(list(_buds(tumour).values()), (-1, 2))


def local_width_um(mask: Mask) -> Floats:
    """At each pixel of a mask, the diameter of the largest circle that fits and covers it."""
    inscribed_px = _inscribed_px(mask)
    width_px = mask.astype(np.float32)
    for step_px in WIDTH_STEPS_PX:
        centres = inscribed_px >= step_px
        if not centres.any():
            break
        to_centre_px = cv2.distanceTransform((~centres).view(np.uint8), cv2.DIST_L2, 5)
        width_px[mask & (to_centre_px <= step_px / 2 + 1)] = step_px
    return width_px * UM_PER_PX


def _buds(tumour: Objects) -> dict[int, Floats]:
    """The centre of each object that is small, whole and compact, by its index."""
    is_small = (tumour.areas_um2 > 0) & (tumour.areas_um2 <= LARGEST_BUD_UM2) & ~tumour.is_cut
    if not is_small.any():
        return {}
    places = np.flatnonzero(is_small.take(tumour.of_pixel))
    owners = tumour.of_pixel.take(places)
    pixels_xy = np.column_stack(np.divmod(places, tumour.of_pixel.shape[1])[::-1]).astype(np.int32)
    buds = {}
    for index in np.flatnonzero(is_small).tolist():
        own_xy = pixels_xy[owners == index]
        if (2 * cv2.minEnclosingCircle(own_xy)[1] + 1) * UM_PER_PX <= MAX_BUD_LENGTH_UM:
            buds[index] = (own_xy.mean(axis=0) + 0.5) * UM_PER_PX
    return buds


def _inscribed_px(mask: Mask) -> Floats:
    """The diameter of the largest circle around each pixel. Objects go on past the field's edge."""
    to_stroma_px = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(2 * to_stroma_px.clip(max=max(mask.shape) / 2) - 1)
