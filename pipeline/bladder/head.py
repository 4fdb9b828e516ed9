"""DCEAC's head: cluster centres, each named as a pattern, and how far to trust them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.errors import ModelError
from urolens.pipeline.models import HEAD_FILE, Head
from urolens.pipeline.organs import BLADDER


@dataclass(frozen=True)
class ClusterHead:
    centres: Floats
    """(clusters, dimensions)."""
    patterns: Ints
    """(clusters,) the class of each centre. Every class has one or more."""
    temperature: float
    set_threshold: float
    """The probability from which a class cannot be ruled out."""
    prototypes: Floats
    """Embeddings that between them cover the training fields."""
    novelty_distance: float
    """A field that is further than this from every prototype needs review."""

    @classmethod
    def of(cls, arrays: Head) -> Self:
        parts: dict[str, Any] = {name: array[()] for name, array in arrays.items()}
        try:
            return cls(**parts)
        except TypeError as error:
            raise ModelError.of_file(HEAD_FILE, "damaged or from a later release") from error

    def arrays(self) -> Head:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @property
    def is_of_class(self) -> Mask:
        """(clusters, classes)."""
        return np.eye(len(BLADDER.classes), dtype=bool)[self.patterns]

    def probabilities(self, embeddings: Floats) -> Floats:
        """(count, classes)."""
        return assign(embeddings, self.centres, self.temperature) @ self.is_of_class

    def novelty(self, embeddings: Floats) -> Floats:
        return np.asarray(cdist(embeddings, self.prototypes).min(axis=1))

    def activation_maps(self, embeddings: Floats, latent: Floats) -> Floats:
        """(count, classes, h, w) from (count, h, w, dimensions) maps whose mean is the embedding.

        A CAM needs no gradient: its mean is exactly how much nearer the embedding is to that
        class's nearest centre than to the average class's, in squared units.
        """
        distances = np.where(self.is_of_class, cdist(embeddings, self.centres)[..., None], np.inf)
        centres = self.centres[distances.argmin(axis=1)].astype(np.float32)
        sizes = np.square(centres).sum(axis=2, keepdims=True)
        cells = latent.reshape(len(latent), -1, latent.shape[-1]).astype(np.float32)
        nearness = 2 * centres @ cells.transpose(0, 2, 1) - sizes
        cams = nearness - nearness.mean(axis=1, keepdims=True)
        return np.asarray(cams.reshape(*cams.shape[:2], *latent.shape[1:3]))


def assign(embeddings: Floats, centres: Floats, temperature: float = 1) -> Floats:
    """(count, clusters) by the Student-t kernel: at temperature 1, the paper's equation 3."""
    squared = cdist(embeddings, centres, "sqeuclidean")
    return np.asarray(softmax(-np.log1p(squared) / temperature, axis=1))
