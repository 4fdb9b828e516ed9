"""A small U-Net from a picture to maps of tumour cells, ink and diffuse stain, at half its size."""

import keras
import tensorflow as tf
from keras import layers, ops

MAPS = ("tumour", "ink", "diffuse")


def cell_network(dtype: str = "float32") -> keras.Model:
    """From uint8 (n, h, w, 3), sides a multiple of 16, to logits (n, h / 2, w / 2, 3)."""

    def block(features: tf.Tensor, filters: int, size: int = 3, stride: int = 1) -> tf.Tensor:
        # Batch normalisation would take as long as all the rest of training, on a CPU.
        options = {"activation": "relu", "kernel_initializer": "he_normal", "dtype": dtype}
        return layers.Conv2D(filters, size, stride, "same", **options)(features)

    def add(*parts: tf.Tensor) -> tf.Tensor:
        return layers.Add(dtype=dtype)(list(parts))

    def doubled(features: tf.Tensor) -> tf.Tensor:
        return layers.UpSampling2D(interpolation="bilinear", dtype=dtype)(features)

    images = keras.Input((None, None, 3), dtype="uint8")
    light = ops.sqrt(ops.cast(images, "float32"))  # Nearly a logarithm, and far quicker.
    # Densities are taken from the field's own white, so a cast changes nothing here. A field that
    # is stained all over has no white, so the deepest layer is also told what was taken for it.
    white = layers.GlobalMaxPooling2D(keepdims=True)(layers.AveragePooling2D(2)(light))
    # By planes, since ONNX Runtime is slow to broadcast over a last axis of three.
    planes, white_planes = (ops.transpose(one, (0, 3, 1, 2)) for one in (light, white))
    density = 3 - planes * (3 / (white_planes + 0.01))
    fine = block(ops.transpose(density, (0, 2, 3, 1)), 16, 4, 2)
    middle = block(fine, 32, stride=2)
    middle = add(middle, block(middle, 32))
    coarse = block(middle, 48, stride=2)
    coarse = add(coarse, block(coarse, 48))
    deep = block(coarse, 48, stride=2)
    field = layers.GlobalAveragePooling2D(keepdims=True)(deep)
    field = layers.Concatenate()([field, (white - 14.5) / 2])
    field = layers.Conv2D(48, 1)(layers.Conv2D(32, 1, activation="relu")(field))
    deep = block(add(deep, field), 48)
    coarse = block(add(coarse, doubled(deep)), 32, 1)
    middle = block(add(middle, doubled(coarse)), 32)
    prior = keras.initializers.Constant(-2.5)
    logits = layers.Conv2D(4 * len(MAPS), 1, kernel_initializer="zeros", bias_initializer=prior)
    unfolded = layers.Lambda(lambda cells: tf.nn.depth_to_space(cells, 2))
    return keras.Model(images, unfolded(logits(middle)))


def map_loss(truth: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Weighted cross-entropy. One object decides a nearly empty field, so that counts more."""
    truth = ops.average_pool(ops.cast(truth, "float32") / 255, 2)
    maps, weights = truth[..., :-1], truth[..., -1:]
    entropy = ops.binary_crossentropy(maps, logits, from_logits=True) * weights
    emptiness = ops.rsqrt(ops.mean(maps[..., 0], axis=(1, 2), keepdims=True) + 0.02)
    return 4 * ops.mean(entropy[..., 0] * emptiness) + 3 * ops.mean(entropy[..., 1:])
