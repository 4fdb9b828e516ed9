"""The image reader: ResNet-18 up to its third stage, on the standardised red channel.

It is fully convolutional. A 1×1 convolution gives each class a map, and a map's mean is the
class's logit, so the class activation map is the decision itself.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import keras
from keras import layers, ops

from pipeline.prostate.reader import GLASS_GREEN

Tensor: TypeAlias = Any

STAGE_FILTERS = (64, 128, 256)
CELL_PX = 16
GLASS_WEIGHT = 0.05
MIN_CONTRAST = 4.0
"""In levels of 255. Keeps the noise of an even field from being stretched into texture."""
JITTER = 0.15
HEAD_GAIN = 5.0
"""The head starts from nothing, so it has to learn faster than the rest."""
HEAD = "cams"


class StandardisedRed(layers.Layer):  # type: ignore[misc]
    """The red channel, with the tissue's mean at 0 and its spread at 1: a lab's colours are gone.

    Haematoxylin absorbs red and eosin hardly does, so nuclei stand out and stromal fibres fade.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.seeds = keras.random.SeedGenerator()

    def call(self, rgb: Tensor, training: bool = False) -> Tensor:
        red, weights = ops.cast(rgb[..., :1], "float32"), _tissue_weights(rgb)
        red -= ops.sum(red * weights, (1, 2), keepdims=True)
        spread = ops.sqrt(ops.sum(red * red * weights, (1, 2), keepdims=True))
        red /= spread + MIN_CONTRAST
        if not training:
            return red
        # Both statistics vary with what else is in the field, so the reader must not lean on them.
        draws = keras.random.normal((2, ops.shape(rgb)[0], 1, 1, 1), stddev=JITTER, seed=self.seeds)
        return red * ops.exp(draws[0]) + draws[1]


class FoldedConv(layers.Layer):  # type: ignore[misc]
    """A convolution with its batch normalisation folded in, as a gain on the kernel.

    The gain stays apart so that all kernels have one size and one learning rate suits them.
    """

    def __init__(self, filters: int, side: int, stride: int = 1, **options: Any) -> None:
        super().__init__(**options)
        self.filters, self.side, self.stride = filters, side, stride

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((self.side, self.side, shape[-1], self.filters))
        self.log_gain = self.add_weight((self.filters,), "zeros")
        self.bias = self.add_weight((self.filters,), "zeros")

    def call(self, maps: Tensor) -> Tensor:
        kernel = self.kernel * ops.exp(self.log_gain)
        if self.stride == 1:
            return ops.conv(maps, kernel, padding="same") + self.bias
        return ops.conv(_pad(maps, self.side // 2), kernel, self.stride) + self.bias

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int | None, ...]:
        return (shape[0], None, None, self.filters)


class TissueMean(layers.Layer):  # type: ignore[misc]
    """The mean of each map over the tissue, so that the glass in a field changes it little."""

    def call(self, maps: Tensor, rgb: Tensor) -> Tensor:
        weights = ops.average_pool(_tissue_weights(rgb), CELL_PX, padding="same")
        return ops.sum(ops.cast(maps, "float32") * weights, (1, 2)) / ops.sum(weights, (1, 2))


def build_reader(class_count: int, *, precision: str = "float32") -> keras.Model:
    """uint8 (n, h, w, 3) to CAMs (n, h/16, w/16, classes) and an embedding (n, 256).

    The layers have the names of the public weights. The stem and first stage stay frozen.
    """

    def conv(name: str, filters: int, side: int, stride: int = 1) -> FoldedConv:
        learns = filters > STAGE_FILTERS[0]
        return FoldedConv(filters, side, stride, name=name, trainable=learns, dtype=precision)

    def block(maps: Tensor, name: str, filters: int, stride: int) -> Tensor:
        inner = ops.relu(conv(f"{name}.conv1", filters, 3, stride)(maps))
        if stride > 1:
            maps = conv(f"{name}.downsample.0", filters, 1, stride)(maps)
        return ops.relu(conv(f"{name}.conv2", filters, 3)(inner) + maps)

    rgb = keras.Input((None, None, 3), dtype="uint8")
    maps = ops.relu(conv("conv1", STAGE_FILTERS[0], 7, 2)(StandardisedRed()(rgb)))
    maps = ops.max_pool(_pad(maps, 1), 3, 2)
    for stage, filters in enumerate(STAGE_FILTERS, start=1):
        maps = block(maps, f"layer{stage}.0", filters, 1 if stage == 1 else 2)
        maps = block(maps, f"layer{stage}.1", filters, 1)
    cams = layers.Conv2D(class_count, 1, kernel_initializer="zeros", name=HEAD)(maps)
    return keras.Model(rgb, [cams * HEAD_GAIN, TissueMean()(maps, rgb)])


def join_readers(readers: Sequence[keras.Model]) -> keras.Model:
    """One network with the mean of several networks' CAMs, and the first one's embedding."""
    rgb = keras.Input((None, None, 3), dtype="uint8")
    cams, embeddings = zip(*(reader(rgb) for reader in readers), strict=True)
    return keras.Model(rgb, [sum(cams[1:], cams[0]) / len(cams), embeddings[0]])


def _tissue_weights(rgb: Tensor) -> Tensor:
    """(n, h, w, 1), adding up to 1 in each image."""
    weights = ops.cast(ops.cast(rgb[..., 1:2], "float32") < GLASS_GREEN, "float32") + GLASS_WEIGHT
    return weights / ops.sum(weights, (1, 2), keepdims=True)


def _pad(maps: Tensor, px: int) -> Tensor:
    """Even padding, as the public weights expect: TensorFlow's own is lopsided under a stride."""
    return ops.pad(maps, [(0, 0), (px, px), (px, px), (0, 0)]) if px else maps
