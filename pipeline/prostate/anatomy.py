"""Measures of glands, from the anatomy network's maps of epithelium and lumen.

Each is a map whose mean is the measure, so a head's use of it shows in the CAM.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats

MAP_UM_PER_PX = 4.0
GLAND_SIZES_UM2 = (300, 1500, 6000)
LUMEN_SIZES_UM2 = (100, 500, 2500)
LUMEN_DISTANCES_UM = (12, 24, 48)
DEPTHS_UM = (6, 14)
"""From the stroma. Strands and single cells have none, and sheets much."""


def gland_measures(anatomy: NDArray[np.uint8]) -> Floats:
    """(2, h, w) epithelium and lumen, of 255, to (h, w, measures)."""
    epithelium, lumen = anatomy / np.float32(255)
    is_lumen, is_gland = lumen > 0.5, epithelium + lumen > 0.5
    return np.dstack(
        [
            _by_band(epithelium, _sizes_um2(is_gland), GLAND_SIZES_UM2),
            _by_band(lumen, _sizes_um2(is_lumen), LUMEN_SIZES_UM2),
            _by_band(epithelium, _depths_um(~is_lumen), LUMEN_DISTANCES_UM),
            _by_band(epithelium, _depths_um(is_gland), DEPTHS_UM),
            _rim(lumen),
            _rim(epithelium + lumen),
            epithelium * (1 - epithelium),
        ]
    ).astype(np.float32)


def _by_band(amount: Floats, values: Floats, limits: tuple[float, ...]) -> Floats:
    return np.asarray(amount[..., None] * np.eye(len(limits) + 1)[np.digitize(values, limits)])


def _sizes_um2(mask: NDArray[np.bool_]) -> Floats:
    """That of the object under each pixel."""
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    sizes_px = stats[:, cv2.CC_STAT_AREA].take(numbered.astype(np.intp))
    return np.asarray(sizes_px * mask * MAP_UM_PER_PX**2)


def _depths_um(mask: NDArray[np.bool_]) -> Floats:
    depths_px = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
    # Without an edge, the depth is float32's largest.
    return np.asarray(depths_px.astype(float) * MAP_UM_PER_PX)


def _rim(amount: Floats) -> Floats:
    return np.asarray(cv2.morphologyEx(amount, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
