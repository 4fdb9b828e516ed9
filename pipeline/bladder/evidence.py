"""What a clinician can check by eye: the stain, the outlined objects and their measures."""

from collections.abc import Sequence

import cv2
import numpy as np

from urolens.pipeline.arrays import Mask, Rgb
from urolens.pipeline.bladder.objects import (
    LARGEST_BUD_UM2,
    MIN_NEST_WIDTH_UM,
    SMALLEST_BUD_UM2,
    Island,
    Kind,
    Mapped,
    find_islands,
    local_width_um,
)
from urolens.pipeline.evidence import Evidence, Measure, Outlines, Stage

KIND_NAMES: dict[Kind, str] = {
    "nest": f"Nests and bands ({MIN_NEST_WIDTH_UM:g} µm wide or more)",
    "strand": "Strands",
    "bud": f"Candidate buds ({SMALLEST_BUD_UM2:g} to {LARGEST_BUD_UM2:g} µm²)",
}
TUMOUR_COLOUR = (70, 70, 70)


def describe_tumour(
    rgb: Rgb, mapped: Mapped, map_name: str, quantiles: dict[str, dict[str, list[float]]]
) -> Evidence:
    """The evidence in one image. `quantiles` are by measure and then by pattern."""
    mask, islands = mapped.tumour.mask, find_islands(mapped.tumour)
    stages = [
        Stage("Stain", rgb),
        Stage(map_name, np.asarray(cv2.cvtColor(255 - mapped.levels, cv2.COLOR_GRAY2RGB))),
        Stage("Stained objects", np.where(mask[..., None], TUMOUR_COLOUR, 255).astype(np.uint8)),
    ]
    outlines = [
        Outlines(name, [island.outline_um for island in islands if island.kind == kind])
        for kind, name in KIND_NAMES.items()
    ]
    measures = [
        Measure(name, value, unit, quantiles.get(name, {}))
        for name, value, unit in measure_tumour(mask, islands)
    ]
    return Evidence(stages, outlines, measures)


def measure_tumour(mask: Mask, islands: Sequence[Island]) -> list[tuple[str, float, str]]:
    """The name, value and unit of each measure. All are 0 where nothing is stained."""
    widths_um = local_width_um(mask)[mask] if islands else np.zeros(1)
    nests_um2 = sum(island.area_um2 for island in islands if island.kind == "nest")
    tumour_um2 = sum(island.area_um2 for island in islands)
    return [
        ("Stained area", 100 * float(mask.mean()), "%"),
        ("Median width of the tumour", float(np.median(widths_um)), "µm"),
        ("Tumour in nests and bands", 100 * nests_um2 / tumour_um2 if islands else 0.0, "%"),
        ("Largest object", max((island.area_um2 for island in islands), default=0.0), "µm²"),
        *(
            (name, float(sum(island.kind == kind for island in islands)), "")
            for kind, name in KIND_NAMES.items()
        ),
    ]
