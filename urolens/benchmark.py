"""`urolens doctor --benchmark`: each shipped model's speed, and a GPU's agreement with the CPU."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from urolens.catalogue import load_grader, open_model
from urolens.gpus import claim_gpus
from urolens.isolation import Worker
from urolens.pipeline.arrays import Rgb
from urolens.pipeline.device import DEVICE_VARIABLE, find_device
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.errors import DeviceError
from urolens.pipeline.examination import BATCH_FIELDS, state_of
from urolens.pipeline.gpu.forms import in_fp32
from urolens.pipeline.gpu.owner import RemoteGraph
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.parallel import THREADS_VARIABLE, core_count
from urolens.samples.drawing import UM_PER_PX
from urolens.samples.synthetic import SAMPLES

TIMED_S = 4.0
MAX_WORKERS = 8
LEAST_AGREEMENT = 0.95


def benchmark() -> Iterator[str]:
    """On synthetic fields, in workers as a cohort would run."""
    claim_gpus()
    count = min(core_count(), MAX_WORKERS)
    workers = [Worker(environment={THREADS_VARIABLE: "1"}) for _ in range(count)]
    on_cpu = Worker(environment={DEVICE_VARIABLE: "cpu"})
    try:
        for key in ORGANS:
            yield from _measure(key, workers, on_cpu)
    finally:
        for worker in (*workers, on_cpu):
            worker.stop()


def in_form(grader: Grader[Any], form: Callable[[bytes], bytes]) -> Grader[Any]:
    """The same model on the CPU, with another form of each graph that a card would run."""
    encoders = {
        role: Encoder.of(form(one.graph), one.manifest.model_copy(update={"cpu_only": True}))
        for role, one in grader.model.encoders.items()
        if not one.manifest.cpu_only
    }
    model = grader.model
    return type(grader)(model.replace(head=model.head, encoders=model.encoders | encoders))


def labels_and_states(grader: Grader[Any], fields: Rgb, profile: Any) -> list[tuple[int, int]]:
    readings = grader.read(fields, profile)
    return [(int(one.probabilities.argmax()), int(state_of(grader, one))) for one in readings]


def _measure(organ_key: str, workers: list[Worker], on_cpu: Worker) -> Iterator[str]:
    with ThreadPoolExecutor(len(workers)) as pool:
        # This also loads the model in every worker, before any is timed.
        found, *_ = pool.map(lambda worker: worker.call(_opinions, organ_key), workers)
        rate = sum(pool.map(lambda worker: worker.call(_fields_per_s, organ_key), workers))
    device = workers[0].call(find_device)
    yield f"{organ_key}: {rate:,.0f} fields/s on the {device.name}, from pixels to opinions"
    if device.is_cuda:
        for encoder in open_model(organ_key).encoders.values():
            if not encoder.manifest.cpu_only:
                yield f"  {encoder.manifest.name}: {RemoteGraph(encoder.graph).describe()}"
        for name, is_exact in {"on the CPU": False, "in fp32": True}.items():
            expected = on_cpu.call(_opinions, organ_key, is_exact=is_exact)
            labels, statuses = np.equal(found, expected).mean(axis=0)
            yield f"  As {name}: {labels:.0%} of {len(found)} labels, {statuses:.0%} of statuses"
            # The CPU's own 8 bits tip some close calls, which is no fault of the card's.
            if is_exact and min(labels, statuses) < LEAST_AGREEMENT:
                raise DeviceError(f"The GPU gives wrong results. Set {DEVICE_VARIABLE}=cpu.")


@cache
def _fields(organ_key: str) -> tuple[Rgb, Any]:
    """Fields of each drawn pattern, turned and shifted, and their stain."""
    grader = load_grader(ORGANS[organ_key])
    drawn = (s.pixels() for s in SAMPLES if s.organ.key == organ_key and not s.drawing.on_glass)
    fields = [
        np.rot90(rgb, turns)[shift:, shift:][: grader.field_px, : grader.field_px]
        for rgb in (resample(one, UM_PER_PX, grader.um_per_px) for one in drawn)
        for turns in range(4)
        for shift in np.linspace(0, len(rgb) - grader.field_px, 4).astype(int)
    ]
    return np.stack(fields), grader.profile(fields)


def _opinions(organ_key: str, *, is_exact: bool = False) -> list[tuple[int, int]]:
    grader = load_grader(ORGANS[organ_key])
    return labels_and_states(in_form(grader, in_fp32) if is_exact else grader, *_fields(organ_key))


def _fields_per_s(organ_key: str) -> float:
    grader, (fields, profile) = load_grader(ORGANS[organ_key]), _fields(organ_key)
    done, started = 0, time.perf_counter()
    while (elapsed_s := time.perf_counter() - started) < TIMED_S:
        batch = fields.take(range(done, done + BATCH_FIELDS), axis=0, mode="wrap")
        done += len(grader.read(batch, profile))
    return done / elapsed_s
