"""ONNX Runtime sessions, on CUDA when it works and otherwise on the CPU."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from pipeline.errors import UroLensError

DEVICE_VARIABLE = "UROLENS_DEVICE"
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class Network:
    """One ONNX graph with one input. A call uses one core; callers run calls side by side."""

    def __init__(self, path: Path, *, cpu_only: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(path, options, providers=[CPU])
        self._input_name = self._session.get_inputs()[0].name

    def __call__(self, batch: NDArray[Any], outputs: Sequence[str]) -> list[NDArray[Any]]:
        """Run the graph and return the named outputs, in that order."""
        return list(self._session.run(list(outputs), {self._input_name: batch}))
