"""Nuclei by marker-controlled watershed (Bhattacharjee et al., section 3.2.2).

Images are at `nuclei.UM_PER_PX`. Every constant was chosen on the development images.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Ints, Rgb
from urolens.pipeline.prostate import stains
from urolens.pipeline.prostate.flooding import fill_holes, flood
from urolens.pipeline.prostate.stains import StainProfile

Grey: TypeAlias = NDArray[np.uint8]
Channel: TypeAlias = Literal["density", "saturation"]

MEAN_LEVEL, LEVELS_PER_DEVIATION = 50, 35
"""The contrast adjustment. Glass clips to 0, so that tissue beside it does not seem dark."""
SURROUND_PX, SURROUND_WEIGHT = 25, 0.7
"""A pixel is judged against its surround: that finds pale nuclei and parts crowded ones."""
OTSU_WEIGHT = 0.4
MAX_HOLE_PX2 = 110
"""Open chromatin leaves holes up to this size. A gland's lumen is larger."""
_OPENING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
MIN_RADIUS_PX = 2
MARKER_SPACING_PX = 5
PEAK_SLACK_PX = 0.4
"""Near-peaks count too, so that the ridge of a long nucleus is one marker."""


@dataclass(frozen=True)
class Recipe:
    """The steps that exist in the paper's form and another. The defaults outline best."""

    normalisation: stains.Normalisation = "standard"
    matrix: stains.StainMatrix = "paper"
    channel: Channel = "saturation"


DEFAULT_RECIPE = Recipe()


def watershed_nuclei(rgb: Rgb, profile: StainProfile, recipe: Recipe = DEFAULT_RECIPE) -> Ints:
    """A label image (height, width): 0 outside nuclei, and one id from 1 for each."""
    depth = cv2.distanceTransform(nuclear_mask(rgb, profile, recipe), cv2.DIST_L2, 5)
    smooth = cv2.GaussianBlur(depth, (7, 7), 1.5)
    highest = cv2.dilate(smooth, np.ones((MARKER_SPACING_PX, MARKER_SPACING_PX), np.uint8))
    peaks = (smooth >= highest - PEAK_SLACK_PX) & (depth > MIN_RADIUS_PX)
    _, markers = cv2.connectedComponents(peaks.view(np.uint8))
    relief = np.asarray(cv2.convertScaleAbs(smooth, alpha=10) * (depth > 0), np.uint8)
    return flood(relief, np.asarray(markers, np.int32))


def nuclear_mask(rgb: Rgb, profile: StainProfile, recipe: Recipe = DEFAULT_RECIPE) -> Grey:
    """1 where a pixel is nuclear, before touching nuclei are parted."""
    levels, threshold = _nuclear_levels(profile, recipe)
    stain = stains.look_up(levels, rgb)
    surround = cv2.blur(stain, (SURROUND_PX, SURROUND_PX))
    floor = cv2.convertScaleAbs(surround, alpha=SURROUND_WEIGHT, beta=threshold)
    mask = (cv2.GaussianBlur(stain, (5, 5), 0.8) > floor).view(np.uint8)
    fill_holes(mask, MAX_HOLE_PX2)
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, _OPENING), np.uint8)


@lru_cache(maxsize=8)
def _nuclear_levels(profile: StainProfile, recipe: Recipe) -> tuple[Grey, float]:
    """Each palette colour's level of nuclear stain, and how far above its surround a nucleus is.

    Both come from the profile alone, so every tile of a slide is judged alike.
    """
    if profile.is_even:
        return np.zeros(len(profile.shares), np.uint8), 0
    colours = stains.normalised_palette(profile, recipe.normalisation)
    stain = np.maximum(stains.deconvolve(colours, recipe.matrix)[:, 0], 0)
    if recipe.channel == "saturation":
        haematoxylin = stains.STAIN_VECTORS[recipe.matrix][0]
        stain = stains.hsi_saturation(stains.stain_colours(stain, haematoxylin))
    centred = stain - profile.shares @ stain
    deviation = np.sqrt(profile.shares @ centred**2 + 1e-6)
    levels = np.clip(MEAN_LEVEL + centred * LEVELS_PER_DEVIATION / deviation, 0, 255)
    table = levels.astype(np.uint8)
    above_mean = _otsu(np.bincount(table, profile.shares)) - MEAN_LEVEL
    return table, (1 - SURROUND_WEIGHT) * MEAN_LEVEL + OTSU_WEIGHT * max(above_mean, 0)


def _otsu(shares: NDArray[np.number]) -> int:
    """The level that best parts a histogram in two."""
    below, moment = np.cumsum(shares), np.cumsum(shares * np.arange(len(shares)))
    return int(np.argmax((moment[-1] * below - moment) ** 2 / (below * (1 - below) + 1e-4)))
