"""The anatomy network's glands against people's outlines, as scanned and as distorted."""

from collections.abc import Sequence

import cv2
import numpy as np

from urolens.pipeline.encoders import Encoder
from urolens.pipeline.evaluation import Table
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.prostate.features import encode_fields
from urolens.training.augment import DISTORTIONS
from urolens.training.patches import GLAND_CHANNEL, has_mask, read_mask

FIELDS_ACROSS = 3


def dice_table(encoder: Encoder, outlined: Sequence[Example]) -> Table:
    """On the benign images: the others have their tumour outlined, and not their glands."""
    benign = [one for one in outlined if one.label == "benign" and has_mask(one)]
    dice = np.array([_dice_by_distortion(encoder, one) for one in benign])
    return Table(
        title="Glands against people's outlines",
        method=f"Dice of epithelium and lumen together, on {len(benign)} benign images of a lab "
        "that the network never saw. Each is read in fields, as any patch is.",
        role="report",
        columns=["Image", "Mean Dice", "Lowest"],
        rows=[
            [name, round(float(values.mean()), 3), round(float(values.min()), 3)]
            for name, values in zip(DISTORTIONS, dice.T, strict=False)
        ],
    )


def _dice_by_distortion(encoder: Encoder, example: Example) -> list[float]:
    um_per_px = encoder.manifest.um_per_px
    with example.open() as slide:
        whole = slide.whole(um_per_px)
    height, width = (side - side % FIELDS_ACROSS for side in whole.shape[:2])
    dice = []
    for distort in DISTORTIONS.values():
        rgb = distort(whole[:height, :width], np.random.default_rng(0))
        rows = [np.stack(np.hsplit(row, FIELDS_ACROSS)) for row in np.vsplit(rgb, FIELDS_ACROSS)]
        maps = np.block(
            [[one["anatomy"] for one in encode_fields([encoder], row, um_per_px)] for row in rows]
        )
        truth = read_mask(example, GLAND_CHANNEL)
        found = cv2.resize(maps.sum(axis=0, dtype=np.float32), truth.shape[::-1]) > 127
        dice.append(2 * (found & truth).sum() / (found.sum() + truth.sum()))
    return dice
