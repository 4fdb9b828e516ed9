"""The one runner behind every network call, on the CPU or on a GPU."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.device import find_device
from urolens.pipeline.errors import DeviceError
from urolens.pipeline.gpu.batching import Arrays, Batcher, Run
from urolens.pipeline.gpu.owner import OWNERS_VARIABLE, RemoteGraph

CPU_BATCH_VALUES = 150_000
"""What a larger batch makes of its input no longer fits a core's cache."""


class Network:
    """One ONNX graph with one input. Safe to call from several threads at once."""

    def __init__(self, graph: bytes | Path, *, cpu_only: bool = False) -> None:
        content = graph.read_bytes() if isinstance(graph, Path) else graph
        self._run: Run
        if cpu_only or not find_device().is_cuda:
            self._run = _on_cpu(content)
        elif OWNERS_VARIABLE in os.environ:
            self._run = RemoteGraph(content)
        else:
            self._run = _on_own_gpu(content)

    def __call__(self, batch: NDArray[Any], outputs: Sequence[str]) -> Arrays:
        """Run the graph and return the named outputs, in that order."""
        return self._run(batch, outputs)


def _on_cpu(graph: bytes) -> Run:
    """A call uses one core; callers run calls side by side."""
    import onnxruntime  # Only a process that runs a network pays for it.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # Without VNNI, products of 8-bit weights overflow unless they are made unsigned.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    input_name = session.get_inputs()[0].name

    def run(batch: NDArray[Any], outputs: Sequence[str]) -> Arrays:
        parts = np.array_split(batch, min(len(batch), batch.size // CPU_BATCH_VALUES + 1) or 1)
        found = [session.run(list(outputs), {input_name: part}) for part in parts]
        return [np.concatenate(column) for column in zip(*found, strict=True)]

    return run


def _on_own_gpu(graph: bytes) -> Run:
    """For a program with no workers, such as training."""
    from urolens.pipeline.gpu.sessions import CudaGraph

    try:
        return Batcher(CudaGraph(graph, ordinal=0))
    except Exception as error:
        raise DeviceError.of_failure(error) from error
