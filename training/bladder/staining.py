"""Synthetic stains: a field's layers taken apart, drawn anew, and put together in any lab's style.

Layers are (height, width, 3) densities: the counterstain, the chromogen, and whatever colour the
two leave unexplained, such as a second marker's or a pigment's.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.bladder.chromogen import StainProfile
from urolens.pipeline.bladder.objects import UM_PER_PX
from urolens.pipeline.density import optical_density, transmitted
from urolens.training.augment import log_uniform, smooth_noise

HAEMATOXYLIN = np.array([1.0, 0.9, 0.48])
DAB = np.array([0.48, 0.76, 1.0])
RED = np.array([0.25, 1.0, 0.53])
"""The densities of red, green and blue light for one unit of each stain."""
GLASS = 242.0
SHEETS, SHEET_PX, SUPERSAMPLING = 48, 192, 3
CELL_UM = (9, 24)


@dataclass(frozen=True)
class Style:
    """How a lab stains."""

    chromogen: Floats
    gain: float = 1.0
    counterstain: tuple[float, ...] = tuple(HAEMATOXYLIN)
    counterstain_gain: float = 1.0
    clear_nuclei: float = 0.0
    """How far the chromogen is taken out of dark nuclei, which a second marker may have stained."""
    remainder: float = 0.0


def unmix(rgb: Rgb, profile: StainProfile) -> Floats:
    basis = _basis(HAEMATOXYLIN, RED if profile.chromogen == "red" else DAB)
    density = optical_density(rgb) - np.float32(np.log(10)) * np.array(profile.white, np.float32)
    return np.asarray(cv2.transform(density, np.linalg.inv(basis).T))


def compose(layers: Floats, style: Style) -> Rgb:
    if style.clear_nuclei:
        layers = layers.copy()
        layers[..., 1] *= 1 - style.clear_nuclei * (2 * layers[..., 0] - 0.8).clip(0, 1)
    gains = np.array([style.counterstain_gain, style.gain, style.remainder])
    mixing = gains[:, None] * _basis(np.array(style.counterstain), style.chromogen)
    return transmitted(np.asarray(cv2.transform(layers, mixing.T)), white=GLASS)


def random_style(strength: float, random: Generator) -> Style:
    """Any style for layers whose tumour has this mean density of chromogen. Most are DAB."""
    if random.random() < 0.75:
        red = random.uniform(0.3, 0.68)
        chromogen = np.array([red, 0.5 + 0.5 * red + random.normal(0, 0.04), 1])
    else:
        chromogen = np.array([random.uniform(0.1, 0.42), 1, random.uniform(0.4, 0.95)])
    green = random.uniform(0.78, 1.15)
    return Style(
        chromogen,
        gain=log_uniform(random, 0.33, 2.0) / strength,
        counterstain=(1, green, green * random.uniform(0.38, 0.72)),
        counterstain_gain=log_uniform(random, 0.6, 2.8),
        clear_nuclei=min(random.uniform(0, 1.8), 1),
        remainder=random.uniform(0, 0.7),
    )


def draw_cells(tumour: Mask, strength: float, random: Generator) -> Floats:
    """The layers of a square sheet of tumour cells, with this mean density of chromogen."""
    top, left = random.integers(SHEET_PX - len(tumour) + 1, size=2)
    sheet = _sheet(int(random.integers(SHEETS)))[top:, left:][: len(tumour), : len(tumour)]
    nuclei, membranes, by_cell = cv2.split(sheet)
    rim = cv2.morphologyEx(tumour.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2)))
    membranes = np.maximum(membranes, random.random() * rim)

    def noise(grain_px: float, most: float) -> Floats:
        spread = random.uniform(0, most)
        return np.asarray(np.exp(spread * smooth_noise(tumour.shape, grain_px, random)))

    cytoplasm = random.uniform(0.08, 0.5) if random.random() < 0.35 else random.uniform(0.5, 1)
    chromogen = (cytoplasm + (1 - cytoplasm) * membranes) * (1 - random.uniform(0.2, 1) * nuclei)
    chromogen *= np.exp(random.uniform(0.05, 0.7) * by_cell) * noise(14, 0.5) * noise(1.5, 0.25)
    if random.random() < 0.25:  # Keratin is often strongest at a nest's edge.
        depth = cv2.GaussianBlur(tumour.astype(np.float32), (0, 0), 4)
        chromogen *= 1 - random.uniform(0.3, 0.75) * depth**4
    counterstain = random.uniform(0.03, 0.22) + random.uniform(0.15, 0.8) * nuclei * noise(2, 0.3)
    chromogen *= strength / chromogen.mean()
    return np.dstack([counterstain, chromogen, np.zeros_like(chromogen)]).astype(np.float32)


def _basis(counterstain: Floats, chromogen: Floats) -> Floats:
    third = np.cross(counterstain, chromogen)
    return np.vstack([counterstain, chromogen, third / np.linalg.norm(third)])


@cache
def _sheet(seed: int) -> Floats:
    """Packed cells of one size and shape: their nuclei, their membranes and a number for each."""
    random = np.random.default_rng(seed)
    cell_px = log_uniform(random, *CELL_UM) / UM_PER_PX * SUPERSAMPLING
    stretch = log_uniform(random, 1, 1.7)
    shape = (round(SHEET_PX * SUPERSAMPLING / stretch), round(SHEET_PX * SUPERSAMPLING * 1.1))
    grid = np.mgrid[0 : shape[0] : cell_px, 0 : shape[1] : cell_px]
    rows, columns = (grid + random.normal(0, 0.27 * cell_px, grid.shape)).astype(int)
    around = np.ones(shape, np.uint8)
    around[rows % shape[0], columns % shape[1]] = 0
    to_centre_px, cells = cv2.distanceTransformWithLabels(around, cv2.DIST_L2, 5)
    cells = np.asarray(cells, np.int32)
    count = int(cells.max()) + 1
    borders = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    # A section misses the nucleus of some cells.
    radii_px = cell_px * random.uniform(0.24, 0.44) * random.lognormal(0, 0.2, count)
    radii_px *= random.random(count) < random.uniform(0.6, 0.95)
    nuclei = (to_centre_px < radii_px[cells]) & ~borders
    sheet = np.dstack([nuclei, borders, random.normal(size=count).clip(-2, 1.5)[cells]])
    return np.asarray(
        cv2.resize(sheet.astype(np.float32), (SHEET_PX,) * 2, interpolation=cv2.INTER_AREA)
    )
