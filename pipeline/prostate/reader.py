"""The image reader: a compact convolutional network whose CAM is its decision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.inputs.resampling import scaled_size

OUTPUTS = ("cams", "embedding")
UM_PER_PX = 1.6
"""Gleason patterns are architecture: a wide view serves them better than fine detail."""
GLASS_GREEN = 215
"""From this level of green up, a pixel is glass or lumen."""
FULL_CELL_TISSUE = 0.25
"""A map's cell with this share of tissue counts in full, so that a gland's lumen still counts."""
GLASS_CELL_WEIGHT = 0.01

Forward: TypeAlias = Callable[[Rgb], Sequence[Floats]]
"""The network: a stack of images to its OUTPUTS."""


@dataclass(frozen=True)
class Impressions:
    """What the reader makes of a stack of fields."""

    logits: Floats
    """(n, classes), the mean of each map over the tissue."""
    cams: Floats
    """(n, classes, h, w), adding up to 0 over the classes, and fading out on glass."""
    embeddings: Floats
    """(n, features), averaged over the tissue."""


def at_reader_scale(rgb: Rgb, um_per_px: float) -> Rgb:
    size_px = scaled_size((rgb.shape[1], rgb.shape[0]), UM_PER_PX / um_per_px)
    return np.asarray(cv2.resize(rgb, size_px, interpolation=cv2.INTER_AREA))


def read_fields(forward: Forward, fields: Rgb) -> Impressions:
    """Read (n, height, width, 3) fields at the reader's scale, as they are and mirrored.

    A strided network's maps sit up to half a cell towards the top left. The mirror swaps that
    corner with its opposite, so the mean of the two views lies true on the tissue.
    """
    cams, embeddings = forward(fields)
    mirrored_cams, mirrored_embeddings = forward(_mirror(fields))
    cams = (cams + _mirror(mirrored_cams)).transpose(0, 3, 1, 2) / 2
    weights = cell_weights(fields, cams.shape[2:])[:, None]
    cams = (cams - cams.mean(axis=1, keepdims=True)) * weights
    logits = cams.sum(axis=(2, 3)) / weights.sum(axis=(2, 3))
    return Impressions(logits, cams, (embeddings + mirrored_embeddings) / 2)


def cell_weights(fields: Rgb, shape: tuple[int, ...]) -> Floats:
    """(n, h, w) from about 0 to 1. Wide glass is rare in training, so its cells say little."""
    tissue = (fields[..., 1] < GLASS_GREEN).astype(np.float32)
    shares = np.stack(
        [cv2.resize(one, shape[::-1], interpolation=cv2.INTER_AREA) for one in tissue]
    )
    return np.asarray(np.clip(shares / FULL_CELL_TISSUE, GLASS_CELL_WEIGHT, 1), np.float32)


def _mirror(stack: np.ndarray) -> np.ndarray:
    """Reflect (n, height, width, channels) in the rising diagonal. It is its own inverse."""
    return np.ascontiguousarray(stack[:, ::-1, ::-1].swapaxes(1, 2))
