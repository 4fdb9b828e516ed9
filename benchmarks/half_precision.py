"""What the forms for CUDA do to real patches' labels and statuses, as far as a CPU can tell."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Line
from tests.gpu.rounding import real_patches, rounding_as_cuda
from urolens.benchmark import in_form
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.gpu.forms import in_fp32
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER, PROSTATE
from urolens.pipeline.parallel import map_in_order

MOST_PATCHES = 300


def half_precision(data: Path, _scratch: Path) -> Iterator[Line]:
    for organ in (BLADDER, PROSTATE):
        patches = [(one.path, one.um_per_px) for one in real_patches(data, organ, MOST_PATCHES)]
        shipped = load_grader(organ)
        half = _opinions(in_form(shipped, rounding_as_cuda), patches)
        yield Line(
            f"Simulated fp16 on {len(patches)} {organ.key} patches",
            f"As in fp32: {_agreement(half, _opinions(in_form(shipped, in_fp32), patches))}",
            f"As on the CPU: {_agreement(half, _opinions(shipped, patches))}",
        )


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
