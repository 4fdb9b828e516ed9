"""A small network that tells H&E, IHC and everything else apart."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np

from urolens.pipeline.arrays import Mask, Rgb
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.models import Model

Stain = Literal["H&E", "IHC"]

KINDS = ("H&E", "IHC", "other")
NETWORK_UM_PER_PX = 2.0
WINDOW_PX = 48
MAX_WINDOWS = 48


def kind_probabilities(
    images: Sequence[Rgb], tissue: Sequence[Mask], model_folder: Path
) -> dict[str, float]:
    """How likely each of KINDS is, from images at NETWORK_UM_PER_PX and their tissue masks.

    Windows are pooled by their log-probabilities, so one that is sure outweighs one that could be
    either, as the inside of a red nest could be H&E.
    """
    windows, shares = _windows(images, tissue)
    logits = _encoder(model_folder)(windows)["logits"]
    pooled = np.average(logits, axis=0, weights=np.add(shares, 1e-3))
    odds = np.exp(pooled - pooled.max())
    return dict(zip(KINDS, (odds / odds.sum()).tolist(), strict=True))


@cache
def _encoder(model_folder: Path) -> Encoder:
    return Model(model_folder).encoders["stain"]


def _windows(images: Sequence[Rgb], tissue: Sequence[Mask]) -> tuple[Rgb, list[float]]:
    """Windows from all over the tissue, and the share of each that is tissue."""
    found = [
        (image[box], float(mask[box].mean()))
        for image, mask in zip(images, tissue, strict=True)
        for box in product(*map(_spans, mask.shape))
    ]
    most = max(share for _, share in found)
    kept = [(window, share) for window, share in found if share >= most / 2]
    kept = kept[:: -(-len(kept) // MAX_WINDOWS)]
    return np.stack([_padded(window) for window, _ in kept]), [share for _, share in kept]


def _spans(length: int) -> list[slice]:
    count = max(1, round(length / WINDOW_PX))
    starts = np.linspace(0, max(length - WINDOW_PX, 0), count).astype(int)
    return [slice(start, start + WINDOW_PX) for start in starts]


def _padded(window: Rgb) -> Rgb:
    below, beside = (WINDOW_PX - side for side in window.shape[:2])
    if below or beside:
        return np.pad(window, ((0, below), (0, beside), (0, 0)), mode="symmetric")
    return window
