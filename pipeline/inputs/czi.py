"""Zeiss CZI, through Zeiss's own library, which also decodes its JPEG XR."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.inputs.colour import WHITE, to_rgb, white_level
from urolens.pipeline.inputs.levels import CACHE_BYTES, TOP_LEVEL_PX, Level, Pyramid
from urolens.pipeline.inputs.scale import PixelSize, pixel_size
from urolens.pipeline.inputs.scenes import choose_scene

ZOOMED_DOWNSAMPLES = (16, 64, 256)
"""The library zooms by dropping pixels. That serves an overview, but never a model."""
WHITE_LEVEL_PX = 1024


def open_czi(path: Path, scene: int | None, resources: ExitStack) -> Pyramid:
    """One scene, and of a focus stack the middle plane."""
    from pylibCZIrw import czi  # Slow to import, and rarely needed.

    cache = czi.CacheOptions(max_memory_usage=CACHE_BYTES)
    reader = resources.enter_context(czi.open_czi(str(path), cache_options=cache))
    if len(reader.pixel_types) > 1:
        raise RefusedError(
            f"This image has {len(reader.pixel_types)} channels, as in fluorescence. Only "
            "bright-field colour images can be assessed."
        )
    scenes = sorted(reader.scenes_bounding_rectangle_no_pyramid.items())
    everything = None, reader.total_bounding_rectangle_no_pyramid
    index, (x, y, width, height) = choose_scene(scenes, scene, everything)
    plane = {"Z": (sum(reader.total_bounding_box["Z"]) - 1) // 2}

    def samples(box: tuple[int, ...], downsample: float, background: float) -> NDArray[Any]:
        left, top, right, bottom = (round(edge * downsample) for edge in box)
        bgr = reader.read(
            roi=(x + left, y + top, right - left, bottom - top),
            plane=plane,
            scene=index,
            zoom=1 / downsample,
            background_pixel=(background,) * 3,
        )
        return np.asarray(bgr[..., ::-1])

    white: float = WHITE
    if reader.pixel_types[0] != "Bgr24":
        step = math.ceil(max(width, height) / WHITE_LEVEL_PX)
        white = white_level(samples((0, 0, width // step, height // step), step, background=0))

    def level(downsample: int) -> Level:
        def read(*box: int) -> Rgb:
            rgb = np.ascontiguousarray(to_rgb(samples(box, downsample, background=1), white))
            size_px = box[2] - box[0], box[3] - box[1]
            return rgb if rgb.shape[1::-1] == size_px else np.asarray(cv2.resize(rgb, size_px))

        size_px = math.ceil(width / downsample), math.ceil(height / downsample)
        return Level(size_px, downsample, read)

    zoomed = [one for one in ZOOMED_DOWNSAMPLES if 4 * max(width, height) > one * TOP_LEVEL_PX]
    return Pyramid([level(one) for one in (1, *zoomed)], _pixel_size(reader.raw_metadata))


def _pixel_size(xml: str) -> PixelSize | None:
    document = ElementTree.fromstring(xml)
    x_m, y_m = (
        float(document.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") or 0)
        for axis in "XY"
    )
    return pixel_size(round(x_m * 1e6, 9), round(y_m * 1e6, 9))
