"""Fit the novelty test."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from pipeline.arrays import Floats
from pipeline.prostate.novelty import Novelty


def fit_novelty(embeddings: Floats) -> Novelty:
    covariance, _ = ledoit_wolf(embeddings)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance + 1e-6 * np.eye(len(covariance)))).T
    mean = embeddings.mean(axis=0)
    limit = 1.3 * np.percentile(Novelty(mean, whitening)(embeddings), 99)
    return Novelty(mean, (whitening / limit).astype(np.float32))
