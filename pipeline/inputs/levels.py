"""What every format is reduced to: a pyramid of levels, each a function from a box to pixels."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.inputs.resampling import MARGIN_PX, ReadPixels, average_blocks
from urolens.pipeline.inputs.scale import PixelSize

CACHE_BYTES = 96 * 2**20
TOP_LEVEL_PX = 4096
ADDED_TILE_PX = 256
ADDED_LEVEL_FACTOR = 4


@dataclass(frozen=True)
class Level:
    """The image at one resolution. What `read` returns may be shared, and is never written to."""

    size_px: tuple[int, int]
    downsample: float
    read: ReadPixels


@dataclass(frozen=True)
class Pyramid:
    """An open image."""

    levels: list[Level]
    """Finest first."""
    pixel_um: PixelSize | None
    """The file's own scale, if it has a plausible one."""
    icc_profile: bytes | None = None
    is_flat: bool = False
    bounds: tuple[int, int, int, int] | None = None
    """x, y, width and height of the scanned part of level 0, where that is not all of it."""


class TileCache:
    """The decoded tiles of one slide that were used last, up to a number of bytes."""

    def __init__(self) -> None:
        self._tiles: OrderedDict[Hashable, Rgb] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, decode: Callable[[], Rgb]) -> Rgb:
        with self._lock:
            if key in self._tiles:
                self._tiles.move_to_end(key)
                return self._tiles[key]
        tile = decode()
        with self._lock:
            if key not in self._tiles:
                self._tiles[key] = tile
                self._bytes += tile.nbytes
            while self._bytes > CACHE_BYTES:
                self._bytes -= self._tiles.popitem(last=False)[1].nbytes
        return tile

    def clear(self) -> None:
        with self._lock:
            self._tiles.clear()
            self._bytes = 0


def stretched(level: Level, factors: tuple[float, float]) -> Level:
    """A level of oblong pixels, interpolated to square ones: `factors` as many across and down."""
    across, down = factors
    width, height = level.size_px

    def read(left: int, top: int, right: int, bottom: int) -> Rgb:
        x, y = max(0, int(left / across) - MARGIN_PX), max(0, int(top / down) - MARGIN_PX)
        far_x, far_y = int(right / across) + MARGIN_PX + 1, int(bottom / down) + MARGIN_PX + 1
        pixels = level.read(x, y, min(far_x, width), min(far_y, height))
        first_x, first_y = (left + 0.5) / across - 0.5 - x, (top + 0.5) / down - 0.5 - y
        to_source = np.array([[1 / across, 0, first_x], [0, 1 / down, first_y]])
        flags, size_px = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, (right - left, bottom - top)
        return np.asarray(
            cv2.warpAffine(pixels, to_source, size_px, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        )

    return Level((round(width * across), round(height * down)), level.downsample, read)


def array_level(rgb: Rgb) -> Level:
    """Level 0 of an image that is held in memory."""
    height, width = rgb.shape[:2]
    return Level((width, height), 1, lambda left, top, right, bottom: rgb[top:bottom, left:right])


def stitched(tile_px: tuple[int, int], tile_at: Callable[[int, int], Rgb]) -> ReadPixels:
    """Read boxes from a grid of tiles, which `tile_at` gives by column and row."""
    tile_width, tile_height = tile_px

    def read(left: int, top: int, right: int, bottom: int) -> Rgb:
        rgb = np.empty((bottom - top, right - left, 3), np.uint8)
        rows = range(top // tile_height, math.ceil(bottom / tile_height))
        columns = range(left // tile_width, math.ceil(right / tile_width))
        for row, column in product(rows, columns):
            x, y = column * tile_width - left, row * tile_height - top
            part = rgb[max(y, 0) : y + tile_height, max(x, 0) : x + tile_width]
            part[:] = tile_at(column, row)[max(-y, 0) :, max(-x, 0) :][: len(part), : part.shape[1]]
        return rgb

    return read


def completed(levels: list[Level], cache: TileCache) -> list[Level]:
    """Add the coarse levels that a file lacks, so that no read needs much more than it returns."""
    result = levels[:1]
    for level in levels[1:]:
        while level.downsample > 2 * ADDED_LEVEL_FACTOR * result[-1].downsample:
            result.append(_coarser(result[-1], cache))
        result.append(level)
    while max(result[-1].size_px) > TOP_LEVEL_PX:
        result.append(_coarser(result[-1], cache))
    return result


def _coarser(finer: Level, cache: TileCache) -> Level:
    """A level whose tiles are averaged from a finer one when they are first needed."""
    width, height = finer.size_px
    downsample = finer.downsample * ADDED_LEVEL_FACTOR
    span = ADDED_TILE_PX * ADDED_LEVEL_FACTOR

    def tile_at(column: int, row: int) -> Rgb:
        left, top = column * span, row * span
        box = left, top, min(left + span, width), min(top + span, height)
        return cache.get(
            ("added", downsample, column, row),
            lambda: average_blocks(finer.read(*box), ADDED_LEVEL_FACTOR),
        )

    size_px = math.ceil(width / ADDED_LEVEL_FACTOR), math.ceil(height / ADDED_LEVEL_FACTOR)
    return Level(size_px, downsample, stitched((ADDED_TILE_PX, ADDED_TILE_PX), tile_at))
