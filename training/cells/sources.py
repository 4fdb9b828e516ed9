"""Real tissue with a first map of its tumour, made by colour on the clean image."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import BaseModel
from skimage.transform import resize

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.bladder.cells import outline_cells
from urolens.pipeline.bladder.chromogen import (
    CLEARLY_STAINED,
    StainProfile,
    chromogen_map,
    chromogen_signal,
    measure_stain,
)
from urolens.pipeline.bladder.objects import UM_PER_PX, Objects, find_tumour
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER
from urolens.pipeline.tissue import tissue_mask
from urolens.training.augment import log_uniform
from urolens.training.bladder.data import SEARCH_UM_PER_PX, find_patches, labelled_patches
from urolens.training.bladder.staining import DAB, RED, unmix
from urolens.training.patches import Patch

SOURCES = Path(__file__).with_name("sources.toml")
POOLED_LIMITS = {"weak": (0.004, 0.018), "membranous": (0.025, 0.04)}
"""The chromogen's density, averaged over a cell, below which it is absent and above which sure."""
USUAL_STRENGTH = 1.2
"""Taken for the strength of the stain on an image where nothing is stained."""
ZOOMS = (0.7, 1.45)
BLOCK_PX = 16
SMALL_UM2, SMALL_REPEATS = 1500, 6
"""Small islands are drawn more often than their area warrants."""

Outlines = list[list[tuple[float, float]]]


class Label(IntEnum):
    BACKGROUND = 0
    TUMOUR = 1
    DIFFUSE = 2
    CAUTERY = 3
    UNKNOWN = 4


class _Entry(BaseModel, extra="forbid"):
    files: str
    um_per_px: float | None = None
    staining: Literal["strong", "membranous", "weak", "none"]
    weight: float
    diffuse: Outlines = []
    cautery: Outlines = []
    mixed: Outlines = []
    unseen: Outlines = []


@dataclass(frozen=True)
class Source:
    """A whole image at `UM_PER_PX`, with a `Label` for each pixel."""

    rgb: Rgb
    labels: NDArray[np.uint8]
    profile: StainProfile
    weight: float
    """How often it is drawn from, beside the others."""

    @cached_property
    def places(self) -> dict[Label, Ints]:
        """(n, 2) rows and columns on which a scene may be centred, by what lies there."""
        middle = np.s_[BLOCK_PX // 2 :: BLOCK_PX, BLOCK_PX // 2 :: BLOCK_PX]
        is_tissue = tissue_mask(self.rgb[middle].copy(), UM_PER_PX * BLOCK_PX)
        found = {label: np.argwhere(self.labels[::4, ::4] == label) * 4 for label in Label}
        is_plain = is_tissue & (self.labels[middle] == Label.BACKGROUND)
        objects = Objects.of(self.labels[::4, ::4] == Label.TUMOUR)
        is_small = (16 * objects.areas_um2 < SMALL_UM2)[objects.of_pixel[objects.mask]]
        tumour = found[Label.TUMOUR].repeat(np.where(is_small, SMALL_REPEATS, 1), axis=0)
        return found | {Label.BACKGROUND: np.argwhere(is_plain) * BLOCK_PX, Label.TUMOUR: tumour}

    @cached_property
    def strength(self) -> float:
        """The chromogen's mean density in the tumour."""
        pixels = self.rgb[self.labels == Label.TUMOUR][::16]
        return float(self._unmix(pixels[None])[..., 1].mean()) if len(pixels) else USUAL_STRENGTH

    def crop(self, about: Label, side_px: int, random: Generator) -> tuple[Floats, Ints]:
        """The layers and labels of a turned and zoomed square that holds a pixel of this label."""
        row, column = random.choice(self.places[about])
        zoom = log_uniform(random, *ZOOMS)
        warp = cv2.getRotationMatrix2D((float(column), float(row)), random.uniform(0, 360), zoom)
        warp[:, 2] += random.uniform(0.15, 0.85, 2) * side_px - (column, row)
        rgb, labels = (
            cv2.warpAffine(one, warp, (side_px,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)
            for one, flags in ((self.rgb, cv2.INTER_CUBIC), (self.labels, cv2.INTER_NEAREST))
        )
        return self._unmix(np.asarray(rgb)), np.asarray(labels)

    @property
    def colour(self) -> Floats:
        return RED if self.profile.chromogen == "red" else DAB

    def _unmix(self, rgb: Rgb) -> Floats:
        return unmix(rgb, self.profile)


def read_sources(folder: Path, listing: Path = SOURCES) -> list[Source]:
    """The listed images of a folder. What is held out is painted over with glass."""
    listed = tomllib.loads(listing.read_text(encoding="utf-8"))
    examples = find_examples([folder / listed["held_out"]], BLADDER.classes)
    report = labelled_patches(example for example in examples if example.split == "report")
    return [
        _read(path, entry, report)
        for entry in map(_Entry.model_validate, listed["images"])
        for path in sorted(folder.glob(entry.files))
    ]


def _read(path: Path, entry: _Entry, report: Sequence[Patch]) -> Source:
    with open_slide(path, entry.um_per_px) as slide:
        rgb = slide.whole(UM_PER_PX).copy()

    def inside(outlines: Outlines) -> Mask:
        canvas = np.zeros(rgb.shape[:2], np.uint8)
        for outline in outlines:
            cv2.fillPoly(canvas, [np.divide(outline, UM_PER_PX).astype(np.int32)], (1,))
        return canvas > 0

    is_report = find_patches(report, resample(rgb, UM_PER_PX, SEARCH_UM_PER_PX))
    is_hidden = (resize(is_report, rgb.shape[:2], order=0) > 0) | inside(entry.unseen)
    rgb[is_hidden] = np.percentile(rgb[::8, ::8], 90, axis=(0, 1))
    profile = measure_stain([rgb])
    labels = _first_labels(rgb, profile, entry.staining)
    is_stained = labels != Label.BACKGROUND
    labels[inside(entry.diffuse) & is_stained] = Label.DIFFUSE
    labels[inside(entry.mixed) & is_stained] = Label.UNKNOWN
    is_cautery = inside(entry.cautery)
    labels[is_cautery] = np.where(rgb[is_cautery][:, 2] < 190, Label.CAUTERY, Label.BACKGROUND)
    return Source(rgb, labels, profile, entry.weight)


def _first_labels(rgb: Rgb, profile: StainProfile, staining: str) -> NDArray[np.uint8]:
    if staining == "none":
        return np.zeros(rgb.shape[:2], np.uint8)
    if staining == "strong":
        return find_tumour(chromogen_map(rgb, profile), CLEARLY_STAINED).mask.astype(np.uint8)
    absent, sure = POOLED_LIMITS[staining]
    signal = chromogen_signal(rgb, profile).clip(0, 3 * sure)
    pooled = cv2.GaussianBlur(signal, (0, 0), 2.5 if staining == "weak" else 1.3)
    tumour = outline_cells((pooled > sure) * np.uint8(255)).tumour
    # In a weak stain, an island is only the best-stained part of a larger nest.
    is_sure = (tumour.areas_um2 > 1500).take(tumour.of_pixel)
    return np.where(is_sure, Label.TUMOUR, Label.UNKNOWN * (pooled > absent)).astype(np.uint8)
