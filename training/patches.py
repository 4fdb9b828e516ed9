"""Cut the patches that training learns from out of slides and images."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product, zip_longest
from pathlib import Path

import numpy as np
from PIL import Image

from urolens.pipeline.arrays import Ints, Mask, Rgb
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.regions import Region, rasterise, read_regions
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.tissue import tissue_mask

MIN_TISSUE_SHARE = 0.5
MIN_SHARE_IN_REGIONS = 0.75
OVERVIEW_UM_PER_PX = 8.0
TUMOUR_CHANNEL, GLAND_CHANNEL = 0, 1


@dataclass(frozen=True)
class Patch:
    """Pixels to learn from. `example.label` is that of its region, where the region names one."""

    rgb: Rgb
    level0_xy: tuple[int, int]
    example: Example


def cut_patches(
    example: Example, field_px: int, um_per_px: float, stride_px: int | None = None
) -> Iterator[Patch]:
    """Square fields of tissue at `um_per_px`, over 75% inside the example's regions if it has any.

    An image under two fields across, with no regions, is a patch already: it is yielded whole, at
    `um_per_px` and of whatever size that makes it. Damaged parts of a slide are left out.
    """
    with example.open() as slide:
        step = um_per_px / slide.um_per_px
        fields_across = [side / step / field_px for side in slide.size_px]
        if min(fields_across) < 1 or (max(fields_across) < 2 and example.regions is None):
            yield Patch(slide.whole(um_per_px), (0, 0), example)
            return
        for xy, label in _fields(slide, example, field_px * step, (stride_px or field_px) * step):
            try:
                rgb = slide.read(xy, (field_px, field_px), um_per_px)
            except UnreadableError:
                continue
            yield Patch(rgb, xy, replace(example, label=label))


def has_mask(example: Example) -> bool:
    return _mask_path(example).exists()


def read_mask(example: Example, channel: int) -> Mask:
    """From `masks/` beside the image: tumour is red there, and benign glands are green."""
    with Image.open(_mask_path(example)) as mask:
        return np.asarray(mask.convert("RGB"))[..., channel] > 127


def _mask_path(example: Example) -> Path:
    return example.path.parent / "masks" / example.path.name


def spread_over_groups(examples: Sequence[Example], limit: int) -> list[Example]:
    """Up to `limit` of each lab and label, in their order, with groups taking turns."""
    cells: dict[tuple[str, str | None], dict[str, list[int]]] = defaultdict(dict)
    for index, one in enumerate(examples):
        cells[one.source, one.label].setdefault(one.group, []).append(index)
    chosen: list[int] = []
    for groups in cells.values():
        # Neighbours in a table often overlap on the slide.
        shuffled = (np.random.default_rng(0).permutation(one).tolist() for one in groups.values())
        turns = (index for turn in zip_longest(*shuffled) for index in turn if index is not None)
        chosen += islice(turns, limit)
    return [examples[index] for index in sorted(chosen)]


def _fields(
    slide: Slide, example: Example, side: float, stride: float
) -> Iterator[tuple[tuple[int, int], str | None]]:
    """The corner and label of each field worth reading. `side` and `stride` are level-0 pixels."""
    tissue = tissue_mask(slide.survey(OVERVIEW_UM_PER_PX)[0], OVERVIEW_UM_PER_PX)
    downsample = OVERVIEW_UM_PER_PX / slide.um_per_px
    regions = read_regions(example.regions.read_bytes()) if example.regions else []
    region_of_pixel = rasterise(regions, tissue.shape, downsample)
    if regions and region_of_pixel.max() < 0:
        raise UnreadableError(
            "No region lies on the slide. Were they drawn on another one, or are all of a class "
            "that ends in *?"
        )
    _warn_of_unlabelled(regions, example)

    xs, ys = (np.arange(0, length - side + 0.5, stride) for length in slide.size_px)
    for y, x in product(ys, xs):
        left, top, right, bottom = (round(one / downsample) for one in (x, y, x + side, y + side))
        window = np.s_[top:bottom, left:right]
        if tissue[window].mean() < MIN_TISSUE_SHARE:
            continue
        if not regions:
            yield (round(x), round(y)), example.label
        elif (region_of_pixel[window] >= 0).mean() > MIN_SHARE_IN_REGIONS:
            yield (round(x), round(y)), _label(region_of_pixel[window], regions, example)


def _warn_of_unlabelled(regions: Sequence[Region], example: Example) -> None:
    titles = {
        f"“{region.title}”"
        for region in regions
        if not (region.is_left_out or region.label(example.classes, example.label))
    }
    if titles and example.label:
        message = "%s: the regions %s name no pattern, so their patches have no label."
        logging.getLogger(__name__).warning(message, example.path.name, ", ".join(sorted(titles)))


def _label(indices: Ints, regions: Sequence[Region], example: Example) -> str | None:
    """The label that holds over 75% of a field. A field that straddles two patterns has none."""
    shares: dict[str | None, float] = {}
    for index, count in zip(*np.unique(indices[indices >= 0], return_counts=True), strict=True):
        label = regions[index].label(example.classes, example.label)
        shares[label] = shares.get(label, 0) + count / indices.size
    return next((label for label, share in shares.items() if share > MIN_SHARE_IN_REGIONS), None)
