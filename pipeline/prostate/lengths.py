"""Lengths along a biopsy core, which may be curved and lie in fragments."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.fields import Layout

REACH_FIELDS = 2.3
"""Paths may step a knight's move, which keeps a slanted core's length within 3%."""


class Lengths(NamedTuple):
    """To the nearest field. Tumour is measured without the benign gaps between its foci."""

    core_mm: float
    tumour_mm: float


def measure_core(layout: Layout, core: Mask, tumour: Mask) -> Lengths:
    """Add up the core's fragments, each measured along its longest path."""
    step_um = layout.field_um[0]
    centres_um = layout.centres_um
    core_um = tumour_um = 0.0
    for number in np.unique(layout.fragments[core]):
        fragment = core & (layout.fragments == number)
        positions_um = _positions_along(centres_um[fragment], step_um)
        core_um += _covered_um(positions_um, step_um)
        tumour_um += _covered_um(positions_um[tumour[fragment]], step_um)
    return Lengths(core_um / 1000, tumour_um / 1000)


def _positions_along(centres_um: Floats, step_um: float) -> Floats:
    """Each field's distance through the tissue from one end. Parted runs are laid end to end."""
    tree = KDTree(centres_um)
    steps = tree.sparse_distance_matrix(tree, REACH_FIELDS * step_um, output_type="coo_matrix")
    run_count, runs = connected_components(steps)
    positions_um, start_um = np.zeros(len(centres_um)), 0.0
    for run in range(run_count):
        members = np.flatnonzero(runs == run)
        end = members[dijkstra(steps, indices=members[0])[members].argmax()]
        positions_um[members] = start_um + dijkstra(steps, indices=end)[members]
        start_um = positions_um.max() + step_um
    return positions_um


def _covered_um(positions_um: Floats, step_um: float) -> float:
    if not len(positions_um):
        return 0.0
    gaps_um = np.diff(np.sort(positions_um))
    # Diagonal neighbours are √2 fields apart and still touch.
    return float(step_um + np.where(gaps_um < 1.5 * step_um, gaps_um, step_um).sum())
