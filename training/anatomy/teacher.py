"""SHELL, the public network whose maps of clean images the anatomy network learns."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from scipy.special import expit

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.encoders import DataCredit

CREDIT = DataCredit(
    name="SHELL, as a teacher",
    credit="LaViolette lab; the package lavlab-shell 0.9.1. Its training data are not stated",
    terms="MIT",
)
UM_PER_PX = 1.0
STRIDE_PX = 8
BOTTLENECK = "add_634"
"""The last tensor of its encoder, in the release 0.9.1 of `lavlab-shell`."""
WHITE_LEVEL = 240
TISSUE_DENSITY = 0.15
MAX_STAIN_SAMPLES = 100_000


class Teacher:
    def __init__(self, weights: Path) -> None:
        model = onnx.load(weights)
        model.graph.output.add(name=BOTTLENECK)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def label(self, images: Sequence[Rgb]) -> Iterator[tuple[Floats, Floats]]:
        """For each image of one slide: epithelium and lumen (h, w, 2), and the bottleneck.

        The stains are measured on all of them together: by itself, a tile of stroma would be
        stretched until it showed epithelium. Sides must be multiples of STRIDE_PX.
        """
        pixels = np.concatenate([rgb.reshape(-1, 3) for rgb in images])
        sample = _densities(pixels[:: max(1, len(pixels) // MAX_STAIN_SAMPLES)])
        unmix = np.column_stack([np.linalg.pinv(_macenko_stains(sample)), np.full(3, 1 / 3)])
        low, high = np.percentile(sample @ unmix, (1, 99), axis=0)
        for rgb in images:
            amounts = np.clip((_densities(rgb) @ unmix - low) / (high - low), 0, 1)
            batch = amounts.transpose(2, 0, 1)[None].astype(np.float32)
            logits, bottleneck = self._session.run(None, {"input": batch})
            yield expit(logits[0, [1, 0]]).transpose(1, 2, 0), bottleneck[0].transpose(1, 2, 0)


def _densities(rgb: Rgb) -> Floats:
    return np.asarray(-np.log(np.clip(rgb, 1, WHITE_LEVEL) / WHITE_LEVEL))


def _macenko_stains(densities: Floats) -> Floats:
    """(2, 3) eosin and haematoxylin: the extreme hues in the plane that the tissue spans."""
    tissue = densities[densities.max(axis=1) > min(TISSUE_DENSITY, densities.mean())]
    plane = np.linalg.eigh(tissue.T @ tissue)[1][:, [2, 1]]
    plane *= np.sign(plane[0])
    along, across = (tissue @ plane).T
    angles = np.percentile(np.arctan2(across, along), (1, 99))
    stains = np.column_stack([np.cos(angles), np.sin(angles)]) @ plane.T
    return np.asarray(stains[np.argsort(stains[:, 0])])
