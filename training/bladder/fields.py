"""The unlabelled fields that the network learns from, each with its measured shape."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats
from urolens.pipeline.bladder.cells import outline_cells
from urolens.pipeline.bladder.grader import FIELD_PX
from urolens.pipeline.bladder.objects import SURROUNDINGS, TumourMap
from urolens.training.augment import log_uniform, smooth_noise
from urolens.training.bladder.data import Tile
from urolens.training.bladder.drawing import draw_tumour
from urolens.training.bladder.recipes import Recipe
from urolens.training.bladder.rules import NEST_BULK_UM, bulk_um, describe_shape

SIDES_PX = (51, 78, 101, FIELD_PX)
"""From 100 µm up, and not all multiples of the network's stride."""
AREA_BANDS = (0.0005, 0.005, 0.03, 0.1, 0.25)
DRAWN_SHARE, PATCHY_SHARE = 0.45, 0.3
ZOOMS = (0.6, 1.3)


@dataclass(frozen=True)
class Fields:
    """Network inputs of one size."""

    images: NDArray[np.uint8]
    """(count, side, side, channels)."""
    shapes: Floats
    """(count, 4), from `describe_shape`."""


def make_fields(tiles: Sequence[Tile], recipe: Recipe, seed: int) -> list[Fields]:
    """One epoch's worth of fields, in a stack for each size."""
    random = np.random.default_rng(seed)
    if recipe.input == "rgb":
        chosen = [tiles[index] for index in random.permutation(len(tiles))[: recipe.fields]]
        images = np.stack([_square(tile.rgb, 0, 1) for tile in chosen])
        return [Fields(images, np.stack([describe_shape(bulk_um(tile.mask)) for tile in chosen]))]

    # Every band of tumour area is drawn equally often, however rare it is on the slides.
    bands = np.digitize([tile.mask.mean() for tile in tiles], AREA_BANDS)
    weights = 1 / np.bincount(bands)[bands]
    scenes = [
        _drawn_scene(random) if random.random() < DRAWN_SHARE else _real_scene(tiles[index], random)
        for index in random.choice(len(tiles), recipe.fields // 2, p=weights / weights.sum())
    ]
    # Each scene is seen at two sizes.
    return [_crops(scenes[turn % 2 :: 2], side_px, random) for turn, side_px in enumerate(SIDES_PX)]


def _real_scene(tile: Tile, random: Generator) -> tuple[TumourMap, Floats]:
    """A turned and zoomed tile's map and bulk."""
    # What was not taken for cells stays out, as it does in a field.
    kept = tile.mapped.levels * (cv2.dilate(tile.mask.view(np.uint8), SURROUNDINGS) > 0)
    levels = _square(kept, random.uniform(0, 360), log_uniform(random, *ZOOMS))
    return levels, bulk_um(outline_cells(levels).tumour.mask)


def _drawn_scene(random: Generator) -> tuple[TumourMap, Floats]:
    cells, whole = draw_tumour(FIELD_PX, random)
    bulk = bulk_um(whole) * cells
    sureness = cv2.GaussianBlur(cells.astype(np.float32), (0, 0), random.uniform(0.6, 1.3))
    if random.random() < PATCHY_SHARE:  # A weak stain breaks a nest into islands, in a haze.
        gaps = smooth_noise(cells.shape, random.uniform(6, 16), random) + random.uniform(-0.3, 1)
        sureness *= 1 - random.uniform(0.5, 0.85) * gaps.clip(0, 1) * (bulk > NEST_BULK_UM)
    return (random.uniform(225, 255) * sureness).astype(np.uint8), bulk


def _crops(scenes: Sequence[tuple[TumourMap, Floats]], side_px: int, random: Generator) -> Fields:
    images, shapes = [], []
    for levels, bulk in scenes:
        top, left = random.integers(FIELD_PX - side_px + 1, size=2)
        window = np.s_[top : top + side_px, left : left + side_px]
        images.append(outline_cells(levels[window]).network_input)
        # What the map does not show at all, the network cannot be asked to see.
        is_shown = cv2.dilate(images[-1][..., 0], np.ones((9, 9), np.uint8)) > 0
        shapes.append(describe_shape(bulk[window] * is_shown))
    return Fields(np.stack(images), np.stack(shapes))


def _square(image: NDArray[np.uint8], angle_degrees: float, zoom: float) -> NDArray[np.uint8]:
    """The middle of an image at the size of a tile, mirrored at its edges where it falls short."""
    centre = (np.array(image.shape[1::-1]) - 1) / 2
    transform = cv2.getRotationMatrix2D(centre.tolist(), angle_degrees, zoom)
    transform[:, 2] += (FIELD_PX - 1) / 2 - centre
    size = (FIELD_PX, FIELD_PX)
    return np.asarray(cv2.warpAffine(image, transform, size, borderMode=cv2.BORDER_REFLECT))
