"""Keras models as ONNX graphs."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import helper, numpy_helper

from urolens.pipeline.encoders import Encoder, EncoderManifest
from urolens.pipeline.files import writing_whole

OPSET = 17
LARGE_TENSOR_VALUES = 1024


def export_onnx(
    keras_model: keras.Model,
    path: Path,
    input_signature: Sequence[tf.TensorSpec],
    output_names: Sequence[str],
    *,
    half_weights: bool = False,
) -> None:
    """Write a float32 model as one graph, its outputs named in the order it returns them.

    `half_weights` halves the file by storing large tensors as float16. ONNX Runtime widens them
    once, on loading, so the arithmetic stays float32.
    """

    def named_outputs(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = tf.nest.flatten(keras_model(*inputs, training=False))
        return dict(zip(output_names, outputs, strict=True))

    function = tf.function(named_outputs, input_signature=input_signature, autograph=False)
    model, _ = tf2onnx.convert.from_function(function, input_signature, opset=OPSET)
    # TensorFlow sorts a dictionary's keys.
    model.graph.output.sort(key=lambda output: output_names.index(output.name))
    if half_weights:
        _store_as_float16(model.graph)
    onnx.checker.check_model(model)
    with writing_whole(path) as file:
        onnx.save(model, file)


def doubled(maps: tf.Tensor) -> tf.Tensor:
    """Keras's UpSampling2D exports as slow tiling; this exports as one Resize."""
    return tf.raw_ops.ResizeNearestNeighbor(images=maps, size=2 * tf.shape(maps)[1:3])


def _store_as_float16(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= LARGE_TENSOR_VALUES:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}/float16"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)


def as_encoder(path: Path, manifest: EncoderManifest) -> Encoder:
    """Take an exported graph in as an encoder, and remove its file."""
    encoder = Encoder.of(path.read_bytes(), manifest)
    path.unlink()
    return encoder
