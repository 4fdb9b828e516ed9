"""A bladder slide: its buds, their hot spot, the area of each pattern and the worst one."""

import math
from collections import defaultdict

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation
from scipy.spatial import KDTree
from skimage.morphology import disk

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.bladder.objects import (
    LARGEST_BUD_UM2,
    SMALLEST_BUD_UM2,
    UM_PER_PX,
    Objects,
    bud_centres_um,
)
from urolens.pipeline.fields import Layout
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
HALF = np.uint8(2)
MARGIN_PX = 24
"""No part of a bud lies further than this from its centre."""


class BudFinder:
    """Finds each field's buds once its neighbours have been read, so that borders cut none."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        grid = np.pad(layout.paint(np.arange(len(layout)), background=-1), 1, constant_values=-1)
        columns, rows = layout.cells.T
        self._around = np.lib.stride_tricks.sliding_window_view(grid, (3, 3))[rows, columns]
        self._last = self._around.max(axis=(1, 2))
        self._completed_by = defaultdict(list)
        for index, last in enumerate(self._last.tolist()):
            self._completed_by[last].append(index)
        self._masks: dict[int, NDArray[np.uint8]] = {}

    def first_needed(self, start: int) -> int:
        """The field from which to read again, to find the buds that `start` and later complete."""
        needed = self._around[self._last >= start]
        return int(needed[needed >= 0].min(initial=start))

    def add(self, index: int, tumour: NDArray[np.uint8] | None) -> Floats:
        """Take the next field's tumour, if it is known. Returns the buds (n, 2) now complete."""
        if tumour is not None:
            self._masks[index] = tumour
        found_um = [self._buds_um(field) for field in self._completed_by[index]]
        # Fields come row by row, and those three rows back are nobody's neighbours any more.
        self._masks.pop(index - 3 * self._layout.grid[0], None)
        return np.concatenate([np.empty((0, 2)), *found_um])

    def _buds_um(self, index: int) -> Floats:
        own = self._masks.get(index)
        if own is None or not own.any():
            return np.empty((0, 2))
        # What runs on into an unknown field may be of any size, so that field counts as solid.
        solid = np.ones_like(own)
        parts = (slice(-MARGIN_PX, None), slice(None), slice(MARGIN_PX))
        lines = (
            np.hstack(
                [
                    self._masks.get(field, solid)[rows, columns]
                    for field, columns in zip(line, parts, strict=True)
                ]
            )
            for line, rows in zip(self._around[index].tolist(), parts, strict=True)
        )
        window = _without_lone_halves(np.vstack(list(lines)))
        # Rounded, so that the fields on both sides agree whose bud one on their border is.
        centres_um = (bud_centres_um(window) - MARGIN_PX * UM_PER_PX).round(3)
        is_own = (centres_um >= 0) & (centres_um < np.multiply(own.shape[::-1], UM_PER_PX))
        return np.asarray(centres_um[is_own.all(axis=1)] + self._layout.box(index)[:2])


def _without_lone_halves(window: NDArray[np.uint8]) -> Mask:
    """Of the objects that are nowhere sure, only those that cross the middle field's border."""
    middle = np.s_[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
    if not (window[middle] == HALF).any():
        return window > 0
    objects, is_beyond = Objects.of(window > 0), np.ones(window.shape, bool)
    is_beyond[middle] = False
    return objects.only(objects.reach(is_beyond | (window == 1))).mask


def summarise_slide(reviewed: Reviewed) -> Summary:
    in_foci = tumour_foci(reviewed)
    supported = supported_fields(reviewed, in_foci)
    worst = int(reviewed.labels[supported].max(initial=0))
    worse = reviewed.labels > worst
    reasons = slide_doubts(reviewed, supported, worse)
    buds_um, chosen_um = reviewed.landmarks_um, reviewed.review.hot_spot_um
    is_tumour = reviewed.labels > 0
    # Where no focus is supported, the few tumour fields are still where to look.
    bed = _with_neighbours(reviewed.fields.layout, in_foci if in_foci.any() else is_tumour)
    is_added = np.isin(buds_um, reviewed.review.buds_added_um).all(axis=1)
    bed_um = buds_um[np.append(bed, False)[reviewed.fields.layout.fields_at(buds_um)] | is_added]
    tumour_mm2 = reviewed.area_mm2(bed & is_tumour)
    summary = Summary(
        status="uncertain" if reasons else "graded",
        label=BLADDER.classes[worst],
        headline=_describe(worst),
        pattern=BLADDER.classes[worst],
        reasons=reasons,
        areas_mm2=reviewed.areas_mm2(reviewed.counted),
        not_assessed=not_assessed(reviewed),
        deciding=deciding_fields(reviewed, supported, worse),
        hot_spot=find_hot_spot(buds_um, chosen_um, near_um=bed_um),
    )
    count = summary.hot_spot.count if summary.hot_spot else 0
    where = "chosen" if chosen_um else "hottest"
    summary.facts = {
        f"Candidate buds in the {where} {HOT_SPOT_MM2:.3f} mm²": f"{count}, on cytokeratin",
        "A candidate bud": f"Stained cells, {SMALLEST_BUD_UM2:g} to {LARGEST_BUD_UM2:g} µm² in all",
    }
    if tumour_mm2:
        summary.numbers["buds_per_mm2"] = len(bed_um) / tumour_mm2
        summary.facts["Candidate buds per mm² of tumour"] = f"{len(bed_um) / tumour_mm2:.1f}"
    if summary.hot_spot and count:
        (index,) = reviewed.fields.layout.fields_at(np.array([summary.hot_spot.centre_um])).tolist()
        if index >= 0 and all(field.index != index for field in summary.deciding):
            summary.deciding.append(
                DecidingField(index=index, why="Centre of the bud hot spot", pattern="infiltrative")
            )
    return summary


def find_hot_spot(
    buds_um: Floats, chosen_um: tuple[float, float] | None = None, *, near_um: Floats | None = None
) -> HotSpot | None:
    """The circle that the clinician chose or, to 50 µm, the one with the most of `near_um`.

    Those are the buds in or beside tumour, by default all. The count is of all in the circle.
    """
    sought_um = buds_um if near_um is None or chosen_um else near_um
    if chosen_um is None and not len(sought_um):
        return None
    centres_um = np.array([chosen_um]) if chosen_um else _promising_centres(sought_um)
    counts = KDTree(sought_um).query_ball_point(centres_um, HOT_SPOT_RADIUS_UM, return_length=True)
    # Of equally good circles, take the one in the middle of the first such group.
    best_um = centres_um[counts == counts.max()]
    group_um = best_um[np.linalg.norm(best_um - best_um[0], axis=1) <= 2 * HOT_SPOT_RADIUS_UM]
    x_um, y_um = group_um[np.linalg.norm(group_um - group_um.mean(axis=0), axis=1).argmin()]
    count = np.count_nonzero(np.hypot(*(buds_um - (x_um, y_um)).T) <= HOT_SPOT_RADIUS_UM)
    return HotSpot(centre_um=(x_um, y_um), radius_um=HOT_SPOT_RADIUS_UM, count=int(count))


def _with_neighbours(layout: Layout, fields: Mask) -> Mask:
    grown = binary_dilation(layout.paint(fields), np.ones((3, 3)))
    return np.asarray(grown[layout.cells[:, 1], layout.cells[:, 0]])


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
