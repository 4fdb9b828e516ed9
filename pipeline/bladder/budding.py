"""The summary of a bladder slide: the area of each pattern, the worst one, and the bud hot spot."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree
from skimage.morphology import disk

from urolens.pipeline.arrays import Floats
from urolens.pipeline.bladder.morphology import LARGEST_BUD_UM2, SMALLEST_BUD_UM2
from urolens.pipeline.organs import BLADDER
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import DecidingField, HotSpot, Summary
from urolens.pipeline.support import (
    deciding_fields,
    not_assessed,
    slide_doubts,
    supported_fields,
    tumour_foci,
)

HOT_SPOT_RADIUS_UM = 500.0
HOT_SPOT_MM2 = math.pi * HOT_SPOT_RADIUS_UM**2 / 1e6
SEARCH_STEP_UM = 50.0
CANDIDATE_CENTRES = 2000


def summarise_slide(reviewed: Reviewed) -> Summary:
    supported = supported_fields(reviewed, tumour_foci(reviewed))
    worst = int(reviewed.labels[supported].max(initial=0))
    telling = reviewed.labels > worst
    reasons = slide_doubts(reviewed, supported, telling)
    summary = Summary(
        status="uncertain" if reasons else "graded",
        label=BLADDER.classes[worst],
        headline=_describe(worst),
        pattern=BLADDER.classes[worst],
        reasons=reasons,
        areas_mm2=reviewed.areas_mm2(reviewed.counted),
        not_assessed=not_assessed(reviewed),
        deciding=deciding_fields(reviewed, supported, telling),
        hot_spot=find_hot_spot(reviewed.landmarks_um, reviewed.review.hot_spot_um),
    )
    count = summary.hot_spot.count if summary.hot_spot else 0
    where = "chosen" if reviewed.review.hot_spot_um else "hottest"
    summary.facts = {
        f"Candidate buds in the {where} {HOT_SPOT_MM2:.3f} mm²": f"{count}, on cytokeratin",
        "A candidate bud": f"A stained island of {SMALLEST_BUD_UM2:g} to {LARGEST_BUD_UM2:g} µm²",
    }
    if summary.hot_spot and count:
        (index,) = reviewed.fields.layout.fields_at(np.array([summary.hot_spot.centre_um])).tolist()
        if index >= 0 and all(field.index != index for field in summary.deciding):
            summary.deciding.append(
                DecidingField(index=index, why="Centre of the bud hot spot", pattern="infiltrative")
            )
    return summary


def summarise_specimen(slides: Sequence[Summary]) -> str:
    worst = max(BLADDER.classes.index(slide.pattern) for slide in slides)
    buds = max(slide.hot_spot.count if slide.hot_spot else 0 for slide in slides)
    return f"{_describe(worst)}; at most {buds} candidate buds in {HOT_SPOT_MM2:.3f} mm²"


def find_hot_spot(buds_um: Floats, chosen_um: tuple[float, float] | None = None) -> HotSpot | None:
    """The circle with the most buds, to the nearest 50 µm, or the one that the clinician chose."""
    if chosen_um is None and not len(buds_um):
        return None
    centres_um = np.array([chosen_um]) if chosen_um else _promising_centres(buds_um)
    counts = KDTree(buds_um).query_ball_point(centres_um, HOT_SPOT_RADIUS_UM, return_length=True)
    # Of equally good circles, take the one in the middle of the first such group.
    best_um = centres_um[counts == counts.max()]
    group_um = best_um[np.linalg.norm(best_um - best_um[0], axis=1) <= 2 * HOT_SPOT_RADIUS_UM]
    x_um, y_um = group_um[np.linalg.norm(group_um - group_um.mean(axis=0), axis=1).argmin()]
    return HotSpot(centre_um=(x_um, y_um), radius_um=HOT_SPOT_RADIUS_UM, count=counts.max())


def _promising_centres(buds_um: Floats) -> Floats:
    """Grid points ranked by a binned count, so that few need the exact one."""
    columns, rows = np.rint(buds_um / SEARCH_STEP_UM).astype(int).T
    binned = np.zeros((rows.max() + 1, columns.max() + 1), np.float32)
    np.add.at(binned, (rows, columns), 1)
    circle = disk(round(HOT_SPOT_RADIUS_UM / SEARCH_STEP_UM), dtype=np.float32)
    counts = cv2.filter2D(binned, -1, circle, borderType=cv2.BORDER_CONSTANT)
    best = np.argsort(-counts.round(), axis=None, kind="stable")[:CANDIDATE_CENTRES]
    return np.column_stack(np.unravel_index(best, counts.shape)[::-1]) * SEARCH_STEP_UM


def _describe(worst: int) -> str:
    if worst == 0:
        return "No tumour detected in the assessed area"
    return f"Worst supported pattern: {BLADDER.patterns[worst].name.lower()}"
