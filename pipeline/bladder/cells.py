"""The tumour-cell map: stained cells, told from ink, dirt, necrosis and background by a network."""

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.bladder.objects import TUMOUR, Mapped, TumourMap, find_tumour
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.fields import State

STRIDE_PX = 16
NOISE_LEVEL, FAINT_LEVEL, SURE_LEVEL = 25, 64, 190
"""Probabilities, of 255. An object that is nowhere sure does not look like cells."""
MAX_INK_SHARE, MAX_DIFFUSE_SHARE = 0.08, 0.05
MAX_FAINT_PX = 25
"""About one cell."""
HALO = np.ones((7, 7), np.uint8)
LEAST_WARMTH, DARKEST_NUCLEUS = 8, 45
"""In levels of 255, with the field's own white at 255."""


def map_cells(fields: Rgb, network: Encoder) -> list[Mapped]:
    """Each field of a stack (count, height, width, 3), at `UM_PER_PX`."""
    height, width = fields.shape[1:3]
    padding = ((0, 0), (0, -height % STRIDE_PX), (0, -width % STRIDE_PX), (0, 0))
    padded = np.pad(fields, padding, mode="symmetric")
    maps = np.zeros((len(fields), padded.shape[1] // 2, padded.shape[2] // 2, 3), np.uint8)
    if (is_coloured := np.array([not is_plain(rgb) for rgb in fields])).any():
        maps[is_coloured] = network(padded[is_coloured])["maps"]
    return [_judge(one, height, width) for one in maps]


def outline_cells(levels: TumourMap) -> Mapped:
    return Mapped(levels, find_tumour(levels, SURE_LEVEL))


def is_plain(rgb: Rgb) -> bool:
    """Whether a field holds nothing but counterstain and glass, and so needs no network."""
    small = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    red, green, blue = (
        cv2.convertScaleAbs(one, alpha=255 / max(one.max(), 1)) for one in cv2.split(small)
    )
    warmth = cv2.subtract(red, cv2.min(green, blue))
    return bool(warmth.max() < LEAST_WARMTH and red.min() > DARKEST_NUCLEUS)


def _judge(maps: NDArray[np.uint8], height: int, width: int) -> Mapped:
    """A field from its half-size maps, doubted where what was set aside outweighs its tumour."""
    cells, ink, diffuse = cv2.split(maps[: -(-height // 2), : -(-width // 2)])
    levels = np.asarray(cv2.resize(cells, None, fx=2, fy=2), np.uint8)[:height, :width]
    mapped = outline_cells(levels * (levels > NOISE_LEVEL))
    tumour = mapped.tumour.mask
    share = np.count_nonzero(tumour) / tumour.size
    doubt = None
    if np.count_nonzero(ink >= TUMOUR) > max(share, MAX_INK_SHARE) * ink.size:
        doubt = State.INK
    elif np.count_nonzero(diffuse >= TUMOUR) > max(share, MAX_DIFFUSE_SHARE) * diffuse.size:
        doubt = State.DIFFUSE_STAIN
    elif (is_faint := levels >= FAINT_LEVEL).any():
        is_faint &= cv2.dilate(tumour.view(np.uint8), HALO) == 0
        if np.count_nonzero(is_faint) > max(share * tumour.size, MAX_FAINT_PX):
            doubt = State.FAINT_STAIN
    return Mapped(mapped.levels, mapped.tumour, doubt)
