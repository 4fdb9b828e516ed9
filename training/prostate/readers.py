"""Train, run and export image readers, keeping finished work in a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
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
from training.prostate.network import build_reader, join_readers
from training.prostate.pretrained import download_weights, port_weights
from training.prostate.recipes import Recipe
from training.prostate.sampling import lab_priors, sampling_weights

Weights: TypeAlias = list[Floats]
Reader: TypeAlias = list[Weights]
"""The networks whose maps are averaged."""

_INPUT = tf.TensorSpec((None, None, None, 3), tf.uint8, name="rgb")


@dataclass(frozen=True)
class Readers:
    """Makes readers from the rows of one data set."""

    dataset: Dataset
    recipe: Recipe
    checkpoints: Checkpoints
    seed: int

    def crops(self, rows: Ints) -> Crops:
        chosen = self.dataset.rows.take(rows)
        weights = sampling_weights(chosen)
        return Crops(
            self.dataset.images_of(rows), chosen.labels, weights, lab_priors(chosen, weights)
        )

    def fit(self, title: str, rows: Ints, rounds: int) -> Reader:
        crops, members = self.crops(rows), range(len(self.recipe.backbones))
        return [self._fit_network(title, crops, rounds, member) for member in members]

    def read(self, reader: Reader, images: Sequence[Rgb]) -> tuple[Floats, Floats]:
        """The (n, classes) logits and (n, features) embeddings of images at the reader's scale."""
        path = self.checkpoints.folder / f"readings-{digest(*chain(*reader), *images)}.npz"
        if not path.exists():
            graph = tf.function(self._joined(reader, fastest_precision()), input_signature=[_INPUT])

            def forward(fields: Rgb) -> list[Floats]:
                return [output.numpy() for output in graph(fields)]

            tracked = self.checkpoints.progress.track(images, description="Reading patches")
            seen = [read_fields(forward, rgb[None]) for rgb in tracked]
            logits = np.vstack([one.logits for one in seen])
            save_arrays(path, logits, np.vstack([one.embeddings for one in seen]))
        logits, embeddings = load_arrays(path)
        return logits, embeddings

    def export(self, reader: Reader, folder: Path) -> None:
        export_reader(self._joined(reader, "float32"), folder)

    def _fit_network(self, title: str, crops: Crops, rounds: int, member: int) -> Weights:
        recipe, backbone = self.recipe, self.recipe.backbones[member]
        keras.utils.set_random_seed(self.seed)
        network = self._network(fastest_precision())
        if backbone:
            port_weights(network, download_weights(backbone))
        start = network.get_weights()
        schedule = rounds, recipe.round_steps, recipe.batch, recipe.crop_px, recipe.learning_rate
        data = crops.labels, crops.weights, crops.lab_priors, *crops.images
        fine_tune(
            network,
            crops,
            recipe,
            self.checkpoints,
            title=f"{title}, network {member + 1}",
            key=f"reader-{digest(schedule, self.seed, member, *data, *start)}",
            rounds=rounds,
            seed=(self.seed, member),
        )
        pairs = zip(start, network.get_weights(), strict=True)
        return [before + recipe.kept_change * (after - before) for before, after in pairs]

    def _joined(self, reader: Reader, precision: str) -> keras.Model:
        networks = [self._network(precision) for _ in reader]
        for network, weights in zip(networks, reader, strict=True):
            network.set_weights(weights)
        return join_readers(networks)

    def _network(self, precision: str) -> keras.Model:
        return build_reader(len(self.dataset.rows.classes), precision=precision)


def export_reader(network: keras.Model, folder: Path) -> None:
    export_onnx(network, folder / NETWORK_FILE, [_INPUT], OUTPUTS, half_weights=True)
