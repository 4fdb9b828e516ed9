"""From a trained network to a model folder. This is the one step that reads labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min

from urolens.pipeline.arrays import Floats
from urolens.pipeline.bladder.clustering import tsne_map
from urolens.pipeline.bladder.evidence import measure_tumour
from urolens.pipeline.bladder.grader import FIELD_PX, Settings
from urolens.pipeline.bladder.head import ClusterHead, assign
from urolens.pipeline.bladder.objects import UM_PER_PX, find_islands
from urolens.pipeline.bladder.refitting import MIN_CALIBRATION_FIELDS, fit_temperature
from urolens.pipeline.conformal import conformal_threshold
from urolens.pipeline.evaluation import MapPoint
from urolens.pipeline.models import Model, write_model
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.data import Tile, cell_encoder, labels_of
from urolens.training.bladder.fields import Fields
from urolens.training.bladder.fitting import embed_fields
from urolens.training.bladder.network import Dceac
from urolens.training.bladder.stress import stressed
from urolens.training.patches import Patch

COVERAGE = 0.98
"""Over distorted copies too, so that at most 2% of such patches are confident and wrong."""
MAX_CALIBRATION_PATCHES = 300
HIGHEST_SET_THRESHOLD = 0.15
"""A class this likely is never ruled out. It is the threshold where there are too few labels."""
PROTOTYPES = 128
FAMILIAR_PERCENTILE = 99.5
MAX_MAP_POINTS = 600
MAX_MEASURED_TILES = 1000
MIN_TILES_FOR_QUANTILES = 5


def fit_head(
    network: Dceac, fields: Sequence[Fields], develop: Sequence[Patch], seed: int
) -> ClusterHead:
    """Note which embeddings the training fields cover, and calibrate on the `develop` patches."""
    embeddings = embed_fields(network, fields)
    count = max(min(PROTOTYPES, len(embeddings) // 8), 1)
    prototypes = kmeans_plusplus(embeddings, count, random_state=seed)[0]
    _, distances = pairwise_distances_argmin_min(embeddings, prototypes)
    head = ClusterHead(
        centres=network.clusters.centres.numpy(),
        patterns=np.arange(len(BLADDER.classes)),
        temperature=1.0,
        set_threshold=HIGHEST_SET_THRESHOLD,
        prototypes=prototypes,
        novelty_distance=float(np.percentile(distances, FAMILIAR_PERCENTILE)),
    )
    return _calibrated(head, network, develop) if len(develop) >= MIN_CALIBRATION_FIELDS else head


def _calibrated(head: ClusterHead, network: Dceac, develop: Sequence[Patch]) -> ClusterHead:
    # Distorted copies join in, or the model would be too sure of another lab.
    develop = develop[:: len(develop) // MAX_CALIBRATION_PATCHES + 1]
    copies = chain(develop, *stressed(develop).values())
    patches = [patch for patch in copies if not Tile(patch.rgb).mapped.doubt] or list(develop)
    embeddings, labels = embed_patches(network, patches), labels_of(patches)
    temperature = fit_temperature(
        partial(assign, embeddings, head.centres), head.is_of_class[labels]
    )
    probabilities = assign(embeddings, head.centres, temperature)
    threshold = conformal_threshold(probabilities, labels, coverage=COVERAGE)
    return replace(head, temperature=temperature, set_threshold=min(threshold, head.set_threshold))


def embed_patches(network: Dceac, patches: Sequence[Patch]) -> Floats:
    """The embedding of each patch with no slide around it."""
    return _embed_tiles(network, [Tile(patch.rgb) for patch in patches])


def draw_map(
    network: Dceac, settings: Settings, patches: Sequence[Patch], seed: int
) -> tuple[Settings, list[MapPoint]]:
    """The t-SNE map of the labelled patches, and settings with which a new one is placed on it."""
    patches = patches[:: len(patches) // MAX_MAP_POINTS + 1]
    if len(patches) < MIN_CALIBRATION_FIELDS:
        return settings, []
    embeddings = embed_patches(network, patches)
    places = [(x, y) for x, y in _rounded(tsne_map(embeddings, seed))]
    guesses = network.assign(embeddings).argmax(axis=1)
    points = [
        MapPoint(x=x, y=y, label=BLADDER.classes[label], prediction=BLADDER.classes[guess])
        for (x, y), label, guess in zip(places, labels_of(patches), guesses, strict=True)
    ]
    changes = {"map_embeddings": _rounded(embeddings), "map_xy": places}
    return settings.model_copy(update=changes), points


def measure_quantiles(network: Dceac, tiles: Sequence[Tile]) -> dict[str, dict[str, list[float]]]:
    """How each measure is spread over the real training tiles of each pattern."""
    tiles = tiles[:: len(tiles) // MAX_MEASURED_TILES + 1]
    guesses = network.assign(_embed_tiles(network, tiles)).argmax(axis=1)
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for tile, guess in zip(tiles, guesses, strict=True):
        for name, value, _ in measure_tumour(tile.mask, find_islands(tile.mapped.tumour)):
            values[name][BLADDER.classes[guess]].append(value)
    return {
        name: {
            pattern: np.percentile(by_pattern[pattern], [5, 25, 50, 75, 95]).round(2).tolist()
            for pattern in BLADDER.classes
            if len(by_pattern[pattern]) >= MIN_TILES_FOR_QUANTILES
        }
        for name, by_pattern in values.items()
    }


def write_dceac(folder: Path, network: Dceac, head: ClusterHead, settings: Settings) -> Model:
    return write_model(
        folder,
        classes=BLADDER.classes,
        um_per_px=UM_PER_PX,
        field_px=FIELD_PX,
        encoders={"cells": cell_encoder(), "dceac": network.to_encoder(folder)},
        head=head.arrays(),
        settings=settings,
    )


def _embed_tiles(network: Dceac, tiles: Sequence[Tile]) -> Floats:
    images = (
        tile.rgb if network.input_form == "rgb" else tile.mapped.network_input for tile in tiles
    )
    return np.concatenate([network.embed(image[None]) for image in images])


def _rounded(values: Floats) -> list[list[float]]:
    rounded: list[list[float]] = values.astype(float).round(4).tolist()
    return rounded
