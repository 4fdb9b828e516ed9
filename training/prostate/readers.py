"""Train and run image readers. A reader is an ONNX file, so trials score what would be shipped."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from rich.progress import Progress

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.prostate.reader import OUTPUTS, read_fields
from urolens.pipeline.runtime import Network
from urolens.training.cache import digest, kept_arrays
from urolens.training.export import export_onnx
from urolens.training.prostate.crops import TRUNK_OUTPUTS, Crops, encode_crops
from urolens.training.prostate.data import Dataset
from urolens.training.prostate.fitting import draw_batches, fit_top
from urolens.training.prostate.network import build_reader, build_top, build_trunk
from urolens.training.prostate.pretrained import download_weights, port_weights
from urolens.training.prostate.recipes import Recipe


@dataclass(frozen=True)
class Readers:
    """Makes readers from the rows of one data set, and keeps finished work in a folder."""

    dataset: Dataset
    recipe: Recipe
    work: Path
    progress: Progress
    seed: int

    def fit(self, rows: Ints) -> Path:
        path = self.work / f"reader-{digest(self._data_key, self.recipe, self.seed, rows)}.onnx"
        if not path.exists():
            batches = draw_batches(
                self._crops, self.dataset.rows, rows, self.recipe.batch, self.seed
            )
            _, top, reader = self._untrained()
            fit_top(top, batches, self.recipe)
            export_network(reader, path, OUTPUTS)
        return path

    def read(self, reader: Path, images: Sequence[Rgb]) -> tuple[Floats, Floats]:
        """The (n, classes) logits and (n, features) embeddings of images at the reader's scale."""

        def read_all() -> list[Floats]:
            forward = partial(Network(reader), outputs=OUTPUTS)
            seen = list(map_in_order(lambda rgb: read_fields(forward, rgb[None]), images))
            return [np.vstack([s.logits for s in seen]), np.vstack([s.embeddings for s in seen])]

        path = self.work / f"readings-{digest(reader.name, *images)}.npz"
        logits, embeddings = kept_arrays(path, read_all)
        return logits, embeddings

    @cached_property
    def _data_key(self) -> str:
        rows = self.dataset.rows
        names = rows.groups, rows.sources
        return digest(rows.labels, *names, self.dataset.reserved, *self.dataset.images)

    @cached_property
    def _crops(self) -> Crops:
        trunk, _, _ = self._untrained()
        path = self.work / f"trunk-{digest(*trunk.get_weights())}.onnx"
        if not path.exists():
            export_network(trunk, path, TRUNK_OUTPUTS)
        return encode_crops(self.dataset, path, self.recipe, self.seed, self.progress)

    @cached_property
    def _public_weights(self) -> dict[str, Floats]:
        return download_weights()

    def _untrained(self) -> tuple[keras.Model, keras.Model, keras.Model]:
        """The trunk, the top, and the reader that they make up. The same on every call."""
        keras.utils.set_random_seed(self.seed)
        trunk = build_trunk()
        top = build_top(len(self.dataset.rows.classes), penalty=self.recipe.penalty)
        reader = build_reader(trunk, top)
        if self.recipe.pretrained:
            port_weights(reader, self._public_weights)
        return trunk, top, reader


def export_network(network: keras.Model, path: Path, outputs: Sequence[str]) -> None:
    rgb = tf.TensorSpec((None, None, None, 3), tf.uint8, name="rgb")
    export_onnx(network, path, [rgb], outputs)
