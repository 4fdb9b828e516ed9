"""What the segmenter's 8 bits cost, beside the same weights in fp32."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import Line
from urolens.catalogue import open_model
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.models import SHIPPED_MODELS
from urolens.pipeline.nuclei.segmentation import LearnedSegmenter
from urolens.training.nuclei.data import read_outlined
from urolens.training.nuclei.evaluate import aji_of_each


def precision(data: Path, _scratch: Path) -> Iterator[Line]:
    # Here, so that the other benchmarks do not run beside TensorFlow.
    from urolens.training.nuclei.network import REFERENCE_FILE

    shipped = open_model("nuclei").encoders["segmenter"]
    exact = Encoder.of((SHIPPED_MODELS / "nuclei" / REFERENCE_FILE).read_bytes(), shipped.manifest)
    outlined = [one for one in read_outlined(data / "nuclei/labels.csv") if one.is_report]

    def aji(encoder: Encoder) -> str:
        return f"AJI {np.mean(aji_of_each(LearnedSegmenter(encoder), outlined)):.3f}"

    yield Line("Nuclei segmenter in 8 bits", aji(shipped), f"fp32: {aji(exact)}")
