"""The labelled patches that the prostate model learns from, and who is kept out of training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import Progress

from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.labels import labels_for
from urolens.pipeline.models import Model
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX
from urolens.training.cache import digest, kept_arrays
from urolens.training.patches import TUMOUR_CHANNEL, Patch, cut_patches, has_mask, read_mask
from urolens.training.prostate.paper.ensemble import (
    GRADING_SEGMENTER,
    NUCLEI_MODEL,
    measure_patches,
)
from urolens.training.prostate.rows import Rows

MAX_PATCHES = 50_000
"""About 12 GB of memory, with their features. Past it, each slide gives an equal sample."""
MIN_TUMOUR_SHARE = 0.3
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
    reported: Mask
    is_grouped: bool
    """Whether every file's patient or slide was given. A file without one is its own group."""


def load_dataset(examples: Sequence[Example], work: Path, progress: Progress, seed: int) -> Dataset:
    rng = np.random.default_rng(seed)
    quota = max(MAX_PATCHES // max(len(examples), 1), 1)
    patches: list[Patch] = []
    for example in progress.track(examples, description="Cutting patches"):
        labelled = _labelled_patches(example)
        patches += [labelled[index] for index in rng.permutation(len(labelled))[:quota]]
    origins = [patch.example for patch in patches]
    reported = np.array([one.split == "report" for one in origins], bool)
    if len({one.label for one in origins if one.split != "report"}) < 2:
        raise UroLensError("Training needs labelled patches of at least two classes.")

    rgbs = [patch.rgb for patch in patches]
    rows = Rows(
        _nuclei_features(rgbs, work, progress),
        np.array([labels_for(PROSTATE.classes).index(str(one.label)) for one in origins]),
        np.array([one.group or str(one.path) for one in origins]),
        np.array([one.source for one in origins]),
        PROSTATE.classes,
    )
    reserved = np.isin(rows.groups, [*rows.groups[reported], *_spare_benign_groups(rows, seed)])
    is_grouped = all(one.group not in ("", str(one.path)) for one in origins)
    return Dataset(rows, rgbs, reserved, reported, is_grouped)


def _labelled_patches(example: Example) -> list[Patch]:
    """Where a mask outlines the tumour, fields that hold little of it have no label."""
    patches = [one for one in cut_patches(example, FIELD_PX, UM_PER_PX) if one.example.label]
    if len(patches) < 2 or example.label == "benign" or not has_mask(example):
        return patches
    tumour = read_mask(example, TUMOUR_CHANNEL)
    with example.open() as slide:
        side_px = round(FIELD_PX * UM_PER_PX / slide.um_per_px)
    shares = (tumour[y:, x:][:side_px, :side_px].mean() for x, y in (p.level0_xy for p in patches))
    return [one for one, share in zip(patches, shares, strict=True) if share >= MIN_TUMOUR_SHARE]


def _nuclei_features(rgbs: Sequence[Rgb], work: Path, progress: Progress) -> Floats:
    def measure() -> list[Floats]:
        return [measure_patches(progress.track(rgbs, description="Measuring nuclei"), UM_PER_PX)]

    weights = Model(NUCLEI_MODEL).fingerprint
    return kept_arrays(work / f"nuclei-{digest(GRADING_SEGMENTER, weights, *rgbs)}.npz", measure)[0]


def _spare_benign_groups(rows: Rows, seed: int) -> list[str]:
    """From the largest lab, which misses them least."""
    labs, sizes = np.unique(rows.sources, return_counts=True)
    benign = np.setdiff1d(
        rows.groups[rows.sources == labs[sizes.argmax()]], rows.groups[rows.labels > 0]
    )
    if len(benign) < MIN_BENIGN_GROUPS:
        return []
    return list(np.random.default_rng(seed).choice(benign, RESERVED_BENIGN_GROUPS, replace=False))
