"""The bladder network on CUDA, from host memory. Without a GPU it prints that, and no figure."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from benchmarks.timing import Line, median_seconds
from urolens.catalogue import open_model
from urolens.pipeline.bladder.grader import FIELD_PX
from urolens.pipeline.device import CUDA_PROVIDER, find_device
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.runtime import Network

WORK = "DCEAC on CUDA"
BATCH_PATCHES, BATCHES = 256, 64


def gpu(_data: Path, _scratch: Path) -> Iterator[Line]:
    if not find_device().is_cuda:
        yield Line(WORK, "not run: no CUDA device")
        return
    dceac = open_model("bladder").encoders["dceac"]
    graph, outputs = dceac.graph, dceac.manifest.outputs
    ours, plain = Network(graph), onnxruntime.InferenceSession(graph, providers=[CUDA_PROVIDER[0]])
    (given,) = plain.get_inputs()
    shape = (BATCH_PATCHES, FIELD_PX, FIELD_PX, given.shape[-1])
    batch = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)

    def patches_per_s(run: Callable[[NDArray[np.uint8]], object], threads: int | None) -> float:
        elapsed_s = median_seconds(
            lambda: list(map_in_order(run, [batch] * BATCHES, threads=threads))
        )
        return BATCH_PATCHES * BATCHES / elapsed_s

    our_rate = patches_per_s(lambda patches: ours(patches, outputs), None)
    plain_rate = patches_per_s(lambda patches: plain.run(None, {given.name: patches}), 1)
    yield Line(
        WORK,
        f"{our_rate:,.0f} patches/s",
        f"The same graph with default settings: {plain_rate:,.0f} patches/s",
        f"{our_rate / plain_rate:.1f}×",
    )
