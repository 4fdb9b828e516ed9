"""H&E without its lab's tint, exposure and depth of stain, as the prostate networks read it."""

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb

BLOCK_PX = 4
MIDDLE_LEVEL, LEVELS_PER_SPREAD = 128, 28
MIN_CONTRAST = 3.0
"""In levels of 255. Keeps the noise of an even field from being stretched into texture."""


def tissue_shares(rgb: Rgb) -> Floats:
    """(h/4, w/4), from 0 on glass to 1.

    Glass is what comes near the field's own white, measured against how dark its tissue is.
    """
    green = _blocks(cv2.extractChannel(rgb, 1).astype(np.float32))
    depth = green.max() - green + 1e-3
    return np.asarray(np.clip(4 * depth / np.average(depth, weights=depth) - 0.6, 0, 1), np.float32)


def standardise(rgb: Rgb) -> Rgb:
    """Each channel with the same mean and spread on the tissue.

    What is bluer or pinker than its surroundings stays so, which tells epithelium from stroma.
    """
    levels, weights = rgb.astype(np.float32), tissue_shares(rgb)
    mean, mean_square = (
        np.einsum("hwc,hw->c", _blocks(power), weights / weights.sum())
        for power in (levels, levels * levels)
    )
    gain = LEVELS_PER_SPREAD / (np.sqrt(np.maximum(mean_square - mean**2, 0)) + MIN_CONTRAST)
    mixing = np.column_stack([np.diag(gain), MIDDLE_LEVEL - gain * mean])
    return np.asarray(cv2.transform(rgb, mixing), np.uint8)


def _blocks(image: Floats) -> Floats:
    size = (image.shape[1] // BLOCK_PX, image.shape[0] // BLOCK_PX)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.float32)
