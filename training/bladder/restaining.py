"""Synthetic stains: a field's counterstain and chromogen, taken apart and put together anew."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.bladder.chromogen import DENSITY_OF_LEVEL, StainProfile, chromogen_signal
from urolens.pipeline.density import transmitted
from urolens.training.augment import log_uniform, smooth_noise

HAEMATOXYLIN = np.array([1.0, 0.95, 0.55])
DAB = np.array([0.5, 0.8, 1.05])
RED = np.array([0.4, 1.0, 0.62])
"""Densities of red, green and blue light for one unit of each stain."""
MIN_FULL_SIGNAL = 0.25
"""So that the pigment in a field with no tumour is not taken for full staining."""
TEXTURE_PX, CELL_PX, SUPERSAMPLING = 256, 7, 4


@dataclass(frozen=True)
class Layers:
    """A field's two stains, each (height, width)."""

    counterstain: Floats
    """The density of red light."""
    chromogen: Floats
    """About 1 in well-stained tumour."""


@dataclass(frozen=True)
class Style:
    """How a lab stains."""

    colour: Floats
    strength: float = 0.6
    counterstain_gain: float = 1.0
    cytoplasm: float = 1.0
    """The staining of the cytoplasm beside that of the membranes."""
    unevenness: float = 0.0


def separate(rgb: Rgb, profile: StainProfile) -> Layers:
    signal = chromogen_signal(rgb, profile)
    chromogen = (signal / max(profile.peak, MIN_FULL_SIGNAL)).clip(0, 1.2)
    red = (DENSITY_OF_LEVEL[rgb[..., 0]] - profile.white[0]).clip(min=0)
    # Inside the tumour, most of the red density is the chromogen's own.
    return Layers(counterstain=red * (1 - 0.7 * chromogen.clip(max=1)), chromogen=chromogen)


def restain(layers: Layers, style: Style, random: np.random.Generator) -> Rgb:
    """The (height, width, 3) image of these layers in a style."""
    shape = layers.chromogen.shape
    membranes = _any_part(_membranes(), shape, random)
    cells = style.cytoplasm + (1 - style.cytoplasm) * membranes
    patches = np.exp(style.unevenness * smooth_noise(shape, 6, random))
    chromogen = style.strength * layers.chromogen * cells * patches
    counterstain = style.counterstain_gain * layers.counterstain
    density = chromogen[..., None] * style.colour + counterstain[..., None] * HAEMATOXYLIN
    return transmitted(np.log(10) * density, white=240)


def random_style(random: np.random.Generator) -> Style:
    is_red = random.random() < 0.15
    is_membranous = not is_red and random.random() < 0.4
    return Style(
        colour=(RED if is_red else DAB) * random.uniform(0.9, 1.1, 3),
        strength=log_uniform(random, 0.45 if is_red else 0.25, 1.1),
        counterstain_gain=random.uniform(0.5, 1.8),
        cytoplasm=random.uniform(0.05, 0.4) if is_membranous else random.uniform(0.6, 1),
        unevenness=random.uniform(0, 0.45),
    )


@cache
def _membranes() -> Floats:
    """A sheet of cells: 1 on the borders between them, 0 inside."""
    side, cell = TEXTURE_PX * SUPERSAMPLING, CELL_PX * SUPERSAMPLING
    grid = np.mgrid[0:side:cell, 0:side:cell]
    rows, columns = (grid + np.random.default_rng(0).integers(cell, size=grid.shape)) % side
    around_nuclei = np.ones((side, side), np.uint8)
    around_nuclei[rows, columns] = 0
    _, cells = cv2.distanceTransformWithLabels(around_nuclei, cv2.DIST_L2, 5)
    reach = np.ones((SUPERSAMPLING + 1,) * 2, np.uint8)
    borders = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, reach) > 0
    return np.asarray(
        cv2.resize(borders.astype(np.float32), (TEXTURE_PX,) * 2, interpolation=cv2.INTER_AREA)
    )


def _any_part(texture: Floats, shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    rows, columns = ((np.arange(side) + random.integers(TEXTURE_PX)) % TEXTURE_PX for side in shape)
    return texture[rows][:, columns]
