"""The anatomy network: a small U-Net that maps epithelium and lumen, and describes each cell."""

from typing import Any, TypeAlias

import keras
from keras import layers, ops

from urolens.pipeline.prostate.colour import LEVELS_PER_SPREAD, MIDDLE_LEVEL
from urolens.training.export import doubled

Tensor: TypeAlias = Any

OUTPUTS = ["cells", "anatomy"]
BOTTLENECK = "bottleneck"
SIDE_STEP_PX = 16
MAP_STRIDE_PX = 4
FEATURE_STRIDE_PX = 8
FEATURE_COUNT = 64
FEATURE_LOSS_WEIGHT = 0.4


def build_network() -> keras.Model:
    """Standardised colour (n, h, w, 3) at 1 µm/px, sides a multiple of 16, to two maps.

    They are the logits of epithelium and lumen (n, h/4, w/4, 2), and the features that imitate
    the teacher's (n, h/8, w/8, 64).
    """
    rgb = keras.Input((None, None, 3))
    colour = layers.Rescaling(1 / LEVELS_PER_SPREAD, -MIDDLE_LEVEL / LEVELS_PER_SPREAD)(rgb)
    # Kernels of even size keep each map centred on the pixels that it stands for.
    fine = _residual(_convolve(colour, 32, 8, stride=4))
    middle = _residual(_convolve(fine, 64, 2, stride=2))
    coarse = _residual(_residual(_convolve(middle, 128, 2, stride=2)))
    coarse = layers.Identity(name=BOTTLENECK)(coarse)
    middle = _convolve(_merge(coarse, middle), 96, 3)
    fine = _convolve(_merge(middle, fine), 32, 3)
    logits = layers.Conv2D(2, 1, dtype="float32")(fine)
    return keras.Model(rgb, [logits, layers.Conv2D(FEATURE_COUNT, 1)(middle)])


def for_export(network: keras.Model) -> keras.Model:
    """Bytes in, and OUTPUTS out, as `pipeline.prostate.features` reads them.

    The cells are the bottleneck's, which travel better between labs than the teacher's own.
    """
    colour = keras.Input((None, None, 3), dtype="uint8")
    tapped = keras.Model(network.input, [network.output[0], network.get_layer(BOTTLENECK).output])
    logits, features = tapped(ops.cast(colour, "float32"))
    maps = ops.cast(255 * ops.sigmoid(ops.transpose(logits, (0, 3, 1, 2))) + 0.5, "uint8")
    return keras.Model(colour, [features, maps])


def _convolve(maps: Tensor, channels: int, kernel_px: int, *, stride: int = 1) -> Tensor:
    options = {"activation": "relu", "kernel_initializer": "he_normal"}
    return layers.Conv2D(channels, kernel_px, stride, "same", **options)(maps)


def _residual(maps: Tensor) -> Tensor:
    """It starts as the identity, so needs no batch normalisation, which is slow on a CPU."""
    channels = maps.shape[-1]
    change = layers.Conv2D(channels, 3, padding="same", kernel_initializer="zeros")
    return maps + change(_convolve(maps, channels, 3))


def _merge(coarse: Tensor, fine: Tensor) -> Tensor:
    return fine + layers.Lambda(doubled)(layers.Conv2D(fine.shape[-1], 1)(coarse))


def feature_loss(target: Tensor, features: Tensor) -> Tensor:
    return FEATURE_LOSS_WEIGHT * ops.mean(ops.square(target - features))
