"""Rewrite an image so that it holds its pixels and nothing else of the file."""

import math
import re
import zlib
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from tifffile import TiffWriter

from urolens.pipeline.arrays import encode_jpeg
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.formats import format_of
from urolens.pipeline.inputs.slides import Slide, open_slide
from urolens.pipeline.parallel import map_in_order

TILE_PX = 512
LEVEL_STEP = 4
LOSSLESS_UP_TO_PIXELS = 6000**2
"""Every patch at 40×. A slide would grow tenfold, so it is coded as scanners do, in JPEG."""
JPEG_QUALITY = 90
DAMAGED_TILE = b"\0"
"""No decoder reads this, so what was unreadable stays so and is never taken for glass."""
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
PIXEL_MARKERS = b"\xc0\xc1\xc2\xc4\xdb\xdd\xda"
"""Of a JPEG's segments: frame headers, coding tables, restart interval and scans."""
START_OF_SCAN, END_OF_IMAGE = 0xDA, 0xD9


def write_clean_copy(slide: Slide, source: Path, folder: Path) -> Path:
    """A JPEG keeps its coded pixels, which lossless coding would make ten times as large."""
    if format_of(source) == "JPEG" and math.prod(slide.size_px) <= LOSSLESS_UP_TO_PIXELS:
        copy, um_per_px = folder / "pixels.jpg", slide.um_per_px
        copy.write_bytes(_bare_jpeg(source.read_bytes()))
        # A colour profile or a rotation was dropped with the rest, if there was one.
        with suppress(UroLensError), open_slide(copy, um_per_px) as bare:
            if np.array_equal(bare.whole(um_per_px), slide.whole(um_per_px)):
                return copy
    write_pyramid(slide, folder / "pixels.tif")
    return folder / "pixels.tif"


def _bare_jpeg(jpeg: bytes) -> bytes:
    """Without comments, metadata, embedded pictures, or whatever follows the image's end."""
    kept, position = [b"\xff\xd8"], 2
    while (found := MARKER.search(jpeg, position)) and (marker := found[0][1]) != END_OF_IMAGE:
        position = found.end() + int.from_bytes(jpeg[found.end() : found.end() + 2])
        if marker == START_OF_SCAN and (following := MARKER.search(jpeg, position)):
            position = following.start()
        if marker in PIXEL_MARKERS:
            kept.append(jpeg[found.start() : position])
    return b"".join([*kept, b"\xff\xd9"])


def write_pyramid(slide: Slide, path: Path) -> None:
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
