"""The map of a prostate image: the fields' readings, blended and laid on the glands.

Areas, lengths and pictures all come from it, so that they agree. It is made a fragment at a time:
nothing is blended across glass, and a slide's empty space costs nothing.
"""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp, softmax

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.fields import UNASSESSED, Layout
from urolens.pipeline.review import UNCOUNTED, Reviewed, allowed_pixels, drawn_pixels

BLENDING_UM = 56.0
"""The Gaussian's σ. It gathers about as much tissue as a field, on which a head is calibrated."""
CELLS_PER_FIELD = 8
"""Logits are blended on this grid, and enlarged afterwards."""
LARGEST_GLAND_MM2 = 0.03
"""A piece of epithelium up to this size gets one reading. A larger one is a sheet, and may mix."""
EPITHELIUM_LEVEL = 128
LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True)
class FragmentMap:
    """One piece of tissue, on the pixels (h, w) of the box around its fields."""

    number: int
    corner_um: Floats
    um_per_px: Floats
    """Across and down: a patch's fields may be oblong."""
    fields: Ints
    """The index of the field under each pixel, or -1."""
    tissue: Mask
    """All of it, whatever the clinician left out."""
    kept: Mask
    """The tissue that the clinician has not left out, assessed or not."""
    px_mm2: Floats
    """The area of tissue in each pixel that counts."""
    epithelium: Ints
    """Of 255."""
    carcinoma: Floats
    """Its probability."""
    patterns: Floats
    """(h, w, 3) the probability of patterns 3, 4 and 5, if it is carcinoma."""
    labels: Ints
    """Class indices; UNCOUNTED on glass, and where unassessed or left out."""
    corrected: Mask

    def points_um(self, columns_rows: NDArray[Any]) -> Floats:
        """The centres of (..., 2) pixels."""
        return np.asarray((columns_rows + 0.5) * self.um_per_px + self.corner_um)

    def pixel_at(self, point_um: Floats) -> Ints:
        """Its column and row."""
        return np.asarray((point_um - self.corner_um) // self.um_per_px, int)


def map_fragments(reviewed: Reviewed) -> list[FragmentMap]:
    numbers = np.unique(reviewed.fields.layout.fragments).tolist()
    return [map_fragment(reviewed, number) for number in numbers]


def map_fragment(reviewed: Reviewed, number: int) -> FragmentMap:
    whole, readings, review = reviewed.fields.layout, reviewed.fields.readings, reviewed.review
    own = np.flatnonzero(whole.fragments == number)
    first = whole.cells[own].min(axis=0)
    cells = whole.cells[own] - first
    layout = replace(whole, cells=cells, grid=tuple((cells.max(axis=0) + 1).tolist()))
    side_px = readings.epithelium.shape[-1]
    corner_um, um_per_px = first * np.array(whole.field_um), np.divide(whole.field_um, side_px)

    def of_fields(values: NDArray[Any], background: int = 0) -> NDArray[Any]:
        grid = layout.paint(values, background=background)
        return grid.repeat(side_px, axis=0).repeat(side_px, axis=1)

    tiles = whole.tissue_tiles(side_px, own)
    tissue, epithelium = layout.stitch(tiles), layout.stitch(readings.epithelium[own])
    is_rejected, is_relabelled = (
        np.isin(own, list(review.rejected)),
        np.isin(own, list(review.relabelled)),
    )
    is_read = ~np.isin(readings.states[own], list(UNASSESSED)) & ~is_rejected & ~is_relabelled
    kept = tissue & ~of_fields(is_rejected)
    kept &= allowed_pixels(review.regions, tissue.shape, corner_um, um_per_px)

    blended = _blend(layout, reviewed, own, tiles & is_read[:, None, None])
    # A plane a logit: NumPy is many times slower across a short last axis.
    logits = np.array([cv2.resize(one, tissue.shape[::-1]) for one in cv2.split(blended)], "f4")
    _pool_over_glands(logits, (epithelium >= EPITHELIUM_LEVEL) & of_fields(is_read), um_per_px)
    given = of_fields(np.where(is_relabelled, reviewed.probabilities[own].argmax(axis=1), -1), -1)
    drawn = drawn_pixels(reviewed.organ, review.regions, tissue.shape, corner_um, um_per_px)
    given = np.where(given < 0, drawn, given)
    corrected = kept & (given >= 0)
    counted = corrected | (kept & of_fields(is_read))
    carcinoma, patterns = expit(logits[0]) * counted, softmax(logits[1:], axis=0) * counted
    carcinoma[corrected] = given[corrected] > 0
    patterns[:, corrected] = np.eye(4)[1:, given[corrected]]
    likeliest = np.where(patterns[0] >= patterns[1], np.int8(1), np.int8(2))
    likeliest[patterns[2] > np.maximum(patterns[0], patterns[1])] = 3
    labels = np.where(counted, likeliest * (carcinoma >= 0.5), np.int8(UNCOUNTED))
    px_mm2 = whole.tissue_mm2[own] / np.maximum(tiles.sum(axis=(1, 2)), 1)
    return FragmentMap(
        number=number,
        corner_um=corner_um,
        um_per_px=um_per_px,
        fields=of_fields(own.astype(np.int32), -1),
        tissue=tissue,
        kept=kept,
        px_mm2=of_fields(px_mm2) * counted,
        epithelium=epithelium,
        carcinoma=carcinoma,
        patterns=np.moveaxis(patterns, 0, -1),
        labels=labels,
        corrected=corrected,
    )


def outlines(reviewed: Reviewed) -> dict[str, list[list[Floats]]]:
    """By class, the map's polygons: each an outer ring and then its holes, (vertices, 2) in µm."""
    polygons: dict[str, list[list[Floats]]] = {key: [] for key in reviewed.organ.classes}
    for found in map_fragments(reviewed):
        for index, of_class in enumerate(polygons.values()):
            # At twice the size, no part is a line, and a ring runs close to its pixels' edges.
            mask = (found.labels == index).view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
            rings, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
            parts: dict[int, list[Floats]] = {}
            for own, ring in enumerate(rings):
                outer = own if tree[0, own, 3] < 0 else int(tree[0, own, 3])
                ring_um = found.points_um((ring[:, 0] - 0.5) / 2)
                parts.setdefault(outer, []).insert(0 if outer == own else len(rings), ring_um)
            of_class += parts.values()
    return polygons


def _blend(layout: Layout, reviewed: Reviewed, own: Ints, read: Mask) -> Floats:
    """(h, w, 4) on the coarse grid: the logit of carcinoma, and those of the three patterns."""
    readings = reviewed.fields.readings
    weights = _by_cell(read)[..., None]
    cams = np.moveaxis(_by_cell(readings.cams[own]), 1, -1)
    fields = np.log(np.maximum(readings.probabilities[own], LEAST_PROBABILITY))[:, None, None]
    # A CAM says where; the field's calibrated probabilities say how much.
    cells, shares = _by_question(cams), weights / (weights.sum((1, 2), keepdims=True) + 1e-9)
    cells += _by_question(fields) - (cells * shares).sum((1, 2), keepdims=True)
    logits, weights = layout.stitch(cells), layout.stitch(weights)
    sigmas_px = BLENDING_UM * CELLS_PER_FIELD / np.array(layout.field_um)

    def mean(values: Floats, weights: Floats) -> Floats:
        sums, total = (
            cv2.GaussianBlur(one, (0, 0), sigmas_px[0], None, sigmas_px[1], cv2.BORDER_CONSTANT)
            for one in ((values * weights).astype(np.float32), weights.astype(np.float32))
        )
        return np.asarray(np.atleast_3d(sums) / (np.atleast_3d(total) + 1e-12))

    carcinoma = logits[..., :1]
    # What pattern benign tissue would have means nothing, and must not rim a focus.
    patterns = mean(logits[..., 1:], weights * (expit(carcinoma) + 1e-3))
    return np.concatenate([mean(carcinoma, weights), patterns], axis=-1, dtype=np.float32)


def _by_question(logits: Floats) -> Floats:
    """Those of the four classes, to that of carcinoma and those of its patterns."""
    any_pattern = logsumexp(logits[..., 1:], axis=-1, keepdims=True)
    return np.concatenate([any_pattern - logits[..., :1], logits[..., 1:] - any_pattern], axis=-1)


def _by_cell(tiles: NDArray[Any]) -> Floats:
    """(..., side, side) to the means over (..., CELLS_PER_FIELD, CELLS_PER_FIELD) cells."""
    side_px = tiles.shape[-1]
    pooling = np.eye(CELLS_PER_FIELD, dtype=np.float32).repeat(side_px // CELLS_PER_FIELD, axis=1)
    pooling *= CELLS_PER_FIELD / side_px
    return np.asarray(pooling @ tiles.astype(np.float32) @ pooling.T)


def _pool_over_glands(logits: Floats, epithelium: Mask, um_per_px: Floats) -> None:
    """Give each gland its mean, in place. Cells that form no gland keep their own reading."""
    _, numbered = cv2.connectedComponents(epithelium.view(np.uint8), connectivity=4)
    pixels = np.flatnonzero(epithelium)
    glands = numbered.take(pixels).astype(np.intp)
    sizes_px = np.bincount(glands)
    in_gland = (sizes_px * um_per_px.prod() / 1e6 <= LARGEST_GLAND_MM2)[glands]
    pixels, glands = pixels[in_gland], glands[in_gland]
    for plane in logits:
        plane.put(pixels, np.bincount(glands, plane.take(pixels))[glands] / sizes_px[glands])
