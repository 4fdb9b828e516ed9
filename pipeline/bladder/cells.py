"""The tumour-cell map: stained cells, told from ink, dirt, necrosis and background by a network."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Mask, Rgb
from urolens.pipeline.bladder.objects import (
    PIXEL_UM2,
    TUMOUR,
    Mapped,
    Objects,
    TumourMap,
    find_tumour,
)
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.fields import State

STRIDE_PX = 16
NOISE_LEVEL, FAINT_LEVEL, SURE_LEVEL = 25, 64, 190
"""Probabilities, of 255. An object that is nowhere sure does not look like cells."""
SMALL_UM2, SURE_OF_SMALL_LEVEL, SURE_OF_SLIVER_LEVEL = 2000.0, 230, 243
"""Pigment and blush are far commoner in stroma than in training, and one speck decides a field.
At the field's edge the network sees only half of a speck, and is more easily misled."""
MAX_INK_SHARE, MAX_DIFFUSE_SHARE = 0.08, 0.05
MAX_SPECK_PX, MAX_FAINT_PX = 30, 100
"""About one cell, and three."""
HALO = np.ones((7, 7), np.uint8)
LEAST_WARMTH, DARKEST_NUCLEUS = 12, 45
"""In levels of 255, with the field's own white at 255."""


def map_cells(fields: Rgb, network: Encoder) -> list[Mapped]:
    """Each field of a stack (count, height, width, 3), at `UM_PER_PX`."""
    height, width = fields.shape[1:3]
    padding = ((0, 0), (0, -height % STRIDE_PX), (0, -width % STRIDE_PX), (0, 0))
    found = [outline_cells(np.zeros((height, width), np.uint8))] * len(fields)
    if coloured := [row for row, rgb in enumerate(fields) if not is_plain(rgb)]:
        padded = np.pad(fields[coloured], padding, mode="symmetric")
        for row, maps in zip(coloured, network(padded)["maps"], strict=True):
            if maps.max() >= TUMOUR:
                found[row] = _judge(fields[row], maps)
    return found


def outline_cells(levels: TumourMap) -> Mapped:
    """For a map that holds nothing but tumour, as a drawn one does."""
    return _mapped(find_tumour(levels, SURE_LEVEL), levels)


def is_plain(rgb: Rgb) -> bool:
    """Whether a field holds nothing but counterstain and glass, and so needs no network."""
    small = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    red, green, blue = (
        cv2.convertScaleAbs(one, alpha=255 / max(int(one.max()), 1)) for one in cv2.split(small)
    )
    warmth = cv2.subtract(red, cv2.min(green, blue))
    return bool(warmth.max() < LEAST_WARMTH and red.min() > DARKEST_NUCLEUS)


def _judge(rgb: Rgb, maps: NDArray[np.uint8]) -> Mapped:
    """A field from its half-size maps, doubted where what was set aside outweighs its tumour."""
    doubled = cv2.resize(maps, None, fx=2, fy=2)[: rgb.shape[0], : rgb.shape[1]]
    levels, ink, diffuse = (np.asarray(one, np.uint8) for one in cv2.split(doubled))
    found = find_tumour(levels, SURE_LEVEL)
    is_sure = found.reach(levels >= SURE_OF_SLIVER_LEVEL) | (found.areas_um2 > SMALL_UM2)
    is_sure |= found.reach(levels >= SURE_OF_SMALL_LEVEL) & ~found.is_cut
    mapped = _mapped(found.only(is_sure), levels)
    if (is_half := found.is_cut & ~is_sure & (found.areas_um2 > 0)).any():
        mapped = replace(mapped, halves=found.only(is_half).mask)
    tumour = mapped.tumour.mask
    tumour_px = int(np.count_nonzero(tumour))

    def outweighs(mask: Mask, least_px: float) -> bool:
        return bool(np.count_nonzero(mask) > max(tumour_px, least_px))

    is_inked = 2 * np.count_nonzero(tumour & (ink >= FAINT_LEVEL)) > tumour_px
    is_ink = ink >= TUMOUR
    if is_inked or outweighs(is_ink, MAX_INK_SHARE * ink.size):
        return replace(mapped, doubt=State.INK)
    if outweighs(diffuse >= TUMOUR, MAX_DIFFUSE_SHARE * diffuse.size):
        return replace(mapped, doubt=State.DIFFUSE_STAIN)
    # A flat brown speck is dirt, or else a cell so densely stained that its nucleus is hidden.
    if outweighs(is_ink, MAX_SPECK_PX) and outweighs(_is_warm(rgb[is_ink]), MAX_SPECK_PX):
        return replace(mapped, doubt=State.INK)
    is_apart = cv2.dilate(tumour.view(np.uint8), HALO) == 0
    may_hold_bud = found.areas_um2[~is_sure & ~found.is_cut].sum() > tumour_px * PIXEL_UM2
    if may_hold_bud or outweighs((levels >= TUMOUR) & is_apart, MAX_FAINT_PX):
        return replace(mapped, doubt=State.FAINT_STAIN)
    return mapped


def _is_warm(pixels: Rgb) -> Mask:
    return np.asarray(pixels[:, 0].astype(int) - pixels[:, 1:].min(axis=1) >= LEAST_WARMTH)


def _mapped(tumour: Objects, levels: TumourMap) -> Mapped:
    return Mapped(levels * (levels > NOISE_LEVEL), tumour)
