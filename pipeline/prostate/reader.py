"""The image reader: a compact convolutional network whose CAM is its decision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from pipeline.arrays import Floats, Rgb
from pipeline.inputs.resampling import scaled_size

NETWORK_FILE = "reader.onnx"
OUTPUTS = ("cams", "embedding")
UM_PER_PX = 1.6
"""Gleason patterns are architecture: a wide view serves them better than fine detail."""

Forward: TypeAlias = Callable[[Rgb], Sequence[Floats]]
"""The network, in ONNX or in Keras: a stack of images to its OUTPUTS."""


@dataclass(frozen=True)
class Impressions:
    """What the reader makes of a stack of fields."""

    cams: Floats
    """(n, classes, h, w), adding up to 0 over the classes."""
    embeddings: Floats
    """(n, features)."""

    @property
    def logits(self) -> Floats:
        return np.asarray(self.cams.mean(axis=(2, 3)))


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
    return Impressions(
        cams - cams.mean(axis=1, keepdims=True), (embeddings + mirrored_embeddings) / 2
    )


def _mirror(stack: np.ndarray) -> np.ndarray:
    """Reflect (n, height, width, channels) in the rising diagonal. It is its own inverse."""
    return np.ascontiguousarray(stack[:, ::-1, ::-1].swapaxes(1, 2))
