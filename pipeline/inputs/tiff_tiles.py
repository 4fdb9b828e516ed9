"""Decode the tiles or strips of a TIFF page, JPEG ones straight to a reduced size."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFrame, TiffPage

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.colour import WHITE, to_rgb, white_level
from urolens.pipeline.inputs.levels import Level, TileCache, stitched
from urolens.pipeline.inputs.limits import MAX_SLIDE_PIXELS, MAX_TILE_PIXELS, check_limit
from urolens.pipeline.inputs.resampling import sample

JPEG_REDUCTIONS = (1, 2, 4, 8)
JPEG_BLOCK_PX = 16
WHITE_LEVEL_TILES = 16
# Scanners leave this marker out of tiles that are coded as RGB, and libjpeg would assume YCbCr.
ADOBE_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"

Redraw = Callable[[tuple[int, int], tuple[int, int], float], Callable[[], Rgb] | None]
"""From an empty tile's corner, size and downsample to what draws it, or None if it is glass."""


class TiledImage:
    """One resolution of a TIFF: a single page, or one page for each of red, green and blue."""

    def __init__(self, pages: Sequence[TiffPage | TiffFrame], cache: TileCache) -> None:
        page = pages[0].keyframe
        assert page is not None
        self._page = page
        self._cache = cache
        self.size_px = page.imagewidth, page.imagelength
        self.tile_px = page.tilewidth or page.imagewidth, page.tilelength or page.rowsperstrip
        self._columns = math.ceil(self.size_px[0] / self.tile_px[0])
        count = self._columns * math.ceil(self.size_px[1] / self.tile_px[1])
        # Where each tile's bytes lie: (tiles, colour planes, offset and length).
        places = np.array([(one.dataoffsets, one.databytecounts) for one in pages], np.int64)
        self._places = places.transpose(0, 2, 1).reshape(-1, count, 2).swapaxes(0, 1)
        if self._places.sum(axis=2).max() > page.parent.filehandle.size:
            raise UnreadableError("This TIFF file is cut short: part of the image is missing.")
        self._is_plain_jpeg = (
            page.compression == COMPRESSION.JPEG
            and (page.bitspersample, page.samplesperpixel) == (8, 3)
            and page.planarconfig == PLANARCONFIG.CONTIG
        )
        self._white = WHITE if page.dtype == np.uint8 else self._measure_white()

    def level(self, downsample: float, reduction: int = 1, redraw: Redraw | None = None) -> Level:
        """This image as a level, `reduction` being one of `reductions`."""
        tile_width, tile_height = (side // reduction for side in self.tile_px)

        def tile_at(column: int, row: int) -> Rgb:
            index = row * self._columns + column
            if self._places[index].all():
                # Keyed on place, because writers store a tile that repeats only once.
                key = self._places[index].tobytes(), reduction
                return self._cache.get(key, lambda: self._decode(index, reduction))
            corner = column * tile_width, row * tile_height
            draw = redraw and redraw(corner, (tile_width, tile_height), downsample * reduction)
            if draw:
                return self._cache.get(("redrawn", downsample, reduction, index), draw)
            return np.broadcast_to(np.uint8(WHITE), (tile_height, tile_width, 3))

        width, height = (math.ceil(side / reduction) for side in self.size_px)
        read = stitched((tile_width, tile_height), tile_at)
        return Level((width, height), downsample * reduction, read)

    def stores_any(self, left: float, top: float, right: float, bottom: float) -> bool:
        """Whether any tile in a box of this image's pixels is in the file."""
        width, height = self.tile_px
        places = self._places.reshape(-1, self._columns, *self._places.shape[1:])
        rows = slice(int(top / height), math.ceil(bottom / height))
        columns = slice(int(left / width), math.ceil(right / width))
        return bool(places[rows, columns].all(axis=(2, 3)).any())

    @property
    def reductions(self) -> tuple[int, ...]:
        divides = self._page.is_tiled and math.gcd(*self.tile_px) % JPEG_REDUCTIONS[-1] == 0
        return JPEG_REDUCTIONS if self._is_plain_jpeg and divides else (1,)

    def _decode(self, index: int, reduction: int) -> Rgb:
        if self._is_plain_jpeg:
            return self._decode_jpeg(self._read(*self._places[index, 0]), reduction)
        samples = self._samples(index)
        if self._page.extrasamples[:1] == (EXTRASAMPLE.UNSPECIFIED,):
            samples = samples[..., : -len(self._page.extrasamples)]
        premultiplied = EXTRASAMPLE.ASSOCALPHA in self._page.extrasamples
        return to_rgb(samples, self._white, premultiplied=premultiplied)

    def _decode_jpeg(self, data: bytes, reduction: int) -> Rgb:
        marker = ADOBE_RGB_MARKER if self._page.photometric == PHOTOMETRIC.RGB else b""
        tables = (self._page.jpegtables or b"")[2:-2]
        jpeg = b"".join((data[:2], marker, tables, data[2:]))
        coded_height, coded_width, *_ = simplejpeg.decode_jpeg_header(jpeg)
        if max(coded_width - self.tile_px[0], coded_height - self.tile_px[1]) > JPEG_BLOCK_PX:
            raise ValueError("The tile is larger than its page says.")
        width, height = math.ceil(coded_width / reduction), math.ceil(coded_height / reduction)
        # `strict` makes corrupt data an error, where other decoders return made-up pixels.
        return np.asarray(
            simplejpeg.decode_jpeg(jpeg, min_width=width, min_height=height, strict=True)
        )

    def _samples(self, index: int) -> NDArray[Any]:
        """(height, width, samples) as they are stored."""
        planes: list[Any] = [
            self._page.decode(self._read(*place), index, jpegtables=self._page.jpegtables)[0]
            for place in self._places[index]
        ]
        return np.asarray(np.concatenate(planes, axis=-1)[0])

    def _read(self, offset: int, length: int) -> bytes:
        file = self._page.parent.filehandle
        with file.lock:
            file.seek(int(offset))
            return file.read(int(length))

    def _measure_white(self) -> float:
        stored = np.flatnonzero(self._places.all(axis=(1, 2)))
        spread = stored[:: max(1, len(stored) // WHITE_LEVEL_TILES)]
        return max(white_level(self._samples(int(index))[..., :3]) for index in spread)


def tiled_levels(stored: list[list[TiffPage | TiffFrame]], cache: TileCache) -> list[Level]:
    """The stored levels, and between them those that JPEG decodes to at no cost."""
    for page in (pages[0].keyframe for pages in stored):
        assert page is not None
        check_limit(page.imagewidth * page.imagelength, MAX_SLIDE_PIXELS, "pixels in a slide")
        tile_pixels = math.prod(page.chunks) // page.shaped[-1]
        check_limit(tile_pixels, MAX_TILE_PIXELS, "pixels in one tile or strip")
    images = [TiledImage(pages, cache) for pages in stored]
    downsamples = [_downsample(images[0].size_px, image.size_px) for image in images]
    levels: list[Level] = []
    for count, (image, downsample, following) in enumerate(
        zip(images, downsamples, [*downsamples[1:], math.inf], strict=True)
    ):
        finer = list(zip(images[:count], downsamples, strict=False))
        redraw = partial(_redraw, levels[-1], finer) if levels else None
        levels += [
            image.level(downsample, reduction, redraw)
            for reduction in image.reductions
            if reduction == 1 or 1.5 * downsample * reduction < following
        ]
    return levels


def _redraw(
    finer: Level,
    finer_images: list[tuple[TiledImage, float]],
    corner_xy: tuple[int, int],
    size_px: tuple[int, int],
    downsample: float,
) -> Callable[[], Rgb] | None:
    """Aperio's encoder leaves tiles of coarser levels empty where the finer ones hold tissue."""
    box = np.array([*corner_xy, *np.add(corner_xy, size_px)]) * downsample
    if not any(image.stores_any(*box / its_downsample) for image, its_downsample in finer_images):
        return None
    x, y = box[:2] / finer.downsample
    return partial(
        sample, finer.read, finer.size_px, (x, y), size_px, downsample / finer.downsample
    )


def _downsample(full_px: tuple[int, int], level_px: tuple[int, int]) -> float:
    """A whole factor where the level's size was only rounded, or its far edge would drift."""
    ratio = max(full_px) / max(level_px)
    return round(ratio) if abs(max(full_px) / round(ratio) - max(level_px)) < 1 else ratio
