"""The watershed transform and hole filling, compiled: scikit-image's are too slow for a slide."""

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Ints
from urolens.pipeline.prostate.compiled import compiled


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
