"""Tell tissue from glass, pen ink, dirt and the black outside a scan."""

import cv2
import numpy as np

from pipeline.arrays import Floats, Mask, Rgb
from pipeline.inputs.resampling import average_blocks

WORKING_UM_PER_PX = 4.0
"""Coarse enough to average a camera's noise away, fine enough to keep nuclei."""
NEIGHBOURHOOD_UM = 28.0
GRAIN_LEVELS = 2
"""A pixel this far from the median around it is grain. Glass, shadows and edges have none."""
MIN_GRAIN_SHARE = 0.3
MIN_STAIN_CHROMA = 0.12
OPTICAL_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)


def tissue_mask(rgb: Rgb, um_per_px: float) -> Mask:
    """Where an image (height, width, 3) shows tissue, at any scale up to about 32 µm/px.

    Tissue is either clearly coloured against the glass or, as pale IHC stroma is, grainy. No
    threshold is fitted to the image, so one that is all tissue or all glass comes out right.
    """
    block = max(1, round(WORKING_UM_PER_PX / um_per_px))
    small = np.ascontiguousarray(average_blocks(rgb, block))
    window = max(3, round(NEIGHBOURHOOD_UM / (block * um_per_px)) | 1)

    green = cv2.extractChannel(small, 1)
    grain = cv2.absdiff(green, cv2.medianBlur(green, 5))
    is_grainy = _share(grain >= GRAIN_LEVELS, max(window, 5)) > MIN_GRAIN_SHARE
    glass = _glass_colour(small, is_grainy)
    densities = [
        cv2.LUT(channel, OPTICAL_DENSITY - OPTICAL_DENSITY[level])
        for channel, level in zip(cv2.split(small), glass, strict=True)
    ]
    darkest, lightest = np.maximum.reduce(densities), np.minimum.reduce(densities)
    chroma = darkest - lightest

    found = (chroma > MIN_STAIN_CHROMA) | (is_grainy & (darkest > 0.012))
    is_grey = (lightest > 0.15) & (chroma < 0.12 * lightest)
    is_black = np.maximum.reduce(cv2.split(small)) < 25
    foreign = is_grey | is_black | _is_ink(*densities, is_grainy=is_grainy)
    near_foreign = cv2.dilate(
        (_share(foreign, window) > 0.5).view(np.uint8), np.ones((3, 3), np.uint8)
    )
    mask = _share(found & (near_foreign == 0), window) > 0.4
    return mask.repeat(block, axis=0).repeat(block, axis=1)[: rgb.shape[0], : rgb.shape[1]]


def _share(mask: Mask, window: int) -> Floats:
    return np.asarray(cv2.boxFilter(mask.view(np.uint8), cv2.CV_32F, (window, window)))


def _glass_colour(rgb: Rgb, is_grainy: Mask) -> list[int]:
    """The usual colour of what is smooth, light and nearly grey; white where there is none."""
    stride = max(1, max(rgb.shape) // 256)
    smooth = rgb[::stride, ::stride][~is_grainy[::stride, ::stride]]
    low, high = smooth.min(axis=1), smooth.max(axis=1)
    # Pure white is the scanner's filler for what it did not scan.
    glass = smooth[(low > 140) & (low < 254) & (high - low < 45)]
    if len(glass) < 0.02 * is_grainy.size / stride**2:
        return [255, 255, 255]
    return [int(level) for level in np.median(glass, axis=0)]


def _is_ink(red: Floats, green: Floats, blue: Floats, *, is_grainy: Mask) -> Mask:
    """From optical densities. Every stain here absorbs green at least nearly as much as red."""
    is_green_or_blue = (red > 0.2) & (red > 1.45 * green)
    is_dense_and_smooth = (green > 0.5) & ~is_grainy
    return is_green_or_blue | is_dense_and_smooth
