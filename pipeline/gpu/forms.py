"""An encoder's forms for CUDA, made from its form for the CPU.

Eight-bit nodes are quick on a CPU, and CUDA has no kernel for most of them. They are widened
again here, so that no model need carry a second graph.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST, convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

KEPT_WIDE = ["Div", "Pow", "ReduceL2", "ReduceMean", "ReduceSum", "Reciprocal", "Sqrt"]
"""Sums over a whole map overflow in 16 bits, and the guards against dividing by 0 vanish."""


def in_fp32(graph: bytes) -> bytes:
    """The same network with no 8-bit node."""
    model = onnx.load_from_string(graph)
    _Widening(model.graph).apply()
    return _tidied(model)


def in_fp16(fp32_graph: bytes) -> bytes:
    """It takes and gives what the graph does."""
    model = onnx.load_from_string(fp32_graph)
    # tf2onnx gives Resize an empty tensor for "no scales", which stops being one once it is cast.
    empty = {tensor.name for tensor in model.graph.initializer if 0 in tensor.dims}
    for node in (one for one in model.graph.node if one.op_type == "Resize"):
        node.input[:] = ["" if name in empty else name for name in node.input]
    model = convert_float_to_float16(
        model,
        keep_io_types=True,
        op_block_list=DEFAULT_OP_BLOCK_LIST + KEPT_WIDE,
    )
    return _tidied(model)


def _tidied(model: onnx.ModelProto) -> bytes:
    editor = OnnxModel(model)
    editor.prune_graph()
    editor.topological_sort()
    return bytes(model.SerializeToString())


class _Widening:
    """Replaces what ONNX Runtime's quantisers write, and DINOv2's products of 8-bit tokens."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {name: node for node in graph.node for name in node.output}

    def apply(self) -> None:
        for node in self._graph.node:
            if node.op_type == "DequantizeLinear":
                self._dequantise(node)
            elif node.op_type == "Mul" and (product := self._integer_product(node)):
                self._multiply(node, product)
            elif node.op_type == "Mul" and (product := self._made_by(node, "MatMulIntegerToFloat")):
                self._multiply_tokens(node, product)
        del self._graph.value_info[:]

    def _dequantise(self, node: onnx.NodeProto) -> None:
        source = node.input[0]
        if source in self._tensors:
            axis = next((one.i for one in node.attribute if one.name == "axis"), 1)
            _become(node, "Identity", self._constant(node, self._weights(*node.input, axis=axis)))
            return
        # The range is kept as a clip: the quantiser leaves out a ReLU that the range implies.
        scale, zero = map(self._array, node.input[1:])
        levels = np.iinfo(zero.dtype)
        low, high = (scale * (level - zero.astype(int)) for level in (levels.min, levels.max))
        bounds = self._constant(node, low, "low"), self._constant(node, high, "high")
        _become(node, "Clip", self._makers[source].input[0], *bounds)

    def _made_by(self, node: onnx.NodeProto, operator: str) -> onnx.NodeProto | None:
        """The maker of a node's first input, if it is of that kind."""
        maker = self._makers.get(node.input[0])
        return maker if maker and maker.op_type == operator else None

    def _integer_product(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        cast = self._made_by(node, "Cast")
        return self._made_by(cast, "MatMulInteger") if cast else None

    def _multiply(self, node: onnx.NodeProto, product: onnx.NodeProto) -> None:
        quantised, levels, _, zero = product.input
        (scale,) = (name for name in self._makers[node.input[1]].input if name in self._tensors)
        weights = self._constant(node, self._weights(levels, scale, zero, axis=-1))
        _become(node, "MatMul", self._makers[quantised].input[0], weights)

    def _multiply_tokens(self, node: onnx.NodeProto, product: onnx.NodeProto) -> None:
        """Each token was stretched to fill 8 bits, and `node` shrank it again. Both steps go."""
        quantised, levels, _, scale = product.input[:4]
        stretching = self._makers[self._makers[quantised].input[0]]
        weights = self._constant(node, self._weights(levels, scale, axis=-1))
        _become(node, "MatMul", stretching.input[0], weights)

    def _weights(self, levels: str, scale: str, zero: str = "", *, axis: int) -> NDArray[Any]:
        by_channel = np.atleast_1d(self._array(levels)).astype(np.float32)
        axis = axis if self._array(scale).size > 1 else -1
        by_channel = np.moveaxis(by_channel, axis, -1) - (self._array(zero) if zero else 0)
        widened = np.moveaxis(by_channel * self._array(scale), -1, axis)
        return np.asarray(widened.reshape(self._array(levels).shape))

    def _array(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._tensors[name])

    def _constant(self, node: onnx.NodeProto, values: Any, role: str = "weights") -> str:
        name = f"{node.output[0]}/{role}"
        self._graph.initializer.append(
            numpy_helper.from_array(np.asarray(values, np.float32), name)
        )
        return name


def _become(node: onnx.NodeProto, operator: str, *inputs: str) -> None:
    node.CopyFrom(helper.make_node(operator, inputs, list(node.output), node.name))
