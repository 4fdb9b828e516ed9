"""Turn a vision model's ONNX graph into an encoder's: pixels in, a map of features out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.errors import UroLensError

PIXELS, CELLS = "urolens/pixels", "cells"
USUAL_SIDE_PX = 224
MAX_WEIGHTS = 1_000_000_000
"""At two bytes each, what one ONNX file can hold."""
TOO_LARGE = "The model has over 1,000 million weights, which is more than an encoder can hold."
FEWEST_HALVED_WEIGHTS = 10_000


class Normalisation(NamedTuple):
    """Of red, green and blue, on a scale of 0 to 1."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def __call__(self, pixels: Rgb) -> Floats:
        return np.asarray((pixels / 255 - self.mean) / self.std, np.float32)


@dataclass(frozen=True)
class Source:
    """A model as its makers run it, and as an ONNX file."""

    file: Path
    side_px: int
    normalisation: Normalisation | None
    """None for a graph that takes bytes, and normalises them itself."""
    run: Callable[[Rgb], Floats]
    """Pixels (n, side, side, 3) to the features that the file's first output holds."""
    credit: str
    terms: str = ""


def open_onnx(file: Path, side_px: int | None, normalisation: Normalisation | None) -> Source:
    try:
        session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base.
        raise UroLensError(f"ONNX Runtime cannot load this file: {error}") from error
    given, *others = session.get_inputs()
    if others or len(given.shape) != 4 or 3 not in (given.shape[1], given.shape[3]):
        raise UroLensError("The graph must have one input, a batch of colour images.")
    if isinstance(given.shape[0], int):
        raise UroLensError("The graph takes a fixed number of images. Export it for any batch.")
    if given.type == "tensor(uint8)" and normalisation:
        raise UroLensError("The graph takes bytes and normalises them itself: give no --mean.")
    if given.type != "tensor(uint8)" and not normalisation:
        raise UroLensError("An ONNX file does not state its normalisation. Give --mean and --std.")
    is_planar = given.shape[1] == 3
    element = onnx.load(file, load_external_data=False).graph.input[0].type.tensor_type.elem_type

    def run(pixels: Rgb) -> Floats:
        values = normalisation(pixels) if normalisation else pixels
        values = values.astype(helper.tensor_dtype_to_np_dtype(element))
        feed = {given.name: values.transpose(0, 3, 1, 2) if is_planar else values}
        return np.asarray(session.run(None, feed)[0], np.float32)

    stated_px = given.shape[2] if isinstance(given.shape[2], int) else USUAL_SIDE_PX
    return Source(file, side_px or stated_px, normalisation, run, credit="from an ONNX file")


def as_cells(features: Floats) -> Floats:
    """(n, rows, columns, features), from a transformer's tokens or a convolutional map."""
    if features.ndim == 3 and (side := math.isqrt(features.shape[1])) > 1:
        # The summary and register tokens come first, and are too few to add a row and a column.
        return features[:, -side * side :].reshape(len(features), side, side, -1)
    if features.ndim == 4 and features.shape[2] == features.shape[3] > 1:
        return features.transpose(0, 2, 3, 1)
    if features.ndim == 4 and features.shape[1] == features.shape[2] > 1:
        return features
    raise UroLensError(
        "The graph's first output has no map of the image, so it could give no heat map. "
        "Export the tokens or the last feature map, before they are pooled."
    )


def encoder_graph(source: Source, features: Floats) -> bytes:
    """`features` is a sample of the source's output, which tells its layout."""
    model = onnx.load(source.file)
    graph = model.graph
    if sum(math.prod(tensor.dims) for tensor in graph.initializer) > MAX_WEIGHTS:
        raise UroLensError(TOO_LARGE)
    for node in graph.node:
        node.ClearField("metadata_props")  # An exporter's notes, with paths of this machine.
        node.ClearField("doc_string")
        for names in (node.input, node.output):
            names[:] = [f"urolens/{name}" if name == CELLS else name for name in names]
    edit = _Edit(graph)
    edit.halve_weights()
    edit.take_pixels(source)
    edit.nodes += graph.node
    edit.give_cells(features)
    nodes = [onnx.NodeProto.FromString(node.SerializeToString()) for node in edit.nodes]
    graph.ClearField("node")
    graph.node.extend(nodes)
    return bytes(model.SerializeToString())


class _Edit:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self.nodes: list[onnx.NodeProto] = []

    def halve_weights(self) -> None:
        """Each model holds a copy of its encoder. They are widened again as the graph loads."""
        for tensor in self._graph.initializer:
            is_large = math.prod(tensor.dims) >= FEWEST_HALVED_WEIGHTS
            if is_large and tensor.data_type == TensorProto.FLOAT:
                name, halved = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
                tensor.CopyFrom(numpy_helper.from_array(halved, f"{name}/fp16"))
                self._add("Cast", tensor.name, output=name, to=TensorProto.FLOAT)

    def take_pixels(self, source: Source) -> None:
        given, values = self._graph.input[0], PIXELS
        kind = given.type.tensor_type
        if source.normalisation:
            mean, std = (255 * np.array(one, np.float32) for one in source.normalisation)
            values = self._add("Cast", values, to=TensorProto.FLOAT)
            values = self._add("Mul", self._add("Sub", values, mean), 1 / std)
        if kind.shape.dim[1].dim_value == 3:
            values = self._add("Transpose", values, perm=[0, 3, 1, 2])
        self._add("Cast", values, output=given.name, to=kind.elem_type)
        self._graph.ClearField("input")
        self._graph.ClearField("value_info")
        shape: list[str | int] = ["n", source.side_px, source.side_px, 3]
        self._graph.input.append(helper.make_tensor_value_info(PIXELS, TensorProto.UINT8, shape))

    def give_cells(self, features: Floats) -> None:
        """What `as_cells` does, in the graph."""
        values, (rows, columns, depth) = self._graph.output[0].name, as_cells(features).shape[1:]
        values = f"urolens/{values}" if values == CELLS else values
        if features.ndim == 3:
            bounds = np.array([[-rows * columns], [features.shape[1]], [1]], np.int64)
            values = self._add("Slice", values, *bounds)
            values = self._add("Reshape", values, np.array([0, rows, columns, depth], np.int64))
        elif features.shape[2] == features.shape[3]:
            values = self._add("Transpose", values, perm=[0, 2, 3, 1])
        self._add("Cast", values, output=CELLS, to=TensorProto.FLOAT)
        self._graph.ClearField("output")
        shape = ["n", rows, columns, depth]
        self._graph.output.append(helper.make_tensor_value_info(CELLS, TensorProto.FLOAT, shape))

    def _add(self, operator: str, *inputs: str | NDArray[Any], output: str = "", **how: Any) -> str:
        output = output or f"urolens/{operator}{len(self.nodes)}"
        names = [one if isinstance(one, str) else f"{output}/{n}" for n, one in enumerate(inputs)]
        for name, one in zip(names, inputs, strict=True):
            if not isinstance(one, str):
                self._graph.initializer.append(numpy_helper.from_array(one, name))
        self.nodes.append(helper.make_node(operator, names, [output], **how))
        return output
