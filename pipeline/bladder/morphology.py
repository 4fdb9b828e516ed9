"""The stained objects of a field, measured: nests, strands and candidate buds."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.arrays import Floats, Ints, Mask
from pipeline.bladder.chromogen import STAINED, UM_PER_PX, ChromogenMap

Kind: TypeAlias = Literal["nest", "strand", "bud", "fragment"]
"""A fragment is cut by the field's edge, and too little of it shows to tell what it belongs to."""

SMALLEST_BUD_UM2 = 60.0
"""About one small cell. Anything less is debris."""
LARGEST_BUD_UM2 = 700.0
"""About four cells of 15 µm."""
MAX_BUD_LENGTH_UM = 60.0
MIN_NEST_WIDTH_UM = 42.0
"""About three cells abreast."""
MAX_HOLE_UM2 = 1200.0
"""Nuclei, the insides of cells with a stained membrane and small lumina belong to their object."""

WHOLE_OBJECT_UM2 = 2000.0
"""An object that the field's edge cuts counts in full only if this much of it shows."""
CLEARLY_STAINED = 157
"""An object that nowhere reaches this level of the chromogen map is pigment or background."""

PIXEL_UM2 = UM_PER_PX**2
GAP_CLOSER = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
WIDTH_STEPS_PX = (3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 25, 29, 35, 41)


@dataclass(frozen=True)
class Island:
    """One connected stained object."""

    kind: Kind
    outline_um: Floats
    """(vertices, 2), x and y."""
    centre_um: tuple[float, float]
    area_um2: float
    width_um: float
    """The diameter of the largest circle that fits inside."""


def tumour_mask(stain: ChromogenMap) -> Mask:
    """The stained objects of a (height, width) map, with holes filled and debris left out."""
    mask = cv2.morphologyEx((stain >= STAINED).view(np.uint8), cv2.MORPH_CLOSE, GAP_CLOSER)
    if not mask.any():
        return mask.view(bool)
    _, gaps, boxes, _ = cv2.connectedComponentsWithStats(1 - mask, connectivity=4)
    is_hole = (_areas_um2(boxes) <= MAX_HOLE_UM2) & ~_at_edge(boxes, mask.shape)
    mask |= is_hole[gaps]
    _, objects, boxes, _ = cv2.connectedComponentsWithStats(mask)
    is_clear = np.bincount(objects[stain >= CLEARLY_STAINED], minlength=len(boxes)) > 0
    is_kept = is_clear & (_areas_um2(boxes) >= SMALLEST_BUD_UM2)
    is_kept[0] = False
    return np.asarray(is_kept[objects])


def object_weights(mask: Mask) -> Floats:
    """1 on the tumour, 0 elsewhere, and in between on a sliver at the field's edge."""
    _, objects, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    shown = (_areas_um2(boxes) / WHOLE_OBJECT_UM2).clip(max=1)
    weights = np.where(_at_edge(boxes, mask.shape), shown**2, 1).astype(np.float32)
    weights[0] = 0
    return weights[objects]


def network_input(stain: ChromogenMap, mask: Mask) -> NDArray[np.uint8]:
    """(height, width, 2): the chromogen map, and the objects that were found in it."""
    return np.dstack([stain, (255 * object_weights(mask)).astype(np.uint8)])


def find_islands(mask: Mask) -> list[Island]:
    """Outline, measure and name each object of a tumour mask."""
    if not mask.any():
        return []
    count, objects, boxes, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    widths_um = _inscribed_px(mask) * UM_PER_PX
    areas_um2, is_cut = _areas_um2(boxes), _at_edge(boxes, mask.shape)
    islands = []
    for index in range(1, count):
        left, top, width, height = boxes[index, :4]
        box = np.s_[top : top + height, left : left + width]
        inside = objects[box] == index
        (outline,), _ = cv2.findContours(
            inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
        )
        area_um2, width_um = float(areas_um2[index]), float(widths_um[box][inside].max())
        length_um = (2 * cv2.minEnclosingCircle(outline)[1] + 1) * UM_PER_PX
        x_um, y_um = (centres[index] + 0.5) * UM_PER_PX
        islands.append(
            Island(
                kind=_kind(area_um2, width_um, length_um, is_cut=is_cut[index]),
                outline_um=(outline[:, 0] + 0.5) * UM_PER_PX,
                centre_um=(float(x_um), float(y_um)),
                area_um2=area_um2,
                width_um=width_um,
            )
        )
    return islands


def bud_centres_um(mask: Mask) -> Floats:
    """(n, 2) x and y of the candidate buds."""
    centres = [island.centre_um for island in find_islands(mask) if island.kind == "bud"]
    return np.reshape(centres, (-1, 2))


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


def _kind(area_um2: float, width_um: float, length_um: float, *, is_cut: bool) -> Kind:
    if area_um2 <= LARGEST_BUD_UM2 and is_cut:
        return "fragment"
    if area_um2 <= LARGEST_BUD_UM2 and length_um <= MAX_BUD_LENGTH_UM:
        return "bud"
    return "nest" if width_um >= MIN_NEST_WIDTH_UM else "strand"


def _inscribed_px(mask: Mask) -> Floats:
    """The diameter of the largest circle around each pixel. Objects go on past the field's edge."""
    to_stroma_px = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(2 * to_stroma_px.clip(max=max(mask.shape) / 2) - 1)


def _areas_um2(boxes: Ints) -> Floats:
    return np.asarray(boxes[:, cv2.CC_STAT_AREA] * PIXEL_UM2)


def _at_edge(boxes: Ints, shape: tuple[int, ...]) -> Mask:
    corner, size = boxes[:, :2], boxes[:, 2:4]
    return np.asarray(((corner == 0) | (corner + size == shape[::-1])).any(axis=1))
