"""DINOv2-small (Oquab et al. 2023) as a frozen encoder: its makers' weights in an 8-bit graph.

Nothing here is trained, so the graph is written directly, with the fused operators that a
conversion from Keras would lose.
"""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from urolens.pipeline.arrays import Floats
from urolens.pipeline.encoders import DataCredit, Encoder, EncoderManifest
from urolens.pipeline.prostate.colour import LEVELS_PER_SPREAD, MIDDLE_LEVEL

REPOSITORY = "facebook/dinov2-small"
TOKEN_PX = 14
CREDIT = DataCredit(
    name="DINOv2-small weights",
    credit=f"Meta AI; Oquab et al. 2023. {REPOSITORY}, cut after its ninth block, in 8 bits",
    terms="Apache-2.0",
)
WIDTH, HEADS = 384, 6
TAPPED_BLOCKS = (6, 9)
"""Their tokens are added up. The last three blocks cost a third more, and travel no better."""
LEARNED_GRID, FIELD_GRID = 37, 16
MICROSOFT = "com.microsoft"
ZERO_POINT = np.uint8(128)


class _Graph:
    """Nodes and constants, added in order. Each method returns the name of its result."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        output = output or f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, values: Any) -> str:
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def layer(self, name: str) -> tuple[Floats, Floats]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def normalise(self, tokens: str, gain: Floats, bias: Floats) -> str:
        return self.add("LayerNormalization", tokens, gain, bias, epsilon=1e-6)

    def multiply(self, tokens: str, kernel: Floats) -> str:
        """By (outputs, inputs), in 8 bits. Each token has its own scale: its batch has no say."""
        largest = self.add("ReduceMax", self.add("Abs", tokens), axes=[-1])
        levels = self.add("Mul", tokens, self.add("Div", 127.0, largest))
        steps = np.abs(kernel).max(axis=1) / 127
        product = self.add(
            "MatMulIntegerToFloat",
            self.add("QuantizeLinear", levels, 1.0, ZERO_POINT),
            np.round(kernel.T / steps).astype(np.int8),
            1 / 127,
            steps,
            ZERO_POINT,
            np.zeros(len(steps), np.int8),
            domain=MICROSOFT,
        )
        return self.add("Mul", product, largest)


def build_encoder(weights: Mapping[str, Floats]) -> Encoder:
    """Standardised colour (n, h, w, 3), sides a multiple of 14, to cells (n, h/14, w/14, 384)."""
    graph = _Graph(weights)
    levels = graph.add(
        "Sub", graph.add("Cast", "colour", to=TensorProto.FLOAT), float(MIDDLE_LEVEL)
    )
    patches = _patches(graph, graph.add("Mul", levels, 1 / LEVELS_PER_SPREAD))
    tokens = _with_summary_token(graph, graph.add("Reshape", patches, [0, -1, WIDTH]))
    tapped = []
    for depth in range(1, max(TAPPED_BLOCKS) + 1):
        tokens = _block(graph, tokens, f"encoder.layer.{depth - 1}")
        if depth in TAPPED_BLOCKS:
            tapped.append(graph.normalise(tokens, *graph.layer("layernorm")))
    spatial = graph.add("Slice", graph.add("Sum", *tapped), [1], [2**31], [1])
    graph.add("Reshape", spatial, graph.add("Shape", patches), output="cells")
    described = helper.make_graph(
        graph.nodes,
        REPOSITORY,
        [helper.make_tensor_value_info("colour", TensorProto.UINT8, ["n", "h", "w", 3])],
        [
            helper.make_tensor_value_info(
                "cells", TensorProto.FLOAT, ["n", "rows", "columns", WIDTH]
            )
        ],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    model = helper.make_model(described, opset_imports=opsets, ir_version=8)
    manifest = EncoderManifest(
        name="DINOv2-small",
        um_per_px=1,
        input="standardised colour",
        side_step_px=TOKEN_PX,
        outputs=["cells"],
        credit=[CREDIT],
    )
    return Encoder.of(model.SerializeToString(), manifest)


def download_weights() -> dict[str, Floats]:
    return dict(load_file(hf_hub_download(REPOSITORY, "model.safetensors")))


def _patches(graph: _Graph, colour: str) -> str:
    """(n, rows, columns, 384), each with its position added."""
    projection = graph.layer("embeddings.patch_embeddings.projection")
    planes = graph.add("Transpose", colour, perm=[0, 3, 1, 2])
    patches = graph.add("Conv", planes, *projection, strides=[TOKEN_PX] * 2)
    learned = graph.weights["embeddings.position_embeddings"][0, 1:].T
    usual = [
        cv2.resize(plane, (FIELD_GRID,) * 2, interpolation=cv2.INTER_CUBIC)
        for plane in learned.reshape(WIDTH, LEARNED_GRID, LEARNED_GRID)
    ]
    size = graph.add("Concat", [1], graph.add("Shape", patches, start=1), axis=0)
    positions = graph.add("Resize", [usual], "", "", size, mode="linear")
    return graph.add("Transpose", graph.add("Add", patches, positions), perm=[0, 2, 3, 1])


def _with_summary_token(graph: _Graph, tokens: str) -> str:
    position = graph.weights["embeddings.position_embeddings"][:, :1]
    size = graph.add("Concat", graph.add("Shape", tokens, end=1), [1, WIDTH], axis=0)
    summary = graph.add("Expand", graph.weights["embeddings.cls_token"] + position, size)
    return graph.add("Concat", summary, tokens, axis=1)


def _block(graph: _Graph, tokens: str, name: str) -> str:
    def after_norm(tokens: str, norm: str, kernel: Floats, bias: Floats) -> tuple[str, Floats]:
        """Half of each channel's gain moves into the kernel, so that neither has outliers."""
        gain, shift = graph.layer(f"{name}.{norm}")
        kernel, bias = kernel * gain, bias + kernel @ shift
        balance = np.sqrt(np.linalg.norm(kernel, axis=0))
        normalised = graph.normalise(tokens, balance, np.zeros_like(shift))
        return graph.multiply(normalised, kernel / balance), bias

    def residual(tokens: str, values: str, layer: str, scale_layer: str) -> str:
        kernel, bias = graph.layer(f"{name}.{layer}")
        scale = graph.weights[f"{name}.{scale_layer}.lambda1"]
        change = graph.multiply(values, kernel * scale[:, None])
        return graph.add("Add", tokens, graph.add("Add", change, bias * scale))

    roles = [graph.layer(f"{name}.attention.attention.{one}") for one in ("query", "key", "value")]
    products = [after_norm(tokens, "norm1", *role) for role in roles]
    biases = np.concatenate([bias for _, bias in products])
    attended = graph.add(
        "MultiHeadAttention",
        *(product for product, _ in products),
        biases,
        num_heads=HEADS,
        domain=MICROSOFT,
    )
    tokens = residual(tokens, attended, "attention.output.dense", "layer_scale1")
    expanded = after_norm(tokens, "norm2", *graph.layer(f"{name}.mlp.fc1"))
    hidden = graph.add("BiasGelu", *expanded, domain=MICROSOFT)
    return residual(tokens, hidden, "mlp.fc2", "layer_scale2")
