"""What the segmenter's 8 bits cost, beside the same weights in fp32."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Line
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.prostate.segmenter import NETWORK_FILE, open_segmenter
from urolens.training.nuclei.dataset import read_outlined
from urolens.training.nuclei.evaluate import aji_of_each
from urolens.validation import grade_example


def precision(data: Path, scratch: Path) -> Iterator[Line]:
    # Here, so that the other benchmarks do not run beside TensorFlow.
    from urolens.training.nuclei.export import REFERENCE_FILE
    from urolens.training.prostate.ensemble import NUCLEI_MODEL

    shipped = PROSTATE.open_model().folder
    exact = shutil.copytree(shipped, scratch / "fp32")
    shutil.copyfile(NUCLEI_MODEL / REFERENCE_FILE, exact / NETWORK_FILE)
    examples = find_examples([data / "gleason"], PROSTATE.classes)[::2]
    outlined = [one for one in read_outlined(data / "nuclei/labels.csv") if one.is_report]

    def labels(folder: Path) -> list[str]:
        grade = partial(grade_example, PROSTATE, PROSTATE.load_grader(folder))
        return [outcome.summary.label for outcome in map_in_order(grade, examples)]

    def aji(folder: Path) -> float:
        return float(np.mean(aji_of_each(open_segmenter("learned", folder), outlined)))

    same = np.mean(np.array(labels(shipped)) == labels(exact))
    yield Line(
        "Nuclei segmenter in 8 bits",
        f"AJI {aji(shipped):.3f}; labels as in fp32 for {same:.1%} of {len(examples):,} patches",
        f"fp32: AJI {aji(exact):.3f}",
    )
