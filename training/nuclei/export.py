"""The segmenter as an 8-bit ONNX graph, which a CPU runs at about twice the speed."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from onnxruntime import quantization

from urolens.pipeline.arrays import Floats, Rgb
from urolens.training.export import export_onnx

REFERENCE_FILE = "nuclei-fp32.onnx"
"""Never used for a result: it shows what the 8 bits cost."""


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
