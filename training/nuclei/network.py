"""A small U-Net that reads 0.5 µm pixels and answers on a 1 µm grid, at a quarter of the cost.

For each cell of the grid it gives the logit that a nucleus covers it, and the direction of that
nucleus's centre. Directions flip where two nuclei touch, which is what parts them.
"""

from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

WIDTHS = (32, 48, 64, 96)
"""Filters at 1, 2, 4 and 8 µm. ONNX Runtime's kernels are fastest at multiples of 16."""
DIRECTION_WEIGHT = 2.0


def build_network() -> Any:
    """RGB from 0 to 255 (count, h, w, 3) to maps (count, h/2, w/2, 3). Sides divide by 16."""
    rgb = keras.Input((None, None, 3), name="rgb")
    x = layers.Rescaling(1 / 64, offset=-2.5)(rgb)
    skips = [_convolve(x, WIDTHS[0], size=4, stride=2)]
    for width in WIDTHS[1:]:
        x = _convolve(skips[-1], width, stride=2)
        skips.append(x + _convolve(x, width))
    x = skips.pop()
    for skip in reversed(skips):
        width = skip.shape[-1]
        x = skip + layers.Lambda(_doubled)(layers.Conv2D(width, 1, use_bias=False)(x))
        x = _convolve(x, 16) if skip is skips[0] else x + _convolve(x, width)
    return keras.Model(rgb, layers.Conv2D(3, 3, padding="same", dtype="float32")(x))


def map_loss(target: Any, maps: Any) -> Any:
    """Cross-entropy and Dice on the cover, and squared error on the directions inside nuclei."""
    cover, logits = target[..., 0], maps[..., 0]
    guess, total = ops.sigmoid(logits), ops.sum(cover) + 1
    entropy = ops.mean(ops.binary_crossentropy(cover, logits, from_logits=True))
    dice = 1 - 2 * ops.sum(cover * guess) / (total + ops.sum(guess))
    misdirection = ops.sum(cover[..., None] * ops.square(target[..., 1:] - maps[..., 1:])) / total
    return entropy + dice + DIRECTION_WEIGHT * misdirection


def _doubled(x: Any) -> Any:
    """Keras's UpSampling2D exports as slow tiling; this exports as one Resize."""
    return tf.raw_ops.ResizeNearestNeighbor(images=x, size=2 * tf.shape(x)[1:3])


def _convolve(x: Any, width: int, *, size: int = 3, stride: int = 1) -> Any:
    x = layers.Conv2D(width, size, stride, padding="same", use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(x))
