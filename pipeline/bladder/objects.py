"""The stained objects of a chromogen map. This runs on every tile of a slide, so it is lean."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.bladder.chromogen import STAINED, UM_PER_PX, ChromogenMap

SMALLEST_OBJECT_UM2 = 60.0
"""About one small cell. Anything less is debris."""
MAX_HOLE_UM2 = 1200.0
"""Nuclei, the insides of cells with a stained membrane and small lumina belong to their object."""
WHOLE_OBJECT_UM2 = 2000.0
"""An object that the field's edge cuts counts in full only if this much of it shows."""
CLEARLY_STAINED = 157
"""An object that nowhere reaches this level of the chromogen map is pigment or background."""

PIXEL_UM2 = UM_PER_PX**2
GAP_CLOSER = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


@dataclass(frozen=True)
class Objects:
    """The connected parts of a mask. Each table has a row a part; row 0 is the background."""

    of_pixel: Ints
    areas_um2: Floats
    """0 for the background, and for a part that has been left out."""
    is_cut: Mask
    """Whether a part touches the field's edge."""

    @classmethod
    def of(cls, mask: Mask, *, connectivity: int = 8) -> "Objects":
        # OpenCV's own statistics take several times as long as the labelling.
        count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
        of_pixel = labels.astype(np.intp)
        areas_um2 = np.bincount(of_pixel[mask], minlength=count) * PIXEL_UM2
        is_cut = np.zeros(count, bool)
        for edge in (of_pixel[0], of_pixel[-1], of_pixel[:, 0], of_pixel[:, -1]):
            is_cut[edge] = True
        return cls(of_pixel, areas_um2, is_cut)

    @cached_property
    def mask(self) -> Mask:
        return np.asarray((self.areas_um2 > 0).take(self.of_pixel))

    @property
    def weights(self) -> Floats:
        """For each part: 1, or less for a sliver at the field's edge."""
        shown = (self.areas_um2 / WHOLE_OBJECT_UM2).clip(max=1)
        return np.where(self.is_cut, shown**2, self.areas_um2 > 0).astype(np.float32)


def find_tumour(stain: ChromogenMap) -> Objects:
    """The stained objects of a (height, width) map, with holes filled and debris left out."""
    is_clear = stain >= CLEARLY_STAINED
    if not is_clear.any():
        return Objects(np.zeros(stain.shape, np.intp), np.zeros(1), np.ones(1, bool))
    mask = cv2.morphologyEx((stain >= STAINED).view(np.uint8), cv2.MORPH_CLOSE, GAP_CLOSER) > 0
    gaps = Objects.of(~mask, connectivity=4)
    is_hole = (gaps.areas_um2 <= MAX_HOLE_UM2) & ~gaps.is_cut
    objects = Objects.of(mask | is_hole.take(gaps.of_pixel))
    is_kept = np.zeros_like(objects.is_cut)
    is_kept[objects.of_pixel[is_clear]] = True
    is_kept &= objects.areas_um2 >= SMALLEST_OBJECT_UM2
    return Objects(objects.of_pixel, objects.areas_um2 * is_kept, objects.is_cut)


def network_input(stain: ChromogenMap, tumour: Objects) -> NDArray[np.uint8]:
    """(height, width, 2): the chromogen map, and the objects that were found in it."""
    levels = (255 * tumour.weights).astype(np.uint8)
    return np.asarray(cv2.merge([stain, levels.take(tumour.of_pixel)]))
