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


@dataclass(frozen=True)
class Components:
    """The connected parts of a mask. Every table has a row a part, and row 0 is the background."""

    of_pixel: Ints
    boxes: Ints
    """Left, top, width and height in pixels."""
    centres_um: Floats
    areas_um2: Floats
    is_cut: Mask
    """Whether a part touches the field's edge."""

    @classmethod
    def of(cls, mask: Mask, *, connectivity: int = 8) -> "Components":
        _, of_pixel, statistics, centres = map(
            np.asarray,
            cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=connectivity),
        )
        corner, size = statistics[:, :2], statistics[:, 2:4]
        return cls(
            of_pixel=of_pixel,
            boxes=statistics[:, :4],
            centres_um=(centres + 0.5) * UM_PER_PX,
            areas_um2=statistics[:, cv2.CC_STAT_AREA] * PIXEL_UM2,
            is_cut=np.asarray(((corner == 0) | (corner + size == mask.shape[::-1])).any(axis=1)),
        )


def tumour_mask(stain: ChromogenMap) -> Mask:
    """The stained objects of a (height, width) map, with holes filled and debris left out."""
    closed = cv2.morphologyEx((stain >= STAINED).view(np.uint8), cv2.MORPH_CLOSE, GAP_CLOSER)
    mask: Mask = closed > 0
    if not mask.any():
        return mask
    gaps = Components.of(~mask, connectivity=4)
    is_hole = (gaps.areas_um2 <= MAX_HOLE_UM2) & ~gaps.is_cut
    objects = Components.of(mask | is_hole.take(gaps.of_pixel))
    clear_px = np.bincount(objects.of_pixel[stain >= CLEARLY_STAINED], minlength=len(objects.boxes))
    is_kept = (clear_px > 0) & (objects.areas_um2 >= SMALLEST_BUD_UM2)
    is_kept[0] = False
    return np.asarray(is_kept.take(objects.of_pixel))


def object_weights(mask: Mask) -> Floats:
    """1 on the tumour, 0 elsewhere, and in between on a sliver at the field's edge."""
    objects = Components.of(mask)
    shown = (objects.areas_um2 / WHOLE_OBJECT_UM2).clip(max=1)
    weights = np.where(objects.is_cut, shown**2, 1).astype(np.float32)
    weights[0] = 0
    return weights.take(objects.of_pixel)


def network_input(stain: ChromogenMap, mask: Mask) -> NDArray[np.uint8]:
    """(height, width, 2): the chromogen map, and the objects that were found in it."""
    return np.dstack([stain, (255 * object_weights(mask)).astype(np.uint8)])


def find_islands(mask: Mask) -> list[Island]:
    """Outline, measure and name each object of a tumour mask."""
    if not mask.any():
        return []
    objects = Components.of(mask)
    widths_um = _inscribed_px(mask) * UM_PER_PX
    islands = []
    for index in range(1, len(objects.boxes)):
        left, top, width, height = objects.boxes[index]
        box = np.s_[top : top + height, left : left + width]
        inside = objects.of_pixel[box] == index
        (outline,), _ = cv2.findContours(
            inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
        )
        area_um2, width_um = float(objects.areas_um2[index]), float(widths_um[box][inside].max())
        length_um = (2 * cv2.minEnclosingCircle(outline)[1] + 1) * UM_PER_PX
        x_um, y_um = objects.centres_um[index]
        islands.append(
            Island(
                kind=_kind(area_um2, width_um, length_um, is_cut=objects.is_cut[index]),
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
