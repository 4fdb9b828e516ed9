"""What fp16 does to a graph, as far as a CPU can tell, and real fields to tell it on."""

from copy import copy

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.transformers.float16 import convert_np_to_float16

from urolens.benchmark import labels_and_states
from urolens.pipeline.gpu.forms import KEPT_WIDE, in_fp32
from urolens.pipeline.inputs.datasets import find_examples

TABLES = {"bladder": "keratin/labels.csv", "prostate": "gleason/labels.csv"}
FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16


def rounding_as_cuda(graph):
    """Weights and results rounded to 16 bits. Given the fp16 form, a CPU would work in fp32."""
    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(in_fp32(graph)))
    kinds = {value.name: value.type.tensor_type.elem_type for value in model.graph.value_info}
    kinds |= {value.name: value.type.tensor_type.elem_type for value in model.graph.output}
    wide = {name for node in model.graph.node if node.op_type in KEPT_WIDE for name in node.input}
    for tensor in model.graph.initializer:
        if tensor.data_type == FLOAT and tensor.name not in wide:
            exact = numpy_helper.to_array(tensor)
            rounded = convert_np_to_float16(exact.ravel()).astype(np.float32).reshape(exact.shape)
            tensor.CopyFrom(numpy_helper.from_array(rounded, tensor.name))
    nodes = []
    for node in map(copy, model.graph.node):
        nodes.append(node)
        if node.op_type not in KEPT_WIDE and (kinds.get(name := node.output[0]) or FLOAT) == FLOAT:
            node.output[0] = f"{name}/exact"
            nodes.append(helper.make_node("Cast", [f"{name}/exact"], [f"{name}/half"], to=HALF))
            nodes.append(helper.make_node("Cast", [f"{name}/half"], [name], to=FLOAT))
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())


def real_patches(data, organ, count):
    examples = find_examples([data / TABLES[organ.key]], organ.classes, None)
    return [examples[row] for row in np.random.default_rng(0).permutation(len(examples))[:count]]


def real_fields(data, grader, count):
    fields = []
    for example in real_patches(data, grader.organ, count):
        with example.open() as slide:
            fields.append(slide.whole(grader.um_per_px)[: grader.field_px, : grader.field_px])
    return fields


def agreement(grader, other, fields):
    """The shares of labels, and of statuses, that are the same."""
    ours, theirs = (
        [labels_and_states(one, rgb[None], one.profile([rgb]))[0] for rgb in fields]
        for one in (grader, other)
    )
    return np.equal(ours, theirs).mean(axis=0)
