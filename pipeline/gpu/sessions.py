"""ONNX Runtime on CUDA, with no silent way back to the CPU."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from urolens.pipeline.errors import DeviceError
from urolens.pipeline.gpu.batching import Arrays
from urolens.pipeline.gpu.forms import in_fp16, in_fp32

PROVIDER = "CUDAExecutionProvider"
OPTIONS = {"prefer_nhwc": "1", "cudnn_conv_algo_search": "HEURISTIC"}
"""Patches come in many sizes, and the exhaustive search would run again for each."""
FP16_TOLERANCE = 0.02
"""Of an output's mean magnitude."""

_TRIAL = """
<ir_version: 8, opset_import: ["" : 17]>
trial (float[1, 1, 4, 4] image) => (float[1, 1, 3, 3] sums) <float[1, 1, 2, 2] ones = {1, 1, 1, 1}>
{ sums = Conv(image, ones) }
"""


def open_session(graph: bytes, ordinal: int) -> Any:
    _load_libraries()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    providers = [(PROVIDER, OPTIONS | {"device_id": str(ordinal)}), "CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
    # A provider whose libraries are missing is dropped with no more than a warning.
    if session.get_providers()[0] != PROVIDER:
        raise DeviceError("The CUDA libraries did not load.")
    return session


def try_convolution(ordinal: int) -> None:
    """cuDNN loads only when it is first used, so nothing less than a convolution tells."""
    session = open_session(onnx.parser.parse_model(_TRIAL).SerializeToString(), ordinal)
    (sums,) = session.run(None, {"image": np.ones((1, 1, 4, 4), np.float32)})
    if not np.allclose(sums, 4):
        raise DeviceError("A trial convolution came out wrong.")


class CudaGraph:
    """A graph in fp16, unless that strays from fp32 on the first fields, or ever overflows."""

    def __init__(self, graph: bytes, ordinal: int) -> None:
        wide = in_fp32(graph)
        self._session = self._wide = open_session(wide, ordinal)
        with suppress(Exception):  # A lab's own graph may hold a node that has no fp16 form.
            self._session = open_session(in_fp16(wide), ordinal)
        self._input_name = self._wide.get_inputs()[0].name
        self._is_checked = False

    @property
    def precision(self) -> str:
        return "fp32" if self._session is self._wide else "fp16"

    def __str__(self) -> str:
        parts = self._session.get_provider_graph_assignment_info()
        left = Counter(n.op_type for p in parts if p.ep_name != PROVIDER for n in p.get_nodes())
        named = ", ".join(f"{count} {operator}" for operator, count in left.items())
        return f"{self.precision}; nodes left on the CPU: {named or 'none'}"

    def __call__(self, batch: NDArray[Any], outputs: Sequence[str]) -> Arrays:
        feed = {self._input_name: batch}
        found: Arrays = self._session.run(list(outputs), feed)
        is_sound = self._is_checked and all(np.isfinite(values).all() for values in found)
        if is_sound or self._session is self._wide:
            return found
        expected: Arrays = self._wide.run(list(outputs), feed)
        if all(map(_agree, found, expected)):
            self._is_checked = bool(batch.any())  # Blank fields prove nothing.
            return found
        self._session = self._wide
        return expected


def _agree(found: NDArray[Any], expected: NDArray[Any]) -> bool:
    """In the mean, as a rounded or thresholded output differs widely in a few places."""
    exact = expected.astype(np.float32)
    return bool(np.abs(found - exact).mean() <= FP16_TOLERANCE * np.abs(exact).mean())


@cache
def _load_libraries() -> None:
    onnxruntime.preload_dlls()
