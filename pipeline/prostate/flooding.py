"""The watershed transform itself. scikit-image's gives the same basins at ten times the cost."""

import numpy as np
from numpy.typing import NDArray

from pipeline.arrays import Ints
from pipeline.prostate.compiled import compiled


def flood(relief: NDArray[np.uint8], markers: Ints) -> Ints:
    """Grow each marker downhill, highest pixels first, over the pixels whose relief is above 0."""
    # A rim at level 0 is never entered, which spares the loop any test of bounds.
    labels = np.pad(markers.astype(np.int32, copy=False), 1)
    _flood(np.pad(relief, 1).ravel(), labels.ravel(), np.flatnonzero(labels > 0), labels.shape[1])
    return labels[1:-1, 1:-1]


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
