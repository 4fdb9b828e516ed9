"""Images whose nuclei people have outlined, from a `labels.csv`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from urolens.pipeline.arrays import Ints, Rgb
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.formats import decoding
from urolens.pipeline.inputs.slides import open_slide


@dataclass(frozen=True)
class Outlined:
    """An image at its own scale, and one id for each of its nuclei."""

    rgb: Rgb
    instances: Ints
    um_per_px: float
    is_report: bool
    """Whether it is kept out of training and of every choice."""


def read_outlined(table: Path) -> list[Outlined]:
    """Read the columns `file` and `instances`, and `um_per_px` and `split` where there are any."""
    with decoding("label table"):
        rows = pd.read_csv(table, dtype=str, keep_default_na=False).to_dict("records")
    if not rows or not {"file", "instances"} <= rows[0].keys():
        raise UnreadableError("A nuclei table needs rows with the columns “file” and “instances”.")
    return [_read_row(table.parent, row, line) for line, row in enumerate(rows, start=2)]


def _read_row(folder: Path, row: dict[str, str], line: int) -> Outlined:
    where = f"Line {line} of the label table"
    split = row.get("split", "")
    if split not in ("", "develop", "report"):
        raise UnreadableError(f"{where}: the split must be develop or report.")
    with decoding(f"row on line {line} of the label table"):
        um_per_px = float(row["um_per_px"]) if row.get("um_per_px") else None
        with Image.open(folder / row["instances"]) as picture:
            instances = np.asarray(picture, np.int32)
    with open_slide(folder / row["file"], um_per_px) as slide:
        if instances.shape != slide.size_px[::-1]:
            raise UnreadableError(
                f"{where}: the instances must be one channel of the image's size."
            )
        return Outlined(slide.whole(slide.um_per_px), instances, slide.um_per_px, split == "report")
