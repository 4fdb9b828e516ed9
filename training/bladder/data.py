"""From a lab's files to unlabelled tiles for training and labelled patches for checking."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.bladder.cells import map_cells
from urolens.pipeline.bladder.grader import FIELD_PX
from urolens.pipeline.bladder.objects import UM_PER_PX, Mapped
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.models import Model
from urolens.pipeline.organs import BLADDER
from urolens.training.patches import Patch, cut_patches

MAX_TILES = 6000
SEARCH_UM_PER_PX = 8.0
MIN_MATCH = 0.65
"""The correlation at which a patch is taken to have been cut from a place on a slide."""
MIN_CONTRAST = 0.1
"""In grey levels. A blank patch would match everywhere."""


@dataclass(frozen=True)
class Tile:
    """A real patch at `UM_PER_PX`, and its tumour by the shipped tumour-cell map."""

    rgb: Rgb

    @cached_property
    def mapped(self) -> Mapped:
        return map_cells(self.rgb[None], cell_encoder())[0]

    @property
    def mask(self) -> Mask:
        return self.mapped.tumour.mask


@cache
def cell_encoder() -> Encoder:
    return Model.shipped("cells").encoders["cells"]


def with_splits(examples: Sequence[Example]) -> list[Example]:
    """Where no split is given, hold out every third labelled group as `report`."""
    if any(example.split == "report" for example in examples):
        return list(examples)
    groups = {one.group for one in examples if one.label and not one.split}
    held_out = set(sorted(groups, key=lambda group: zlib.crc32(Path(group).name.encode()))[2::3])
    return [replace(one, split="report") if one.group in held_out else one for one in examples]


def labelled_patches(examples: Iterable[Example]) -> list[Patch]:
    """The patches that have a label, of their own or from a region; of large slides, a sample."""
    random = np.random.default_rng(0)
    sources = [example for example in examples if example.label or example.regions]
    return [
        patch
        for example in sources
        for patch in _at_most(_cut(example, FIELD_PX), MAX_TILES // len(sources) + 1, random)
        if patch.example.label
    ]


def labels_of(patches: Sequence[Patch]) -> Ints:
    return np.array([BLADDER.classes.index(str(patch.example.label)) for patch in patches])


def training_tiles(examples: Sequence[Example], report: Sequence[Patch], seed: int) -> list[Tile]:
    """Half-overlapping tiles of every file that is not `report`. No label is read.

    A `report` patch may have been cut from one of the slides. It is looked for by its pixels,
    and every tile that touches it is left out.
    """
    random = np.random.default_rng(seed)
    sources = [example for example in examples if example.split != "report"]
    # Patches that we cut from a `report` slide ourselves lie in no other file.
    sought = [patch for patch in report if patch.level0_xy == (0, 0)]
    tiles: list[Tile] = []
    # Small files first: what they leave of their share goes to the slides.
    for done, example in enumerate(sorted(sources, key=lambda one: one.path.stat().st_size)):
        share = max((MAX_TILES - len(tiles)) // (len(sources) - done), 1)
        patches = _at_most(_cut(example, FIELD_PX // 2), share, random)
        if sought and any(patch.level0_xy != (0, 0) for patch in patches):
            patches = _without_held_out(patches, example, sought)
        tiles += [Tile(patch.rgb) for patch in patches]
    return tiles


def _cut(example: Example, stride_px: int) -> Iterator[Patch]:
    return cut_patches(example, FIELD_PX, UM_PER_PX, stride_px)


def _without_held_out(
    patches: list[Patch], example: Example, sought: Sequence[Patch]
) -> list[Patch]:
    """The patches of a slide that touch none of the sought ones."""
    with example.open() as slide:
        overview, um_per_px = slide.survey(SEARCH_UM_PER_PX)[0], slide.um_per_px
    is_held_out = find_patches(sought, overview)

    def is_clear(patch: Patch) -> bool:
        corner = np.array(patch.level0_xy) * um_per_px / SEARCH_UM_PER_PX
        far_corner = corner + np.array(patch.rgb.shape[1::-1]) * UM_PER_PX / SEARCH_UM_PER_PX
        (left, top), (right, bottom) = corner.astype(int), np.ceil(far_corner).astype(int)
        return not is_held_out[top:bottom, left:right].any()

    return [patch for patch in patches if is_clear(patch)]


def find_patches(patches: Sequence[Patch], overview: Rgb) -> Mask:
    """Where patches were cut from an image at `SEARCH_UM_PER_PX`."""
    everywhere = _texture(overview)
    is_found = np.zeros(everywhere.shape, bool)
    for patch in patches:
        texture = _texture(resample(patch.rgb, UM_PER_PX, SEARCH_UM_PER_PX))
        if (place := _find(texture, everywhere)) is not None:
            left, top = place
            # One pixel wider all round, since that is how closely the place is known.
            rows = slice(max(top - 1, 0), top + texture.shape[0] + 1)
            is_found[rows, max(left - 1, 0) : left + texture.shape[1] + 1] = True
    return is_found


def _find(sought: Floats, overview: Floats) -> tuple[int, int] | None:
    if np.less(overview.shape, sought.shape).any() or sought.std() < MIN_CONTRAST:
        return None
    _, match, _, (left, top) = cv2.minMaxLoc(
        cv2.matchTemplate(overview, sought, cv2.TM_CCOEFF_NORMED)
    )
    return (left, top) if match >= MIN_MATCH else None


def _texture(rgb: Rgb) -> Floats:
    """Detail that is too coarse to depend on the pixel grid and too fine to recur by chance."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 1.6))


def _at_most(patches: Iterable[Patch], count: int, random: np.random.Generator) -> list[Patch]:
    """A uniform sample that never holds more than `count` patches in memory."""
    kept: list[Patch] = []
    for seen, patch in enumerate(patches):
        if seen < count:
            kept.append(patch)
        elif (slot := random.integers(seen + 1)) < count:
            kept[slot] = patch
    return kept
