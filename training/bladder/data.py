"""From a lab's files to unlabelled tiles for training and labelled patches for checking."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.bladder.chromogen import (
    UM_PER_PX,
    ChromogenMap,
    StainProfile,
    chromogen_map,
    measure_stain,
)
from urolens.pipeline.bladder.objects import Objects, find_tumour
from urolens.pipeline.bladder.settings import CLASSES, FIELD_PX
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.inputs.slides import open_slide
from urolens.training.patches import Patch, cut_patches

MAX_TILES = 6000
PROFILE_TILES = 64
SEARCH_UM_PER_PX = 8.0
MIN_MATCH = 0.65
"""The correlation at which a patch is taken to have been cut from a place on a slide."""
MIN_CONTRAST = 0.1
"""In grey levels. A blank patch would match everywhere."""


@dataclass(frozen=True)
class Tile:
    """A real patch, with the stain profile of the slide or image that it was cut from."""

    rgb: Rgb
    profile: StainProfile
    groups: frozenset[str] = frozenset()
    """Its file's group, and those of the held-out patches that were found in that file."""

    @classmethod
    def alone(cls, rgb: Rgb) -> "Tile":
        """A patch with no slide around it."""
        return cls(rgb, measure_stain([rgb]))

    @cached_property
    def stain(self) -> ChromogenMap:
        return chromogen_map(self.rgb, self.profile)

    @property
    def tumour(self) -> Objects:
        return find_tumour(self.stain)

    @cached_property
    def mask(self) -> Mask:
        return self.tumour.mask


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
    return np.array([CLASSES.index(str(patch.example.label)) for patch in patches])


def training_tiles(examples: Sequence[Example], report: Sequence[Patch], seed: int) -> list[Tile]:
    """Half-overlapping tiles of every file that is not `report`. No label is read.

    A `report` patch may have been cut from one of the slides. It is looked for by its pixels,
    and every tile that touches it is left out.
    """
    random = np.random.default_rng(seed)
    sources = [example for example in examples if example.split != "report"]
    # Patches that we cut from a `report` slide ourselves lie in no other file.
    sought = [
        (patch.example.group, _texture(resample(patch.rgb, UM_PER_PX, SEARCH_UM_PER_PX)))
        for patch in report
        if patch.level0_xy == (0, 0)
    ]
    tiles = []
    for example in sources:
        patches = _at_most(_cut(example, FIELD_PX // 2), MAX_TILES // len(sources) + 1, random)
        groups = frozenset([example.group])
        if sought and any(patch.level0_xy != (0, 0) for patch in patches):
            patches, groups = _without_held_out(patches, example, sought)
        if patches:
            profile = measure_stain([one.rgb for one in _at_most(patches, PROFILE_TILES, random)])
            tiles += [Tile(patch.rgb, profile, groups) for patch in patches]
    return tiles


def _cut(example: Example, stride_px: int) -> Iterator[Patch]:
    return cut_patches(example, FIELD_PX, UM_PER_PX, stride_px)


def _without_held_out(
    patches: list[Patch], example: Example, sought: Sequence[tuple[str, Floats]]
) -> tuple[list[Patch], frozenset[str]]:
    """The patches of a slide that touch none of the sought textures, and the groups in it."""
    with open_slide(example.path, example.um_per_px) as slide:
        overview, um_per_px = _texture(slide.survey(SEARCH_UM_PER_PX)[0]), slide.um_per_px
    groups = {example.group}
    is_held_out = np.zeros(overview.shape, bool)
    for group, texture in sought:
        if (place := _find(texture, overview)) is not None:
            left, top = place
            groups.add(group)
            # One pixel wider all round, since that is how closely the place is known.
            rows = slice(max(top - 1, 0), top + texture.shape[0] + 1)
            is_held_out[rows, max(left - 1, 0) : left + texture.shape[1] + 1] = True

    def is_clear(patch: Patch) -> bool:
        corner = np.array(patch.level0_xy) * um_per_px / SEARCH_UM_PER_PX
        far_corner = corner + np.array(patch.rgb.shape[1::-1]) * UM_PER_PX / SEARCH_UM_PER_PX
        (left, top), (right, bottom) = corner.astype(int), np.ceil(far_corner).astype(int)
        return not is_held_out[top:bottom, left:right].any()

    return [patch for patch in patches if is_clear(patch)], frozenset(groups)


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
