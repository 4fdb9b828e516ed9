"""Nuclei by marker-controlled watershed (Bhattacharjee et al., section 3.2.2).

Images are at `segmentation.UM_PER_PX`. Every constant was chosen on the development images.
The flooding and hole filling are compiled here, as scikit-image's are too slow for a slide.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Ints, Rgb
from urolens.pipeline.nuclei import stains
from urolens.pipeline.nuclei.kernels import compiled
from urolens.pipeline.nuclei.stains import StainProfile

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


def flood(relief: NDArray[np.uint8], markers: Ints) -> Ints:
    """Grow each marker downhill, highest pixels first, over the pixels whose relief is above 0."""
    # A rim at level 0 is never entered, which spares the loop any test of bounds.
    labels = np.pad(markers.astype(np.int32, copy=False), 1)
    _flood(np.pad(relief, 1).ravel(), labels.ravel(), np.flatnonzero(labels > 0), labels.shape[1])
    return labels[1:-1, 1:-1]


def fill_holes(mask: NDArray[np.uint8], max_px2: int) -> None:
    """Set to 1, in place, each small region of 0 that does not reach the image's edge."""
    count, gaps = cv2.connectedComponents(1 - mask, connectivity=4)
    _fill_small(mask, np.asarray(gaps, np.int32), count, max_px2)


@compiled
def _fill_small(mask: NDArray[np.uint8], gaps: Ints, count: int, max_px2: int) -> None:
    height, width = mask.shape
    areas = np.zeros(count, np.int64)
    for y in range(height):
        for x in range(width):
            areas[gaps[y, x]] += 1 if 0 < y < height - 1 and 0 < x < width - 1 else max_px2 + 1
    for y in range(height):
        for x in range(width):
            mask[y, x] |= areas[gaps[y, x]] <= max_px2


@compiled
def _flood(relief: NDArray[np.uint8], labels: Ints, seeds: Ints, width: int) -> None:
    """Meyer's algorithm, with one first-in, first-out list of pixels for each of 256 levels."""
    # `following` links the lists, and its last 256 cells are their heads. 0 ends a list.
    following = np.zeros(len(relief) + 256, np.int32)
    tails = np.arange(len(relief), len(relief) + 256)
    for seed in seeds:
        following[tails[relief[seed]]] = seed
        tails[relief[seed]] = seed
    for level in range(255, 0, -1):
        pixel = following[len(relief) + level]
        while pixel:
            for neighbour in (pixel - width, pixel - 1, pixel + 1, pixel + width):
                if relief[neighbour] and not labels[neighbour]:
                    labels[neighbour] = labels[pixel]
                    queue = min(relief[neighbour], level)
                    following[tails[queue]] = neighbour
                    tails[queue] = neighbour
            pixel = following[pixel]
