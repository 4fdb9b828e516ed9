"""Lengths along the axis of a biopsy core, which may be bent and lie in fragments."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from scipy.interpolate import make_interp_spline
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from urolens.pipeline.arrays import Floats, Mask

SAMPLE_UM = 28.0
BRIDGED_UM = 90.0
"""A narrower gap, such as a tear or the stroma between two glands, is no gap."""
STUBBY_WIDTHS = 3.5
"""A piece shorter than this many of its widths is taken to be straight."""
LEAST_WIDTH_UM = 300.0


class Lengths(NamedTuple):
    """Gaps are the benign stretches between foci, never the glass between pieces."""

    core_mm: float
    tumour_mm: float
    tumour_with_gaps_mm: float


def measure_fragment(tissue: Mask, kept: Mask, tumour: Mask, um_per_px: float) -> Lengths:
    """The axis is that of all the `tissue`, so that leaving some out cannot turn or lengthen it."""
    stride = max(1, round(SAMPLE_UM / um_per_px))
    step_um, every = stride * um_per_px, np.s_[stride // 2 :: stride, stride // 2 :: stride]
    reach = round(BRIDGED_UM / step_um / 2)
    solid = np.pad(tissue[every], reach + 1)
    solid = ndimage.binary_closing(solid, np.ones((3, 3)), iterations=max(reach, 1))
    pieces, _ = ndimage.label(solid[(np.s_[reach + 1 : -reach - 1],) * 2], np.ones((3, 3)))
    total_um = np.zeros(3)
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        piece = pieces[box] == number
        along_um = _positions_px(piece, LEAST_WIDTH_UM / step_um) * step_um
        of_core, of_tumour = (along_um[mask[every][box][piece]] for mask in (kept, tumour))
        total_um += (
            _covered_um(of_core, step_um),
            _covered_um(of_tumour, step_um),
            _covered_um(of_core[_between(of_core, of_tumour)], step_um),
        )
    return Lengths(*(total_um / 1000).tolist())


def _positions_px(piece: Mask, least_width_px: float) -> Floats:
    """For each pixel of a piece, how far along its axis it lies."""
    points = np.argwhere(piece).astype(np.float32)
    filled = np.pad(ndimage.binary_fill_holes(piece), 1)
    depths_px = ndimage.distance_transform_edt(filled)[1:-1, 1:-1][piece]
    width_px = max(2 * float(depths_px.max()), least_width_px)
    along_px = _through_tissue_px(points)
    if np.ptp(along_px) < STUBBY_WIDTHS * width_px:
        corners = cv2.boxPoints(cv2.minAreaRect(points))
        side = max(np.diff(corners[:3], axis=0), key=np.linalg.norm)
        return np.asarray(points @ side / max(np.linalg.norm(side), 1e-6))
    # Distances through the tissue run from corner to corner, so the first axis stops well short.
    for margin_widths in (0.9, 0.3, 0.3):
        axis = _axis(points, along_px, depths_px**2, width_px, margin_widths * width_px)
        offsets_px, nearest = KDTree(axis).query(points)
        along_px = np.append(0, np.linalg.norm(np.diff(axis, axis=0), axis=1).cumsum())[nearest]
    # A slanted end adds a corner, and no length.
    central_px = along_px[offsets_px <= max(width_px / 8, offsets_px.min())]
    return np.asarray(along_px.clip(central_px.min(), central_px.max()))


def _through_tissue_px(points: Floats) -> Floats:
    """A first guess at each point's position, from its distances to the piece's two ends."""
    nodes, of_point = np.unique(points.astype(int) // 3 @ [1 << 16, 1], return_inverse=True)
    tree = KDTree(np.column_stack(np.divmod(nodes, 1 << 16)))
    steps = tree.sparse_distance_matrix(tree, 2.3, output_type="coo_matrix").tocsr()
    from_start = dijkstra(steps, indices=dijkstra(steps, indices=0).argmax())
    from_end = dijkstra(steps, indices=from_start.argmax())
    return np.asarray(3 * (from_start - from_end)[of_point] / 2)


def _axis(
    points: Floats, along_px: Floats, weights: Floats, width_px: float, margin_px: float
) -> Floats:
    """A curve through the middles of cross-sections, carried on straight past both ends."""
    first, last = along_px.min() + margin_px, along_px.max() - margin_px
    edges = np.linspace(first, last, max(3, round(2 * (last - first) / width_px) + 1))
    mass, *moments = (
        np.histogram(along_px, edges, weights=weights * values)[0] for values in (1, *points.T)
    )
    middles = np.column_stack(moments)[mass > 0] / mass[mass > 0, None]
    knots = np.append(0, np.linalg.norm(np.diff(middles, axis=0), axis=1).cumsum())
    curve = make_interp_spline(knots, middles, k=min(2, len(knots) - 1))
    steps = np.arange(-2 * width_px, knots[-1] + 2 * width_px, 0.5)
    within = steps.clip(0, knots[-1])
    return np.asarray(curve(within) + curve(within, nu=1) * (steps - within)[:, None])


def _between(values: Floats, bounds: Floats) -> Mask:
    first, last = bounds.min(initial=np.inf), bounds.max(initial=-np.inf)
    return np.asarray((values >= first) & (values <= last))


def _covered_um(positions_um: Floats, step_um: float) -> float:
    if not len(positions_um):
        return 0.0
    gaps_um = np.diff(np.sort(positions_um))
    # Samples fall short of a run's two ends by one step in all on the grid, and by none aslant.
    return float(
        step_um / 2 + np.where(gaps_um <= BRIDGED_UM + step_um, gaps_um, step_um / 2).sum()
    )
