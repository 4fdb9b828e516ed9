"""Whether tissue lies far from all that the image reader learned from."""

from dataclasses import dataclass

import numpy as np

from pipeline.arrays import Floats

NOVELTY_FILE = "novelty.npz"


@dataclass(frozen=True)
class Novelty:
    """The Mahalanobis distance from the training tissue, in the reader's embedding."""

    mean: Floats
    whitening: Floats
    """(features, features)."""
    log_limit: Floats
    """The slope and intercept of the limit against a field's area, both as logarithms.

    A small field averages over less tissue, so it strays further however familiar it is.
    """

    def distances(self, embeddings: Floats) -> Floats:
        return np.asarray(
            np.linalg.norm((shape_of(embeddings) - self.mean) @ self.whitening, axis=1)
        )

    def __call__(self, embeddings: Floats, area_px: int) -> Floats:
        """(n, features) to (n,) distances in units of the limit: above 1 is unfamiliar."""
        limit = np.exp(np.polyval(self.log_limit, np.log(area_px)))
        return np.asarray(self.distances(embeddings) / limit)


def shape_of(embeddings: Floats) -> Floats:
    """Which features respond, without how strongly: strength follows the scanner's sharpness."""
    return np.asarray(np.sqrt(embeddings / (embeddings.sum(axis=1, keepdims=True) + 1e-9)))
