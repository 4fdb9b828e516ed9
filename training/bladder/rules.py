"""Patterns by measurement alone, with no clustering: by the tumour's shape, or by its area.

The shape is four numbers, measured without any label. Training draws together the fields that are
alike in them, and they give the clusters their names.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.bladder.objects import PIXEL_UM2, Objects, local_width_um
from urolens.training.bladder.data import Tile

TYPICAL_NEST_UM2, LARGEST_OBJECT_UM2 = 8000.0, 30000.0
AREA_EXPONENT = 0.25
"""Bulk is local width, scaled by the object's area: a long, branching band is no strand."""
BUD_BULK_UM, NEST_BULK_UM, SHEET_BULK_UM = 12.0, 42.0, 70.0
SOFTNESS = 0.2
MINOR_WEIGHT = 0.4
"""Buds against strands, and sheets against nests, matter less than small against large."""
HALF_PRESENCE_UM2 = 80.0
"""So that the smallest bud just counts."""
PATTERN_SHAPES = np.array([[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0]])
"""No stained cells; large nests and bands; small islands and strands."""
AREA_THRESHOLDS = (0.002, 0.07)
AREA_RULE = "Area rule ({:.1%} and {:.0%} stained)".format(*AREA_THRESHOLDS)
PATTERN_BY_AREA = np.array([0, 2, 1])
"""Nothing, a little or much stain: non-tumour, infiltrative or mild."""


def bulk_um(mask: Mask) -> Floats:
    """At each pixel of a tumour mask, how massive its object is there."""
    objects = Objects.of(mask)
    scale = (objects.areas_um2.clip(max=LARGEST_OBJECT_UM2) / TYPICAL_NEST_UM2) ** AREA_EXPONENT
    return np.asarray(local_width_um(mask) * scale[objects.of_pixel], np.float32)


def describe_shape(bulk: Floats) -> Floats:
    """(large, small, sheets, buds) of a field: of length 0 if empty, near 1 from a few cells."""
    mask = Objects.of(bulk > 0).without_rims().mask
    above_bud, large, sheet = (
        expit(np.log(bulk[mask] / limit_um) / SOFTNESS)
        for limit_um in (BUD_BULK_UM, NEST_BULK_UM, SHEET_BULK_UM)
    )
    kinds = np.stack([large, 1 - large, MINOR_WEIGHT * sheet, MINOR_WEIGHT * (1 - above_bud)])
    areas_um2 = kinds.sum(axis=1) * PIXEL_UM2
    return np.asarray(areas_um2 / (np.linalg.norm(areas_um2) + HALF_PRESENCE_UM2), np.float32)


def nearest_pattern(shapes: Floats) -> Ints:
    """The pattern that each of (n, 4) shapes is most like."""
    return np.asarray(_distances(shapes).argmin(axis=1))


def name_clusters(assignments: Floats, shapes: Floats) -> Ints:
    """For each pattern in class order, the cluster whose members' shapes are most like it."""
    is_member = assignments == assignments.max(axis=1, keepdims=True)
    typical = is_member.T @ shapes / is_member.sum(axis=0).clip(min=1)[:, None]
    return np.asarray(linear_sum_assignment(_distances(typical).T)[1])


def shape_rule(tiles: Sequence[Tile]) -> Ints:
    """Each tile's pattern by the measured shape that guides training."""
    return nearest_pattern(np.stack([describe_shape(bulk_um(tile.mask)) for tile in tiles]))


def area_rule(tiles: Sequence[Tile], thresholds: Sequence[float] = AREA_THRESHOLDS) -> Ints:
    """Each tile's pattern by two thresholds on its share of tumour."""
    return _by_area([tile.mask.mean() for tile in tiles], thresholds)


def fit_area_thresholds(tiles: Sequence[Tile], labels: Ints) -> tuple[float, float]:
    """The two thresholds that agree best with these labels."""
    shares = [tile.mask.mean() for tile in tiles]
    pairs = combinations(np.geomspace(0.0005, 0.5, 61).tolist(), 2)
    return max(pairs, key=lambda pair: np.mean(_by_area(shares, pair) == labels))


def _by_area(shares: Sequence[float], thresholds: Sequence[float]) -> Ints:
    return PATTERN_BY_AREA[np.digitize(shares, thresholds)]


def _distances(shapes: Floats) -> Floats:
    return np.asarray(np.square(shapes[:, None] - PATTERN_SHAPES).sum(axis=-1))
