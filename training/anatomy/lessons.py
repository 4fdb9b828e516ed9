"""What the anatomy network learns from: distorted crops, and the teacher's maps of clean ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, repeat
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.prostate.colour import standardise
from urolens.training.anatomy.network import FEATURE_COUNT, FEATURE_STRIDE_PX, MAP_STRIDE_PX
from urolens.training.anatomy.teacher import STRIDE_PX, UM_PER_PX, Teacher
from urolens.training.augment import as_another_lab
from urolens.training.cache import digest, kept_arrays
from urolens.training.patches import cut_patches, spread_over_groups

FIELD_PX = 224
MAX_PER_LAB_AND_CLASS = 150
MAX_PER_IMAGE = 50
CROP_PX = 128
CROP_CELLS = (13, 20)
"""A crop is cut this many of the teacher's cells wide, and so zoomed by up to a quarter."""
CLEAN_SHARE = 0.1


@dataclass(frozen=True)
class Lesson:
    """A clean image, and what the teacher made of it."""

    rgb: Rgb
    maps: np.ndarray
    """(h, w, 2) epithelium and lumen, from 0 to 255."""
    features: Floats
    """(h/8, w/8, features)."""
    source: str


def prepare_lessons(examples: Sequence[Example], teacher: Teacher, work: Path) -> list[Lesson]:
    """The teacher sees each slide's patches together. Its maps are kept in `work`."""
    slides: dict[tuple[str, str], list[Rgb]] = defaultdict(list)
    for example in spread_over_groups(examples, MAX_PER_LAB_AND_CLASS):
        for patch in islice(cut_patches(example, FIELD_PX, UM_PER_PX), MAX_PER_IMAGE):
            height, width = (side - side % STRIDE_PX for side in patch.rgb.shape[:2])
            if min(height, width) >= CROP_PX:
                slides[example.source, example.group].append(patch.rgb[:height, :width])
    lessons: list[Lesson] = []
    for (source, _), rgbs in slides.items():
        taught = kept_arrays(work / f"taught-{digest(*rgbs)}.npz", partial(_teach, teacher, rgbs))
        lessons += map(Lesson, rgbs, taught[::2], taught[1::2], repeat(source))
    return with_principal_features(lessons) if lessons else []


def _teach(teacher: Teacher, rgbs: Sequence[Rgb]) -> list[np.ndarray]:
    return [
        array
        for maps, features in teacher.label(rgbs)
        for array in (np.round(255 * maps).astype(np.uint8), features.astype(np.float16))
    ]


def with_principal_features(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Keep the leading components of the teacher's features, partly evened out in strength."""
    cells = [one.features[::4, ::4].reshape(-1, one.features.shape[-1]) for one in lessons]
    sample = np.vstack(cells, dtype=np.float32)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    variances, axes = variances[::-1][:FEATURE_COUNT], axes[:, ::-1][:, :FEATURE_COUNT]
    axes = (axes / variances**0.25 / np.sqrt(np.sqrt(variances).mean())).astype(np.float32)
    mean = sample.mean(axis=0)
    return [replace(one, features=(one.features - mean) @ axes) for one in lessons]


def batches(
    lessons: Sequence[Lesson], *, size: int, seed: int
) -> Iterator[tuple[Rgb, tuple[Floats, Floats]]]:
    """Endless. A large lab is drawn more often than a small one, but not in proportion."""
    random = np.random.default_rng(seed)
    _, lab, counts = np.unique(
        [one.source for one in lessons], return_inverse=True, return_counts=True
    )
    chances = counts[lab] ** -0.7
    while True:
        drawn = random.choice(len(lessons), size, p=chances / chances.sum())
        crops = (_crop(lessons[index], random) for index in drawn)
        rgbs, maps, features = (np.stack(part) for part in zip(*crops, strict=True))
        yield rgbs, (maps, features)


def _crop(lesson: Lesson, random: Generator) -> tuple[Rgb, Floats, Floats]:
    cells = np.array(lesson.features.shape[:2])
    sides = np.minimum(random.integers(*CROP_CELLS, endpoint=True), cells)
    corner = random.integers(cells - sides, endpoint=True)
    turns, mirror = int(random.integers(4)), int(random.choice([-1, 1]))

    def cut(image: np.ndarray, px_per_cell: int, side_px: int, interpolation: int) -> np.ndarray:
        (top, left), (bottom, right) = corner * px_per_cell, (corner + sides) * px_per_cell
        part = cv2.resize(image[top:bottom, left:right], (side_px,) * 2, None, 0, 0, interpolation)
        return np.ascontiguousarray(np.rot90(part, turns)[::mirror])

    rgb = cut(lesson.rgb, FEATURE_STRIDE_PX, CROP_PX, cv2.INTER_CUBIC)
    maps = cut(lesson.maps, FEATURE_STRIDE_PX, CROP_PX // MAP_STRIDE_PX, cv2.INTER_AREA)
    features = cut(lesson.features, 1, CROP_PX // FEATURE_STRIDE_PX, cv2.INTER_LINEAR)
    seen = rgb if random.random() < CLEAN_SHARE else as_another_lab(rgb, random)
    return standardise(seen), maps / np.float32(255), features
