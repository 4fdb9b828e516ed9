"""The labelled patches that the prostate model learns from, and who is kept out of training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import Progress

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.models import Model
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX
from urolens.training.cache import digest, kept_arrays
from urolens.training.patches import Patch, cut_patches
from urolens.training.prostate.ensemble import GRADING_SEGMENTER, NUCLEI_MODEL, measure_patches
from urolens.training.prostate.rows import Rows

MAX_PATCHES = 50_000
"""About 20 GB of memory, with their crops. Past it, each slide gives an equal sample."""
RESERVED_BENIGN_GROUPS = 12
MIN_BENIGN_GROUPS = 50
"""With fewer wholly benign slides, none can be spared."""


@dataclass(frozen=True)
class Dataset:
    """One row a patch."""

    rows: Rows
    images: list[Rgb]
    """At the grader's scale."""
    reserved: Mask
    """Never learned from: the `report` split, and a few wholly benign slides."""
    is_grouped: bool
    """Whether every file's patient or slide was given. A file without one is its own group."""

    def images_of(self, rows: Ints) -> list[Rgb]:
        return [self.images[row] for row in rows]


def load_dataset(examples: Sequence[Example], work: Path, progress: Progress, seed: int) -> Dataset:
    rng = np.random.default_rng(seed)
    quota = max(MAX_PATCHES // max(len(examples), 1), 1)
    patches: list[Patch] = []
    for example in progress.track(examples, description="Cutting patches"):
        labelled = [one for one in cut_patches(example, FIELD_PX, UM_PER_PX) if one.example.label]
        patches += [labelled[index] for index in rng.permutation(len(labelled))[:quota]]
    origins = [patch.example for patch in patches]
    reported = np.array([one.split == "report" for one in origins], bool)
    if len({one.label for one in origins if one.split != "report"}) < 2:
        raise UroLensError("Training needs labelled patches of at least two classes.")

    rgbs = [patch.rgb for patch in patches]
    rows = Rows(
        _nuclei_features(rgbs, work, progress),
        np.array([PROSTATE.classes.index(str(one.label)) for one in origins]),
        np.array([one.group or str(one.path) for one in origins]),
        np.array([one.source for one in origins]),
        PROSTATE.classes,
    )
    reserved = np.isin(rows.groups, [*rows.groups[reported], *_spare_benign_groups(rows, seed)])
    is_grouped = all(one.group not in ("", str(one.path)) for one in origins)
    return Dataset(rows, rgbs, reserved, is_grouped)


def _nuclei_features(rgbs: Sequence[Rgb], work: Path, progress: Progress) -> Floats:
    def measure() -> list[Floats]:
        return [measure_patches(progress.track(rgbs, description="Measuring nuclei"), UM_PER_PX)]

    weights = Model(NUCLEI_MODEL).fingerprint
    return kept_arrays(work / f"nuclei-{digest(GRADING_SEGMENTER, weights, *rgbs)}.npz", measure)[0]


def _spare_benign_groups(rows: Rows, seed: int) -> list[str]:
    benign = np.setdiff1d(rows.groups, rows.groups[rows.labels > 0])
    if len(benign) < MIN_BENIGN_GROUPS:
        return []
    return list(np.random.default_rng(seed).choice(benign, RESERVED_BENIGN_GROUPS, replace=False))
