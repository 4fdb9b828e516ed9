"""The scanners' own formats, through OpenSlide."""

import os
import subprocess
import sys
from contextlib import ExitStack
from ctypes import POINTER, c_uint32
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import openslide
from openslide import lowlevel
from PIL import ImageColor

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.colour import WHITE
from urolens.pipeline.inputs.formats import HOW_TO_EXPORT
from urolens.pipeline.inputs.levels import Level, Pyramid
from urolens.pipeline.inputs.scale import pixel_size

BOUNDS = [f"openslide.bounds-{name}" for name in ("x", "y", "width", "height")]
TRIAL_OPENING = (
    "import ctypes, sys; ctypes.CDLL(sys.argv[1]).openslide_open(sys.stdin.buffer.read())"
)
CANNOT_OPEN = (
    "This slide is damaged, cut short, lacks one of its files or is of a variant that OpenSlide "
    f"cannot read. If it opens elsewhere: {HOW_TO_EXPORT}"
)


def vendor_of(path: Path) -> str | None:
    """OpenSlide's name for the format, if it knows it."""
    return openslide.OpenSlide.detect_format(path)


def open_scan(path: Path, resources: ExitStack) -> Pyramid:
    """The slide's levels, without its label and macro images."""
    _try_opening_apart(path)
    reader = _Reader(path)
    resources.callback(reader.close)
    slide, properties = reader.slide, reader.slide.properties
    # The planes of a focus stack come as levels of one size. The first stands for them.
    sizes_px, downsamples = slide.level_dimensions, slide.level_downsamples
    levels = [
        Level(sizes_px[index], downsamples[index], partial(reader.read, index, downsamples[index]))
        for index in map(sizes_px.index, dict.fromkeys(sizes_px))
    ]
    bounds = None
    if all(name in properties for name in BOUNDS):
        x, y, width, height = (int(properties[name]) for name in BOUNDS)
        bounds = x, y, width, height
    x_um, y_um = (float(properties.get(f"openslide.mpp-{axis}", 0)) for axis in "xy")
    icc_profile = lowlevel.read_icc_profile(slide._osr)
    return Pyramid(levels, pixel_size(x_um, y_um), icc_profile, bounds=bounds)


def _try_opening_apart(path: Path) -> None:
    """Some damaged headers crash OpenSlide, so a bare process of its own meets them first."""
    command = [sys.executable, "-I", "-S", "-c", TRIAL_OPENING, lowlevel._lib._name]
    if subprocess.run(command, input=os.fsencode(path), capture_output=True).returncode:
        raise UnreadableError(CANNOT_OPEN)


class _Reader:
    """Reads into arrays, skipping Pillow, and outlives the errors that a handle never forgets."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.slide = self._open()
        colour = self.slide.properties.get("openslide.background-color", "ffffff")
        self._background = np.array(ImageColor.getrgb(f"#{colour}"), np.float32) / WHITE

    def read(
        self, level: int, downsample: float, left: int, top: int, right: int, bottom: int
    ) -> Rgb:
        width, height = right - left, bottom - top
        bgra = np.empty((height, width, 4), np.uint8)
        words = bgra.ctypes.data_as(POINTER(c_uint32))
        region = words, round(left * downsample), round(top * downsample), level, width, height
        try:
            lowlevel._read_region(self.slide._osr, *region)
        except openslide.OpenSlideError:
            # The error may stem from an earlier read, so try again on a handle that nobody shares.
            fresh = self._open()
            lowlevel._read_region(fresh._osr, *region)
            self.slide = fresh
        rgb = np.asarray(cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB), np.uint8)
        if bgra[..., 3].min() < WHITE:
            # The colours are premultiplied, so the background only adds to them.
            rgb += ((WHITE - bgra[..., 3:]) * self._background).astype(np.uint8)
        return rgb

    def close(self) -> None:
        """The handle closes when its last user lets go: closing it under a read would crash."""
        del self.slide

    def _open(self) -> openslide.OpenSlide:
        try:
            return openslide.OpenSlide(self._path)
        except openslide.OpenSlideError:
            # OpenSlide's own message holds the file's name.
            raise UnreadableError(CANNOT_OPEN) from None
