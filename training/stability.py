"""Whether a grader's label survives changes that leave the tissue as it is."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.evaluation import Role, Table
from urolens.pipeline.grader import Grader, Reading
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.resampling import resample
from urolens.training.augment import through_jpeg
from urolens.training.patches import cut_patches

JPEG_QUALITY = 75
RESCALING = 0.7

Scaled = tuple[Rgb, float]
"""An image and its µm per pixel."""


CHANGES: dict[str, Callable[[Rgb, float], Scaled]] = {
    "Rotated by 90°": lambda rgb, scale: (np.rot90(rgb), scale),
    "Flipped": lambda rgb, scale: (rgb[:, ::-1], scale),
    f"Saved as JPEG, quality {JPEG_QUALITY}": lambda rgb, scale: (
        through_jpeg(rgb, JPEG_QUALITY),
        scale,
    ),
    f"Rescaled to {RESCALING:.0%}": lambda rgb, scale: (
        resample(rgb, scale, scale / RESCALING),
        scale / RESCALING,
    ),
}


def read_patch(grader: Grader[Any], rgb: Rgb) -> Reading:
    """Read an image at the grader's scale as one field, with no slide around it."""
    rgb = np.ascontiguousarray(rgb)
    return grader.read(rgb[None], grader.profile([rgb]))[0]


def is_graded(grader: Grader[Any], reading: Reading) -> bool:
    return not reading.doubt and len(grader.candidates(reading.probabilities)) == 1


def label_stability(
    grader: Grader[Any], examples: Sequence[Example], *, role: Role, max_patches: int = 200
) -> Table:
    """How often each change keeps the label. Each patch is read five times."""
    graded, kept = [], []
    for rgb, scale in _patches(grader, examples, max_patches):
        original, *changed = (
            read_patch(grader, resample(np.ascontiguousarray(image), own_scale, grader.um_per_px))
            for image, own_scale in [(rgb, scale), *(make(rgb, scale) for make in CHANGES.values())]
        )
        graded.append(is_graded(grader, original))
        kept.append(
            [one.probabilities.argmax() == original.probabilities.argmax() for one in changed]
        )
    return Table(
        title="Label stability",
        method=f"{len(graded)} patches, of which {sum(graded)} were graded before the change. Each "
        "change is made at the file's own resolution, and a rescaled patch keeps its true scale.",
        role=role,
        columns=["Change", "Label kept, graded patches", "Label kept, all patches"],
        rows=[
            [name, float(same[graded].mean()) if any(graded) else None, float(same.mean())]
            for name, same in zip(CHANGES, np.transpose(kept), strict=True)
        ],
    )


def _patches(grader: Grader[Any], examples: Sequence[Example], count: int) -> Iterator[Scaled]:
    """Up to `count` patches at their own scale, spread evenly over the examples."""
    for index in np.random.default_rng(0).permutation(len(examples))[:count]:
        example = examples[index]
        with example.open() as slide:
            scale = slide.um_per_px
        field_px = round(grader.field_px * grader.um_per_px / scale)
        for patch in islice(cut_patches(example, field_px, scale), max(count // len(examples), 1)):
            yield patch.rgb, scale
