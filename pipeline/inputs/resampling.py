"""Exact changes of scale, the same for patches, slides, training and inference."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from urolens.pipeline.arrays import Rgb

ReadPixels = Callable[[int, int, int, int], Rgb]
"""(left, top, right, bottom), all within an image, to those pixels."""

SLACK = 1.06
"""Pixels this much coarser than those asked for still serve: 0.504 µm/px is no worse than 0.5."""
MARGIN_PX = 2
"""How far interpolation reaches."""


def resample(rgb: Rgb, from_um_per_px: float, to_um_per_px: float) -> Rgb:
    """The image (height, width, 3) at another scale, with its top left corner kept."""
    if from_um_per_px == to_um_per_px:
        return rgb.copy()
    height, width = rgb.shape[:2]
    step = to_um_per_px / from_um_per_px
    return sample(
        lambda left, top, right, bottom: rgb[top:bottom, left:right],
        (width, height),
        (0, 0),
        scaled_size((width, height), step),
        step,
    )


def scaled_size(size_px: tuple[int, int], step: float) -> tuple[int, int]:
    """How many pixels that are `step` times as large cover `size_px`."""
    return max(1, round(size_px[0] / step)), max(1, round(size_px[1] / step))


def sample(
    read: ReadPixels,
    image_size_px: tuple[int, int],
    corner_xy: tuple[float, float],
    size_px: tuple[int, int],
    step: float,
) -> Rgb:
    """`size_px` pixels, each `step` of the image's wide, from a corner that may lie between pixels.

    Whole blocks of pixels are averaged, on a grid that does not depend on the corner so that
    neighbouring reads agree. What is left of the step is interpolated.
    """
    block = max(1, math.floor(step * SLACK))
    step, x, y = step / block, corner_xy[0] / block, corner_xy[1] / block
    is_aligned = abs(step - 1) < 1e-6 and max(abs(x - round(x)), abs(y - round(y))) < 1e-3
    if is_aligned:
        step, x, y = 1, round(x), round(y)
    margin = 0 if is_aligned else MARGIN_PX
    width, height = image_size_px
    left, right = _span(x, size_px[0] * step, margin, math.ceil(width / block))
    top, bottom = _span(y, size_px[1] * step, margin, math.ceil(height / block))
    window = left * block, top * block, min(right * block, width), min(bottom * block, height)
    pixels = average_blocks(read(*window), block)
    if is_aligned and pixels.shape[1::-1] == size_px:
        return pixels.copy()
    return _interpolate(pixels, (x - left, y - top), size_px, step)


def average_blocks(rgb: Rgb, block: int) -> Rgb:
    """The mean of each `block` × `block` square; those on the far edges repeat the last pixel."""
    if block == 1:
        return rgb
    below, beside = -rgb.shape[0] % block, -rgb.shape[1] % block
    padded = rgb
    if below or beside:
        padded = np.asarray(cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REPLICATE))
    size = padded.shape[1] // block, padded.shape[0] // block
    return np.asarray(cv2.resize(padded, size, interpolation=cv2.INTER_AREA))


def _span(start: float, length: float, margin: int, limit: int) -> tuple[int, int]:
    """The whole pixels that an interval needs, at least one, between 0 and `limit`."""
    first = min(max(math.floor(start) - margin, 0), limit - 1)
    return first, max(min(math.ceil(start + length) + margin, limit), first + 1)


def _interpolate(
    rgb: Rgb, corner_xy: tuple[float, float], size_px: tuple[int, int], step: float
) -> Rgb:
    if step > SLACK:
        # Widen each pixel to the variance of a box `step` wide, or fine detail would alias.
        side = (step**2 - 1) / 24
        kernel = np.array([side, 1 - 2 * side, side], np.float32)
        rgb = np.asarray(cv2.sepFilter2D(rgb, -1, kernel, kernel, borderType=cv2.BORDER_REPLICATE))
    x, y = (corner + (step - 1) / 2 for corner in corner_xy)
    to_source = np.array([[step, 0, x], [0, step, y]], float)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(rgb, to_source, size_px, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    )
