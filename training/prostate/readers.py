"""Train, average, run and export image readers, keeping finished work in a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import keras
import numpy as np
import tensorflow as tf

from pipeline.arrays import Floats, Ints, Rgb
from pipeline.prostate.reader import NETWORK_FILE, OUTPUTS, read_fields
from training.checkpoints import Checkpoints
from training.export import export_onnx
from training.prostate.data import Dataset, digest, load_arrays, save_arrays
from training.prostate.fitting import Crops, fastest_precision, fine_tune
from training.prostate.network import build_reader
from training.prostate.pretrained import download_weights, port_weights
from training.prostate.recipes import Recipe
from training.prostate.rows import Rows, balancing_weights

Weights: TypeAlias = list[Floats]

CLASS_SHARES = np.array([0.36, 0.24, 0.24, 0.16])
"""Most of a slide is benign, and benign tissue is the most varied."""
FULL_SHARE_PATCHES = 30
BALANCE = 0.75
"""Short of full balance, which would have the reader learn a small lab's patches by heart."""


@dataclass(frozen=True)
class Readers:
    """Makes readers from rows of one data set. A reader is its list of weights."""

    dataset: Dataset
    recipe: Recipe
    checkpoints: Checkpoints
    seed: int

    def initial(self) -> Weights:
        network = self._network()
        if self.recipe.pretrained:
            port_weights(network, download_weights())
        return list(network.get_weights())

    def fit(self, title: str, start: Weights, rows: Ints, rounds: int) -> Weights:
        chosen = self.dataset.rows.take(rows)
        crops = Crops(self._images(rows), chosen.labels, sampling_weights(chosen))
        recipe = self.recipe
        schedule = rounds, recipe.round_steps, recipe.batch, recipe.crop_px, recipe.learning_rate
        key = digest(schedule, self.seed, crops.labels, crops.weights, *crops.images, *start)
        network = self._network(start, fastest_precision())
        fine_tune(
            network,
            crops,
            recipe,
            self.checkpoints,
            title=title,
            key=f"reader-{key}",
            rounds=rounds,
            seed=self.seed,
        )
        return list(network.get_weights())

    def read(self, weights: Weights, rows: Ints) -> tuple[Floats, Floats]:
        """The (n, classes) logits and (n, features) embeddings of whole patches."""
        images = self._images(rows)
        path = self.checkpoints.folder / f"readings-{digest(*weights, *images)}.npz"
        if not path.exists():
            network = self._network(weights, fastest_precision())
            graph = tf.function(network, input_signature=[_INPUT])

            def forward(fields: Rgb) -> list[Floats]:
                return [output.numpy() for output in graph(fields)]

            tracked = self.checkpoints.progress.track(images, description="Reading patches")
            seen = [read_fields(forward, rgb[None]) for rgb in tracked]
            logits = np.vstack([one.logits for one in seen])
            save_arrays(path, logits, np.vstack([one.embeddings for one in seen]))
        logits, embeddings = load_arrays(path)
        return logits, embeddings

    def export(self, weights: Weights, folder: Path) -> None:
        export_reader(self._network(weights), folder)

    def _images(self, rows: Ints) -> list[Rgb]:
        return [self.dataset.images[row] for row in rows]

    def _network(self, weights: Weights | None = None, precision: str = "float32") -> keras.Model:
        keras.utils.set_random_seed(self.seed)
        network = build_reader(len(self.dataset.rows.classes), precision=precision)
        if weights is not None:
            network.set_weights(weights)
        return network


_INPUT = tf.TensorSpec((None, None, None, 3), tf.uint8, name="rgb")


def export_reader(network: keras.Model, folder: Path) -> None:
    export_onnx(network, folder / NETWORK_FILE, [_INPUT], OUTPUTS, half_weights=True)


def average(readers: Sequence[Weights]) -> Weights:
    """One reader from several with a common start: a model soup (Wortsman et al. 2022)."""
    return [np.mean(same, axis=0) for same in zip(*readers, strict=True)]


def sampling_weights(rows: Rows) -> Floats:
    """(n,) how often to draw each patch: balanced over classes, then labs, then slides."""
    weights = balancing_weights(rows) ** BALANCE
    scarcity = np.sqrt(np.minimum(np.bincount(rows.labels)[rows.labels] / FULL_SHARE_PATCHES, 1))
    in_class = np.bincount(rows.labels, weights)[rows.labels]
    return np.asarray(weights / in_class * CLASS_SHARES[rows.labels] * scarcity)
