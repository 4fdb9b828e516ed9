"""Fit the test for unfamiliar tissue.

It also learns from restained and rescanned crops, to make light of another lab's look.
"""

from dataclasses import replace

import numpy as np
from sklearn.covariance import ledoit_wolf

from pipeline.arrays import Ints
from pipeline.prostate.grader import UM_PER_PX
from pipeline.prostate.novelty import Novelty, log_tissue_area, shape_of
from pipeline.prostate.reader import at_reader_scale
from training.prostate.readers import Reader, Readers

SIDES_PX = (64, 96, 140)
"""From the smallest patch to a slide's tile."""
CROPS_PER_SIDE = 300
PLAIN_PATCHES = 1200
MARGIN = 1.2
"""The limit, as a multiple of the typical crop's distance. Most unseen prostate stays within."""


def fit_novelty(readers: Readers, reader: Reader, rows: Ints) -> Novelty:
    crops, rng = readers.crops(rows), np.random.default_rng(readers.seed)
    count = min(CROPS_PER_SIDE, 4 * len(rows))
    stacks = [crops.batch(count, side_px, rng)[0] for side_px in SIDES_PX]
    images = [rgb for stack in stacks for rgb in stack]
    for rgb in readers.dataset.images_of(rng.permutation(rows)[:PLAIN_PATCHES]):
        side_px = rng.choice(SIDES_PX)
        images.append(at_reader_scale(rgb, UM_PER_PX)[:side_px, :side_px])
    _, embeddings = readers.read(reader, images)
    shapes = shape_of(embeddings)
    covariance = ledoit_wolf(shapes)[0] + 1e-9 * np.eye(shapes.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
    unlimited = Novelty(shapes.mean(axis=0), whitening, np.zeros(2))
    log_areas = np.concatenate([log_tissue_area(rgb[None]) for rgb in images])
    log_limit = np.polyfit(log_areas, np.log(MARGIN * unlimited.distances(embeddings)), 1)
    return replace(unlimited, log_limit=log_limit)
