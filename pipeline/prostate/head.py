"""The prostate head: two linear questions, carcinoma or not and then the pattern, and their doubt.

Both read the mean of a field's cells, so the same weights on each cell give the CAM.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.conformal import prediction_set
from urolens.pipeline.prostate.carcinoma import TIE_RATIO, call_carcinoma


@dataclass(frozen=True)
class LinearHead:
    """Logits are (..., 4): that of benign against carcinoma, and those of the three patterns."""

    weights: Floats
    """(features, 4), calibration included."""
    bias: Floats
    """-inf for a class that training never saw."""
    centre: Floats
    spread: Floats
    """Of each feature in the training tissue. A spread of 0 marks one that has not been fitted."""
    carcinoma_limits: Floats
    """As `Grader` has them. Empty for a head that asks one question, among all four classes."""
    conformal_threshold: Floats
    """A scalar: the probability from which a class cannot be ruled out."""
    whitening: Floats
    familiar_centres: Floats
    familiar_limits: Floats
    """Tissue is familiar within the limit of any centre, after whitening. A lab adds its own."""

    @property
    def asks_twice(self) -> bool:
        return bool(self.carcinoma_limits.size)

    def logits(self, means: Floats) -> Floats:
        return np.asarray(means @ self.weights + self.bias)

    def probabilities(self, logits: Floats) -> Floats:
        carcinoma = expit(self._carcinoma_logit(logits))
        return np.concatenate([1 - carcinoma, carcinoma * softmax(logits[..., 1:], -1)], axis=-1)

    def cams(self, logits: Floats, cells: Ints, step: Floats, weights: Floats) -> Floats:
        """(n, 4, rows, columns), from the fields' logits and their cells' steps from the mean.

        A pattern is hot only where the cell speaks both for carcinoma and for that pattern.
        """
        count, rows, columns, depth = cells.shape
        changes = cells.reshape(count, -1, depth).astype(np.float32) @ (
            step[..., None] * self.weights
        )
        by_cell = (np.maximum(logits, -30)[:, None] + changes).reshape(count, rows, columns, -1)
        half = self._carcinoma_logit(by_cell) * weights[..., None] / 2
        maps = np.concatenate([-half, half + log_softmax(by_cell[..., 1:], axis=-1)], axis=-1)
        return np.asarray(np.moveaxis(maps, -1, 1), np.float32)

    def candidates(self, probabilities: Floats) -> list[int]:
        """What cannot be ruled out, likeliest first."""
        threshold = float(self.conformal_threshold)
        if not self.asks_twice:
            return prediction_set(probabilities, threshold)
        carcinoma = probabilities[1:].sum()
        call = call_carcinoma(carcinoma, tuple(self.carcinoma_limits))
        if call == "unlikely":
            return [0]
        shares = probabilities[1:] / carcinoma
        threshold = min(threshold, TIE_RATIO * shares.max())  # What the headline names stays in.
        patterns = [1 + index for index in prediction_set(shares, threshold)]
        possible = patterns if call == "likely" else [0, *patterns]
        return sorted(
            (c for c in possible if probabilities[c] > 0), key=lambda c: -probabilities[c]
        )

    def whiten(self, embeddings: Floats) -> Floats:
        """An encoder that was added later has no say in what is familiar."""
        return np.asarray(embeddings[:, : len(self.whitening)] @ self.whitening)

    def is_familiar(self, embeddings: Floats) -> Mask:
        distances = np.linalg.norm(self.whiten(embeddings)[:, None] - self.familiar_centres, axis=2)
        return np.asarray((distances <= self.familiar_limits).any(axis=1))

    def _carcinoma_logit(self, logits: Floats) -> Floats:
        against = 0 if self.asks_twice else logsumexp(logits[..., 1:], axis=-1, keepdims=True)
        return np.asarray(against - logits[..., :1])
