"""Whether tissue lies far from all that the image reader learned from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.prostate.reader import GLASS_GREEN

MIN_TISSUE_SHARE = 0.1
TILE_AREA_PX = 140**2
"""Larger fields stray no less than a slide's tile: what is left is the lab's own look."""


@dataclass(frozen=True)
class Novelty:
    """The Mahalanobis distance from the training tissue, in the reader's embedding."""

    mean: Floats
    whitening: Floats
    """(features, features)."""
    log_limit: Floats
    """The slope and intercept of the limit against a field's tissue area, both as logarithms.

    A small or half-empty field averages over less, so it strays further however familiar it is.
    """

    def distances(self, embeddings: Floats) -> Floats:
        # Not `@`: BLAS would wake threads of its own, which spin on the cores that read fields.
        whitened = np.einsum("nf,fg->ng", shape_of(embeddings) - self.mean, self.whitening)
        return np.asarray(np.linalg.norm(whitened, axis=1))

    def __call__(self, embeddings: Floats, log_areas: Floats) -> Floats:
        """(n,) distances in units of the limit, for fields of `log_tissue_area`: over 1 is odd."""
        limit = np.exp(np.polyval(self.log_limit, log_areas))
        return np.asarray(self.distances(embeddings) / limit)


def log_tissue_area(fields: Iterable[Rgb]) -> Floats:
    """(n,). Tissue too pale to tell from glass still counts for some."""
    masks = (rgb[..., 1] < GLASS_GREEN for rgb in fields)
    areas_px = [max(mask.sum(), MIN_TISSUE_SHARE * mask.size) for mask in masks]
    return np.asarray(np.log(np.minimum(areas_px, TILE_AREA_PX)))


def shape_of(embeddings: Floats) -> Floats:
    """Which features respond, without how strongly: strength follows the scanner's sharpness."""
    return np.asarray(np.sqrt(embeddings / (embeddings.sum(axis=1, keepdims=True) + 1e-9)))
