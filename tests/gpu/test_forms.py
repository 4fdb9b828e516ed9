"""The CUDA forms, as far as a CPU can check them."""

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import quantize_dynamic

from tests.gpu.rounding import agreement, real_fields, rounding_as_cuda
from tests.synthetic import draw_tissue
from urolens.benchmark import in_form
from urolens.catalogue import load_grader
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.gpu import sessions
from urolens.pipeline.gpu.forms import in_fp16, in_fp32
from urolens.pipeline.models import ENCODERS_FOLDER, SHIPPED_MODELS
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.runtime import Network

SHIPPED = SHIPPED_MODELS / ENCODERS_FOLDER
ENCODERS = {
    encoder.manifest.name: encoder
    for encoder in (Encoder.read(SHIPPED, path.stem) for path in sorted(SHIPPED.glob("*.json")))
    if not encoder.manifest.cpu_only
}
# From ONNX Runtime's table of kernels for CUDA. Look an operator up there before you add it.
FOR_ANY_TYPE = "Cast Concat Expand Gather Identity Reshape Shape Slice Squeeze Transpose Unsqueeze"
FOR_FLOATS = """Abs Add AveragePool BiasGelu Clip Conv DepthToSpace Div Erf Exp Gemm
    GlobalAveragePool GlobalMaxPool Greater LayerNormalization Less Log MatMul Max MaxPool Min Mul
    MultiHeadAttention Neg Pad Pow ReduceMax ReduceMean ReduceSum Relu Resize Round Sigmoid Softmax
    Sqrt Sub Sum"""


def graph_of(text):
    header = '<ir_version: 8, opset_import: ["" : 17]> '
    return onnx.parser.parse_model(header + text).SerializeToString()


def operators(graph):
    return {node.op_type for node in onnx.load_from_string(graph).graph.node}


def operators_on_bytes(graph):
    inferred = onnx.shape_inference.infer_shapes(onnx.load_from_string(graph)).graph
    typed = (*inferred.input, *inferred.value_info)
    of_bytes = {v.name for v in typed if v.type.tensor_type.elem_type == onnx.TensorProto.UINT8}
    return {node.op_type for node in inferred.node if of_bytes & set(node.input)}


@pytest.mark.parametrize("name", ENCODERS)
def test_a_shipped_encoders_cuda_form_has_only_cuda_kernels_and_gives_its_outputs(name):
    encoder = ENCODERS[name]
    half = in_fp16(in_fp32(encoder.graph))
    assert operators(half) <= {*FOR_ANY_TYPE.split(), *FOR_FLOATS.split()}
    assert operators_on_bytes(half) <= set(FOR_ANY_TYPE.split())

    (given,) = onnx.load_from_string(half).graph.input
    channels = given.type.tensor_type.shape.dim[-1].dim_value
    fields = np.stack([draw_tissue((224, 224), seed=seed)[..., :channels] for seed in range(2)])
    fields = fields.astype(onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type))
    names = encoder.manifest.outputs
    found = Network(half, cpu_only=True)(fields, names)
    for ours, expected in zip(found, encoder.network(fields, names), strict=True):
        assert (ours.shape, ours.dtype, len(ours)) == (expected.shape, expected.dtype, 2)
        gap = np.abs(ours.astype(float) - expected).mean()
        assert gap <= 0.1 * np.abs(expected.astype(float)).mean()


@pytest.mark.parametrize("organ", ORGANS)
def test_fp16_keeps_the_labels_and_statuses_of_fp32(real_data, organ):
    grader = load_grader(ORGANS[organ])
    half, exact = (in_form(grader, form) for form in (rounding_as_cuda, in_fp32))
    assert agreement(half, exact, real_fields(real_data, grader, 16)).tolist() == [1, 1]


def test_a_dynamically_quantised_product_is_widened(tmp_path):
    text = "g (float[n, 2] x) => (float[n, 2] y) <float[2, 2] w = {1, -2, 3, 4}> {y = MatMul(x, w)}"
    (tmp_path / "plain.onnx").write_bytes(graph_of(text))
    quantize_dynamic(tmp_path / "plain.onnx", tmp_path / "small.onnx", per_channel=True)
    wide = in_fp32((tmp_path / "small.onnx").read_bytes())
    assert operators(wide) == {"MatMul"}
    (product,) = Network(wide, cpu_only=True)(np.eye(2, dtype=np.float32), ["y"])
    assert product == pytest.approx(np.array([[1, -2], [3, 4]]), abs=0.03)


class Session:
    def __init__(self, function):
        self.function = function

    def get_inputs(self):
        return [type("Input", (), {"name": "x"})]

    def run(self, _, feed):
        return [self.function(feed["x"])]


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("in_half", "precision"),
    [(lambda x: x.astype("f2") ** 2, ["fp16", "fp32"]), (lambda x: 1.1 * x**2, ["fp32", "fp32"])],
    ids=["overflows later", "strays at once"],
)
def test_fp16_gives_way_to_fp32_before_it_gives_a_wrong_answer(monkeypatch, in_half, precision):
    made = iter([Session(np.square), Session(in_half)])
    monkeypatch.setattr(sessions, "open_session", lambda *_: next(made))
    graph = sessions.CudaGraph(graph_of("g (float[n] x) => (float[n] y) {y = Mul(x, x)}"), 0)
    for value, expected in zip((3.0, 1000.0), precision, strict=True):
        assert graph(np.array([value], np.float32), ["y"])[0] == pytest.approx(value**2)
        assert graph.precision == expected
