"""Cut the full PANDA set into labelled patches: `urolens cut-panda PANDA OUT`."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from PIL import Image
from rich.progress import track

from urolens.pipeline.arrays import Ints
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX
from urolens.training.patches import cut_patches

MIN_CANCER_SHARE = 0.2
MIN_PATTERN_SHARE = 0.75
KAROLINSKA_CANCER = 2


def cut_panda(panda: Path, out: Path) -> None:
    """PANDA holds train.csv, train_images and train_label_masks. OUT gets labels.csv."""
    (out / "patches").mkdir(parents=True, exist_ok=True)
    slides = pd.read_csv(panda / "train.csv", dtype=str).to_dict("records")
    with (out / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["file", "label", "group", "source", "um_per_px"])
        for slide in track(slides, description="Slides"):
            name, source = slide["image_id"], slide["data_provider"]
            for patch, label in _save_patches(panda, out, name, source, slide["gleason_score"]):
                table.writerow([patch, label, name, source, UM_PER_PX])


def _save_patches(
    panda: Path, out: Path, name: str, source: str, score: str
) -> Iterator[tuple[str, str]]:
    image, mask = panda / f"train_images/{name}.tiff", panda / f"train_label_masks/{name}_mask.tiff"
    if not mask.exists():  # Some slides have none.
        return
    patterns = _patterns(tifffile.imread(mask, key=1)[..., 0], source, score)
    if patterns is None:
        return
    with open_slide(image) as slide:
        step = slide.size_px[0] / patterns.shape[1]
        side = round(FIELD_PX * UM_PER_PX / slide.um_per_px / step)
    for patch in cut_patches(Example(image), FIELD_PX, UM_PER_PX):
        left, top = (round(position / step) for position in patch.level0_xy)
        if label := _label(patterns[top : top + side, left : left + side]):
            file = f"patches/{name}-{left}-{top}.jpg"
            Image.fromarray(patch.rgb).save(out / file, quality=92)
            yield file, label


def _patterns(mask: Ints, source: str, score: str) -> Ints | None:
    """3, 4 or 5 where there is cancer. Karolinska's masks name no pattern, so its score must."""
    if source == "radboud":
        return mask
    primary, _, secondary = score.partition("+")
    return (mask == KAROLINSKA_CANCER) * int(primary) if primary == secondary else None


def _label(patterns: Ints) -> str | None:
    """None for a patch with a little cancer, or with mixed patterns."""
    cancer = np.bincount(patterns.ravel(), minlength=6)[3:]
    if not cancer.any():
        return "benign"
    enough = cancer.sum() >= MIN_CANCER_SHARE * patterns.size
    pure = cancer.max() >= MIN_PATTERN_SHARE * cancer.sum()
    return f"G{3 + cancer.argmax()}" if enough and pure else None
