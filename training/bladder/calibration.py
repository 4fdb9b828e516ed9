"""From a trained network to a model folder. This is the one step that reads labels."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.cluster import kmeans_plusplus
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances_argmin_min

from urolens.pipeline.arrays import Floats, Ints
from urolens.pipeline.bladder.chromogen import UM_PER_PX
from urolens.pipeline.bladder.findings import measure_tumour
from urolens.pipeline.bladder.morphology import find_islands
from urolens.pipeline.bladder.objects import network_input
from urolens.pipeline.bladder.settings import (
    CLASSES,
    FIELD_PX,
    OUTPUTS,
    Settings,
    calibrate,
)
from urolens.pipeline.conformal import conformal_threshold
from urolens.pipeline.encoders import EncoderManifest
from urolens.pipeline.evaluation import MapPoint
from urolens.pipeline.models import Model, write_model
from urolens.training.bladder.data import Tile, labels_of
from urolens.training.bladder.fields import Fields
from urolens.training.bladder.fitting import embed_fields
from urolens.training.bladder.network import Dceac
from urolens.training.bladder.stress import stressed
from urolens.training.export import as_encoder
from urolens.training.patches import Patch

COVERAGE = 0.95
MIN_CALIBRATION_PATCHES, MAX_CALIBRATION_PATCHES = 21, 300
HIGHEST_SET_THRESHOLD = 0.15
"""A class this likely is never ruled out. It is the threshold where there are too few labels."""
PROTOTYPES = 128
FAMILIAR_PERCENTILE = 99.5
MAX_MAP_POINTS = 600
MAX_MEASURED_TILES = 1000
MIN_TILES_FOR_QUANTILES = 5


def fit_settings(
    network: Dceac, fields: Sequence[Fields], develop: Sequence[Patch], seed: int
) -> Settings:
    """Calibrate on the `develop` patches, and note which embeddings the training fields cover."""
    temperature, threshold = 1.0, HIGHEST_SET_THRESHOLD
    if len(develop) >= MIN_CALIBRATION_PATCHES:
        # Restained and cut-down copies join in, or the model would be too sure of another lab.
        develop = develop[:: len(develop) // MAX_CALIBRATION_PATCHES + 1]
        patches = list(chain(develop, *stressed(develop).values()))
        assignments, labels = network.assign(embed_patches(network, patches)), labels_of(patches)
        temperature = fit_temperature(assignments, labels)
        probabilities = calibrate(assignments, temperature)
        threshold = min(threshold, conformal_threshold(probabilities, labels, coverage=COVERAGE))
    embeddings = embed_fields(network, fields)
    count = max(min(PROTOTYPES, len(embeddings) // 8), 1)
    prototypes = _rounded(kmeans_plusplus(embeddings, count, random_state=seed)[0])
    _, distances = pairwise_distances_argmin_min(embeddings, prototypes)
    return Settings(
        temperature=temperature,
        set_threshold=threshold,
        prototypes=prototypes,
        novelty_distance=float(np.percentile(distances, FAMILIAR_PERCENTILE)),
    )


def fit_temperature(assignments: Floats, labels: Ints) -> float:
    """The temperature of least cross-entropy, allowing that one more label might have disagreed."""
    slack = 1 / (len(labels) + 2)
    targets = np.eye(len(CLASSES))[labels] * (1 - slack) + slack / len(CLASSES)

    def cross_entropy(temperature: float) -> float:
        return float(-np.sum(targets * np.log(calibrate(assignments.astype(float), temperature))))

    return float(minimize_scalar(cross_entropy, bounds=(0.2, 5)).x)


def embed_patches(network: Dceac, patches: Sequence[Patch]) -> Floats:
    """The embedding of each patch with no slide around it."""
    return _embed_tiles(network, [Tile.alone(patch.rgb) for patch in patches])


def draw_map(
    network: Dceac, settings: Settings, patches: Sequence[Patch], seed: int
) -> tuple[Settings, list[MapPoint]]:
    """The t-SNE map of the labelled patches, and settings with which a new one is placed on it."""
    patches = patches[:: len(patches) // MAX_MAP_POINTS + 1]
    if len(patches) < MIN_CALIBRATION_PATCHES:
        return settings, []
    embeddings = embed_patches(network, patches)
    tsne = TSNE(perplexity=min(30, len(patches) / 4), init="random", random_state=seed)
    places = [(x, y) for x, y in _rounded(tsne.fit_transform(embeddings))]
    guesses = network.assign(embeddings).argmax(axis=1)
    points = [
        MapPoint(x=x, y=y, label=CLASSES[label], prediction=CLASSES[guess])
        for (x, y), label, guess in zip(places, labels_of(patches), guesses, strict=True)
    ]
    changes = {"map_embeddings": _rounded(embeddings), "map_xy": places}
    return settings.model_copy(update=changes), points


def with_quantiles(network: Dceac, settings: Settings, tiles: Sequence[Tile]) -> Settings:
    """Add how each measure is spread over the real training tiles of each pattern."""
    tiles = tiles[:: len(tiles) // MAX_MEASURED_TILES + 1]
    guesses = network.assign(_embed_tiles(network, tiles)).argmax(axis=1)
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for tile, guess in zip(tiles, guesses, strict=True):
        for name, value, _ in measure_tumour(tile.mask, find_islands(tile.tumour)):
            values[name][CLASSES[guess]].append(value)
    quantiles = {
        name: {
            pattern: np.percentile(by_pattern[pattern], [5, 25, 50, 75, 95]).round(2).tolist()
            for pattern in CLASSES
            if len(by_pattern[pattern]) >= MIN_TILES_FOR_QUANTILES
        }
        for name, by_pattern in values.items()
    }
    return settings.model_copy(update={"quantiles": quantiles})


def write_dceac(folder: Path, network: Dceac, settings: Settings) -> Model:
    network.write_onnx(graph := folder / "dceac.onnx")
    manifest = EncoderManifest(
        name="DCEAC",
        um_per_px=UM_PER_PX,
        input="chromogen" if network.reads_chromogen else "rgb",
        outputs=list(OUTPUTS),
    )
    return write_model(
        folder,
        classes=CLASSES,
        um_per_px=UM_PER_PX,
        field_px=FIELD_PX,
        encoders={"dceac": as_encoder(graph, manifest)},
        settings=settings,
    )


def _embed_tiles(network: Dceac, tiles: Sequence[Tile]) -> Floats:
    images = (
        network_input(tile.stain, tile.tumour) if network.reads_chromogen else tile.rgb
        for tile in tiles
    )
    return np.concatenate([network.embed(image[None]) for image in images])


def _rounded(values: Floats) -> list[list[float]]:
    rounded: list[list[float]] = values.astype(float).round(4).tolist()
    return rounded
