"""A small U-Net that reads 0.5 µm pixels and answers on a 1 µm grid, at a quarter of the cost.

For each cell of the grid it gives the logit that a nucleus covers it, and the direction of that
nucleus's centre. Directions flip where two nuclei touch, which is what parts them. It is
fitted in mixed precision and exported in 8 bits, which a CPU runs at about twice the speed.
"""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from onnxruntime import quantization

from urolens.pipeline.arrays import Floats, Rgb
from urolens.training.export import doubled, export_onnx

WIDTHS = (32, 48, 64, 96)
"""Filters at 1, 2, 4 and 8 µm. ONNX Runtime's kernels are fastest at multiples of 16."""
DIRECTION_WEIGHT = 2.0

BATCH_SIZE = 10
LEARNING_RATE = 4e-3
REFERENCE_FILE = "nuclei-fp32.onnx"
"""Never used for a result: it shows what the 8 bits cost."""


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
        x = skip + layers.Lambda(doubled)(layers.Conv2D(width, 1, use_bias=False)(x))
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


def _convolve(x: Any, width: int, *, size: int = 3, stride: int = 1) -> Any:
    x = layers.Conv2D(width, size, stride, padding="same", use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(x))


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Iterable[Floats]) -> None:
        self._feeds = ({"rgb": batch.astype(np.uint8)} for batch in batches)

    def get_next(self) -> dict[str, Rgb] | None:
        return next(self._feeds, None)


def export_network(network: Any, path: Path, calibration: Iterable[Floats]) -> None:
    """Write the graph that `LearnedSegmenter` runs, and beside it the one that it stands for.

    Batches of crops set each layer's range.
    """
    rgb = keras.Input((None, None, 3), dtype="uint8")
    from_bytes = keras.Model(rgb, network(keras.ops.cast(rgb, "float32")))
    signature = [tf.TensorSpec((None, None, None, 3), tf.uint8, name="rgb")]
    with TemporaryDirectory() as folder:
        plain, folded = path.with_name(REFERENCE_FILE), Path(folder, "folded.onnx")
        export_onnx(from_bytes, plain, signature, ["maps"])
        quantization.quant_pre_process(plain, folded, skip_symbolic_shape=True)
        quantization.quantize_static(
            folded,
            path,
            _Calibration(calibration),
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Full-range weights overflow on processors without VNNI.
        )
