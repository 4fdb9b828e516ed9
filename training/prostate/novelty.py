"""Fit the test for unfamiliar tissue.

It also learns from restained and rescanned crops, to make light of another lab's look.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.covariance import ledoit_wolf

from urolens.pipeline.arrays import Ints
from urolens.pipeline.prostate.grader import UM_PER_PX
from urolens.pipeline.prostate.novelty import Novelty, log_tissue_area, shape_of
from urolens.pipeline.prostate.reader import at_reader_scale
from urolens.training.prostate.augment import varied_crop
from urolens.training.prostate.readers import Readers
from urolens.training.prostate.sampling import sampling_weights

SIDES_PX = (64, 96, 140)
"""From the smallest patch to a slide's tile."""
VARIED_CROPS = 900
PLAIN_PATCHES = 1200
MARGIN = 1.35
"""The limit, as a multiple of the typical crop's distance.

Another lab's prostate typically lies at 1.2 to 1.3, and other organs at 1.3 to 1.5.
"""


def fit_novelty(readers: Readers, reader: Path, rows: Ints) -> Novelty:
    dataset, rng = readers.dataset, np.random.default_rng(readers.seed)
    weights = sampling_weights(dataset.rows.take(rows))
    drawn = rng.choice(rows, min(VARIED_CROPS, 4 * len(rows)), p=weights / weights.sum())
    images = [varied_crop(rgb, rng.choice(SIDES_PX), rng) for rgb in dataset.images_of(drawn)]
    for rgb in dataset.images_of(rng.permutation(rows)[:PLAIN_PATCHES]):
        side_px = rng.choice(SIDES_PX)
        images.append(at_reader_scale(rgb, UM_PER_PX)[:side_px, :side_px])
    _, embeddings = readers.read(reader, images)
    shapes = shape_of(embeddings)
    covariance = ledoit_wolf(shapes)[0] + 1e-9 * np.eye(shapes.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
    unlimited = Novelty(shapes.mean(axis=0), whitening, np.zeros(2))
    log_areas = log_tissue_area(images)
    log_limit = np.polyfit(log_areas, np.log(MARGIN * unlimited.distances(embeddings)), 1)
    return replace(unlimited, log_limit=log_limit)
