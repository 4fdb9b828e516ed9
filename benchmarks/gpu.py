"""The bladder network on CUDA, from host memory. Without a GPU it prints that, and no figure."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from benchmarks.timing import Line, median_seconds
from urolens.catalogue import open_model
from urolens.pipeline.device import find_device
from urolens.pipeline.gpu.batching import BATCH_SIZES
from urolens.pipeline.gpu.sessions import PROVIDER
from urolens.pipeline.parallel import map_in_order

WORK = "DCEAC on CUDA"
BATCH_FIELDS, BATCHES = BATCH_SIZES[-1], 64


def gpu(_data: Path, _scratch: Path) -> Iterator[Line]:
    if not find_device().is_cuda:
        yield Line(WORK, "not run: no CUDA device")
        return
    model = open_model("bladder")
    dceac, manifest = model.encoders["dceac"], model.manifest
    plain = onnxruntime.InferenceSession(dceac.graph, providers=[PROVIDER], enable_fallback=False)
    (given,) = plain.get_inputs()
    side_px = round(manifest.field_px * manifest.um_per_px / dceac.manifest.um_per_px)
    shape = (BATCH_FIELDS, side_px, side_px, given.shape[-1])
    batch = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)

    def fields_per_s(run: Callable[[NDArray[np.uint8]], object], threads: int | None) -> float:
        elapsed_s = median_seconds(
            lambda: list(map_in_order(run, [batch] * BATCHES, threads=threads))
        )
        return BATCH_FIELDS * BATCHES / elapsed_s

    our_rate = fields_per_s(dceac, None)
    plain_rate = fields_per_s(lambda fields: plain.run(None, {given.name: fields}), 1)
    yield Line(
        WORK,
        f"{our_rate:,.0f} fields/s",
        f"The same graph with default settings: {plain_rate:,.0f} fields/s",
        f"{our_rate / plain_rate:.1f}×",
    )
