"""Fit the test for unfamiliar tissue.

It learns from restained and rescanned crops, so that another lab's look is not what it finds odd.
"""

from dataclasses import replace

import numpy as np
from sklearn.covariance import ledoit_wolf

from pipeline.arrays import Ints
from pipeline.prostate.novelty import Novelty, shape_of
from training.prostate.readers import Reader, Readers

SIDES_PX = (64, 96, 140)
"""From the smallest patch to a slide's tile."""
CROPS_PER_SIDE = 600
MARGIN = 1.15
"""The limit, as a multiple of the typical crop's distance. Prostate of unseen labs stays within."""


def fit_novelty(readers: Readers, reader: Reader, rows: Ints) -> Novelty:
    crops, rng = readers.crops(rows), np.random.default_rng(readers.seed)
    count = min(CROPS_PER_SIDE, 4 * len(rows))
    by_side = [readers.read(reader, list(crops.batch(count, side, rng)[0]))[1] for side in SIDES_PX]
    shapes = shape_of(np.vstack(by_side))
    covariance = ledoit_wolf(shapes)[0] + 1e-9 * np.eye(shapes.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
    unlimited = Novelty(shapes.mean(axis=0), whitening, np.zeros(2))
    limits = [MARGIN * np.median(unlimited.distances(embeddings)) for embeddings in by_side]
    return replace(unlimited, log_limit=np.polyfit(2 * np.log(SIDES_PX), np.log(limits), 1))
