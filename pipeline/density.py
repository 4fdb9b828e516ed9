"""Optical density, in which stains add up (Beer and Lambert), to and from 8-bit levels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats, Rgb

_DENSITY_OF_LEVEL = -np.log(np.arange(1, 257, dtype=np.float32) / 256)


def optical_density(levels: NDArray[np.uint8], white: int = 255) -> Floats:
    """Of an image or of one channel, in natural logarithms: 0 at `white`, and finite at black."""
    return np.asarray(cv2.LUT(levels, _DENSITY_OF_LEVEL - _DENSITY_OF_LEVEL[white]), np.float32)


def transmitted(density: Floats, white: float | Floats = 255.0) -> Rgb:
    """The image that a lamp of this level or colour makes through these densities."""
    return np.asarray((white * np.exp(-density)).clip(0, 255), np.uint8)
