"""Rewrite an image as a tiled pyramid that holds its pixels and nothing else of the file."""

import math
import zlib
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from tifffile import TiffWriter

from urolens.pipeline.arrays import encode_jpeg
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.parallel import map_in_order

TILE_PX = 512
LEVEL_STEP = 4
LOSSLESS_UP_TO_PIXELS = 6000**2
"""Every patch at 40×. A slide would grow tenfold, so it is coded as scanners do, in JPEG."""
JPEG_QUALITY = 90
DAMAGED_TILE = b"\0"
"""No decoder reads this, so what was unreadable stays so and is never taken for glass."""


def write_clean_copy(slide: Slide, path: Path) -> None:
    """In sRGB, a few tiles in memory at a time. Only a scanner's own scale is written into it."""
    lossless = math.prod(slide.size_px) <= LOSSLESS_UP_TO_PIXELS
    level_count = max(1, math.ceil(math.log(max(slide.size_px) / TILE_PX, LEVEL_STEP)))
    with TiffWriter(path, bigtiff=True) as tiff:
        for step in (LEVEL_STEP**level for level in range(level_count)):
            width, height = (math.ceil(side_px / step) for side_px in slide.size_px)
            corners = product(range(0, height, TILE_PX), range(0, width, TILE_PX))
            is_scanners = slide.scale_origin == "file" and not slide.is_flat
            px_per_cm = 1e4 / (slide.um_per_px * step)
            tiff.write(
                map_in_order(partial(_coded_tile, slide, step, lossless), corners),
                shape=(height, width, 3),
                dtype=np.uint8,
                tile=(TILE_PX, TILE_PX),
                compression="zlib" if lossless else "jpeg",
                photometric="rgb" if lossless else "ycbcr",
                subfiletype=int(step > 1),
                resolution=(px_per_cm, px_per_cm) if is_scanners else None,
                resolutionunit="CENTIMETER" if is_scanners else None,
                metadata=None,
                software="UroLens",
            )


def _coded_tile(slide: Slide, step: int, lossless: bool, top_left_px: tuple[int, int]) -> bytes:
    top, left = top_left_px
    corner = left * step, top * step
    rgb, unreadable = slide.survey(slide.um_per_px * step, corner, (TILE_PX, TILE_PX))
    if step == 1 and unreadable.any():
        return DAMAGED_TILE
    return zlib.compress(rgb.tobytes(), 1) if lossless else encode_jpeg(rgb, quality=JPEG_QUALITY)
