"""The 26 cluster features of Bhattacharjee et al., section 3.2.4, in the order of their Table 2.

As published they grow with the image: totals, extremes, and every measure of a cluster that
spans it. So they are measured, by the paper's definitions, in windows of one size, and averaged.
"""

import math
from typing import NamedTuple

import numpy as np

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.nuclei.kernels import pair_distances
from urolens.pipeline.nuclei.trees import Clusters, cut_tree, spanning_tree

WINDOW_UM = 100.0
"""The side of a window: that of the smallest patch that can be graded."""


class Feature(NamedTuple):
    """One feature: its column in a table, and how it is shown."""

    key: str
    name: str
    unit: str = "µm"


FEATURES = (
    Feature("intra_tree_length_total", "Tree length within clusters, total"),
    Feature("intra_pair_max_total", "Largest nucleus distance within clusters, total"),
    Feature("inter_pair_total", "Distance between cluster centres, total"),
    Feature("inter_tree_length", "Tree length between clusters"),
    Feature("clusters", "Number of clusters", ""),
    Feature("intra_edge_max_total", "Longest edge within clusters, total"),
    Feature("intra_pair_min_mean", "Smallest nucleus distance within clusters, average"),
    Feature("intra_pair_max_mean", "Largest nucleus distance within clusters, average"),
    Feature("intra_edge_max_mean", "Longest edge within clusters, average"),
    Feature("area_mean", "Cluster area, average", "µm²"),
    Feature("intra_pair_sum_total", "Summed nucleus distances within clusters, total"),
    Feature("intra_edge_min_total", "Shortest edge within clusters, total"),
    Feature("intra_pair_min_total", "Smallest nucleus distance within clusters, total"),
    Feature("inter_edge_max", "Longest edge between clusters"),
    Feature("intra_tree_length_mean", "Tree length within clusters, average"),
    Feature("intra_edge_min_mean", "Shortest edge within clusters, average"),
    Feature("area_total", "Cluster area, total", "µm²"),
    Feature("inter_edge_mean", "Average edge between clusters"),
    Feature("intra_pair_mean_mean", "Mean nucleus distance within clusters, average"),
    Feature("inter_pair_mean", "Distance between cluster centres, average"),
    Feature("area_min", "Cluster area, smallest", "µm²"),
    Feature("intra_pair_sum_mean", "Summed nucleus distances within clusters, average"),
    Feature("inter_pair_min", "Distance between cluster centres, smallest"),
    Feature("inter_pair_max", "Distance between cluster centres, largest"),
    Feature("area_max", "Cluster area, largest", "µm²"),
    Feature("inter_edge_min", "Shortest edge between clusters"),
)


def graph_features(centres_um: Floats, cut_um: float) -> Floats:
    """(26,) the features of (n, 2) nuclei, whatever the size of their field.

    Each window counts by its nuclei, so glass around the tissue changes little.
    """
    if not len(centres_um):
        return np.zeros(len(FEATURES))
    columns, rows = _bands(centres_um[:, 0]), _bands(centres_um[:, 1])
    windows = [centres_um[column & row] for column in columns for row in rows]
    values = [window_features(cut_tree(spanning_tree(window), cut_um)) for window in windows]
    return np.asarray(np.average(values, axis=0, weights=[len(window) for window in windows]))


def window_features(clusters: Clusters) -> Floats:
    """(26,) the paper's features of one set of clusters. A measure of nothing is 0.

    Distances within clusters are over those of two nuclei or more, areas over three or more.
    """
    measures = clusters.measures[clusters.measures[:, 0] > 1]
    sizes, areas = measures[:, 0], measures[measures[:, 0] > 2, 1].tolist()
    _, area, tree_length, edge_min, edge_max, pair_sum, pair_max = measures.sum(axis=0).tolist()
    pair_mean = (measures[:, 5] / (sizes * (sizes - 1) / 2)).sum()
    joined = max(len(measures), 1)
    links = clusters.between.lengths_um.tolist()
    centre_sum, centre_max = pair_distances(clusters.centres_um, np.arange(clusters.count))

    # The closest pair of any points is an edge of their tree, so three features have a twin.
    values = {
        "clusters": clusters.count,
        "area_total": area,
        "area_mean": area / max(len(areas), 1),
        "area_min": min(areas, default=0),
        "area_max": max(areas, default=0),
        "intra_tree_length_total": tree_length,
        "intra_tree_length_mean": tree_length / joined,
        "intra_edge_min_total": edge_min,
        "intra_edge_min_mean": edge_min / joined,
        "intra_edge_max_total": edge_max,
        "intra_edge_max_mean": edge_max / joined,
        "intra_pair_min_total": edge_min,
        "intra_pair_min_mean": edge_min / joined,
        "intra_pair_max_total": pair_max,
        "intra_pair_max_mean": pair_max / joined,
        "intra_pair_sum_total": pair_sum,
        "intra_pair_sum_mean": pair_sum / joined,
        "intra_pair_mean_mean": pair_mean / joined,
        "inter_tree_length": sum(links),
        "inter_edge_mean": sum(links) / max(len(links), 1),
        "inter_edge_min": min(links, default=0),
        "inter_edge_max": max(links, default=0),
        "inter_pair_total": centre_sum,
        "inter_pair_mean": centre_sum / max(math.comb(clusters.count, 2), 1),
        "inter_pair_min": min(links, default=0),
        "inter_pair_max": centre_max,
    }
    return np.array([values[feature.key] for feature in FEATURES], dtype=np.float64)


def _bands(positions_um: Floats) -> list[Mask]:
    """Along one axis, who is in each of the fewest evenly spread windows that cover them all."""
    low, high = positions_um.min(), positions_um.max()
    count = max(math.ceil((high - low) / WINDOW_UM), 1)
    middles = np.linspace(low + WINDOW_UM / 2, high - WINDOW_UM / 2, count)
    return list(np.abs(positions_um - middles[:, None]) <= WINDOW_UM / 2 + 1e-6)
