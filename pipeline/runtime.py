"""ONNX Runtime sessions, on CUDA when it works and otherwise on the CPU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from urolens.pipeline.device import CPU_PROVIDER, CUDA_PROVIDER, find_device


class Network:
    """One ONNX graph with one input. A call uses one core; callers run calls side by side."""

    def __init__(self, graph: bytes | Path, *, cpu_only: bool = False) -> None:
        import onnxruntime  # Only a process that runs a network pays for it.

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        on_cuda = not cpu_only and find_device().is_cuda
        providers = [CUDA_PROVIDER, CPU_PROVIDER] if on_cuda else [CPU_PROVIDER]
        self._session = onnxruntime.InferenceSession(graph, options, providers=providers)
        # Else a CUDA failure would move the work to the CPU while we still report the GPU.
        self._session.disable_fallback()
        self._input_name = self._session.get_inputs()[0].name

    def __call__(self, batch: NDArray[Any], outputs: Sequence[str]) -> list[NDArray[Any]]:
        """Run the graph and return the named outputs, in that order."""
        return list(self._session.run(list(outputs), {self._input_name: batch}))
