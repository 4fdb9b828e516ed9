"""Images whose nuclei people have outlined, and endless crops of them in other labs' looks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.formats import decoding
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.inputs.tables import LabelRow, read_label_table
from urolens.training.augment import relight, rescan, restain

CROP_PX = 128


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
    rows = read_label_table(table.read_bytes(), classes=())
    if not all(row.instances for row in rows):
        raise UnreadableError("A nuclei table needs rows with the columns “file” and “instances”.")
    return [_read_row(table.parent, row) for row in rows]


def _read_row(folder: Path, row: LabelRow) -> Outlined:
    where = f"line {row.line} of the label table"
    with (
        decoding(f"picture of instances on {where}"),
        Image.open(folder / row.instances) as picture,
    ):
        instances = np.asarray(picture, np.int32)
    with open_slide(folder / row.file, row.um_per_px) as slide:
        if instances.shape != slide.size_px[::-1]:
            raise UnreadableError(
                f"{where.capitalize()}: the instances must be one channel of the image's size."
            )
        rgb = slide.whole(slide.um_per_px)
        return Outlined(rgb, instances, slide.um_per_px, row.split == "report")


@dataclass(frozen=True)
class Source:
    """An outlined image at the network's scale."""

    rgb: Rgb
    maps: Floats
    """(h, w, 3): the cover, and x and y of the direction to the nucleus's centre."""


def target_maps(instances: Ints) -> Floats:
    """What the network should answer for a label image. Directions fade out at the centre."""
    inside = instances > 0
    rows, columns = np.nonzero(inside)
    ids = instances[inside]
    areas = np.bincount(ids)[ids]
    offsets = np.column_stack([np.bincount(ids, at)[ids] / areas - at for at in (columns, rows)])
    maps = np.zeros((*instances.shape, 3), np.float32)
    maps[inside, 0] = 1
    maps[inside, 1:] = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 3)
    return maps


def batches(sources: Sequence[Source], *, size: int, seed: int) -> Iterator[tuple[Floats, Floats]]:
    """Images (size, CROP_PX, CROP_PX, 3) and their targets at half that side."""
    rng = np.random.default_rng(seed)
    # Large, crowded images hold more to learn from, but must not drown out the other labs.
    weights = np.array([source.maps[..., 0].sum() + 1 for source in sources]) ** 0.6
    while True:
        picks = rng.choice(len(sources), size, p=weights / weights.sum())
        images, targets = zip(*(_crop(sources[pick], rng) for pick in picks), strict=True)
        degraded = [_from_another_lab(image, rng) for image in images]
        yield np.stack(degraded).astype(np.float32), np.stack(targets)


def _crop(source: Source, rng: np.random.Generator) -> tuple[Rgb, Floats]:
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn[:, 0] *= rng.choice([-1, 1])
    to_source = turn * np.exp(rng.uniform(-0.3, 0.25) + rng.uniform(-0.12, 0.12, (2, 1)))
    size = np.array(source.rgb.shape[1::-1])
    margin = np.minimum(0.3 * CROP_PX, size / 2)
    origin = rng.uniform(margin, size - margin) - to_source.sum(axis=1) * CROP_PX / 2
    matrix, shape = np.column_stack([to_source, origin]), (CROP_PX, CROP_PX)

    # Beyond the edge lies glass: a mirror image would reverse the directions.
    flags = cv2.WARP_INVERSE_MAP
    rgb = cv2.warpAffine(
        source.rgb, matrix, shape, flags=flags | cv2.INTER_CUBIC, borderValue=(240, 240, 240)
    )
    maps = cv2.warpAffine(source.maps, matrix, shape, flags=flags | cv2.INTER_LINEAR)
    coarse = np.asarray(cv2.resize(maps, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    coarse[..., 1:] = coarse[..., 1:] @ turn / np.maximum(coarse[..., :1], 0.05)
    return np.asarray(rgb, np.uint8), coarse.astype(np.float32)


def _from_another_lab(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    strength = rng.uniform(0.2, 1)
    rgb = relight(restain(rgb, rng, strength=strength), rng, strength=strength)
    if rng.random() < 0.2:  # A coarser scanner.
        side = int(CROP_PX * rng.uniform(0.42, 0.7))
        small = cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.resize(small, (CROP_PX, CROP_PX), interpolation=cv2.INTER_LINEAR))
    return rescan(rgb, rng, max_blur_px=1.5)
