"""DCEAC (García et al. 2021): an autoencoder with an attention bottleneck and a Student-t layer."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats
from urolens.pipeline.bladder.objects import UM_PER_PX
from urolens.pipeline.encoders import Encoder, EncoderManifest
from urolens.training.bladder.recipes import Recipe
from urolens.training.export import as_encoder, export_onnx

OUTPUTS = ["embedding", "latent"]
CLUSTERS = 3
EMBEDDING_RADIUS = 4.0
"""The Student-t kernel is one unit wide, so clusters need a few units between them."""
HALF_ACTIVATION = 8.0
"""The summed activation at which a field's embedding is half its full length."""
PREDICTION_BATCH = 64


class StudentT(layers.Layer):  # type: ignore[misc]
    """Soft assignment of embeddings to trainable centres (the paper's equation 3)."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.centres = self.add_weight(shape=(CLUSTERS, dimensions), initializer="zeros")

    def call(self, embedding: tf.Tensor) -> tf.Tensor:
        closeness = 1 / (1 + ops.sum(ops.square(embedding[:, None] - self.centres), axis=-1))
        return closeness / ops.sum(closeness, axis=-1, keepdims=True)


class Dceac(keras.Model):  # type: ignore[misc]
    """Takes uint8 images (count, height, width, channels) of any size."""

    def __init__(self, recipe: Recipe, *, has_attention: bool) -> None:
        super().__init__()
        self.input_form = recipe.input
        self.channels = 3 if recipe.input == "rgb" else 2
        self.encoder = _encoder(recipe, self.channels, has_attention=has_attention)
        self.decoder = _decoder(recipe, self.channels)
        self.clusters = StudentT(recipe.filters[-1])
        self.built = True

    def call(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The embedding (count, filters), and the map (count, h, w, filters) whose mean it is."""
        latent = self.encoder(to_unit_range(images))
        embedding, gain = self.pool(latent)
        return embedding, ops.cast(latent * gain[:, None, None], "float16")

    def pool(self, latent: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The embedding, and the (count, 1) factor by which it exceeds the spatial mean.

        A mean barely moves for a few buds, and grows with the stained area. On a tumour map we
        saturate its length, which leaves what the stained objects are like, in a field of any size.
        """
        mean = ops.mean(latent, axis=(1, 2))
        if self.input_form == "rgb":
            return mean, ops.ones_like(mean[:, :1])
        cells = ops.cast(ops.shape(latent)[1] * ops.shape(latent)[2], "float32")
        length = ops.sqrt(ops.sum(ops.square(mean), axis=1, keepdims=True) + 1e-12)
        gain = EMBEDDING_RADIUS / (length + HALF_ACTIVATION / cells)
        return mean * gain, gain

    def embed(self, images: NDArray[np.uint8]) -> Floats:
        """The (count, filters) embeddings of a stack of any length."""
        batches = np.split(images, range(PREDICTION_BATCH, len(images), PREDICTION_BATCH))
        return np.concatenate([self.pool(self.encoder(to_unit_range(b)))[0] for b in batches])

    def assign(self, embeddings: Floats) -> Floats:
        """The (count, 3) soft assignments, before any calibration."""
        return np.asarray(self.clusters(embeddings))

    def to_encoder(self, folder: Path) -> Encoder:
        """All but the centres, which are the model's head."""
        images = tf.TensorSpec((None, None, None, self.channels), tf.uint8, name="images")
        export_onnx(self, graph := folder / "dceac.onnx", [images], OUTPUTS)
        manifest = EncoderManifest(
            name="DCEAC", um_per_px=UM_PER_PX, input=self.input_form, outputs=OUTPUTS
        )
        return as_encoder(graph, manifest)


def to_unit_range(images: tf.Tensor) -> tf.Tensor:
    return ops.cast(images, "float32") * (1 / 255)


def _encoder(recipe: Recipe, channels: int, *, has_attention: bool) -> keras.Model:
    def convolution(filters: int, size: int, stride: int = 1) -> layers.Conv2D:
        # With no positive bias, an empty map gives exactly nothing, whatever its size.
        limit = (lambda bias: ops.minimum(bias, 0)) if recipe.input == "tumour cells" else None
        return layers.Conv2D(
            filters, size, stride, "same", activation="relu", bias_constraint=limit
        )

    features = images = keras.Input((None, None, channels))
    for filters, stride in zip(recipe.filters, recipe.strides, strict=True):
        features = convolution(filters, 3, stride)(features)
    if has_attention:
        squeezed = layers.Conv2D(recipe.filters[-1] // 4, 1, activation="relu")(features)
        attention = layers.Conv2D(1, 1, activation="sigmoid")(squeezed)
        features = convolution(recipe.filters[-1], 1)(features * (1 + attention))
    return keras.Model(images, features)


def _decoder(recipe: Recipe, channels: int) -> keras.Model:
    features = latent = keras.Input((None, None, recipe.filters[-1]))
    mirrored = list(zip(recipe.filters[:-1], recipe.strides[1:], strict=True))
    for filters, stride in reversed(mirrored):
        if stride > 1 or recipe.input == "rgb":  # Ours has extra layers only to see further.
            features = layers.Conv2DTranspose(filters, 3, stride, "same")(features)
            features = layers.ReLU()(layers.BatchNormalization()(features))
    last = layers.Conv2DTranspose(channels, 3, recipe.strides[0], "same", activation="sigmoid")
    return keras.Model(latent, last(features))
