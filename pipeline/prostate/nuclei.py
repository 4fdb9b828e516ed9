"""From a label image, whichever segmenter made it, to centres, outlines and pictures."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np
from scipy import ndimage

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.evidence import Outlines, Stage
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.prostate import stains
from urolens.pipeline.prostate.compiled import compiled
from urolens.pipeline.prostate.stains import StainProfile, measure_stain
from urolens.pipeline.prostate.watershed import DEFAULT_RECIPE

UM_PER_PX = 0.5
"""The scale at which both segmenters work."""

Segmenter: TypeAlias = Callable[[Rgb, StainProfile], Ints]
"""An image at UM_PER_PX to its label image: 0 outside nuclei, and one id from 1 for each."""

_NUCLEUS_COLOURS = np.array(
    [(0, 114, 178), (230, 159, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233), (213, 94, 0)],
    np.uint8,
)


def label_image(rgb: Rgb, um_per_px: float, segmenter: Segmenter) -> Ints:
    """Segment one whole image at any scale. The label image has the image's own size."""
    working = resample(rgb, um_per_px, UM_PER_PX)
    return resize_labels(segmenter(working, measure_stain([working])), rgb.shape[:2])


def resize_labels(labels: Ints, shape: tuple[int, ...]) -> Ints:
    """A label image at another (height, width), its edges rounded off where it is enlarged."""
    if labels.shape == shape:
        return labels
    resized = cv2.resize(
        labels.astype(np.float32), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    if shape[0] > 1.5 * labels.shape[0]:
        resized = cv2.medianBlur(resized, 3)
    return resized.astype(np.int32)


def locate_nuclei(labels: Ints, um_per_px: float = UM_PER_PX) -> tuple[Floats, Floats]:
    """The (n, 2) centres in µm from the top left corner and the (n,) areas in µm², by id."""
    sums = _pixel_sums(np.ascontiguousarray(labels, np.int32), int(labels.max()))
    sums = sums[sums[:, 2] > 0]
    return (sums[:, :2] / sums[:, 2:] + 0.5) * um_per_px, sums[:, 2] * um_per_px**2


def outline_nuclei(labels: Ints) -> Outlines:
    """One polygon for each nucleus, in the order of `locate_nuclei`."""
    polygons = []
    for nucleus, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is not None:
            inside = (labels[box] == nucleus).view(np.uint8)
            parts, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            corner = np.array([box[1].start, box[0].start])
            polygons.append((max(parts, key=len).reshape(-1, 2) + corner + 0.5) * UM_PER_PX)
    return Outlines("Nuclei", polygons)


def stage_pictures(rgb: Rgb, profile: StainProfile, labels: Ints) -> list[Stage]:
    """Each step from the stain to the nuclei, as pictures of the image's size."""
    colours = stains.normalised_palette(profile, DEFAULT_RECIPE.normalisation)
    amounts = stains.deconvolve(colours, DEFAULT_RECIPE.matrix)
    # The stains are drawn in their familiar hues, whichever matrix parted them.
    haematoxylin, eosin = map(stains.stain_colours, amounts.T, stains.STAIN_VECTORS["ruifrok"])
    palettes = {"Normalised stain": colours, "Haematoxylin": haematoxylin, "Eosin": eosin}
    stages = [
        Stage(title, stains.look_up((255 * palette).astype(np.uint8), rgb))
        for title, palette in palettes.items()
    ]
    inside = labels > 0
    mask, parted = np.full_like(rgb, 255), np.full_like(rgb, 255)
    mask[inside] = 40
    parted[inside] = _NUCLEUS_COLOURS[labels[inside] % len(_NUCLEUS_COLOURS)]
    return [*stages, Stage("Nuclear mask", mask), Stage("Separated nuclei", parted)]


@compiled
def _pixel_sums(labels: Ints, last_id: int) -> Floats:
    """For ids 1 to `last_id`: the sum of x, the sum of y and the number of pixels."""
    sums = np.zeros((last_id, 3))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                sums[labels[y, x] - 1, 0] += x
                sums[labels[y, x] - 1, 1] += y
                sums[labels[y, x] - 1, 2] += 1
    return sums
