"""One calibrated opinion from the image reader and the nuclei graph ensemble."""

import numpy as np
from pydantic import BaseModel, FiniteFloat
from scipy.special import softmax

from urolens.pipeline.arrays import Floats

SOFTENING = 0.02
"""Added to the ensemble's probabilities, so that it can never veto a class."""


class Fusion(BaseModel):
    """A weighted sum of the readers' log-probabilities. So few numbers cannot overfit one lab."""

    reader_weight: FiniteFloat
    ensemble_weight: FiniteFloat
    learned: list[bool]
    """By class: whether training had examples of it. The others get probability 0."""

    def __call__(
        self, reader_logits: Floats, ensemble_probabilities: Floats, bias: Floats | float = 0
    ) -> Floats:
        """Two of (n, classes) to (n, classes) probabilities."""
        logits = self.reader_weight * reader_logits + bias
        logits = logits + self.ensemble_weight * np.log(ensemble_probabilities + SOFTENING)
        return np.asarray(softmax(np.where(self.learned, logits, -np.inf), axis=1))

    def reader_alone(self, reader_logits: Floats) -> Floats:
        """(n, classes) logits to the probabilities that the reader itself gives."""
        return np.asarray(softmax(np.where(self.learned, reader_logits, -np.inf), axis=1))
