"""The unlabelled fields that the network learns from, each with its measured shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.bladder.chromogen import ChromogenMap
from urolens.pipeline.bladder.objects import find_tumour, network_input
from urolens.pipeline.bladder.settings import FIELD_PX
from urolens.training.bladder.data import Tile
from urolens.training.bladder.drawing import draw_tumour
from urolens.training.bladder.recipes import Recipe
from urolens.training.bladder.restaining import Layers, random_style, restain, separate
from urolens.training.bladder.shape import bulk_um, describe_shape

SIDES_PX = (51, 78, 101, FIELD_PX)
"""From 100 µm up, and not all multiples of the network's stride."""
AREA_BANDS = (0.0005, 0.005, 0.03, 0.1, 0.25)
DRAWN_SHARE, RESTAINED_SHARE = 0.45, 0.4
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
        square = [replace(tile, rgb=_square(tile.rgb, 0, 1)) for tile in chosen]
        shapes = [describe_shape(bulk_um(tile.mask)) for tile in square]
        return [Fields(np.stack([tile.rgb for tile in square]), np.stack(shapes))]

    # Every band of stained area is drawn equally often, however rare it is on the slides.
    bands = np.digitize([tile.mask.mean() for tile in tiles], AREA_BANDS)
    # Tiles with patchy stain are drawn less often, since their measured shape is a poor guide.
    trust = np.array([1 - 0.8 * tile.profile.patchiness for tile in tiles])
    weights = trust / np.bincount(bands, trust)[bands]
    stroma = np.flatnonzero(bands == bands.min())
    scenes = [
        _drawn_scene(tiles[random.choice(stroma)], random)
        if random.random() < DRAWN_SHARE
        else _real_scene(tiles[index], random)
        for index in random.choice(len(tiles), recipe.fields // 2, p=weights / weights.sum())
    ]
    # Each scene is seen at two sizes.
    return [_crops(scenes[turn % 2 :: 2], side_px, random) for turn, side_px in enumerate(SIDES_PX)]


def _real_scene(tile: Tile, random: np.random.Generator) -> tuple[ChromogenMap, Floats]:
    """A turned and zoomed tile's map and bulk. Restained, it keeps the bulk of its own stain."""
    zoom = float(np.exp(random.uniform(*np.log(ZOOMS))))
    tile = replace(tile, rgb=_square(tile.rgb, random.uniform(0, 360), zoom))
    if random.random() < RESTAINED_SHARE and tile.profile.patchiness < 0.5:
        stain = _restained_map(separate(tile.rgb, tile.profile), random)
    else:
        stain = tile.stain
    return stain, bulk_um(tile.mask)


def _drawn_scene(stroma: Tile, random: np.random.Generator) -> tuple[ChromogenMap, Floats]:
    layers = separate(_square(stroma.rgb, random.uniform(0, 360), 1), stroma.profile)
    cells, whole = draw_tumour(FIELD_PX, random)
    tumour = cv2.GaussianBlur(cells.astype(np.float32), (0, 0), random.uniform(0.4, 1))
    chromogen = np.maximum(tumour, layers.chromogen.clip(max=0.25))
    counterstain = layers.counterstain * (1 - 0.4 * tumour)
    return _restained_map(Layers(counterstain, chromogen), random), bulk_um(whole) * cells


def _restained_map(layers: Layers, random: np.random.Generator) -> ChromogenMap:
    return Tile.alone(restain(layers, random_style(random), random)).stain


def _crops(
    scenes: Sequence[tuple[ChromogenMap, Floats]], side_px: int, random: np.random.Generator
) -> Fields:
    images, shapes = [], []
    for stain, bulk in scenes:
        top, left = random.integers(FIELD_PX - side_px + 1, size=2)
        window = np.s_[top : top + side_px, left : left + side_px]
        images.append(network_input(stain[window], find_tumour(stain[window])))
        # What the stain does not show at all, the network cannot be asked to see.
        is_shown = cv2.dilate(stain[window], np.ones((9, 9), np.uint8)) > 0
        shapes.append(describe_shape(bulk[window] * is_shown))
    return Fields(np.stack(images), np.stack(shapes))


def _square(rgb: Rgb, angle_degrees: float, zoom: float) -> Rgb:
    """The middle of an image at the size of a tile, mirrored at its edges where it falls short."""
    centre = (np.array(rgb.shape[1::-1]) - 1) / 2
    transform = cv2.getRotationMatrix2D(centre.tolist(), angle_degrees, zoom)
    transform[:, 2] += (FIELD_PX - 1) / 2 - centre
    size = (FIELD_PX, FIELD_PX)
    return np.asarray(cv2.warpAffine(rgb, transform, size, borderMode=cv2.BORDER_REFLECT))
