"""One reader for every input. A patch is the smallest slide.

Coordinates named `level0` count full-resolution pixels from the top left corner of the scanned
area. That is QuPath's origin too: it crops a slide to OpenSlide's bounds.
"""

import math
from contextlib import ExitStack
from itertools import chain, product
from pathlib import Path
from typing import Self

import numpy as np

from urolens.pipeline.arrays import Mask, Rgb
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.colour import WHITE, colour_correction
from urolens.pipeline.inputs.formats import decoding
from urolens.pipeline.inputs.levels import Level, Pyramid, TileCache, completed, stretched
from urolens.pipeline.inputs.limits import MAX_PICTURE_PIXELS, MAX_SLIDE_PIXELS, check_limit
from urolens.pipeline.inputs.opening import open_pyramid
from urolens.pipeline.inputs.resampling import SLACK, sample, scaled_size
from urolens.pipeline.inputs.scale import PixelSize, ScaleOrigin, choose_scale
from urolens.pipeline.parallel import map_in_order

BLOCK_PX = 1024
"""The side, on its level, of the blocks in which a whole slide is read."""
DAMAGE_UM = 256
"""How closely `survey` narrows down what is unreadable."""

Square = tuple[int, int, int]
"""Its top, left and side."""


def open_slide(
    path: Path,
    um_per_px: float | None = None,
    *,
    prefer_scale: ScaleOrigin | None = None,
    scene: int | None = None,
) -> "Slide":
    """Open a picture, a slide, or a folder or zip archive that holds one.

    Raises UnreadableError, or NoScaleError where nobody gives a scale. Where `um_per_px`
    contradicts a slide's own it raises ScaleConflictError, unless `prefer_scale` says which wins.
    A file of several images raises SeveralScenesError, unless `scene` numbers one, from 1.
    """
    with ExitStack() as resources:
        cache = TileCache()
        resources.callback(cache.clear)
        pyramid = open_pyramid(Path(path), scene, cache, resources)
        scale = choose_scale(
            pyramid.pixel_um, um_per_px, is_flat=pyramid.is_flat, prefer=prefer_scale
        )
        slide = Slide(pyramid, *scale, cache)
        slide.resources = resources.pop_all()
        return slide


class Slide:
    """Tissue pixels in sRGB and their scale, and nothing else of the file. Safe across threads."""

    def __init__(
        self, pyramid: Pyramid, pixel_um: PixelSize, scale_origin: ScaleOrigin, cache: TileCache
    ) -> None:
        self.um_per_px, self.scale_origin = min(pixel_um), scale_origin
        self.own_um_per_px = min(pyramid.pixel_um) if pyramid.pixel_um else None
        """What the file says, even where that was overruled."""
        self.file_pixel_um = pixel_um
        """What other programs count in. Oblong pixels are made square at their shorter side."""
        across, down = (side_um / self.um_per_px for side_um in pixel_um)
        x, y, width, height = pyramid.bounds or (0, 0, *pyramid.levels[0].size_px)
        self.size_px = round(width * across), round(height * down)
        check_limit(math.prod(self.size_px), MAX_SLIDE_PIXELS, "pixels in a slide")
        self.is_flat = pyramid.is_flat
        self.resources = ExitStack()
        self._origin_xy = x * across, y * down
        self._levels = completed(pyramid.levels, cache)
        if across != down:
            self._levels = [stretched(level, (across, down)) for level in self._levels]
        self._correct_colour = colour_correction(pyramid.icc_profile)

    def crop(self, left: int, top: int, right: int, bottom: int) -> None:
        """From now on be only this box of level-0 pixels, with the origin in its corner."""
        if not (0 <= left < right <= self.size_px[0] and 0 <= top < bottom <= self.size_px[1]):
            raise UnreadableError("The crop does not lie within the image.")
        self._origin_xy = self._origin_xy[0] + left, self._origin_xy[1] + top
        self.size_px = right - left, bottom - top

    def read(
        self, level0_xy: tuple[float, float], size_px: tuple[int, int], um_per_px: float
    ) -> Rgb:
        """`size_px` (width, height) pixels at exactly `um_per_px`; white outside the slide.

        Raises UnreadableError where the file is damaged. Other parts can still be read.
        """
        step = um_per_px / self.um_per_px
        width, height = size_px
        left, right = _within(level0_xy[0], width, step, self.size_px[0])
        top, bottom = _within(level0_xy[1], height, step, self.size_px[1])
        if (left, top, right, bottom) == (0, 0, width, height):
            return self._read_inside(level0_xy, (width, height), step)
        rgb = np.full((height, width, 3), WHITE, np.uint8)
        if left < right and top < bottom:
            corner = level0_xy[0] + left * step, level0_xy[1] + top * step
            rgb[top:bottom, left:right] = self._read_inside(
                corner, (right - left, bottom - top), step
            )
        return rgb

    def whole(self, um_per_px: float) -> Rgb:
        """All of the image at `um_per_px`. Raises UnreadableError if any of it is damaged."""
        rgb, unreadable = self.survey(um_per_px)
        if unreadable.any():
            raise UnreadableError("Part of the image is damaged.")
        return rgb

    def survey(
        self,
        um_per_px: float,
        level0_xy: tuple[float, float] = (0, 0),
        size_px: tuple[int, int] | None = None,
    ) -> tuple[Rgb, Mask]:
        """Pixels that are white where the file is damaged, and a mask (height, width) of that.

        With no window, all of the image. Beyond its result this needs a fixed amount of memory,
        with or without a pyramid.
        """
        step = um_per_px / self.um_per_px
        width, height = size_px or scaled_size(self.size_px, step)
        check_limit(width * height, MAX_PICTURE_PIXELS, "pixels to hold at once")
        rgb = np.full((height, width, 3), WHITE, np.uint8)
        unreadable = np.zeros((height, width), bool)
        side = 2 ** max(0, round(math.log2(BLOCK_PX * self._level_for(step).downsample / step)))

        def fill(place: Square) -> list[Square]:
            """Returns the quarters of a damaged block, to be tried in turn."""
            top, left, side = place
            block = np.s_[top : top + side, left : left + side]
            rows, columns = unreadable[block].shape
            corner = level0_xy[0] + left * step, level0_xy[1] + top * step
            try:
                rgb[block] = self.read(corner, (columns, rows), um_per_px)
            except UnreadableError:
                if (half := side // 2) and side * um_per_px > DAMAGE_UM:
                    return _squares(top, left, top + rows, left + columns, half)
                unreadable[block] = True
            return []

        blocks = _squares(0, 0, height, width, side)
        while blocks:
            blocks = list(chain.from_iterable(map_in_order(fill, blocks)))
        return rgb, unreadable

    def close(self) -> None:
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _level_for(self, step: float) -> Level:
        fine_enough = [level for level in self._levels if level.downsample <= step * SLACK]
        return fine_enough[-1] if fine_enough else self._levels[0]

    def _read_inside(
        self, level0_xy: tuple[float, float], size_px: tuple[int, int], step: float
    ) -> Rgb:
        level = self._level_for(step)
        x = (level0_xy[0] + self._origin_xy[0]) / level.downsample
        y = (level0_xy[1] + self._origin_xy[1]) / level.downsample
        with decoding("part of the image"):
            rgb = sample(level.read, level.size_px, (x, y), size_px, step / level.downsample)
        return self._correct_colour(rgb) if self._correct_colour else rgb


def _squares(top: int, left: int, bottom: int, right: int, side: int) -> list[Square]:
    return list(product(range(top, bottom, side), range(left, right, side), [side]))


def _within(start: float, count: int, step: float, limit: int) -> tuple[int, int]:
    """The range of `count` pixels from `start` whose centres lie between 0 and `limit`."""
    first = math.ceil(-start / step - 0.5 - 1e-6)
    last = math.floor((limit - start) / step - 0.5 + 1e-6)
    return max(first, 0), min(last + 1, count)
