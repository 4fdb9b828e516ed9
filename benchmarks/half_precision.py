"""What the forms for CUDA do to real patches' labels and statuses, as far as a CPU can tell."""

from collections.abc import Callable, Iterator
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.transformers.float16 import convert_np_to_float16

from benchmarks.timing import Line
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.gpu.forms import KEPT_WIDE, in_fp32
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER, PROSTATE
from urolens.pipeline.parallel import map_in_order

TABLES = {BLADDER.key: "keratin/labels.csv", PROSTATE.key: "gleason/labels.csv"}
MOST_PATCHES = 300
FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16


def half_precision(data: Path, _scratch: Path) -> Iterator[Line]:
    for organ in (BLADDER, PROSTATE):
        examples = find_examples([data / TABLES[organ.key]], organ.classes, None)
        chosen = np.random.default_rng(0).permutation(len(examples))[:MOST_PATCHES]
        patches = [(examples[n].path, examples[n].um_per_px) for n in chosen]
        shipped = load_grader(organ)
        half = _opinions(_in_form(shipped, _rounding_as_cuda), patches)
        yield Line(
            f"Simulated fp16 on {len(patches)} {organ.key} patches",
            f"As in fp32: {_agreement(half, _opinions(_in_form(shipped, in_fp32), patches))}",
            f"As on the CPU: {_agreement(half, _opinions(shipped, patches))}",
        )


def _rounding_as_cuda(graph: bytes) -> bytes:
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


def _in_form(grader: Grader[Any], form: Callable[[bytes], bytes]) -> Grader[Any]:
    encoders = {
        role: one if one.manifest.cpu_only else Encoder.of(form(one.graph), one.manifest)
        for role, one in grader.model.encoders.items()
    }
    return type(grader)(grader.model.replace(head=grader.model.head, encoders=encoders))


def _opinions(grader: Grader[Any], patches: list[tuple[Path, float | None]]) -> list[list[str]]:
    def opinion(patch: tuple[Path, float | None]) -> list[str]:
        try:
            with open_slide(*patch) as slide:
                summary = analyse(slide, grader.organ, grader).summary
        except RefusedError:
            return ["", "refused"]
        return [str(summary.pattern), summary.status]

    return list(map_in_order(opinion, patches))


def _agreement(found: list[list[str]], expected: list[list[str]]) -> str:
    labels, statuses = np.mean(np.array(found) == np.array(expected), axis=0)
    return f"{labels:.1%} of labels, {statuses:.1%} of statuses"
