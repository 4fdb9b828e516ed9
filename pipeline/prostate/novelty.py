"""Whether tissue lies far from all that the image reader learned from."""

from dataclasses import dataclass

import numpy as np

from pipeline.arrays import Floats

NOVELTY_FILE = "novelty.npz"


@dataclass(frozen=True)
class Novelty:
    """The Mahalanobis distance from the training patches, in the reader's embedding."""

    mean: Floats
    whitening: Floats
    """(features, features), scaled so that the limit of the familiar lies at 1."""

    def __call__(self, embeddings: Floats) -> Floats:
        """(n, features) to (n,): above 1 is unfamiliar."""
        return np.asarray(np.linalg.norm((embeddings - self.mean) @ self.whitening, axis=1))
