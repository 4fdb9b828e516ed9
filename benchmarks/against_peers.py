"""Our three pipelines, each beside its peer on the same input and threads."""

import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.timing import Line, median_seconds
from tests.synthetic import write_slide
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import Result, analyse
from urolens.pipeline.arrays import Ints, Rgb
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.nuclei.features import graph_features
from urolens.pipeline.nuclei.segmentation import label_image, locate_nuclei
from urolens.pipeline.nuclei.stains import measure_stain
from urolens.pipeline.nuclei.watershed import watershed_nuclei
from urolens.pipeline.organs import BLADDER, PROSTATE, Organ
from urolens.pipeline.parallel import core_count
from urolens.training.nuclei.data import read_outlined
from urolens.training.nuclei.evaluate import aggregated_jaccard

CHECKOUT = Path(__file__).resolve().parent.parent
CUT_UM = 15.0


def nuclei(data: Path, scratch: Path) -> Iterator[Line]:
    """On the report images, which guided no choice of ours. The peer gets its best threshold."""
    report = [one for one in read_outlined(data / "nuclei/labels.csv") if one.is_report]
    timed = np.stack([_padded_to_512(one.rgb) for one in report])
    outlined = {f"outlined{index}": one.rgb for index, one in enumerate(report)}
    np.savez(scratch / "images.npz", allow_pickle=False, timed=timed, **outlined)
    peer = _run_peer("histomics", scratch / "images.npz", scratch / "labels.npz", threads=1)

    def measure(rgb: Rgb) -> None:
        centres_um, _ = locate_nuclei(watershed_nuclei(rgb, measure_stain([rgb])))
        graph_features(centres_um, CUT_UM)

    def aji(guesses: list[Ints]) -> float:
        pairs = zip(report, guesses, strict=True)
        return statistics.mean(aggregated_jaccard(one.instances, guess) for one, guess in pairs)

    cv2.setNumThreads(1)
    with threadpool_limits(1):
        ours_s = statistics.median(median_seconds(partial(measure, rgb), 15) for rgb in timed)
    cv2.setNumThreads(-1)
    labels = np.load(scratch / "labels.npz")
    peer_aji = max(aji([labels[f"{t}/{name}"] for name in outlined]) for t in peer["thresholds"])
    our_aji = aji([label_image(one.rgb, one.um_per_px, watershed_nuclei) for one in report])
    yield Line(
        "512 px patch to nuclei, MST and features, one thread",
        f"{ours_s * 1000:.1f} ms, AJI {our_aji:.3f}",
        f"HistomicsTK: {peer['seconds'] * 1000:.0f} ms, AJI {peer_aji:.3f}",
        f"{peer['seconds'] / ours_s:.1f}×",
    )


def bladder(data: Path, _scratch: Path) -> Iterator[Line]:
    """The ratio is of tiles a second, since the two tissue masks keep different tiles."""
    unseen = data / "files/ihc-jpeg2000.svs"
    for path in [*sorted((data / "keratin/slides").glob("*.tiff")), unseen]:
        peer = _run_peer("tiatoolbox_tiles", path, core_count(), threads=core_count())
        elapsed_s = median_seconds(partial(analyse_slide, BLADDER, path))
        tiles = len(analyse_slide(BLADDER, path).fields.layout)
        yield Line(
            f"Bladder slide, file to class map and CAM ({path.stem})",
            f"{tiles} tiles in {elapsed_s:.2f} s",
            f"TIAToolbox: {peer['tiles']} tiles in {peer['seconds']:.2f} s",
            f"{tiles / elapsed_s / (peer['tiles'] / peer['seconds']):.1f}×",
        )


def prostate(data: Path, scratch: Path) -> Iterator[Line]:
    """We count tissue alone, not the glass in our tiles, and our time includes reading."""
    peer_mm2_per_s = _run_peer("resnet", core_count(), threads=core_count())["mm2_per_s"]
    slides = {
        "a real biopsy, nearly all tumour": data / "files/prostate-4+3.tiff",
        "a synthetic core, mostly benign": _mostly_benign_core(data, scratch / "core.tiff"),
    }
    for name, path in slides.items():
        tissue_mm2 = analyse_slide(PROSTATE, path).fields.layout.tissue_mm2.sum()
        mm2_per_s = tissue_mm2 / median_seconds(partial(analyse_slide, PROSTATE, path))
        yield Line(
            f"Prostate slide, file to Gleason score ({name})",
            f"{tissue_mm2:.1f} mm² at {mm2_per_s:.2f} mm²/s",
            f"ResNet-34: {peer_mm2_per_s:.2f} mm²/s",
            f"{mm2_per_s / peer_mm2_per_s:.1f}×",
        )


def _mostly_benign_core(data: Path, path: Path) -> Path:
    """12 mm by 1 mm, of PANDA's patches, on glass and at the scale that PANDA is scanned at."""
    table = pd.read_csv(data / "gleason/labels.csv").query("source == 'karolinska'")
    files = [*table[table.label == "benign"].file[:188], *table[table.label == "G3"].file[:12]]
    patches = np.array([Image.open(data / "gleason" / file).resize((512, 512)) for file in files])
    core = np.vstack([np.hstack([*row]) for row in np.split(patches, 50)])
    write_slide(path, np.pad(core, ((700, 700), (700, 700), (0, 0)), constant_values=245), 0.475)
    return path


def analyse_slide(organ: Organ, path: Path) -> Result:
    with open_slide(path) as slide:
        return analyse(slide, organ, load_grader(organ))


def _padded_to_512(rgb: Rgb) -> Rgb:
    return np.pad(rgb, ((0, 512), (0, 512), (0, 0)), "reflect")[:512, :512]


def _run_peer(script: str, *arguments: object, threads: int) -> Any:
    python = CHECKOUT / ".venv-peers/bin/python"
    command = [str(python), "-m", f"benchmarks.peers.{script}", *map(str, arguments)]
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "PYTHONWARNINGS": "ignore"}
    printed = subprocess.check_output(command, cwd=CHECKOUT, env=environment, text=True)
    return json.loads(printed.splitlines()[-1])
