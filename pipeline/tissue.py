"""Tell tissue from glass, pen ink, dirt and the black outside a scan."""

from functools import reduce

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.density import optical_density
from urolens.pipeline.inputs.colour import WHITE, bands
from urolens.pipeline.inputs.resampling import average_blocks

WORKING_UM_PER_PX = 4.0
"""Coarse enough to average a camera's noise away, fine enough to keep nuclei."""
NEIGHBOURHOOD_UM = 28.0
GRAIN_LEVELS = 2
"""A pixel this far from the median around it is grain. Glass, shadows and edges have none."""
MIN_GRAIN_SHARE = 0.3
BLACK_LEVEL = 25
PINK_LEVELS = 5

# Densities against the glass. Chroma is the gap between the most and least absorbed colour.
CLEAR_CHROMA = 0.12
PALE_CHROMA = 0.015
PALE_DENSITY = 0.03
MIN_DENSITY = 0.012
MAX_FLARE_DENSITY = 0.06
FLARE_REACH = np.ones((17, 17), np.uint8)
"""Dark tissue tints the glass around it, through flare and across a JPEG block."""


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
    is_grainy = _locally(grain >= GRAIN_LEVELS, max(window, 5), over=MIN_GRAIN_SHARE)
    glass = _glass_colour(small, is_grainy)

    reach = 2 * window + len(FLARE_REACH)
    mask = np.empty(is_grainy.shape, bool)
    for rows in bands(len(small), small.shape[1]):
        top = max(0, rows.start - reach)
        padded = slice(top, rows.stop + reach)
        found = _tissue(small[padded], is_grainy[padded], glass, window)
        mask[rows] = found[rows.start - top : rows.stop - top]
    if block == 1:
        return mask
    return mask.repeat(block, axis=0).repeat(block, axis=1)[: rgb.shape[0], : rgb.shape[1]]


def _tissue(rgb: Rgb, is_grainy: Mask, glass: list[int], window: int) -> Mask:
    channels = cv2.split(rgb)
    red, green, blue = densities = [
        optical_density(np.asarray(channel), level)
        for channel, level in zip(channels, glass, strict=True)
    ]
    most, least = reduce(np.maximum, densities), reduce(np.minimum, densities)
    chroma = most - least

    # Dust on glass is grainy too, but faint and untinted; glass beside dark tissue is too light.
    around = cv2.blur(most, (window + 2, window + 2))
    is_stained = (cv2.blur(chroma, (window, window)) > PALE_CHROMA) | (around > PALE_DENSITY)
    flare = np.minimum(0.1 * cv2.dilate(around, FLARE_REACH), MAX_FLARE_DENSITY)
    is_dense = most > np.maximum(MIN_DENSITY, np.maximum(0.2 * around, flare))
    found = (chroma > CLEAR_CHROMA) | (is_grainy & is_stained & is_dense)

    is_grey = (least > 0.15) & (chroma < 0.12 * least)
    is_black = reduce(np.maximum, channels) < BLACK_LEVEL
    foreign = _locally(is_grey | is_black | _is_ink(red, green, blue, is_grainy), window, over=0.5)
    return _locally(found & ~_locally(foreign, 3, over=0), window, over=0.4)


def _locally(mask: Mask, window: int, *, over: float) -> Mask:
    """Where more than a share `over` of the square around a pixel is set."""
    counts = cv2.boxFilter(mask.view(np.uint8), -1, (window, window), normalize=False)
    return np.asarray(counts > int(over * window**2))


def _glass_colour(rgb: Rgb, is_grainy: Mask) -> list[int]:
    """The usual colour of what is smooth, light and nearly grey; white where there is none."""
    stride = max(1, max(rgb.shape) // 256)
    smooth = rgb[::stride, ::stride][~is_grainy[::stride, ::stride]]
    low, high = smooth.min(axis=1), smooth.max(axis=1)
    # Pure white is the scanner's filler for what it did not scan.
    glass = smooth[(low > 140) & (low < WHITE - 1) & (high - low < 45)]
    if len(glass) < 0.02 * is_grainy.size / stride**2:
        return [WHITE] * 3
    red, green, blue = (int(level) for level in np.median(glass, axis=0))
    # Where over-exposure has made the glass pure white, what is smooth and pink is pale stroma.
    is_pink = green < (red + blue) / 2 - PINK_LEVELS
    return [WHITE] * 3 if is_pink and max(red, blue) >= WHITE - 5 else [red, green, blue]


def _is_ink(red: Floats, green: Floats, blue: Floats, is_grainy: Mask) -> Mask:
    """From optical densities. Inks that share a stain's hue are told by being smooth or dense."""
    is_green = (red > 0.2) & (red > 1.45 * green) & (blue > 0.8 * green)
    is_blue = (red > 0.2) & (red > 1.3 * green) & (~is_grainy | (red > 1.6))
    is_red_or_purple = (green > 1.2) & (green > blue) & ~is_grainy
    return is_green | is_blue | is_red_or_purple
