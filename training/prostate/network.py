"""The image reader: the first stages of ConvNeXt-T (Liu et al. 2022) under a small head.

It is fully convolutional. Each class gets a map, and a map's mean is the class's logit, so the
class activation map is the decision itself. Layers that take public weights bear their names.
"""

from typing import Any, TypeAlias

import keras
from keras import layers, ops

from urolens.pipeline.prostate.reader import GLASS_GREEN

Tensor: TypeAlias = Any

STAGE_CHANNELS = (96, 192, 384)
CELL_PX = 16
GLASS_WEIGHT = 0.05
MIN_CONTRAST = 4.0
"""In levels of 255. Keeps the noise of an even field from being stretched into texture."""
HIDDEN_UNITS = 64
HIDDEN_GAIN = 1 / 3
"""Cells vary about three times as much as the fields' means, by which they are standardised."""
HIDDEN_PENALTY_SHARE = 0.02
TUNED, FEATURES = "stages.2.downsample.1", "features"
"""The public layer that is fine-tuned, and the layer that the head reads."""


class StandardisedColour(layers.Layer):  # type: ignore[misc]
    """Each channel with the tissue's mean at 0 and its spread at 1.

    A lab's tint and depth of stain drop out. What is bluer or pinker than its surroundings stays,
    and that tells epithelium from stroma.
    """

    def call(self, rgb: Tensor) -> Tensor:
        levels, weights = ops.cast(rgb, "float32"), _tissue_weights(rgb)
        levels -= ops.sum(levels * weights, (1, 2), keepdims=True)
        spread = ops.sqrt(ops.sum(levels * levels * weights, (1, 2), keepdims=True))
        return levels / (spread + MIN_CONTRAST)


class WholeCells(layers.Layer):  # type: ignore[misc]
    """Mirror a field's edges, evenly, up to a whole number of cells: the stem drops any rest."""

    def call(self, maps: Tensor) -> Tensor:
        lacking = [(CELL_PX - side % CELL_PX) % CELL_PX for side in ops.shape(maps)[1:3]]
        margins = [(px // 2, px - px // 2) for px in lacking]
        return ops.pad(maps, [(0, 0), *margins, (0, 0)], "reflect")

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int | None, ...]:
        return (shape[0], None, None, shape[-1])


class ChannelNorm(layers.Layer):  # type: ignore[misc]
    """Layer normalisation, spelt so that ONNX Runtime fuses most of it."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.gain = self.add_weight(shape[-1:], "ones")
        self.bias = self.add_weight(shape[-1:], "zeros")

    def call(self, maps: Tensor) -> Tensor:
        maps -= ops.mean(maps, -1, keepdims=True)
        spread = ops.sqrt(ops.mean(ops.power(maps, 2.0), -1, keepdims=True) + 1e-6)
        return maps / spread * self.gain + self.bias


class TissueMean(layers.Layer):  # type: ignore[misc]
    """The mean of each map over the tissue, so that the glass in a field changes it little."""

    def call(self, maps: Tensor, rgb: Tensor) -> Tensor:
        weights = ops.average_pool(_tissue_weights(rgb), CELL_PX, padding="same")
        return ops.sum(maps * weights, (1, 2)) / ops.sum(weights, (1, 2))


def build_trunk() -> keras.Model:
    """The stages that stay as published: uint8 (n, h, w, 3) to maps (n, h/8, w/8, 192)."""
    rgb = keras.Input((None, None, 3), dtype="uint8")
    maps = WholeCells()(StandardisedColour()(rgb))
    maps = layers.Conv2D(STAGE_CHANNELS[0], 4, 4, name="stem.0")(maps)
    maps = _blocks(ChannelNorm(name="stem.1")(maps), stage=0, count=3)
    return keras.Model(rgb, _blocks(_downsample(maps, stage=1), stage=1, count=3))


def build_top(class_count: int, *, penalty: float = 0.0) -> keras.Model:
    """What learns: the trunk's maps to CAMs (n, h/16, w/16, classes), and the cells behind them.

    Deeper stages know more of ImageNet's objects, and travel worse between labs.
    """

    def dense(units: int, share: float, **options: Any) -> layers.Dense:
        decay = keras.regularizers.L2(penalty * share)
        return layers.Dense(units, kernel_regularizer=decay, **options)

    maps = keras.Input((None, None, STAGE_CHANNELS[1]))
    cells = _downsample(maps, stage=2)
    features = ChannelNorm(name=FEATURES, trainable=False)(cells)
    hidden = _gelu(dense(HIDDEN_UNITS, HIDDEN_PENALTY_SHARE)(features * HIDDEN_GAIN))
    cams = dense(class_count, 1, kernel_initializer="zeros")(features)
    return keras.Model(maps, [cams + dense(class_count, HIDDEN_PENALTY_SHARE)(hidden), cells])


def build_reader(trunk: keras.Model, top: keras.Model) -> keras.Model:
    """uint8 (n, h, w, 3) to the CAMs and an embedding (n, 384).

    The embedding goes one block deeper than the CAMs, where other organs stand out more.
    """
    rgb = keras.Input((None, None, 3), dtype="uint8")
    cams, cells = top(trunk(rgb))
    responses = ops.relu(ChannelNorm()(_blocks(cells, stage=2, count=1)))
    return keras.Model(rgb, [cams, TissueMean()(responses, rgb)])


def _downsample(maps: Tensor, *, stage: int) -> Tensor:
    maps = ChannelNorm(name=f"stages.{stage}.downsample.0", trainable=False)(maps)
    return layers.Conv2D(STAGE_CHANNELS[stage], 2, 2, name=f"stages.{stage}.downsample.1")(maps)


def _blocks(maps: Tensor, *, stage: int, count: int) -> Tensor:
    channels = STAGE_CHANNELS[stage]
    for name in (f"stages.{stage}.blocks.{index}" for index in range(count)):
        inner = layers.DepthwiseConv2D(7, padding="same", name=f"{name}.conv_dw")(maps)
        inner = ChannelNorm(name=f"{name}.norm")(inner)
        inner = _gelu(layers.Dense(4 * channels, name=f"{name}.mlp.fc1")(inner))
        maps += layers.Dense(channels, name=f"{name}.mlp.fc2")(inner)
    return maps


def _gelu(values: Tensor) -> Tensor:
    """In its sigmoid form (Hendrycks and Gimpel 2016), which ONNX Runtime fuses."""
    return values * ops.sigmoid(1.702 * values)


def _tissue_weights(rgb: Tensor) -> Tensor:
    """(n, h, w, 1), adding up to 1 in each image."""
    weights = ops.cast(ops.cast(rgb[..., 1:2], "float32") < GLASS_GREEN, "float32") + GLASS_WEIGHT
    return weights / ops.sum(weights, (1, 2), keepdims=True)
