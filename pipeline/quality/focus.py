"""Heavy blur, measured at one scale so that a scanner's resolution does not count as blur."""

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.inputs.resampling import resample

FOCUS_UM_PER_PX = 2.0
MIN_DETAIL_RATIO = 2.2
"""Sharp tissue gives 3 to 9. A Gaussian blur of σ = 1.5 µm, which merges nuclei, gives this."""
NOISE_ENERGY = 4.0
"""What rounding and JPEG leave in an image that has no detail at all."""


def is_blurred(rgb: Rgb, um_per_px: float) -> bool:
    """Whether tissue (height, width, 3) is too far out of focus to read.

    Blurring a sharp image takes most of its detail away; blurring a blurred one takes little. The
    ratio depends on neither the stain's strength nor the amount of glass.
    """
    green = np.asarray(cv2.extractChannel(rgb, 1), np.uint8)
    values = resample(green, um_per_px, max(um_per_px, FOCUS_UM_PER_PX)).astype(np.float32)
    softened = np.asarray(cv2.GaussianBlur(values, (5, 5), 1), np.float32)
    return _detail(values) - NOISE_ENERGY < MIN_DETAIL_RATIO**2 * _detail(softened)


def _detail(values: Floats) -> float:
    inner = cv2.Laplacian(values, cv2.CV_32F)[2:-2, 2:-2]
    return float(cv2.norm(inner, cv2.NORM_L2SQR)) / max(inner.size, 1)
