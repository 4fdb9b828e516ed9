"""Baselines with no network in them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from urolens.pipeline.arrays import Floats, Ints
from urolens.training.bladder.data import Tile, labels_of
from urolens.training.bladder.shape import bulk_um, describe_shape, nearest_pattern
from urolens.training.patches import Patch

AREA_THRESHOLDS = (0.002, 0.07)
AREA_RULE = "Area rule ({:.1%} and {:.0%} stained)".format(*AREA_THRESHOLDS)
PATTERN_BY_AREA = np.array([0, 2, 1])
"""Nothing, a little or much stain: non-tumour, infiltrative or mild."""


def area_rule(patches: Sequence[Patch], thresholds: Sequence[float] = AREA_THRESHOLDS) -> Ints:
    """Each patch's pattern by two thresholds on its stained share."""
    return _by_area(_stained_shares(patches), thresholds)


def fit_area_thresholds(patches: Sequence[Patch]) -> tuple[float, float]:
    """The two thresholds that agree best with these patches' labels."""
    shares, labels = _stained_shares(patches), labels_of(patches)
    pairs = combinations(np.geomspace(0.0005, 0.5, 61).tolist(), 2)
    return max(pairs, key=lambda pair: np.mean(_by_area(shares, pair) == labels))


def shape_rule(patches: Sequence[Patch]) -> Ints:
    """Each patch's pattern by the measured shape that guides training."""
    shapes = [describe_shape(bulk_um(Tile.alone(patch.rgb).mask)) for patch in patches]
    return nearest_pattern(np.stack(shapes))


def _stained_shares(patches: Sequence[Patch]) -> Floats:
    return np.array([Tile.alone(patch.rgb).mask.mean() for patch in patches])


def _by_area(shares: Floats, thresholds: Sequence[float]) -> Ints:
    return PATTERN_BY_AREA[np.digitize(shares, thresholds)]
